//! Keeping tasks apart that may change the same files.

use std::collections::BTreeMap;

use super::Writes;
use super::ready::{Ranks, ReadySet};

/// How many blocked writers are passed over in search of one that is free to start. They are all
/// looked at again when a writer ends, so without a limit many rivals would take quadratic time.
const LOOKAHEAD: usize = 64;

#[derive(Clone, Debug)]
pub(super) struct Writers {
    writes: BTreeMap<usize, Writes>,
    ready: ReadySet,
    /// The ranks of ready writers that overlap a running one.
    blocked: Vec<usize>,
    running: Vec<usize>,
}

impl Writers {
    pub(super) fn new(tasks: usize) -> Self {
        Self {
            writes: BTreeMap::new(),
            ready: ReadySet::new(tasks),
            blocked: Vec::new(),
            running: Vec::new(),
        }
    }

    pub(super) fn declare(&mut self, task: usize, writes: Writes) {
        self.writes.insert(task, writes);
    }

    pub(super) fn is_writer(&self, task: usize) -> bool {
        self.writes.contains_key(&task)
    }

    pub(super) fn offer(&mut self, rank: usize) {
        self.ready.insert(rank);
    }

    /// Starts the most urgent writer that overlaps no running one, if it outranks `rival`.
    pub(super) fn take_before(&mut self, rival: Option<usize>, ranks: &Ranks) -> Option<usize> {
        while self.blocked.len() < LOOKAHEAD {
            let first = self.ready.first();
            let rank = first.filter(|&rank| rival.is_none_or(|rival| rank < rival))?;
            let task = ranks.task(rank);
            let running = || self.running.iter().map(|other| &self.writes[other]);
            if running().any(Writes::is_anything) {
                return None;
            }
            let is_blocked = running().any(|other| other.overlaps(&self.writes[&task]));
            self.ready.remove(rank);
            if !is_blocked {
                self.running.push(task);
                return Some(task);
            }
            self.blocked.push(rank);
        }
        None
    }

    pub(super) fn release(&mut self, task: usize) {
        if let Some(place) = self.running.iter().position(|&it| it == task) {
            self.running.swap_remove(place);
            self.blocked
                .drain(..)
                .for_each(|rank| self.ready.insert(rank));
        }
    }
}
