//! Where a command may run. A `cd` may fail or be skipped, so there can be several places.

use std::sync::Arc;

const MAX_KNOWN: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Folders {
    /// Absolute, as the shell names them: symlinks are not resolved.
    pub(super) known: Vec<Arc<str>>,
    /// It may also be somewhere else.
    pub(super) is_open: bool,
}

impl Folders {
    pub(super) fn at(folder: &Arc<str>) -> Self {
        Self {
            known: vec![Arc::clone(folder)],
            is_open: false,
        }
    }

    /// No way leads here, as after `exit`.
    pub(super) fn is_unreachable(&self) -> bool {
        self.known.is_empty() && !self.is_open
    }

    pub(super) fn add(&mut self, folder: Arc<str>) {
        match self.known.contains(&folder) {
            false if self.known.len() < MAX_KNOWN => self.known.push(folder),
            false => self.is_open = true,
            true => {}
        }
    }

    pub(super) fn or(mut self, other: &Self) -> Self {
        other
            .known
            .iter()
            .for_each(|folder| self.add(Arc::clone(folder)));
        self.is_open |= other.is_open;
        self
    }
}

/// Where the shell may be after a command, by how the command ended.
#[derive(Clone, Debug, Default)]
pub(super) struct Flow {
    pub(super) succeeded: Folders,
    pub(super) failed: Folders,
}

impl Flow {
    pub(super) fn staying(folders: &Folders) -> Self {
        Self {
            succeeded: folders.clone(),
            failed: folders.clone(),
        }
    }

    pub(super) fn either(self) -> Folders {
        self.succeeded.or(&self.failed)
    }
}
