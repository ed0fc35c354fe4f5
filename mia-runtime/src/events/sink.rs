use std::fmt;
use std::sync::Arc;

use crate::Event;

pub(super) trait Receive: Send + Sync {
    fn send(&self, event: Event);
    fn close(&self) {}
}

/// Where the events of one turn or run go. Sending never waits.
#[derive(Clone, Default)]
pub struct EventSink(Option<Arc<dyn Receive>>);

impl EventSink {
    pub(super) fn new(receiver: impl Receive + 'static) -> Self {
        Self(Some(Arc::new(receiver)))
    }

    /// A sink that drops everything.
    pub fn none() -> Self {
        Self(None)
    }

    /// A sink that calls `receive` in the sender's task, so it must be quick.
    pub fn from_fn(receive: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self::new(Callback(receive))
    }

    /// A sink that sends to this one, then to `other`. Closing it closes both.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        match (self.0, other.0) {
            (Some(first), Some(second)) => Self::new(Both(first, second)),
            (first, second) => Self(first.or(second)),
        }
    }

    /// Hands over one event.
    pub fn send(&self, event: Event) {
        if let Some(receiver) = &self.0 {
            receiver.send(event);
        }
    }

    /// Ends the [`Feed`](crate::Feed) behind this sink after what was sent so far, though clones
    /// live on.
    pub fn close(&self) {
        if let Some(receiver) = &self.0 {
            receiver.close();
        }
    }
}

impl fmt::Debug for EventSink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EventSink").finish_non_exhaustive()
    }
}

struct Callback<F>(F);

impl<F: Fn(Event) + Send + Sync> Receive for Callback<F> {
    fn send(&self, event: Event) {
        self.0(event);
    }
}

struct Both(Arc<dyn Receive>, Arc<dyn Receive>);

impl Receive for Both {
    fn send(&self, event: Event) {
        self.0.send(event.clone());
        self.1.send(event);
    }

    fn close(&self) {
        self.0.close();
        self.1.close();
    }
}
