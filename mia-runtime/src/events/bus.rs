use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use mia_errors::{ErrorCounter, NamedError, Result, names};

use super::subscription::{Handler, Mailbox};
use crate::support::{catch_panic, lock};
use crate::{ErrorOccurred, Event, EventType, StreamId, Subscription};

/// The stream of events that belong to no session or run.
const BUS_STREAM: &str = "bus";

/// Typed publish and subscribe. Clones are the same bus.
///
/// Publishing never waits for a subscriber, and costs one atomic load while there is none.
#[derive(Clone, Debug, Default)]
pub struct Bus(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    is_heard: AtomicBool,
    subscribers: Mutex<Vec<Subscriber>>,
    errors: OnceLock<ErrorCounter>,
}

#[derive(Debug)]
struct Subscriber {
    only: Option<&'static str>,
    mailbox: Weak<Mailbox>,
}

impl Bus {
    /// A bus with no subscriber.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sends `event` to its subscribers.
    pub fn publish(&self, event: Event) {
        self.deliver(&event);
    }

    /// Publishes a payload that belongs to no session or run, under the stream `bus`.
    pub fn emit<T: EventType>(&self, payload: &T) {
        if !self.0.is_heard.load(Ordering::Acquire) {
            return;
        }
        let stream = StreamId::new(BUS_STREAM);
        let event = Event::new(&stream, payload)
            .or_else(|error| Event::new(&stream, &ErrorOccurred::new(error)));
        if let Ok(event) = event {
            self.deliver(&event);
        }
    }

    /// Subscribes to the events of one type.
    pub fn subscribe<T: EventType>(&self) -> Subscription<T> {
        self.add(Some(T::TYPE), Event::decode)
    }

    /// Subscribes to every event.
    pub fn subscribe_all(&self) -> Subscription {
        self.add(None, |event| Ok(event.clone()))
    }

    /// Calls `handler` with each event of one type, in order, in a task of its own.
    ///
    /// Its errors and panics are published as [`ErrorOccurred`] with `bus.handler_failed`, and it
    /// goes on with the next event.
    ///
    /// # Panics
    ///
    /// Outside a tokio runtime.
    pub fn on<T, F>(&self, handler: impl FnMut(T) -> F + Send + 'static) -> Handler
    where
        T: EventType,
        F: Future<Output = Result<()>> + Send + 'static,
    {
        self.handle(Some(T::TYPE), Event::decode, handler)
    }

    /// Like [`on`](Self::on), for every event.
    pub fn on_all<F>(&self, handler: impl FnMut(Event) -> F + Send + 'static) -> Handler
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        self.handle(None, |event| Ok(event.clone()), handler)
    }

    /// The totals of every [`ErrorOccurred`] since the first call of this. It never falls behind.
    pub fn error_counter(&self) -> ErrorCounter {
        let _subscribers = lock(&self.0.subscribers);
        self.0.is_heard.store(true, Ordering::Release);
        self.0.errors.get_or_init(ErrorCounter::new).clone()
    }

    pub(super) fn deliver(&self, event: &Event) {
        if !self.0.is_heard.load(Ordering::Acquire) {
            return;
        }
        if let Some(counter) = self.0.errors.get()
            && let Some(occurred) = event.get::<ErrorOccurred>()
        {
            counter.record(&occurred.error);
        }
        let mut subscribers = lock(&self.0.subscribers);
        subscribers.retain(|subscriber| subscriber.offer(event));
        if subscribers.is_empty() && self.0.errors.get().is_none() {
            self.0.is_heard.store(false, Ordering::Release);
        }
    }

    fn add<T>(
        &self,
        only: Option<&'static str>,
        decode: fn(&Event) -> Result<T>,
    ) -> Subscription<T> {
        let mailbox = Arc::default();
        let mut subscribers = lock(&self.0.subscribers);
        subscribers.retain(|subscriber| subscriber.mailbox.strong_count() > 0);
        subscribers.push(Subscriber {
            only,
            mailbox: Arc::downgrade(&mailbox),
        });
        self.0.is_heard.store(true, Ordering::Release);
        Subscription { mailbox, decode }
    }

    fn handle<T: Send + 'static, F: Future<Output = Result<()>> + Send + 'static>(
        &self,
        only: Option<&'static str>,
        decode: fn(&Event) -> Result<T>,
        mut handler: impl FnMut(T) -> F + Send + 'static,
    ) -> Handler {
        let mut events = self.add(only, |event| Ok(event.clone()));
        let bus = Arc::downgrade(&self.0);
        let task = tokio::spawn(async move {
            while let Some(next) = events.next().await {
                let outcome = match next {
                    Ok(event) => call(&mut handler, decode, &event).await,
                    Err(lagged) => Err(lagged),
                };
                if let (Err(error), Some(bus)) = (outcome, bus.upgrade()) {
                    Self(bus).emit(&ErrorOccurred::new(error));
                }
            }
        });
        Handler(Some(task.abort_handle()))
    }
}

async fn call<T, F: Future<Output = Result<()>>>(
    handler: &mut impl FnMut(T) -> F,
    decode: fn(&Event) -> Result<T>,
    event: &Event,
) -> Result<()> {
    let payload = decode(event)?;
    let work = async { handler(payload).await };
    let Err(cause) = catch_panic(names::bus::HANDLER_FAILED, "it", work).await else {
        return Ok(());
    };
    // Reporting a failure to handle such a report would never end.
    let reported = event.get::<ErrorOccurred>().map(|occurred| occurred.error);
    if reported.is_some_and(|error| error.name().module() == "bus") {
        return Ok(());
    }
    let message = format!(
        "a handler of `{}` failed: {}",
        event.event_type(),
        cause.message()
    );
    Err(NamedError::new(names::bus::HANDLER_FAILED, message)
        .with("type", event.event_type())
        .with("cause", &cause)
        .with_source(cause))
}

impl Subscriber {
    /// Returns whether it is still subscribed.
    fn offer(&self, event: &Event) -> bool {
        let Some(mailbox) = self.mailbox.upgrade() else {
            return false;
        };
        if self.only.is_none_or(|only| only == event.event_type()) {
            mailbox.put(event.clone());
        }
        true
    }
}

impl Drop for Subscriber {
    fn drop(&mut self) {
        if let Some(mailbox) = self.mailbox.upgrade() {
            mailbox.close();
        }
    }
}
