//! What durability costs. The store is in the target folder, as the temporary one may be in memory.
#![allow(clippy::print_stdout)]

use std::error::Error;
use std::time::Instant;

use futures_util::future::try_join_all;
use mia_runtime::{Event, Scope, Store, StreamId};
use mia_sqlite::SqliteStore;

/// Writes two events for each task, `batch` tasks to a commit.
async fn write(
    store: &SqliteStore,
    stream: StreamId,
    tasks: u64,
    batch: u64,
) -> Result<(), Box<dyn Error>> {
    let event = |seq: u64| {
        let data = serde_json::json!({"taskId": format!("task-{seq}"), "at": 1_767_225_600_000 + seq, "result": "all 12 tests pass"});
        serde_json::value::to_raw_value(&data)
            .map(|data| Event::from_parts(stream.clone(), Some(seq), "task.finished", data))
    };
    for after in (0..tasks * 2).step_by(batch as usize * 2) {
        let events = (after + 1..=after + batch * 2)
            .map(event)
            .collect::<Result<Vec<_>, _>>()?;
        store
            .append(&Scope::new("bench"), &stream, after, &events)
            .await?;
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let (path, scope) = (folder.path().join("store.db"), Scope::new("bench"));
    let store = SqliteStore::new(&path);
    let start = Instant::now();
    store.list(&scope, "").await?;
    println!("create: {:.1?}", start.elapsed());

    for (streams, tasks, batch) in [
        (1, 1000, 1),
        (1, 10_000, 16),
        (1, 10_000, 100),
        (64, 100, 1),
    ] {
        let start = Instant::now();
        try_join_all((0..streams).map(|n| {
            write(
                &store,
                format!("{streams}-{batch}-{n}").into(),
                tasks,
                batch,
            )
        }))
        .await?;
        let rate = (streams * tasks) as f64 / start.elapsed().as_secs_f64();
        println!("{streams} streams, {batch} tasks an append: {rate:.0} tasks a second");
    }
    drop(store);

    let store = SqliteStore::new(&path);
    let start = Instant::now();
    store.list(&scope, "").await?;
    println!("open and list: {:.1?}", start.elapsed());
    let start = Instant::now();
    let events = store.read(&scope, &"1-100-0".into(), 0, usize::MAX).await?;
    println!("read {} events: {:.1?}", events.len(), start.elapsed());
    Ok(())
}
