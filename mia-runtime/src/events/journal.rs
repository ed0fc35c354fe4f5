use std::fmt;
use std::sync::{Arc, Mutex, Weak};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use mia_errors::{NamedError, Result, names};

use crate::support::{catch_panic, lock};
use crate::{Event, EventLog, EventSink, EventType, Lease, StreamId};

/// One batch on its way to the store. Any committer can drive it, so that none depends on another
/// being polled and no task has to be spawned.
type Write = Shared<BoxFuture<'static, ()>>;

/// The one writer of a stream, from [`EventLog::open`]. Clones are the same writer.
///
/// Dropping the last clone frees the stream. Like a crash, that discards what was not committed.
#[derive(Clone)]
pub struct Journal(Arc<Writer>);

struct Writer {
    log: EventLog,
    stream: StreamId,
    sink: EventSink,
    state: Mutex<State>,
}

struct State {
    queued: Vec<Event>,
    last_seq: u64,
    durable_seq: u64,
    write: Option<Write>,
    failure: Option<NamedError>,
    lease: Option<Box<dyn Lease>>,
}

impl Journal {
    pub(super) fn new(
        log: EventLog,
        stream: StreamId,
        sink: EventSink,
        lease: Box<dyn Lease>,
        last_seq: u64,
    ) -> Self {
        let state = Mutex::new(State {
            queued: Vec::new(),
            last_seq,
            durable_seq: last_seq,
            write: None,
            failure: None,
            lease: Some(lease),
        });
        Self(Arc::new(Writer {
            log,
            stream,
            sink,
            state,
        }))
    }

    /// The stream that it writes.
    pub fn stream(&self) -> &StreamId {
        &self.0.stream
    }

    /// The number of the last event recorded, committed or not.
    pub fn last_seq(&self) -> u64 {
        lock(&self.0.state).last_seq
    }

    /// Queues an event for the next [`commit`](Self::commit), which reports any failure.
    pub fn record<T: EventType>(&self, payload: &T) {
        let data = self.0.log.encode(payload);
        let mut state = lock(&self.0.state);
        match data {
            _ if state.failure.is_some() => {}
            Ok(data) => {
                state.last_seq += 1;
                let seq = Some(state.last_seq);
                state
                    .queued
                    .push(Event::from_json(self.stream().clone(), seq, T::TYPE, data));
            }
            Err(error) => state.failure = Some(error),
        }
    }

    /// Sends an event to the bus and the sink at once, and never stores it.
    pub fn show<T: EventType>(&self, payload: &T) {
        self.0.log.show(self.stream(), payload, &self.0.sink);
    }

    /// Makes everything recorded so far durable, then sends it to the bus and the sink, in order.
    ///
    /// Concurrent commits share one write. It is cancel-safe: the next commit finishes the job.
    /// After one failure, every commit fails with that error.
    pub async fn commit(&self) -> Result<()> {
        let mut target = None;
        while let Some(write) = self.next_write(&mut target)? {
            write.await;
        }
        Ok(())
    }

    /// Commits, then frees the stream for another writer, even if the commit failed or clones live
    /// on. Committing an event recorded later fails with `store.lease_lost`.
    pub async fn close(&self) -> Result<()> {
        let committed = self.commit().await;
        let lease = lock(&self.0.state).lease.take();
        match lease {
            Some(lease) => committed.and(lease.release().await),
            None => committed,
        }
    }

    /// The write to wait for, until `target` (at first, the last event recorded) is durable.
    fn next_write(&self, target: &mut Option<u64>) -> Result<Option<Write>> {
        let mut state = lock(&self.0.state);
        if let Some(failure) = &state.failure {
            return Err(failure.clone());
        }
        if state.durable_seq >= *target.get_or_insert(state.last_seq) {
            return Ok(None);
        }
        if state.write.is_none() {
            if !state.lease.as_ref().is_some_and(|lease| lease.is_held()) {
                return Err(state.failure.insert(lease_lost(self.stream())).clone());
            }
            let batch = std::mem::take(&mut state.queued);
            let writer = Arc::downgrade(&self.0);
            let write = write(writer, self.0.log.clone(), state.durable_seq, batch);
            state.write = Some(write.boxed().shared());
        }
        Ok(state.write.clone())
    }
}

/// The writer owns this future, so the future must not keep the writer alive.
async fn write(writer: Weak<Writer>, log: EventLog, after_seq: u64, batch: Vec<Event>) {
    let end = after_seq + batch.len() as u64;
    let work = async {
        if let Some(first) = batch.first() {
            log.store()
                .append(log.scope(), first.stream(), after_seq, &batch)
                .await?;
        }
        if let Some(writer) = writer.upgrade() {
            batch.into_iter().for_each(|event| writer.announce(event));
        }
        Ok(())
    };
    let outcome = catch_panic(names::store::UNAVAILABLE, "the store or a sink", work).await;
    let Some(writer) = writer.upgrade() else {
        return;
    };
    let mut state = lock(&writer.state);
    state.write = None;
    match outcome {
        Ok(()) => state.durable_seq = end,
        Err(error) => state.failure = Some(log.secrets().redact_error(error)),
    }
}

fn lease_lost(stream: &StreamId) -> NamedError {
    let message = format!("this writer no longer holds `{stream}`; open it again to go on");
    NamedError::new(names::store::LEASE_LOST, message).with("stream", stream)
}

impl Writer {
    fn announce(&self, event: Event) {
        self.log.bus().deliver(&event);
        self.sink.send(event);
    }
}

impl fmt::Debug for Journal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Journal")
            .field("stream", self.stream())
            .finish_non_exhaustive()
    }
}
