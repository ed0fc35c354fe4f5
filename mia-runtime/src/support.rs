//! What mia's own crates share. It is not part of the API, and may change in any release.

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use futures_util::FutureExt;
use mia_errors::{ErrorName, NamedError, Result};

/// Locks `mutex`. No callback runs under our locks, so a poisoned one still guards consistent data.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work`, and turns its panic into an error called `name` that blames `culprit`.
// Not an `async fn`, which would hold room for `work` twice.
pub fn catch_panic<T>(
    name: ErrorName<'static>,
    culprit: &str,
    work: impl Future<Output = Result<T>>,
) -> impl Future<Output = Result<T>> {
    let caught = AssertUnwindSafe(work).catch_unwind();
    caught
        .map(move |caught| caught.unwrap_or_else(|panic| Err(panic_error(name, culprit, &*panic))))
}

pub(crate) fn panic_error(name: ErrorName<'static>, culprit: &str, panic: &dyn Any) -> NamedError {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
    NamedError::new(
        name,
        format!("{culprit} panicked: {}", text.unwrap_or("no message")),
    )
}

/// Milliseconds since the Unix epoch.
pub fn now_in_millis() -> u64 {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH);
    u64::try_from(since_epoch.unwrap_or_default().as_millis()).unwrap_or(u64::MAX)
}

/// A task that does not outlive its owner.
#[derive(Debug)]
pub struct AbortOnDrop(pub tokio::task::JoinHandle<()>);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Declares a module's event types, and `schemas()`, which lists them. The crate needs `serde`,
/// `serde_json` and `schemars`.
#[doc(hidden)]
#[macro_export]
macro_rules! events {
    ($($(#[$doc:meta])* $name:ident = $tag:literal { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* })*) => {
        $(
            #[derive(Clone, Debug, ::serde::Serialize, ::serde::Deserialize, ::schemars::JsonSchema)]
            $(#[$doc])*
            #[serde(rename_all = "camelCase")]
            #[non_exhaustive]
            pub struct $name {
                $($(#[$field_doc])* pub $field: $type,)*
            }

            impl $crate::EventType for $name {
                const TYPE: &'static str = $tag;
            }
        )*

        /// The type and the JSON Schema of each event in this module.
        pub fn schemas() -> Vec<(&'static str, ::serde_json::Value)> {
            vec![$(($tag, ::schemars::schema_for!($name).to_value()),)*]
        }
    };
}
