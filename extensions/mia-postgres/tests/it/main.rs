//! The PostgreSQL store, on a real server and with real processes.
#![cfg(unix)]
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::print_stdout
)]

mod connections;
mod outages;
mod processes;
mod tables;

use std::time::{Duration, Instant};

use mia_errors::Result;
use mia_postgres::PostgresStore;
use mia_postgres::testing::Cluster;
use mia_runtime::{Event, Scope, Store, StreamId};

fn open(cluster: &Cluster, parameters: &str) -> PostgresStore {
    PostgresStore::new(&format!("{}?{parameters}", cluster.url())).unwrap()
}

fn scope() -> Scope {
    Scope::new("tenant")
}

fn stream() -> StreamId {
    StreamId::new("run")
}

fn events(after: u64, count: u64) -> Vec<Event> {
    let event = |seq| {
        let data = serde_json::value::to_raw_value(&seq).unwrap();
        Event::from_parts(stream(), Some(seq), "task.finished", data)
    };
    (after + 1..=after + count).map(event).collect()
}

async fn append(store: &PostgresStore, after: u64, count: u64) -> Result<()> {
    let events = events(after, count);
    store.append(&scope(), &stream(), after, &events).await
}

async fn read(store: &PostgresStore) -> Result<Vec<Event>> {
    store.read(&scope(), &stream(), 0, usize::MAX).await
}

/// The limit only keeps a failure from hanging.
async fn wait_until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let start = Instant::now();
    while !holds().await {
        assert!(start.elapsed() < Duration::from_secs(120), "never: {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
