//! What a session has recorded of its subagents.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::DelegationKind;
use crate::events::{SubagentFinished, SubagentStarted};

/// A step looks only at what is still open, however many subagents the session has had.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ledger {
    /// In the order of their ids, which count from 1.
    entries: Vec<Arc<Entry>>,
    unfinished: BTreeSet<usize>,
    /// Jobs whose result the model has not been given.
    unreconciled: BTreeSet<usize>,
    /// How many entries are older than the latest reply or request.
    before_this_step: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) started: SubagentStarted,
    pub(crate) finished: Option<SubagentFinished>,
}

impl Entry {
    pub(crate) fn is_job(&self) -> bool {
        self.started.kind == DelegationKind::Background
    }
}

impl Ledger {
    pub(crate) fn next_id(&self) -> usize {
        self.entries.len() + 1
    }

    pub(crate) fn get(&self, id: usize) -> Option<&Arc<Entry>> {
        self.entries.get(id.checked_sub(1)?)
    }

    /// The entry, if the model could have known of it when it wrote its latest reply.
    pub(crate) fn before_this_step(&self, id: usize) -> Option<&Arc<Entry>> {
        self.get(id).filter(|_| id <= self.before_this_step)
    }

    pub(crate) fn entries(&self) -> &[Arc<Entry>] {
        &self.entries
    }

    pub(crate) fn unfinished(&self) -> Vec<Arc<Entry>> {
        self.with_ids(&self.unfinished)
    }

    pub(crate) fn unreconciled(&self) -> Vec<Arc<Entry>> {
        self.with_ids(&self.unreconciled)
    }

    pub(crate) fn is_reconciled(&self, id: usize) -> bool {
        !self.unreconciled.contains(&id)
    }

    /// The latest entry since the last reply or request that fits. Call ids mean nothing further back.
    pub(crate) fn in_this_step(
        &self,
        fits: impl Fn(&SubagentStarted) -> bool,
    ) -> Option<Arc<Entry>> {
        let recent = self.entries.get(self.before_this_step..)?;
        recent.iter().rfind(|entry| fits(&entry.started)).cloned()
    }

    pub(crate) fn begin_step(&mut self) {
        self.before_this_step = self.entries.len();
    }

    pub(crate) fn start(&mut self, started: SubagentStarted) {
        let id = self.next_id();
        let entry = Entry {
            started,
            finished: None,
        };
        self.unfinished.insert(id);
        if entry.is_job() {
            self.unreconciled.insert(id);
        }
        self.entries.push(Arc::new(entry));
    }

    pub(crate) fn finish(&mut self, finished: SubagentFinished) {
        let id = finished.id;
        if self.unfinished.remove(&id)
            && let Some(entry) = self.entries.get_mut(id - 1)
        {
            Arc::make_mut(entry).finished = Some(finished);
        }
    }

    pub(crate) fn reconcile(&mut self, id: usize) {
        self.unreconciled.remove(&id);
    }

    fn with_ids(&self, ids: &BTreeSet<usize>) -> Vec<Arc<Entry>> {
        ids.iter().filter_map(|id| self.get(*id)).cloned().collect()
    }
}
