use std::collections::{HashMap, VecDeque};
use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};

use mia_errors::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::queue::Queue;
use super::sink::Receive;
use crate::support::lock;
use crate::{ErrorOccurred, Event, EventLog, EventSink, EventType, StreamId};

/// How many missed events one read of the store brings back.
const PAGE: u64 = 256;

/// A feed's reader fell behind. The stored events that it missed come next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FeedLagged {
    /// How many unstored events, such as streaming deltas, are gone.
    pub dropped: u64,
}

impl EventType for FeedLagged {
    const TYPE: &'static str = "feed.lagged";
}

/// The reading end of an [`EventSink`], made by [`EventLog::feed`].
///
/// It holds a bounded number of events and never stalls a sender. A reader that falls behind gets a
/// [`FeedLagged`], then the stored events that it missed: each once, in order within a stream, and
/// the most recently written stream last.
#[derive(Debug)]
pub struct Feed {
    inbox: Arc<Mutex<Inbox>>,
    log: EventLog,
    gaps: VecDeque<Gap>,
    page: std::vec::IntoIter<Event>,
}

#[derive(Debug, Default)]
struct Inbox {
    queue: Queue,
    /// What came since the queue overflowed. Nothing is queued until the reader has taken it.
    overflow: Option<Overflow>,
    closed: bool,
    reader: Option<Waker>,
}

#[derive(Debug)]
struct Overflow {
    first_stream: StreamId,
    dropped: u64,
    stored: u64,
    gaps: HashMap<StreamId, Gap>,
}

/// The missed events of one stream: `after + 1 ..= last`.
#[derive(Debug)]
struct Gap {
    stream: StreamId,
    after: u64,
    last: u64,
    written_at: u64,
}

enum Arrival {
    Event(Event),
    Overflow(Overflow),
}

impl Feed {
    pub(super) fn new(log: EventLog) -> (EventSink, Self) {
        let inbox = Arc::<Mutex<Inbox>>::default();
        let sink = EventSink::new(Sender(inbox.clone()));
        (
            sink,
            Self {
                inbox,
                log,
                gaps: VecDeque::new(),
                page: Vec::new().into_iter(),
            },
        )
    }

    /// The next event, or `None` once all are read and every sink is dropped or one is closed.
    ///
    /// It is cancel-safe. If the store cannot give back missed events, an [`ErrorOccurred`] takes
    /// their place.
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            if let Some(event) = self.page.next() {
                return Some(event);
            }
            if let Some(gap) = self.gaps.front_mut() {
                let page = Box::pin(gap.read_page(&self.log)).await;
                self.page = page.into_iter();
                self.gaps.pop_front_if(|gap| gap.after >= gap.last);
                continue;
            }
            return match poll_fn(|context| lock(&self.inbox).poll(context)).await? {
                Arrival::Event(event) => Some(event),
                Arrival::Overflow(overflow) => self.catch_up(overflow).ok(),
            };
        }
    }

    fn catch_up(&mut self, overflow: Overflow) -> Result<Event> {
        let mut gaps: Vec<_> = overflow.gaps.into_values().collect();
        gaps.sort_unstable_by_key(|gap| gap.written_at);
        self.gaps = gaps.into();
        Event::new(
            &overflow.first_stream,
            &FeedLagged {
                dropped: overflow.dropped,
            },
        )
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        *lock(&self.inbox) = Inbox {
            closed: true,
            ..Inbox::default()
        };
    }
}

impl Gap {
    async fn read_page(&mut self, log: &EventLog) -> Vec<Event> {
        let limit = PAGE.min(self.last - self.after);
        let page = log
            .store()
            .read(log.scope(), &self.stream, self.after, limit as usize)
            .await;
        // A stream that was deleted meanwhile has nothing more to give.
        let last_read = page.as_ref().ok().and_then(|page| page.last()?.seq());
        self.after = last_read.unwrap_or(self.last);
        page.unwrap_or_else(|error| {
            Vec::from_iter(Event::new(&self.stream, &ErrorOccurred::new(error)))
        })
    }
}

impl Inbox {
    fn poll(&mut self, context: &Context<'_>) -> Poll<Option<Arrival>> {
        if let Some(event) = self.queue.pop() {
            Poll::Ready(Some(Arrival::Event(event)))
        } else if let Some(overflow) = self.overflow.take() {
            Poll::Ready(Some(Arrival::Overflow(overflow)))
        } else if self.closed {
            Poll::Ready(None)
        } else {
            self.reader = Some(context.waker().clone());
            Poll::Pending
        }
    }

    fn accept(&mut self, event: Event) {
        if self.closed {
            return;
        }
        if self.overflow.is_none() && !self.queue.is_full() {
            return self.queue.push(event);
        }
        let overflow = self.overflow.get_or_insert_with(|| Overflow {
            first_stream: event.stream().clone(),
            dropped: 0,
            stored: 0,
            gaps: HashMap::new(),
        });
        overflow.note(&event);
    }
}

impl Overflow {
    fn note(&mut self, event: &Event) {
        let Some(seq) = event.seq() else {
            self.dropped += 1;
            return;
        };
        self.stored += 1;
        let gap = self
            .gaps
            .entry(event.stream().clone())
            .or_insert_with(|| Gap {
                stream: event.stream().clone(),
                after: seq.saturating_sub(1),
                last: seq,
                written_at: 0,
            });
        gap.last = gap.last.max(seq);
        gap.written_at = self.stored;
    }
}

struct Sender(Arc<Mutex<Inbox>>);

impl Sender {
    fn change(&self, change: impl FnOnce(&mut Inbox)) {
        let mut inbox = lock(&self.0);
        change(&mut inbox);
        let reader = inbox.reader.take();
        drop(inbox);
        if let Some(reader) = reader {
            reader.wake();
        }
    }
}

impl Receive for Sender {
    fn send(&self, event: Event) {
        self.change(|inbox| inbox.accept(event));
    }

    fn close(&self) {
        self.change(|inbox| inbox.closed = true);
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        self.close();
    }
}
