//! The conformance kit, on a sound store and on ones with a fault each.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};

use async_trait::async_trait;
use mia_errors::{NamedError, Result, names};
use mia_runtime::{Event, Lease, MemoryStore, Scope, Store, StreamId, conformance};
use tokio::sync::RwLock;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Fault {
    #[default]
    None,
    Full,
    Unfenced,
    OneScope,
    IgnoresLimit,
    IgnoresCase,
    KeepsDeleted,
    SharesLeases,
}

type Claim = Mutex<Option<Box<dyn Lease>>>;

/// A `MemoryStore` that can be slow, break a rule, and lose its leases.
#[derive(Default)]
pub(crate) struct TestStore {
    inner: MemoryStore,
    pub(crate) fault: Mutex<Fault>,
    pub(crate) appends: AtomicUsize,
    /// While this is held for writing, appends happen but do not return.
    pub(crate) stall: RwLock<()>,
    claims: Mutex<Vec<Weak<Claim>>>,
}

impl TestStore {
    pub(crate) fn sever(&self) {
        for claim in self.claims.lock().unwrap().iter().filter_map(Weak::upgrade) {
            claim.lock().unwrap().take();
        }
    }

    fn has(&self, fault: Fault) -> bool {
        *self.fault.lock().unwrap() == fault
    }

    fn scope(&self, scope: &Scope) -> Scope {
        if self.has(Fault::OneScope) {
            Scope::new("all")
        } else {
            scope.clone()
        }
    }
}

struct LosableLease(Arc<Claim>);

impl Lease for LosableLease {
    fn is_held(&self) -> bool {
        self.0.lock().unwrap().is_some()
    }
}

#[async_trait]
impl Store for TestStore {
    async fn append(
        &self,
        scope: &Scope,
        stream: &StreamId,
        after: u64,
        events: &[Event],
    ) -> Result<()> {
        if self.has(Fault::Full) {
            return Err(NamedError::new(names::store::FULL, "no room"));
        }
        self.appends.fetch_add(1, Ordering::SeqCst);
        let outcome = self
            .inner
            .append(&self.scope(scope), stream, after, events)
            .await;
        drop(self.stall.read().await);
        if self.has(Fault::Unfenced) {
            Ok(())
        } else {
            outcome
        }
    }

    async fn read(
        &self,
        scope: &Scope,
        stream: &StreamId,
        after: u64,
        limit: usize,
    ) -> Result<Vec<Event>> {
        let limit = if self.has(Fault::IgnoresLimit) {
            usize::MAX
        } else {
            limit
        };
        self.inner
            .read(&self.scope(scope), stream, after, limit)
            .await
    }

    async fn list(&self, scope: &Scope, prefix: &str) -> Result<Vec<StreamId>> {
        let mut streams = self.inner.list(&self.scope(scope), prefix).await?;
        if self.has(Fault::IgnoresCase) {
            streams.sort_by_key(|stream| stream.as_str().to_lowercase());
        }
        Ok(streams)
    }

    async fn delete(&self, scope: &Scope, stream: &StreamId) -> Result<()> {
        if self.has(Fault::KeepsDeleted) {
            Ok(())
        } else {
            self.inner.delete(&self.scope(scope), stream).await
        }
    }

    async fn lease(&self, scope: &Scope, stream: &StreamId) -> Result<Box<dyn Lease>> {
        let stream = if self.has(Fault::SharesLeases) {
            StreamId::random("any")
        } else {
            stream.clone()
        };
        let claim = Arc::new(Mutex::new(Some(
            self.inner.lease(&self.scope(scope), &stream).await?,
        )));
        self.claims.lock().unwrap().push(Arc::downgrade(&claim));
        Ok(Box::new(LosableLease(claim)))
    }
}

#[tokio::test]
async fn a_sound_store_passes() {
    let store = TestStore::default();
    conformance::check(&store.inner, &store.inner)
        .await
        .unwrap();
    conformance::check_lost_lease(&store, &store, async { store.sever() })
        .await
        .unwrap();
}

#[tokio::test]
async fn each_fault_is_caught_by_its_rule() {
    for (fault, rule) in [
        (Fault::Unfenced, "does not follow"),
        (Fault::OneScope, "isolated"),
        (Fault::IgnoresLimit, "up to a limit"),
        (Fault::IgnoresCase, "sorts by bytes"),
        (Fault::KeepsDeleted, "a delete removes"),
        (Fault::SharesLeases, "one owner"),
    ] {
        let store = TestStore {
            fault: fault.into(),
            ..TestStore::default()
        };
        let error = conformance::check(&store, &store).await.unwrap_err();
        assert_eq!(error.name(), names::store::NONCONFORMING);
        assert!(error.message().contains(rule), "{fault:?}: {error}");
    }
}
