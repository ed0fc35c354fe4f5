use std::ops::Range;

use mia_errors::Result;

use super::links::Links;
use super::{ExecutionType, Order, Plan, Task};

/// What really waits for what in a valid plan: the declared dependencies, and those that follow
/// from its order, its sequential stages and its checkpoints.
///
/// Tasks are named by their index in [`Plan::tasks`]. As with a slice, an index out of range
/// panics.
// Nodes are the tasks, then one gate for each of the first stages. A gate opens when its stage
// and all before it have succeeded, which spares an edge for each pair of tasks.
#[derive(Clone, Debug)]
pub struct Graph {
    order: Option<Order>,
    stage_of: Vec<u32>,
    stage_starts: Vec<usize>,
    needs: Links,
    dependents: Links,
    depth: Vec<u32>,
    remaining: Vec<u32>,
}

/// Something that a task waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wait {
    /// The task with this index.
    Task(usize),
    /// Every task of the stage with this index, and of all stages before it.
    Stages(usize),
}

impl Graph {
    /// Validates the plan, taking every `agentCommand` as known, and indexes it.
    pub fn new(plan: &Plan) -> Result<Self> {
        plan.checked_graph(&|_| true)
    }

    /// `declared` holds each task's own dependencies. The graph is of use only if `on_cycle` is
    /// never called.
    pub(super) fn build(plan: &Plan, declared: &Links, on_cycle: impl FnMut(&[Wait])) -> Self {
        let mut stage_of = Vec::with_capacity(declared.len());
        let mut stage_starts = vec![0];
        for (index, stage) in plan.stages.iter().enumerate() {
            stage_of.extend(stage.tasks.iter().map(|_| index as u32));
            stage_starts.push(stage_of.len());
        }
        let looks_ahead = |task: usize| {
            let mut needs = declared.of(task).iter();
            needs.any(|&need| stage_of[need as usize] > stage_of[task])
        };
        let order = plan.order.or_else(|| {
            let any = (0..declared.len()).any(looks_ahead);
            any.then_some(Order::Dependencies)
        });
        let mut graph = Self::unlinked(order, stage_of, stage_starts);
        graph.needs = graph.link(plan, declared);
        graph.indexed(on_cycle)
    }

    /// A graph for a scheduler alone, from the [`needs`](Self::needs) of each node of another. It
    /// knows nothing of stages but their gates.
    pub(crate) fn of_needs(tasks: usize, needs: &[Vec<u32>]) -> Self {
        let mut graph = Self::unlinked(None, vec![0; tasks], vec![0, tasks]);
        for of_node in needs {
            graph.needs.push(of_node.iter().copied());
        }
        graph.indexed(|_| {})
    }

    fn unlinked(order: Option<Order>, stage_of: Vec<u32>, stage_starts: Vec<usize>) -> Self {
        Self {
            order,
            stage_of,
            stage_starts,
            needs: Links::with_capacity(0),
            dependents: Links::with_capacity(0),
            depth: Vec::new(),
            remaining: Vec::new(),
        }
    }

    /// Works out the rest from `needs`.
    fn indexed(mut self, mut on_cycle: impl FnMut(&[Wait])) -> Self {
        self.dependents = self.needs.reversed();
        let sorted = self.needs.sorted(|cycle| {
            let waits: Vec<_> = cycle.iter().map(|&node| self.wait(node)).collect();
            on_cycle(&waits);
        });
        self.depth = self.chains(&self.needs, sorted.iter());
        self.remaining = self.chains(&self.dependents, sorted.iter().rev());
        self
    }

    fn link(&self, plan: &Plan, declared: &Links) -> Links {
        let tasks = declared.len();
        let checkpoints = self.checkpoints(plan, declared);
        let mut needs = Links::with_capacity(tasks);
        let mut gates = 0;
        for task in 0..tasks {
            let own = declared.of(task);
            let waits_for_stages = match self.order {
                Some(order) => order == Order::Stages,
                None => own.is_empty(),
            };
            let gate = match waits_for_stages {
                true => self.stage_of(task).checked_sub(1),
                false => checkpoints.get(task).copied().flatten(),
            };
            gates = gates.max(gate.map_or(0, |stage| stage + 1));
            let previous = self.previous(plan, task).filter(|it| !own.contains(it));
            let gate = gate.map(|stage| (tasks + stage) as u32);
            needs.push(own.iter().copied().chain(previous).chain(gate));
        }
        for stage in 0..gates {
            let earlier = stage.checked_sub(1).map(|earlier| tasks + earlier);
            needs.push(self.tasks_of(stage).chain(earlier).map(|node| node as u32));
        }
        needs
    }

