use mia_errors::{NamedError, Result, ResultExt, names};
use mia_runtime::{Event, EventSink, Feed};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::Instrument;

use super::Answer;

/// A turn in progress. Dropping it cancels the turn.
#[derive(Debug)]
#[must_use = "dropping a turn cancels it"]
pub struct Turn {
    feed: Feed,
    task: Result<JoinHandle<Result<Answer>>>,
    cancellation: CancellationToken,
    _cancel_on_drop: DropGuard,
}

impl Turn {
    pub(super) fn spawn(
        work: impl Future<Output = Result<Answer>> + Send + 'static,
        sink: EventSink,
        feed: Feed,
        cancellation: CancellationToken,
    ) -> Self {
        let task = match Handle::try_current() {
            Ok(runtime) => Ok(runtime.spawn(
                async move {
                    let outcome = work.await;
                    sink.close();
                    outcome
                }
                .in_current_span(),
            )),
            Err(_) => Err(NamedError::new(
                names::agent::PANICKED,
                "a turn needs a tokio runtime; start it from async code",
            )),
        };
        Self {
            feed,
            task,
            _cancel_on_drop: cancellation.clone().drop_guard(),
            cancellation,
        }
    }

    /// The next event, subagents' included, or `None` once the turn has ended. Reading slowly
    /// never holds the turn up, and loses no stored event.
    pub async fn next(&mut self) -> Option<Event> {
        self.feed.next().await
    }

    /// Asks the turn to stop. Running tools are ended, and the history is left whole.
    pub fn cancel(&self) {
        self.cancellation.cancel();
    }

    /// Waits for the turn to end.
    pub async fn finish(self) -> Result<Answer> {
        drop(self.feed);
        self.task?.await.or_named(names::session::CANCELLED)?
    }
}
