//! A run's stream with many writers. None holds a lease: each appends where it last saw the stream
//! end, and after a conflict takes in what the others wrote and tries again.

use std::sync::{Arc, OnceLock, Weak};

use async_trait::async_trait;
use mia_errors::{NamedError, Result, ResultExt, names};
use mia_runtime::{Event, EventLog, Lease, Scope, Store, StreamId};
use tokio::sync::Mutex;

use crate::events::{RunFinished, RunStarted};
use crate::execute::ledger::Ledger;
use crate::run::Replay;

/// What a worker's journal takes for its store. To that journal the stream is empty and free.
#[derive(Clone)]
pub(super) struct SharedStream(Arc<Parts>);

struct Parts {
    log: EventLog,
    run_id: StreamId,
    /// Where the events of other writers are applied.
    ledger: OnceLock<Weak<Ledger>>,
    end: Mutex<End>,
}

/// How far this writer knows the stream.
struct End {
    seq: u64,
    replay: Replay,
    /// The run has ended or was resumed, so nothing more may be added for this handover.
    is_closed: bool,
}

impl SharedStream {
    pub(super) fn new(
        log: EventLog,
        run_id: StreamId,
        seq: u64,
        replay: Replay,
        is_closed: bool,
    ) -> Self {
        Self(Arc::new(Parts {
            log,
            run_id,
            ledger: OnceLock::new(),
            end: Mutex::new(End {
                seq,
                replay,
                is_closed,
            }),
        }))
    }

    pub(super) fn feed(&self, ledger: &Arc<Ledger>) {
        self.0.ledger.get_or_init(|| Arc::downgrade(ledger));
    }

    /// Takes in what others wrote. False if the stream is closed.
    pub(super) async fn catch_up(&self) -> Result<bool> {
        let mut end = self.0.end.lock().await;
        self.0.catch_up(&mut end).await?;
        Ok(!end.is_closed)
    }
}

/// The error for work on a handover that is over.
pub(super) fn closed(run_id: &StreamId) -> NamedError {
    let message = format!("run `{run_id}` has ended or was resumed elsewhere");
    NamedError::new(names::run::CANCELLED, message).with("runId", run_id)
}

impl Parts {
    async fn catch_up(&self, end: &mut End) -> Result<usize> {
        let events = self.log.read(&self.run_id, end.seq).await?;
        let ledger = self.ledger.get().and_then(Weak::upgrade);
        let ledger = ledger.ok_or_else(|| closed(&self.run_id))?;
        for event in &events {
            end.is_closed |= event.is::<RunFinished>() || event.is::<RunStarted>();
            if !end.is_closed {
                end.replay.apply(event, &mut ledger.report())?;
            }
            end.seq += 1;
        }
        Ok(events.len())
    }

    async fn append(&self, batch: &[Event]) -> Result<()> {
        let mut end = self.end.lock().await;
        while !end.is_closed {
            let numbered = batch
                .iter()
                .zip(end.seq + 1..)
                .map(|(event, seq)| event.clone().with_seq(seq));
            let numbered: Vec<_> = numbered.collect();
            let (store, scope) = (self.log.store(), self.log.scope());
            match store.append(scope, &self.run_id, end.seq, &numbered).await {
                Ok(()) => {
                    end.seq += batch.len() as u64;
                    end.is_closed = batch.iter().any(Event::is::<RunFinished>);
                    return Ok(());
                }
                // A conflict with nothing to read means that the run was deleted.
                Err(error) if error.name() == names::store::CONFLICT => {
                    end.is_closed |= self.catch_up(&mut end).await? == 0;
                }
                Err(error) => return Err(error),
            }
        }
        Err(closed(&self.run_id))
    }
}

#[async_trait]
impl Store for SharedStream {
    async fn append(&self, _: &Scope, _: &StreamId, _: u64, events: &[Event]) -> Result<()> {
        // A journal leaves a write half done if its committer is dropped, and this one has a lock.
        let (parts, batch) = (self.0.clone(), events.to_vec());
        let writing = tokio::spawn(async move { parts.append(&batch).await });
        writing.await.or_named(names::store::UNAVAILABLE)?
    }

    async fn read(&self, _: &Scope, _: &StreamId, _: u64, _: usize) -> Result<Vec<Event>> {
        Ok(Vec::new())
    }

    async fn list(&self, scope: &Scope, prefix: &str) -> Result<Vec<StreamId>> {
        self.0.log.store().list(scope, prefix).await
    }

    async fn delete(&self, scope: &Scope, stream: &StreamId) -> Result<()> {
        self.0.log.store().delete(scope, stream).await
    }

    async fn lease(&self, _: &Scope, _: &StreamId) -> Result<Box<dyn Lease>> {
        Ok(Box::new(Everyones))
    }
}

struct Everyones;

impl Lease for Everyones {}
