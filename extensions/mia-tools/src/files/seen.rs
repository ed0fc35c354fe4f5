//! What each file held when the session last read or wrote it.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use mia_runtime::support::lock;

/// Content is compared rather than times: two writes can share a time, and a checkout changes the
/// time alone.
#[derive(Default)]
pub(super) struct Seen {
    hasher: RandomState,
    hashes: Mutex<HashMap<PathBuf, u64>>,
}

impl Seen {
    pub(super) fn note(&self, path: &Path, bytes: &[u8]) {
        let hash = self.hasher.hash_one(bytes);
        self.hashes().insert(path.to_owned(), hash);
    }

    pub(super) fn has_changed(&self, path: &Path, bytes: &[u8]) -> bool {
        let seen = self.hashes().get(path).copied();
        seen.is_some_and(|hash| hash != self.hasher.hash_one(bytes))
    }

    fn hashes(&self) -> MutexGuard<'_, HashMap<PathBuf, u64>> {
        lock(&self.hashes)
    }
}
