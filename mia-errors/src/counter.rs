use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{ErrorName, NamedError};

/// Totals errors by name. Clones share their totals.
#[derive(Clone, Debug, Default)]
pub struct ErrorCounter(Arc<Mutex<BTreeMap<String, u64>>>);

impl ErrorCounter {
    /// A counter at zero.
    pub fn new() -> Self {
        Self::default()
    }

    /// Counts one error.
    pub fn record(&self, error: &NamedError) {
        *self.lock().entry(error.name().to_string()).or_default() += 1;
    }

    /// How many errors had this name.
    pub fn count(&self, name: ErrorName<'_>) -> u64 {
        self.lock().get(name.as_str()).copied().unwrap_or(0)
    }

    /// Every name seen, with its total.
    pub fn totals(&self) -> BTreeMap<String, u64> {
        self.lock().clone()
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, u64>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
