//! Foreign errors under a name.

use std::any::type_name;
use std::backtrace::{Backtrace, BacktraceStatus};
use std::error::Error;

use crate::{ErrorName, NamedError, Result};

type BoxError = Box<dyn Error + Send + Sync>;

impl NamedError {
    /// Puts a foreign error under a name. Its message is kept, it becomes the `source`, and its
    /// type goes in `originalName` (with `stack`, when backtraces are on). A `NamedError` comes
    /// back unchanged.
    ///
    /// ```
    /// use mia_errors::{NamedError, error_name};
    ///
    /// #[derive(Debug, thiserror::Error)]
    /// enum BillingError {
    ///     #[error("the card was declined; try another one")]
    ///     Declined,
    /// }
    ///
    /// impl From<BillingError> for NamedError {
    ///     fn from(error: BillingError) -> Self {
    ///         NamedError::wrap(error_name!("billing.failed"), error)
    ///     }
    /// }
    ///
    /// assert_eq!(NamedError::from(BillingError::Declined).name(), "billing.failed");
    /// ```
    pub fn wrap<E: Into<BoxError>>(name: ErrorName<'static>, error: E) -> Self {
        let foreign = match error.into().downcast::<Self>() {
            Ok(named) => return *named,
            Err(foreign) => foreign,
        };
        let wrapped = Self::new(name, foreign.to_string())
            .with("originalName", type_name::<E>())
            .with_source(foreign);
        let stack = Backtrace::capture();
        match stack.status() {
            BacktraceStatus::Captured => wrapped.with("stack", stack.to_string()),
            _ => wrapped,
        }
    }
}

/// Names the error of any `Result`.
pub trait ResultExt<T> {
    /// Applies [`NamedError::wrap`] to the error.
    fn or_named(self, name: ErrorName<'static>) -> Result<T>;

    /// Like [`or_named`](Self::or_named), with `context` (what was being done, and to what) put
    /// before the message.
    fn or_named_with(self, name: ErrorName<'static>, context: impl FnOnce() -> String)
    -> Result<T>;
}

impl<T, E: Into<BoxError>> ResultExt<T> for Result<T, E> {
    fn or_named(self, name: ErrorName<'static>) -> Result<T> {
        self.map_err(|error| NamedError::wrap(name, error))
    }

    fn or_named_with(
        self,
        name: ErrorName<'static>,
        context: impl FnOnce() -> String,
    ) -> Result<T> {
        self.or_named(name).map_err(|error| {
            let message = format!("{}: {}", context(), error.message());
            error.with_message(message)
        })
    }
}