    /// The task written before this one, if the plan or the stage is sequential.
    fn previous(&self, plan: &Plan, task: usize) -> Option<u32> {
        let stage = self.stage_of(task);
        let follows = self.order == Some(Order::Sequential)
            || (plan.stages[stage].execution_type == Some(ExecutionType::Sequential)
                && task > self.stage_starts[stage]);
        (task as u32).checked_sub(1).filter(|_| follows)
    }

    /// For each task, the last stage whose checkpoint holds it back. A task that an earlier stage
    /// needs counts as part of that stage, or neither could ever start.
    fn checkpoints(&self, plan: &Plan, declared: &Links) -> Vec<Option<usize>> {
        let pauses = |stage: usize| plan.stages[stage].checkpoint_after == Some(true);
        if !(0..plan.stages.len()).any(pauses) {
            return Vec::new();
        }
        let mut held_by = vec![None; declared.len()];
        let mut seen = vec![false; declared.len()];
        let mut last = None;
        for stage in 0..plan.stages.len() {
            let mut open: Vec<usize> = self.tasks_of(stage).collect();
            while let Some(task) = open.pop() {
                if !std::mem::replace(&mut seen[task], true) {
                    held_by[task] = last;
                    let needs = declared.of(task).iter().copied();
                    open.extend(needs.chain(self.previous(plan, task)).map(|it| it as usize));
                }
            }
            if pauses(stage) {
                last = Some(stage);
            }
        }
        held_by
    }

    /// For each node, the most tasks on a path that starts there.
    fn chains<'a>(&self, links: &Links, ends_first: impl Iterator<Item = &'a u32>) -> Vec<u32> {
        let mut longest = vec![0; links.len()];
        for &node in ends_first {
            let next = links.of(node as usize).iter();
            let beyond = next.map(|&it| longest[it as usize]).max().unwrap_or(0);
            longest[node as usize] = beyond + u32::from((node as usize) < self.task_count());
        }
        longest
    }

    /// The number of tasks and gates.
    pub(crate) fn node_count(&self) -> usize {
        self.needs.len()
    }

    pub(crate) fn needs(&self, node: usize) -> &[u32] {
        self.needs.of(node)
    }

    pub(crate) fn dependents(&self, node: usize) -> &[u32] {
        self.dependents.of(node)
    }

    pub(crate) fn wait(&self, node: u32) -> Wait {
        match (node as usize).checked_sub(self.task_count()) {
            Some(stage) => Wait::Stages(stage),
            None => Wait::Task(node as usize),
        }
    }

    /// How many tasks there are.
    pub fn task_count(&self) -> usize {
        self.stage_of.len()
    }

    /// The order in force: the plan's, or `dependencies` if it has none and a task depends on a
    /// later stage.
    pub fn order(&self) -> Option<Order> {
        self.order
    }

    /// The task with this index, from the plan that the graph was made of.
    pub fn task<'p>(&self, plan: &'p Plan, task: usize) -> &'p Task {
        let stage = self.stage_of(task);
        &plan.stages[stage].tasks[task - self.stage_starts[stage]]
    }

    /// The index of a task's stage.
    pub fn stage_of(&self, task: usize) -> usize {
        self.stage_of[task] as usize
    }

    /// The indices of a stage's tasks.
    pub fn tasks_of(&self, stage: usize) -> Range<usize> {
        self.stage_starts[stage]..self.stage_starts[stage + 1]
    }

    /// What a task directly waits for, each once, its declared dependencies first.
    pub fn waits_for(&self, task: usize) -> impl Iterator<Item = Wait> {
        self.needs.of(task).iter().map(|&node| self.wait(node))
    }

    /// The most tasks that must run one after another before this one: 0 if it can start at once.
    /// Sorted by depth, every task comes after all that it waits for.
    pub fn depth(&self, task: usize) -> usize {
        self.depth[task] as usize - 1
    }

    /// The number of tasks in the longest chain that starts with this one.
    pub fn remaining(&self, task: usize) -> usize {
        self.remaining[task] as usize
    }
}
