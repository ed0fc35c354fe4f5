use std::fmt;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use mia_errors::{NamedError, Result, ResultExt, names};
use mia_runtime::{Event, EventLog, EventSink, Feed, StreamId};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::Instrument;

use super::conductor::{self, Origin};
use super::{Executor, RunOptions};
use crate::RunReport;

/// A run in progress. It goes on whether or not its events are read. Dropping it cancels it.
#[must_use = "dropping a run cancels it"]
pub struct Run {
    id: StreamId,
    feed: Feed,
    task: Result<JoinHandle<Result<RunReport>>>,
    cancellation: CancellationToken,
    _cancel_on_drop: DropGuard,
}

impl Run {
    pub(super) fn start(
        executor: Executor,
        id: StreamId,
        origin: Origin,
        options: RunOptions,
    ) -> Self {
        let log = executor.log.clone();
        Self::spawn(&log, id.clone(), |sink, cancellation| {
            conductor::conduct(executor, id, origin, options, sink, cancellation)
        })
    }

    /// A handle to `work`, which must close the sink that it is given.
    pub(super) fn spawn<F>(
        log: &EventLog,
        id: StreamId,
        work: impl FnOnce(EventSink, CancellationToken) -> F,
    ) -> Self
    where
        F: Future<Output = Result<RunReport>> + Send + 'static,
    {
        let (sink, feed) = log.feed();
        let cancellation = CancellationToken::new();
        let work = work(sink, cancellation.clone());
        let task = Handle::try_current().map_err(|_| {
            NamedError::new(
                names::task::PANICKED,
                "a run needs a tokio runtime; start it from async code",
            )
        });
        Self {
            id,
            feed,
            task: task.map(|runtime| runtime.spawn(work.in_current_span())),
            _cancel_on_drop: cancellation.clone().drop_guard(),
            cancellation,
        }
    }

    /// The id by which the run is resumed, reported on and undone.
    pub fn id(&self) -> &StreamId {
        &self.id
    }

    /// The next event of the run or of its tasks' sessions, or `None` once it has ended. Reading
    /// slowly never holds the run up, and loses no stored event. It is cancel-safe.
    pub async fn next(&mut self) -> Option<Event> {
        self.feed.next().await
    }

    /// Asks the run to stop. Its tasks and their commands are ended, and it can be resumed.
    pub fn cancel(&self) {
        self.cancellation.cancel();
    }

    /// Waits for the end. A run that failed, was cancelled or waits for approval gives a report
    /// too, with its [`error`](RunReport::error). `Err` means that the run could not begin, or that
    /// the store failed.
    pub async fn finish(self) -> Result<RunReport> {
        drop(self.feed);
        self.task?.await.or_named(names::task::PANICKED)?
    }
}

impl IntoFuture for Run {
    type Output = Result<RunReport>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        self.finish().boxed()
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Run").field(&self.id).finish()
    }
}
