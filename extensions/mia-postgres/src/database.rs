//! Runs statements: on a migrated database, over a pool, and again when the connection breaks.

use std::time::Duration;

use deadpool_postgres::{Client, Manager, Pool};
use mia_errors::{NamedError, Result};
use tokio::sync::OnceCell;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_postgres::Row;
use tokio_postgres::types::{FromSqlOwned, ToSql};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::address::{Address, invalid};
use crate::failure::Failure;
use crate::migrations::migrate;

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

pub(crate) type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

pub(crate) struct Database {
    pub(crate) label: String,
    pub(crate) patience: Duration,
    shared: Pool,
    /// One connection that is never behind a queue of appends.
    reserved: Pool,
    migrated: OnceCell<()>,
}

impl Database {
    pub(crate) fn new(address: &Address, tls: &MakeRustlsConnect) -> Result<Self> {
        let pool = |size| {
            let manager = Manager::new(address.config.clone(), tls.clone());
            let pool = Pool::builder(manager).max_size(size).build();
            pool.map_err(|error| invalid(&format!("gives no pool ({error})")))
        };
        Ok(Self {
            label: address.label(),
            patience: address.patience,
            shared: pool(address.pool_size)?,
            reserved: pool(1)?,
            migrated: OnceCell::new(),
        })
    }

    /// Runs one statement, as its own transaction. It may be run more than once.
    pub(crate) async fn query(&self, sql: &str, parameters: Parameters<'_>) -> Result<Vec<Row>> {
        self.persist(&self.shared, sql, parameters).await
    }

    /// The same, for a statement that cannot wait for its turn.
    pub(crate) async fn urgent_query(
        &self,
        sql: &str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>> {
        self.persist(&self.reserved, sql, parameters).await
    }

    /// The two columns of the first row, if there is one.
    pub(crate) fn pair<A: FromSqlOwned, B: FromSqlOwned>(
        &self,
        rows: &[Row],
    ) -> Result<Option<(A, B)>> {
        let pair = rows
            .first()
            .map(|row| Ok((row.try_get(0)?, row.try_get(1)?)));
        pair.transpose()
            .map_err(|failure: Failure| self.error(failure))
    }

    pub(crate) fn error(&self, failure: Failure) -> NamedError {
        failure.named(&self.label)
    }

    async fn persist(
        &self,
        pool: &Pool,
        sql: &str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>> {
        let deadline = Instant::now() + self.patience;
        let mut pause = FIRST_PAUSE;
        loop {
            let failure = match timeout_at(deadline, self.attempt(pool, sql, parameters)).await {
                Ok(Ok(rows)) => return Ok(rows),
                Ok(Err(failure)) => failure,
                Err(_) => Failure::NoAnswer,
            };
            // A server that was never reached is more likely a wrong URL than an outage.
            let may_pass =
                failure.is_passing() || (failure.is_outage() && self.migrated.initialized());
            if !may_pass || Instant::now() + 2 * pause >= deadline {
                return Err(self.error(failure));
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }

    async fn attempt(
        &self,
        pool: &Pool,
        sql: &str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>, Failure> {
        let mut suspect = Suspect(None);
        let client = suspect.0.insert(pool.get().await?);
        self.migrated.get_or_try_init(|| migrate(client)).await?;
        let statement = client.prepare_cached(sql).await?;
        let rows = client.query(&statement, parameters).await?;
        suspect.0 = None;
        Ok(rows)
    }
}

/// Closes a connection whose statement failed or was given up, lest the next one wait behind it.
struct Suspect(Option<Client>);

impl Drop for Suspect {
    fn drop(&mut self) {
        drop(self.0.take().map(Client::take));
    }
}
