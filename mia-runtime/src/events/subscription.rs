use std::fmt;
use std::sync::{Arc, Mutex};

use mia_errors::{NamedError, Result, names};
use tokio::sync::Notify;
use tokio::task::AbortHandle;

use super::queue::Queue;
use crate::Event;
use crate::support::lock;

/// The events of a [`Bus`](crate::Bus) from the moment of subscribing. Drop it to unsubscribe.
pub struct Subscription<T = Event> {
    pub(super) mailbox: Arc<Mailbox>,
    pub(super) decode: fn(&Event) -> Result<T>,
}

impl<T> Subscription<T> {
    /// The next event, or `None` once all are read and the bus is gone. It is cancel-safe.
    ///
    /// An error does not end the subscription. `bus.lagged` says that the oldest events were dropped
    /// because this reader fell behind, and `bus.invalid_payload` that one did not fit `T`.
    pub async fn next(&mut self) -> Option<Result<T>> {
        loop {
            let closed = lock(&self.mailbox.state).closed;
            match self.try_next() {
                None if !closed => self.mailbox.changed.notified().await,
                next => return next,
            }
        }
    }

    /// Like [`next`](Self::next), but `None` at once if no event is waiting.
    pub fn try_next(&mut self) -> Option<Result<T>> {
        let event = self.mailbox.take()?;
        Some(event.and_then(|event| (self.decode)(&event)))
    }
}

impl<T> fmt::Debug for Subscription<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscription").finish_non_exhaustive()
    }
}

#[derive(Debug, Default)]
pub(super) struct Mailbox {
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Debug, Default)]
struct State {
    queue: Queue,
    missed: u64,
    closed: bool,
}

impl Mailbox {
    pub(super) fn put(&self, event: Event) {
        let mut state = lock(&self.state);
        while state.queue.is_full() {
            state.queue.pop();
            state.missed += 1;
        }
        state.queue.push(event);
        drop(state);
        self.changed.notify_one();
    }

    pub(super) fn close(&self) {
        lock(&self.state).closed = true;
        self.changed.notify_one();
    }

    fn take(&self) -> Option<Result<Event>> {
        let mut state = lock(&self.state);
        let missed = std::mem::take(&mut state.missed);
        if missed == 0 {
            return state.queue.pop().map(Ok);
        }
        let message = format!(
            "this subscriber fell behind and missed {missed} events; read the stored ones from the event log"
        );
        Some(Err(
            NamedError::new(names::bus::LAGGED, message).with("missed", missed)
        ))
    }
}

/// A running handler, from [`Bus::on`](crate::Bus::on). Dropping it stops the handler.
#[derive(Debug)]
#[must_use = "dropping it stops the handler; call `detach` to keep it running"]
pub struct Handler(pub(super) Option<AbortHandle>);

impl Handler {
    /// Lets the handler run for as long as the bus lives.
    pub fn detach(mut self) {
        self.0 = None;
    }
}

impl Drop for Handler {
    fn drop(&mut self) {
        if let Some(task) = &self.0 {
            task.abort();
        }
    }
}
