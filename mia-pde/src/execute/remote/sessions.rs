//! The events of sessions that other processes write, for a run's feed.

use std::collections::{BTreeSet, HashMap};

use mia_agents::events::{SubagentFinished, SubagentStarted};
use mia_errors::Result;
use mia_runtime::{Event, EventLog, EventSink, StreamId};

/// After an error, each call can be repeated, and no event is passed on twice.
pub(super) struct Sessions {
    log: EventLog,
    sink: EventSink,
    /// The last event of each session that was passed on, or passed over.
    seen: HashMap<StreamId, u64>,
    at_work: BTreeSet<StreamId>,
}

impl Sessions {
    pub(super) fn new(log: EventLog, sink: EventSink) -> Self {
        Self {
            log,
            sink,
            seen: HashMap::new(),
            at_work: BTreeSet::new(),
        }
    }

    /// Gives an event to the run's feed and to the bus.
    pub(super) fn pass_on(&self, event: Event) {
        self.log.bus().publish(event.clone());
        self.sink.send(event);
    }

    /// Passes over all that a session holds by now.
    pub(super) async fn skip(&mut self, id: &StreamId) -> Result<()> {
        let seq = self.log.read(id, 0).await?.len() as u64;
        self.seen.insert(id.clone(), seq);
        Ok(())
    }

    /// Watches a session's events after `seq`.
    pub(super) fn watch(&mut self, id: &StreamId, seq: u64) {
        let seen = self.seen.entry(id.clone()).or_default();
        *seen = seq.max(*seen);
        self.at_work.insert(id.clone());
    }

    pub(super) fn leave(&mut self, id: &StreamId) {
        self.at_work.remove(id);
    }

    pub(super) async fn read_all(&mut self) -> Result<()> {
        for id in self.at_work.clone() {
            self.read(&id).await?;
        }
        Ok(())
    }

    /// Passes on what is new in a session. A subagent's events come before the news of its end.
    pub(super) async fn read(&mut self, id: &StreamId) -> Result<()> {
        let seen = self.seen.get(id).copied().unwrap_or(0);
        for event in self.log.read(id, seen).await? {
            if let Some(started) = event.get::<SubagentStarted>() {
                self.watch(&started.session_id, 0);
            } else if let Some(finished) = event.get::<SubagentFinished>() {
                Box::pin(self.read(&finished.session_id)).await?;
                self.leave(&finished.session_id);
            }
            *self.seen.entry(id.clone()).or_default() += 1;
            self.pass_on(event);
        }
        Ok(())
    }
}
