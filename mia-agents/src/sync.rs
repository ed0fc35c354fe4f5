//! Small guards that keep a panic or a task from spreading beyond its place.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::sync::{Mutex, MutexGuard, PoisonError};

use futures_util::FutureExt;
use mia_errors::{ErrorName, NamedError, Result};

/// Locks `mutex`. What ours guard stays whole through a panic, so poisoning is ignored.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work`, turning a panic in it into an error called `name` that blames `culprit`.
pub(crate) async fn catching_panics<T>(
    name: ErrorName<'static>,
    culprit: &str,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let outcome = AssertUnwindSafe(work).catch_unwind().await;
    outcome.unwrap_or_else(|panic| {
        let message = format!("{culprit} panicked: {}", panic_text(&*panic));
        Err(NamedError::new(name, message))
    })
}

fn panic_text(panic: &(dyn Any + Send)) -> &str {
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    owned
        .or_else(|| panic.downcast_ref::<&str>().copied())
        .unwrap_or("(no message)")
}

/// A task that does not outlive its owner.
pub(crate) struct AbortOnDrop(pub(crate) tokio::task::JoinHandle<()>);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}
