//! Keeps a panic in a host's callback from spreading.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::sync::{Mutex, MutexGuard, PoisonError};

use futures_util::FutureExt;
use mia_errors::{ErrorName, NamedError, Result};

/// No callback runs under these locks, so a poisoned one still guards consistent data.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work`, and turns its panic into an error called `name`.
pub(crate) async fn catch_panic<T>(
    name: ErrorName<'static>,
    what: &str,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let outcome = AssertUnwindSafe(work).catch_unwind().await;
    outcome.unwrap_or_else(|panic| Err(panic_error(name, what, &*panic)))
}

pub(crate) fn panic_error(name: ErrorName<'static>, what: &str, panic: &dyn Any) -> NamedError {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
    NamedError::new(
        name,
        format!("{what} panicked: {}", text.unwrap_or("no message")),
    )
}
