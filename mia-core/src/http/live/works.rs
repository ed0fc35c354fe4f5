//! The turns and runs that this service has in progress.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mia_agents::CancellationToken;
use mia_runtime::support::lock;
use mia_runtime::{Scope, StreamId};

use super::Key;

/// A client hears of the last event a moment before the work lets go of its stream.
const TIME_TO_LET_GO: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(in crate::http) struct Works {
    running: Mutex<HashMap<Key, Work>>,
    pub(in crate::http) stopping: CancellationToken,
}

#[derive(Clone)]
struct Work {
    cancellation: CancellationToken,
    ended: CancellationToken,
}

/// Held for as long as one turn or run lasts.
pub(in crate::http) struct Claim {
    works: Arc<Works>,
    key: Key,
    work: Work,
}

impl Works {
    /// `None` if the stream has work in progress.
    pub(in crate::http) async fn claim(self: &Arc<Self>, key: Key) -> Option<Claim> {
        self.let_finish(&key).await;
        let mut running = lock(&self.running);
        let Entry::Vacant(place) = running.entry(key.clone()) else {
            return None;
        };
        let work = place.insert(Work {
            cancellation: self.stopping.child_token(),
            ended: CancellationToken::new(),
        });
        Some(Claim {
            works: Arc::clone(self),
            key,
            work: work.clone(),
        })
    }

    /// Waits for work that is about to end, and not for any other.
    pub(in crate::http) async fn let_finish(&self, key: &Key) {
        if let Some(work) = self.get(key) {
            let _ = tokio::time::timeout(TIME_TO_LET_GO, work.ended.cancelled()).await;
        }
    }

    /// Returns once the work has ended, and says whether there was any.
    pub(in crate::http) async fn cancel(&self, key: &Key) -> bool {
        let Some(work) = self.get(key) else {
            return false;
        };
        work.cancellation.cancel();
        work.ended.cancelled().await;
        true
    }

    pub(in crate::http) fn of(&self, scope: &Scope) -> Vec<StreamId> {
        let running = lock(&self.running);
        let own = running.keys().filter(|(owner, _)| owner == scope);
        let mut ids: Vec<_> = own.map(|(_, id)| id.clone()).collect();
        ids.sort();
        ids
    }

    pub(in crate::http) fn cancel_all(&self) {
        self.stopping.cancel();
    }

    pub(in crate::http) async fn stop(&self) {
        self.cancel_all();
        let any = || lock(&self.running).values().next().cloned();
        while let Some(work) = any() {
            work.ended.cancelled().await;
        }
    }

    fn get(&self, key: &Key) -> Option<Work> {
        lock(&self.running).get(key).cloned()
    }
}

impl Claim {
    /// Completes when a client or the shutdown asks the work to stop.
    pub(in crate::http) async fn cancelled(&self) {
        self.work.cancellation.cancelled().await;
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        lock(&self.works.running).remove(&self.key);
        self.work.ended.cancel();
    }
}
