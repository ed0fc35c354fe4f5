use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use mia_errors::Result;
use mia_runtime::{Event, Lease, Scope, Store, StreamId};

use crate::address::Address;
use crate::database::Database;
use crate::lease::Leases;
use crate::streams::{self, Stream};
use crate::{key, tls};

/// A [`Store`] in a PostgreSQL database. Clones share one pool of connections.
#[derive(Clone)]
pub struct PostgresStore {
    database: Arc<Database>,
    leases: Arc<Leases>,
}

impl PostgresStore {
    /// The store at `url`, as in `postgres://user:password@host/database?sslmode=verify-full`.
    /// Nothing is connected to until it is first used.
    ///
    /// Beside libpq's usual parameters, the URL may have these:
    ///
    /// | Parameter | Default | Meaning |
    /// | --- | --- | --- |
    /// | `pool_size` | 8 | The most connections, beside one that renews leases |
    /// | `lease_seconds` | 15 | How long the streams of a process that died stay its own |
    /// | `retry_seconds` | 30 | How long a call may take, outages included |
    pub fn new(url: &str) -> Result<Self> {
        let address = Address::parse(url)?;
        let tls = tls::connector(address.verify, address.roots.as_deref())?;
        let database = Arc::new(Database::new(&address, &tls)?);
        Ok(Self {
            leases: Leases::new(Arc::clone(&database), address.lease_term),
            database,
        })
    }
}

#[async_trait]
impl Store for PostgresStore {
    async fn append(
        &self,
        scope: &Scope,
        stream: &StreamId,
        after_seq: u64,
        events: &[Event],
    ) -> Result<()> {
        let stream = Stream::new(&self.database, scope, stream);
        let token = self.leases.fence(&stream.key);
        stream.append(token, after_seq, events).await
    }

    async fn read(
        &self,
        scope: &Scope,
        stream: &StreamId,
        after_seq: u64,
        limit: usize,
    ) -> Result<Vec<Event>> {
        let stream = Stream::new(&self.database, scope, stream);
        stream.read(after_seq, limit).await
    }

    async fn list(&self, scope: &Scope, prefix: &str) -> Result<Vec<StreamId>> {
        streams::list(&self.database, scope, prefix).await
    }

    async fn delete(&self, scope: &Scope, stream: &StreamId) -> Result<()> {
        Stream::new(&self.database, scope, stream).delete().await
    }

    async fn lease(&self, scope: &Scope, stream: &StreamId) -> Result<Box<dyn Lease>> {
        let key = key::of_stream(scope, stream);
        Ok(Box::new(self.leases.take(key, stream).await?))
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresStore")
            .field("database", &self.database.label)
            .finish_non_exhaustive()
    }
}
