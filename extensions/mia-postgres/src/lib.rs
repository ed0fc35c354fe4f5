//! The event store on PostgreSQL.
//!
//! A [`PostgresStore`] is one database that processes on any number of machines share.
//!
//! - An **append** is committed when it returns. It is tried again while the server restarts, and
//!   is never stored twice.
//! - A **lease** is a row that its owner renews, timed by the database's clock. An owner that has
//!   been replaced cannot append.
//! - The tables are created, and later **migrated**, by whichever process needs them first.
//!
//! ```no_run
//! use std::sync::Arc;
//!
//! use mia_postgres::PostgresStore;
//! use mia_runtime::{Bus, EventLog, Scope};
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> mia_errors::Result<()> {
//! let store = PostgresStore::new("postgres://mia:password@localhost/mia")?;
//! let log = EventLog::new(Arc::new(store), Scope::new("a-tenant"), Bus::new());
//! println!("{} runs", log.list("run_").await?.len());
//! # Ok(()) }
//! ```

mod address;
mod database;
mod failure;
mod key;
mod lease;
mod migrations;
mod store;
mod streams;
#[cfg(all(unix, feature = "testing"))]
pub mod testing;
mod tls;

pub use store::PostgresStore;
