use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use mia_errors::{NamedError, Result, names};

use crate::support::lock;
use crate::{Event, Lease, Scope, Store, StreamId};

type Key = (Scope, StreamId);

/// A [`Store`] that lasts as long as the process. Clones are the same store.
#[derive(Clone, Default)]
pub struct MemoryStore(Arc<Shared>);

#[derive(Default)]
struct Shared {
    streams: Mutex<HashMap<Key, Vec<Event>>>,
    leases: Mutex<HashSet<Key>>,
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }
}

fn key(scope: &Scope, stream: &StreamId) -> Key {
    (scope.clone(), stream.clone())
}

#[async_trait]
impl Store for MemoryStore {
    async fn append(
        &self,
        scope: &Scope,
        stream: &StreamId,
        after_seq: u64,
        events: &[Event],
    ) -> Result<()> {
        let key = key(scope, stream);
        let mut streams = lock(&self.0.streams);
        let stored = streams.get_mut(&key);
        let end = stored.as_ref().map_or(0, |stored| stored.len() as u64);
        if end != after_seq {
            let message = format!("`{stream}` ends at event {end}, not {after_seq}; open it again");
            return Err(NamedError::new(names::store::CONFLICT, message).with("stream", stream));
        }
        match stored {
            Some(stored) => stored.extend_from_slice(events),
            None if events.is_empty() => {}
            None => drop(streams.insert(key, events.to_vec())),
        }
        Ok(())
    }

    async fn read(
        &self,
        scope: &Scope,
        stream: &StreamId,
        after_seq: u64,
        limit: usize,
    ) -> Result<Vec<Event>> {
        let streams = lock(&self.0.streams);
        let stored = streams.get(&key(scope, stream));
        let rest = stored.and_then(|stored| stored.get(usize::try_from(after_seq).ok()?..));
        Ok(rest
            .unwrap_or_default()
            .iter()
            .take(limit)
            .cloned()
            .collect())
    }

    async fn list(&self, scope: &Scope, prefix: &str) -> Result<Vec<StreamId>> {
        let mut found: Vec<_> = lock(&self.0.streams)
            .keys()
            .filter(|(owner, stream)| owner == scope && stream.as_str().starts_with(prefix))
            .map(|(_, stream)| stream.clone())
            .collect();
        found.sort_unstable();
        Ok(found)
    }

    async fn delete(&self, scope: &Scope, stream: &StreamId) -> Result<()> {
        lock(&self.0.streams).remove(&key(scope, stream));
        Ok(())
    }

    async fn lease(&self, scope: &Scope, stream: &StreamId) -> Result<Box<dyn Lease>> {
        let key = key(scope, stream);
        if !lock(&self.0.leases).insert(key.clone()) {
            let message = format!("`{stream}` is in use; wait for its owner to finish");
            return Err(NamedError::new(names::store::LEASED, message).with("stream", stream));
        }
        Ok(Box::new(MemoryLease {
            store: self.clone(),
            key,
        }))
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").finish_non_exhaustive()
    }
}

struct MemoryLease {
    store: MemoryStore,
    key: Key,
}

impl Lease for MemoryLease {}

impl Drop for MemoryLease {
    fn drop(&mut self) {
        lock(&self.store.0.leases).remove(&self.key);
    }
}
