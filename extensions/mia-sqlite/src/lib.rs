//! The event store on SQLite.
//!
//! A [`SqliteStore`] is one file that any number of processes can share.
//!
//! - An **append** is on the disk when it returns. One thread does the writing, and puts the appends
//!   that wait for it into one commit.
//! - A **lease** is a lock on a file beside the store, so it ends with its owner.
//!
//! ```
//! use std::sync::Arc;
//!
//! use mia_runtime::{Bus, EventLog, Scope};
//! use mia_sqlite::SqliteStore;
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> mia_errors::Result<()> {
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("store.db");
//! let store = SqliteStore::new(path);
//! let log = EventLog::new(Arc::new(store), Scope::new("my-project"), Bus::new());
//! assert!(log.list("run_").await?.is_empty());
//! # Ok(()) }
//! ```

mod database;
mod failure;
mod lease;
mod location;
mod open;
mod store;
mod worker;

pub use store::SqliteStore;
