use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, Mutex, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, join_all};
use mia_errors::{NamedError, Result, names};

use crate::support::{catch_panic, lock};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(10);

/// Disposes resources last in, first out, so that each goes before those that it was built on.
/// Clones are the same registry.
#[derive(Clone)]
pub struct Registry {
    node: Arc<Node>,
}

struct Node {
    entries: Mutex<BTreeMap<u64, Entry>>,
    parent: Option<Arc<Node>>,
    time_limit: Mutex<Duration>,
}

#[derive(Clone)]
struct Entry {
    key: u64,
    name: Cow<'static, str>,
    owner: Weak<Node>,
    order: Order,
    /// Shared, so that it runs once and everyone who disposes waits for it.
    disposal: Shared<BoxFuture<'static, Result<()>>>,
}

/// When a resource is disposed, relative to its neighbours in the registry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    InTurn,
    /// At the same time as neighbours of this kind, so that their grace periods do not add up.
    Together,
    /// Before everything else: it is still being built, maybe on resources that came after it began.
    First,
}

impl Registry {
    /// An empty registry that stands alone.
    pub fn new() -> Self {
        Self::under(None, DEFAULT_TIME_LIMIT)
    }

    /// The default registry of this process.
    pub fn global() -> Self {
        static GLOBAL: LazyLock<Registry> = LazyLock::new(Registry::new);
        GLOBAL.clone()
    }

    /// An empty registry whose resources also belong to this one.
    #[must_use]
    pub fn child(&self) -> Self {
        Self::under(Some(self.node.clone()), self.time_limit())
    }

    /// Sets how long [`dispose_all`](Self::dispose_all) waits for each disposer: 10 s by default.
    #[must_use]
    pub fn with_time_limit(self, time_limit: Duration) -> Self {
        *lock(&self.node.time_limit) = time_limit;
        self
    }

    /// Adds a resource. `disposal` runs at most once, and not after the [`Registration`] is dropped.
    pub fn register(
        &self,
        name: impl Into<Cow<'static, str>>,
        disposal: impl Future<Output = Result<()>> + Send + 'static,
    ) -> Registration {
        self.add(name.into(), Order::InTurn, disposal)
    }

    /// How many resources wait to be disposed.
    pub fn len(&self) -> usize {
        lock(&self.node.entries).len()
    }

    /// Whether no resource waits to be disposed.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Disposes everything, newest first. The registry can be used again afterwards.
    ///
    /// A disposer that fails, panics or passes the time limit does not stop the rest. The error is
    /// then `resource.dispose_failed`, whose `failures` lists each one's error.
    pub async fn dispose_all(&self) -> Result<()> {
        let mut failures = Vec::new();
        loop {
            let newest = self.newest();
            if newest.is_empty() {
                return summarise(&failures);
            }
            let outcomes = join_all(newest.into_iter().map(|entry| entry.dispose(self)));
            failures.extend(outcomes.await.into_iter().filter_map(Result::err));
        }
    }

    pub(crate) fn time_limit(&self) -> Duration {
        *lock(&self.node.time_limit)
    }

    pub(crate) fn add(
        &self,
        name: Cow<'static, str>,
        order: Order,
        disposal: impl Future<Output = Result<()>> + Send + 'static,
    ) -> Registration {
        static NEXT_KEY: AtomicU64 = AtomicU64::new(0);
        let key = NEXT_KEY.fetch_add(1, Ordering::Relaxed) | u64::from(order == Order::First) << 63;
        let disposal = catch_panic(names::resource::PANICKED, "the disposer", disposal);
        let owner = Arc::downgrade(&self.node);
        let entry = Entry {
            key,
            name,
            owner,
            order,
            disposal: disposal.boxed().shared(),
        };
        for node in self.node.lineage() {
            lock(&node.entries).insert(key, entry.clone());
        }
        Registration {
            key,
            owner: Some(self.node.clone()),
        }
    }

    fn under(parent: Option<Arc<Node>>, time_limit: Duration) -> Self {
        Self {
            node: Arc::new(Node {
                entries: Mutex::default(),
                parent,
                time_limit: Mutex::new(time_limit),
            }),
        }
    }

    fn newest(&self) -> Vec<Entry> {
        let entries = lock(&self.node.entries);
        let newest_first = || entries.values().rev();
        let together = newest_first()
            .take_while(|entry| entry.order == Order::Together)
            .count();
        newest_first().take(together.max(1)).cloned().collect()
    }
}

impl Node {
    fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |node| node.parent.as_deref())
    }

    fn remove(&self, key: u64) {
        for node in self.lineage() {
            // Dropping an entry can drop other registrations, so it outlives the lock.
            let _entry = lock(&node.entries).remove(&key);
        }
    }
}

impl Entry {
    async fn dispose(self, registry: &Registry) -> Result<()> {
        let limit = registry.time_limit();
        let outcome = within(limit, self.disposal).await;
        let owner = self.owner.upgrade();
        owner.as_ref().unwrap_or(&registry.node).remove(self.key);
        outcome.map_err(|error| {
            let message = format!("{}: {}", self.name, error.message());
            error.with_message(message).with("resource", self.name)
        })
    }
}

/// Gives up on a disposer after `limit`.
pub(crate) async fn within(
    limit: Duration,
    disposal: impl Future<Output = Result<()>>,
) -> Result<()> {
    // Timers need a runtime, and much can be disposed without one.
    if tokio::runtime::Handle::try_current().is_err() {
        return disposal.await;
    }
    tokio::time::timeout(limit, disposal)
        .await
        .unwrap_or_else(|_| {
            let message = format!("it was not disposed within {limit:?}");
            Err(NamedError::new(names::resource::DISPOSE_TIMEOUT, message))
        })
}

fn summarise(failures: &[NamedError]) -> Result<()> {
    if failures.is_empty() {
        return Ok(());
    }
    let messages: Vec<_> = failures.iter().map(NamedError::message).collect();
    let message = format!("not everything was disposed: {}", messages.join("; "));
    Err(NamedError::new(names::resource::DISPOSE_FAILED, message).with("failures", failures))
}

impl Default for Registry {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registry")
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}

/// A resource's place in a [`Registry`]. Dropping it takes the resource out, undisposed.
#[must_use = "dropping it takes the resource out of the registry; call `detach` to leave it in"]
pub struct Registration {
    key: u64,
    owner: Option<Arc<Node>>,
}

impl Registration {
    /// Leaves the resource in the registry until it is disposed.
    pub fn detach(mut self) {
        self.owner = None;
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        if let Some(owner) = &self.owner {
            owner.remove(self.key);
        }
    }
}

impl fmt::Debug for Registration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registration").finish_non_exhaustive()
    }
}
