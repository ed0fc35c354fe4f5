//! Hands each event to those who follow its stream, and to nobody else.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use mia_runtime::support::lock;
use mia_runtime::{Event, EventLog, EventSink, Feed, Scope};

use super::Key;

#[derive(Default)]
pub(in crate::http) struct Hub(Mutex<HashMap<Key, Vec<Arc<EventSink>>>>);

/// The events of one stream from now on. Its feed is bounded, and never holds a sender up.
pub(super) struct Listener {
    pub(super) feed: Feed,
    hub: Arc<Hub>,
    key: Key,
    sink: Arc<EventSink>,
}

impl Hub {
    /// A sink for the work of `scope`.
    pub(in crate::http) fn sink(self: &Arc<Self>, scope: Scope) -> EventSink {
        let hub = Arc::clone(self);
        EventSink::from_fn(move |event| hub.send(&(scope.clone(), event.stream().clone()), &event))
    }

    pub(in crate::http) fn send(&self, key: &Key, event: &Event) {
        for sink in lock(&self.0).get(key).into_iter().flatten() {
            sink.send(event.clone());
        }
    }

    /// Ends the feeds of a stream that is gone.
    pub(in crate::http) fn close(&self, key: &Key) {
        for sink in lock(&self.0).remove(key).into_iter().flatten() {
            sink.close();
        }
    }

    pub(super) fn listen(self: &Arc<Self>, log: &EventLog, key: Key) -> Listener {
        let (sink, feed) = log.feed();
        let sink = Arc::new(sink);
        let mut streams = lock(&self.0);
        let sinks = streams.entry(key.clone()).or_default();
        sinks.push(Arc::clone(&sink));
        Listener {
            feed,
            hub: Arc::clone(self),
            key,
            sink,
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut streams = lock(&self.hub.0);
        if let Some(sinks) = streams.get_mut(&self.key) {
            sinks.retain(|sink| !Arc::ptr_eq(sink, &self.sink));
            if sinks.is_empty() {
                streams.remove(&self.key);
            }
        }
    }
}
