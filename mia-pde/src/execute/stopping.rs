//! The ways in which work is cut short.

use std::pin::pin;
use std::time::Duration;

use mia_errors::{NamedError, Result, names};

use super::RunContext;

pub(super) fn cancelled() -> NamedError {
    NamedError::new(
        names::run::CANCELLED,
        "the run was cancelled; resume it to go on",
    )
}

/// Whether an error is about the run, and says nothing about the work that met it.
pub(super) fn halts_the_run(error: &NamedError) -> bool {
    let name = error.name();
    name == names::run::CANCELLED
        || ["budget.", "store."]
            .iter()
            .any(|it| name.as_str().starts_with(it))
}

/// Whether the policy said `ask` about a command, and no yes came.
pub(super) fn lacks_approval(error: &NamedError) -> bool {
    error.name() == names::tool::PERMISSION_DENIED
        && error.metadata().get("action").is_some_and(|it| it == "ask")
}

/// The error of a run that stopped because `command` [lacks approval](lacks_approval).
pub(super) fn unapproved_command(command: &str, cause: &NamedError) -> NamedError {
    let message = format!(
        "{command} needs approval: {}. Resume the run and approve the command, or allow it in the policy",
        cause.message().trim_end_matches('.')
    );
    NamedError::new(names::plan::NOT_APPROVED, message).with("cause", cause)
}

/// Does `work` unless the run is cancelled or runs out of time. It then cancels `cx`, and lets
/// `work` wind up for as long as `grace`.
pub(super) async fn within_run<T>(
    cx: &RunContext,
    grace: Duration,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let mut work = pin!(work);
    let reason = tokio::select! {
        biased;
        () = cx.cancelled() => cancelled(),
        () = cx.ledger.out_of_time() => cx.budget().out_of_time(),
        outcome = &mut work => return outcome,
    };
    cx.cancellation.cancel();
    if !grace.is_zero() {
        drop(tokio::time::timeout(grace, work).await);
    }
    Err(reason)
}
