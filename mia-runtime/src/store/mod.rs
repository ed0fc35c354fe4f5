pub mod conformance;
pub(crate) mod memory;

use async_trait::async_trait;
use mia_errors::Result;

use crate::{Event, Scope, StreamId};

/// Keeps streams of events. Streams and leases of different scopes have nothing to do with each
/// other.
///
/// Implement it with `#[async_trait]`, and test it with [`conformance::check`].
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Adds all of `events` or none, durably. They are numbered from `after_seq + 1`.
    ///
    /// It fails with `store.conflict` unless the stream ends at `after_seq` (0 for a new one). This
    /// is what stops a writer that has lost its lease and does not know yet.
    async fn append(
        &self,
        scope: &Scope,
        stream: &StreamId,
        after_seq: u64,
        events: &[Event],
    ) -> Result<()>;

    /// The events after `after_seq`, in order, up to `limit` of them. An unknown stream is empty.
    async fn read(
        &self,
        scope: &Scope,
        stream: &StreamId,
        after_seq: u64,
        limit: usize,
    ) -> Result<Vec<Event>>;

    /// The streams that have events and whose id starts with `prefix`, sorted by their bytes.
    async fn list(&self, scope: &Scope, prefix: &str) -> Result<Vec<StreamId>>;

    /// Removes a stream, if it exists.
    async fn delete(&self, scope: &Scope, stream: &StreamId) -> Result<()>;

    /// Claims a stream, which need not exist yet, or fails at once with `store.leased`.
    ///
    /// The lease of an owner that died must end by itself.
    async fn lease(&self, scope: &Scope, stream: &StreamId) -> Result<Box<dyn Lease>>;
}

/// The right to write one stream. Dropping it frees the stream, at once or soon.
#[async_trait]
pub trait Lease: Send + Sync + 'static {
    /// False once the owner knows that the lease has ended, for example with a lost connection.
    /// It is asked before every write, so it must not block.
    fn is_held(&self) -> bool {
        true
    }

    /// Frees the stream before it returns. Override it if dropping does not.
    async fn release(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}
