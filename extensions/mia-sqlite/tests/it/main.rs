//! The SQLite store, on real files and with real processes.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::print_stdout
)]

mod files;
#[cfg(unix)]
mod processes;

use std::path::{Path, PathBuf};

use mia_errors::Result;
use mia_runtime::{Event, Scope, Store, StreamId, conformance};
use mia_sqlite::SqliteStore;
use tempfile::TempDir;

fn scratch() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("data/store.db");
    (folder, path)
}

fn scope() -> Scope {
    Scope::new("project")
}

fn events(stream: &str, after: u64, count: u64) -> Vec<Event> {
    let event = |seq| {
        let data = serde_json::value::to_raw_value(&format!("{seq:>300}")).unwrap();
        Event::from_parts(StreamId::new(stream), Some(seq), "task.finished", data)
    };
    (after + 1..=after + count).map(event).collect()
}

async fn append(store: &SqliteStore, stream: &str, after: u64, count: u64) -> Result<()> {
    store
        .append(
            &scope(),
            &stream.into(),
            after,
            &events(stream, after, count),
        )
        .await
}

async fn read(path: &Path, stream: &str) -> Result<Vec<Event>> {
    SqliteStore::new(path)
        .read(&scope(), &stream.into(), 0, usize::MAX)
        .await
}

#[tokio::test]
async fn it_passes_the_conformance_kit() {
    let (_folder, path) = scratch();
    conformance::check(&SqliteStore::new(&path), &SqliteStore::new(&path))
        .await
        .unwrap();
}
