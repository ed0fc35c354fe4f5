use std::fmt;
use std::sync::Arc;

use mia_errors::{NamedError, Result, names};

use super::Json;
use crate::{
    Bus, ErrorOccurred, Event, EventSink, EventType, Feed, Journal, MemoryStore, Scope, Secrets,
    Store, StreamId,
};

/// The streams of one [`Scope`] in a [`Store`], and the [`Bus`] that hears of their events.
#[derive(Clone)]
pub struct EventLog(Arc<Parts>);

#[derive(Clone)]
struct Parts {
    store: Arc<dyn Store>,
    scope: Scope,
    bus: Bus,
    secrets: Secrets,
}

impl EventLog {
    /// A log that knows no secret.
    pub fn new(store: Arc<dyn Store>, scope: Scope, bus: Bus) -> Self {
        Self(Arc::new(Parts {
            store,
            scope,
            bus,
            secrets: Secrets::new(),
        }))
    }

    /// A log with a [`MemoryStore`] and a bus of its own.
    pub fn in_memory() -> Self {
        Self::new(
            Arc::new(MemoryStore::new()),
            Scope::new("default"),
            Bus::new(),
        )
    }

    /// Sets the values to take out of every event before it is stored or shown.
    #[must_use]
    pub fn with_secrets(mut self, secrets: Secrets) -> Self {
        Arc::make_mut(&mut self.0).secrets = secrets;
        self
    }

    /// The same store and secrets, for another scope.
    #[must_use]
    pub fn scoped(&self, scope: Scope, bus: Bus) -> Self {
        Self(Arc::new(Parts {
            scope,
            bus,
            ..Parts::clone(&self.0)
        }))
    }

    /// Whose streams these are.
    pub fn scope(&self) -> &Scope {
        &self.0.scope
    }

    /// The bus that gets every event of this log's journals.
    pub fn bus(&self) -> &Bus {
        &self.0.bus
    }

    /// Where the events are kept.
    pub fn store(&self) -> &Arc<dyn Store> {
        &self.0.store
    }

    /// The values that are taken out of every event.
    pub fn secrets(&self) -> &Secrets {
        &self.0.secrets
    }

    /// The stored events after `after_seq`: all for 0, and none for an unknown stream.
    pub async fn read(&self, stream: &StreamId, after_seq: u64) -> Result<Vec<Event>> {
        self.store()
            .read(self.scope(), stream, after_seq, usize::MAX)
            .await
    }

    /// The streams whose id starts with `prefix`, sorted.
    pub async fn list(&self, prefix: &str) -> Result<Vec<StreamId>> {
        self.store().list(self.scope(), prefix).await
    }

    /// Removes a stream. It fails with `store.leased` while someone writes to it.
    pub async fn delete(&self, stream: &StreamId) -> Result<()> {
        let lease = self.store().lease(self.scope(), stream).await?;
        self.store().delete(self.scope(), stream).await?;
        lease.release().await
    }

    /// Becomes the one writer of a stream, and returns its stored events after `after_seq`.
    ///
    /// It fails with `store.leased` if the stream has a writer, and with `store.conflict` if it
    /// ends before `after_seq`.
    pub async fn open(
        &self,
        stream: &StreamId,
        after_seq: u64,
        sink: EventSink,
    ) -> Result<(Journal, Vec<Event>)> {
        let lease = self.store().lease(self.scope(), stream).await?;
        let events = self.read(stream, after_seq).await?;
        let last_seq = match events.last().and_then(Event::seq) {
            Some(seq) => seq,
            None => self.confirm_end(stream, after_seq).await?,
        };
        Ok((
            Journal::new(self.clone(), stream.clone(), sink, lease, last_seq),
            events,
        ))
    }

    /// Sends an event to the bus and `sink` without its secrets, and never stores it. It needs no
    /// journal, so it can report why a stream did not open.
    pub fn show<T: EventType>(&self, stream: &StreamId, payload: &T, sink: &EventSink) {
        let event = match self.encode(payload) {
            Ok(data) => Ok(Event::from_json(stream.clone(), None, T::TYPE, data)),
            Err(error) => Event::new(
                stream,
                &ErrorOccurred::new(self.secrets().redact_error(error)),
            ),
        };
        if let Ok(event) = event {
            self.bus().deliver(&event);
            sink.send(event);
        }
    }

    /// A sink to give to journals, and the feed that reads what they send to it.
    pub fn feed(&self) -> (EventSink, Feed) {
        Feed::new(self.clone())
    }

    pub(super) fn encode<T: EventType>(&self, payload: &T) -> Result<Json> {
        self.secrets().redact_json(Json::of(payload)?)
    }

    async fn confirm_end(&self, stream: &StreamId, seq: u64) -> Result<u64> {
        if seq == 0
            || !self
                .store()
                .read(self.scope(), stream, seq - 1, 1)
                .await?
                .is_empty()
        {
            return Ok(seq);
        }
        let message = format!("`{stream}` has no event {seq}; it may have been deleted");
        Err(NamedError::new(names::store::CONFLICT, message).with("stream", stream))
    }
}

impl fmt::Debug for EventLog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EventLog")
            .field("scope", self.scope())
            .finish_non_exhaustive()
    }
}
