//! A directed graph in two flat arrays. Nothing here recurses.

/// For each node, the nodes that it points at.
#[derive(Clone, Debug)]
pub(super) struct Links {
    starts: Vec<usize>,
    targets: Vec<u32>,
}

impl Links {
    pub(super) fn with_capacity(nodes: usize) -> Self {
        let mut starts = Vec::with_capacity(nodes + 1);
        starts.push(0);
        let targets = Vec::with_capacity(nodes);
        Self { starts, targets }
    }

    /// Adds the next node.
    pub(super) fn push(&mut self, targets: impl IntoIterator<Item = u32>) {
        self.targets.extend(targets);
        self.starts.push(self.targets.len());
    }

    pub(super) fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub(super) fn of(&self, node: usize) -> &[u32] {
        &self.targets[self.starts[node]..self.starts[node + 1]]
    }

    pub(super) fn reversed(&self) -> Self {
        let mut starts = vec![0; self.starts.len()];
        for &target in &self.targets {
            starts[target as usize + 1] += 1;
        }
        for node in 0..self.len() {
            starts[node + 1] += starts[node];
        }
        let mut free = starts.clone();
        let mut targets = vec![0; self.targets.len()];
        for node in 0..self.len() {
            for &target in self.of(node) {
                targets[free[target as usize]] = node as u32;
                free[target as usize] += 1;
            }
        }
        Self { starts, targets }
    }

    /// Every node, after those that it points at. If there are cycles, the order means nothing,
    /// and `on_cycle` is called with each of a set of them that share no node.
    pub(super) fn sorted(&self, mut on_cycle: impl FnMut(&[u32])) -> Vec<u32> {
        const NEW: usize = usize::MAX;
        const DONE: usize = usize::MAX - 1;
        // NEW, DONE, or the node's place on the path.
        let mut state = vec![NEW; self.len()];
        let mut sorted = Vec::with_capacity(self.len());
        let (mut path, mut next_link) = (Vec::new(), Vec::new());
        for root in 0..self.len() {
            if state[root] != NEW {
                continue;
            }
            state[root] = 0;
            path.push(root as u32);
            next_link.push(0);
            // The path below this height has been reported, and reporting it again is quadratic.
            let mut reported = 0;
            while let (Some(&node), Some(link)) = (path.last(), next_link.last_mut()) {
                let Some(&target) = self.of(node as usize).get(*link) else {
                    state[node as usize] = DONE;
                    sorted.push(node);
                    path.pop();
                    next_link.pop();
                    reported = reported.min(path.len());
                    continue;
                };
                *link += 1;
                match state[target as usize] {
                    NEW => {
                        state[target as usize] = path.len();
                        path.push(target);
                        next_link.push(0);
                    }
                    place if place != DONE && place >= reported => {
                        on_cycle(&path[place..]);
                        reported = path.len();
                    }
                    _ => {}
                }
            }
        }
        sorted
    }
}
