//! What runs while a session is open: its heartbeats and its observer.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, Weak};

use mia_agents::events::SubagentStarted;
use mia_agents::{Agents, CancellationToken};
use mia_errors::{Result, names};
use mia_runtime::support::{catch_panic, lock};
use mia_runtime::{Event, Scope, StreamId, Subscription};
use tokio::task::JoinHandle;
use tokio::time::MissedTickBehavior;

use super::HarnessSession;
use super::state::stream_of;
use crate::resolve::resource::{Heartbeat, Observer};

type Key = (Scope, StreamId);

/// One session's background work is shared by all its handles, so that no heartbeat runs twice.
#[derive(Clone, Default)]
pub(crate) struct OpenSessions(Arc<Mutex<HashMap<Key, Weak<Background>>>>);

impl OpenSessions {
    /// `running` must not itself hold the background work, which holds a clone of it.
    pub(super) fn join(&self, running: &HarnessSession) -> Arc<Background> {
        let session = running.session();
        let mut open = lock(&self.0);
        open.retain(|_, background| background.strong_count() > 0);
        let known = open.entry(key(session.agents(), session.id())).or_default();
        let shared = known.upgrade().filter(|it| !it.stop_beating.is_cancelled());
        shared.unwrap_or_else(|| {
            let started = Arc::new(Background::start(running));
            *known = Arc::downgrade(&started);
            started
        })
    }

    pub(crate) async fn close(&self, agents: &Agents, session: &StreamId) {
        let background = lock(&self.0).remove(&key(agents, session));
        if let Some(background) = background.and_then(|it| it.upgrade()) {
            background.stop_heartbeats().await;
            background.stop_observer().await;
        }
    }
}

fn key(agents: &Agents, session: &StreamId) -> Key {
    (agents.log().scope().clone(), session.clone())
}

pub(super) struct Background {
    stop_beating: CancellationToken,
    heartbeats: Mutex<Vec<JoinHandle<()>>>,
    stop_observing: CancellationToken,
    observer: Mutex<Option<JoinHandle<()>>>,
}

impl Background {
    fn start(running: &HarnessSession) -> Self {
        let (stop_beating, stop_observing) = (CancellationToken::new(), CancellationToken::new());
        let parts = running.harness().parts();
        let heartbeats = parts.heartbeats.iter().map(|heartbeat| {
            let beating = beat(heartbeat.clone(), running.clone());
            let beating = stop_beating.clone().run_until_cancelled_owned(beating);
            tokio::spawn(async move {
                beating.await;
            })
        });
        let observer = parts.observer.clone().map(|hear| {
            let (id, agents) = (running.session().id(), running.session().agents());
            let audience = Audience {
                hear,
                streams: HashSet::from([id.clone(), stream_of(id)]),
                agents: agents.clone(),
            };
            let events = agents.log().bus().subscribe_all();
            tokio::spawn(audience.listen(events, stop_observing.clone()))
        });
        Self {
            heartbeats: Mutex::new(heartbeats.collect()),
            observer: Mutex::new(observer),
            stop_beating,
            stop_observing,
        }
    }

    /// A beat that is under way is dropped.
    pub(super) async fn stop_heartbeats(&self) {
        self.stop_beating.cancel();
        let tasks = std::mem::take(&mut *lock(&self.heartbeats));
        for task in tasks {
            let _ = task.await;
        }
    }

    /// The observer first hears all that has happened.
    pub(super) async fn stop_observer(&self) {
        self.stop_observing.cancel();
        let task = lock(&self.observer).take();
        if let Some(task) = task {
            let _ = task.await;
        }
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.stop_beating.cancel();
        self.stop_observing.cancel();
    }
}

async fn beat(heartbeat: Heartbeat, running: HarnessSession) {
    let mut ticks = tokio::time::interval(heartbeat.interval);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    // The first tick comes at once.
    ticks.tick().await;
    loop {
        ticks.tick().await;
        let beating = async { (heartbeat.beat)(running.clone()).await };
        if let Err(error) = catch_panic(names::agent::PANICKED, "a heartbeat", beating).await {
            running.session().agents().report(error);
        }
    }
}

struct Audience {
    hear: Observer,
    streams: HashSet<StreamId>,
    agents: Agents,
}

impl Audience {
    async fn listen(mut self, mut events: Subscription, stop: CancellationToken) {
        while let Some(Some(next)) = stop.run_until_cancelled(events.next()).await {
            self.pass_on(next).await;
        }
        while let Some(next) = events.try_next() {
            self.pass_on(next).await;
        }
    }

    async fn pass_on(&mut self, next: Result<Event>) {
        let passing = async {
            let event = next?;
            if self.streams.contains(event.stream()) {
                let child = event.get::<SubagentStarted>();
                self.streams.extend(child.map(|it| it.session_id));
                (self.hear)(&event);
            }
            Ok(())
        };
        if let Err(error) = catch_panic(names::agent::PANICKED, "an observer", passing).await {
            self.agents.report(error);
        }
    }
}
