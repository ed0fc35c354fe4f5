//! What the runtime's hot paths cost.
#![allow(clippy::print_stdout)]

use std::hint::black_box;
use std::time::Instant;

use mia_errors::Result;
use mia_runtime::process::ChildGroup;
use mia_runtime::{EventLog, EventType, Registry, StreamId};
use tokio::process::Command;

#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
struct Step {
    task: u32,
    at: u64,
}

impl EventType for Step {
    const TYPE: &'static str = "task.stepped";
}

/// Prints the best of 40 rounds.
async fn measure<T>(
    label: &str,
    calls: u32,
    mut work: impl AsyncFnMut(u32) -> Result<T>,
) -> Result<()> {
    let mut best = f64::MAX;
    for _ in 0..40 {
        let start = Instant::now();
        for n in 0..calls {
            black_box(work(n).await?);
        }
        best = best.min(start.elapsed().as_secs_f64());
    }
    println!("{label}: {:.0} ns", best * 1e9 / f64::from(calls));
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let log = EventLog::in_memory();
    let (sink, _unread) = log.feed();
    let (journal, _) = log.open(&StreamId::random("run"), 0, sink).await?;
    measure("two events and a commit, in memory", 1000, async |task| {
        journal.record(&Step {
            task,
            at: 1_767_225_600_000,
        });
        journal.record(&Step {
            task,
            at: 1_767_225_600_001,
        });
        journal.commit().await
    })
    .await?;

    let registry = Registry::new();
    measure("`true` as a bare child", 10, async |_| {
        Ok(Command::new("true").status().await)
    })
    .await?;
    measure("`true` as a ChildGroup", 10, async |_| {
        ChildGroup::spawn(Command::new("true"), &registry)?
            .wait()
            .await
    })
    .await
}
