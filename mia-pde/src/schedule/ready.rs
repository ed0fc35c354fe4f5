//! A priority queue without comparisons: the priorities are known from the start.

use crate::Graph;

/// The tasks in order of urgency: the longest remaining chain first, and then as written.
#[derive(Clone, Debug)]
pub(super) struct Ranks {
    rank_of: Vec<u32>,
    task_at: Vec<u32>,
}

impl Ranks {
    pub(super) fn new(graph: &Graph) -> Self {
        let tasks = graph.task_count();
        let bucket = |task| tasks - graph.remaining(task);
        let mut next_free = vec![0_u32; tasks + 1];
        (0..tasks).for_each(|task| next_free[bucket(task) + 1] += 1);
        (0..tasks).for_each(|it| next_free[it + 1] += next_free[it]);
        let (mut rank_of, mut task_at) = (Vec::with_capacity(tasks), vec![0; tasks]);
        for task in 0..tasks {
            let rank = &mut next_free[bucket(task)];
            rank_of.push(*rank);
            task_at[*rank as usize] = task as u32;
            *rank += 1;
        }
        Self { rank_of, task_at }
    }

    pub(super) fn of(&self, task: usize) -> usize {
        self.rank_of[task] as usize
    }

    pub(super) fn task(&self, rank: usize) -> usize {
        self.task_at[rank] as usize
    }
}

/// A set of ranks that finds its least in four steps at the largest plan.
#[derive(Clone, Debug)]
pub(super) struct ReadySet {
    /// The first level has a bit for each rank, and each other a bit for each non-zero word of
    /// the level before. The last is one word.
    levels: Vec<Vec<u64>>,
}

impl ReadySet {
    pub(super) fn new(ranks: usize) -> Self {
        let mut words = ranks.div_ceil(64).max(1);
        let mut levels = vec![vec![0; words]];
        while words > 1 {
            words = words.div_ceil(64);
            levels.push(vec![0; words]);
        }
        Self { levels }
    }

    pub(super) fn insert(&mut self, mut rank: usize) {
        for level in &mut self.levels {
            level[rank / 64] |= 1 << (rank % 64);
            rank /= 64;
        }
    }

    pub(super) fn remove(&mut self, mut rank: usize) {
        for level in &mut self.levels {
            level[rank / 64] &= !(1 << (rank % 64));
            rank /= 64;
            if level[rank] != 0 {
                break;
            }
        }
    }

    pub(super) fn first(&self) -> Option<usize> {
        self.levels.iter().rev().try_fold(0, |word, level| {
            let bits = level[word];
            (bits != 0).then(|| word * 64 + bits.trailing_zeros() as usize)
        })
    }
}
