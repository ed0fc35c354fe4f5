//! Benchmarks of the executor. With `memory`, `durable` or `path` as its argument, only that one runs.
#![allow(clippy::print_stdout, reason = "the figures are its output")]

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use mia_benches::median;
use mia_benches::plans::{Idler, shaped, time_run};
use mia_errors::{Result, ResultExt, error_name};
use mia_pde::{Direction, Executor, Graph, Order, Outcome, Plan, Scheduler, Stage, Step, Task};
use mia_runtime::{Bus, Event, EventLog, Lease, Scope, Store, StreamId};
use mia_sqlite::SqliteStore;

const SHAPES: [&str; 3] = ["chain", "fan-out", "two-stages"];
const FAILED: mia_errors::ErrorName<'static> = error_name!("bench.failed");

struct CountedStore(SqliteStore, AtomicUsize);

#[async_trait::async_trait]
impl Store for CountedStore {
    async fn append(
        &self,
        scope: &Scope,
        stream: &StreamId,
        after: u64,
        events: &[Event],
    ) -> Result<()> {
        self.1.fetch_add(1, Ordering::Relaxed);
        self.0.append(scope, stream, after, events).await
    }

    async fn read(
        &self,
        scope: &Scope,
        stream: &StreamId,
        after: u64,
        limit: usize,
    ) -> Result<Vec<Event>> {
        self.0.read(scope, stream, after, limit).await
    }

    async fn list(&self, scope: &Scope, prefix: &str) -> Result<Vec<StreamId>> {
        self.0.list(scope, prefix).await
    }

    async fn delete(&self, scope: &Scope, stream: &StreamId) -> Result<()> {
        self.0.delete(scope, stream).await
    }

    async fn lease(&self, scope: &Scope, stream: &StreamId) -> Result<Box<dyn Lease>> {
        self.0.lease(scope, stream).await
    }
}

fn time_scheduler(plan: &Plan) -> Result<Duration> {
    let start = Instant::now();
    let mut scheduler = Scheduler::new(plan, Graph::new(plan)?);
    while let Some(Step::Start(task)) = scheduler.step() {
        scheduler.finish(task, Outcome::Succeeded);
    }
    Ok(start.elapsed())
}

fn peak_bytes() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find(|line| line.starts_with("VmHWM"))?;
    Some(line.split_whitespace().nth(1)?.parse::<usize>().ok()? << 10)
}

async fn one_size(shape: &str, count: usize) -> Result<()> {
    let idle_bytes = peak_bytes().unwrap_or(0);
    let plan = shaped(shape, count);
    let (mut scheduled, mut executed, mut bytes) = (Vec::new(), Vec::new(), None);
    for _ in 0..(3_000_000 / count).min(21) {
        executed.push(
            time_run(
                &Executor::new(Idler),
                &plan,
                Scheduler::DEFAULT_MAX_PARALLEL,
            )
            .await?,
        );
        bytes = bytes.or(peak_bytes());
        scheduled.push(time_scheduler(&plan)?);
    }
    let [scheduled, executed] =
        [scheduled, executed].map(|times| median(times).as_secs_f64() * 1e6 / count as f64);
    let bytes = bytes.unwrap_or(0).saturating_sub(idle_bytes) / count;
    println!("{shape:>10} {count:>9} {scheduled:>12.2} {executed:>12.2} {bytes:>12}");
    Ok(())
}

/// Each size gets a process, so that its peak memory is its own.
fn in_memory() -> Result<()> {
    println!(
        "in memory, for each task\n     shape     tasks scheduler µs  executor µs   peak bytes"
    );
    let program = std::env::current_exe().or_named(FAILED)?;
    for shape in SHAPES {
        for count in ["10000", "100000", "1000000"] {
            Command::new(&program)
                .args([shape, count])
                .status()
                .or_named(FAILED)?;
        }
    }
    Ok(())
}

async fn durable() -> Result<()> {
    println!("in SQLite, fully synced, 256 slots\n     shape     tasks      tasks/s commits/task");
    for (shape, count) in [
        ("fan-out", 100_000),
        ("two-stages", 100_000),
        ("chain", 2_000),
    ] {
        let (plan, mut times, mut commits) = (shaped(shape, count), Vec::new(), 0);
        for _ in 0..3 {
            // Not the temporary folder, which may be in memory.
            let folder = tempfile::tempdir_in(".").or_named(FAILED)?;
            let store = Arc::new(CountedStore(
                SqliteStore::new(folder.path().join("bench.db")),
                0.into(),
            ));
            let log = EventLog::new(store.clone(), Scope::new("bench"), Bus::new());
            times.push(time_run(&Executor::new(Idler).log(log), &plan, 256).await?);
            commits = store.1.load(Ordering::Relaxed);
        }
        let (rate, commits) = (
            count as f64 / median(times).as_secs_f64(),
            commits as f64 / count as f64,
        );
        println!("{shape:>10} {count:>9} {rate:>12.0} {commits:>12.3}");
    }
    Ok(())
}

/// Four stages of twelve tasks that last from 20 to 620 ms, and the longest path through them.
fn uneven(seed: u64) -> (Arc<Plan>, Duration) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut plan = Plan::new("bench", "uneven").with_order(Order::Dependencies);
    let mut ends: Vec<u64> = Vec::new();
    for direction in Direction::ALL {
        let (earlier, mut stage) = (ends.len(), Stage::new(direction.as_str(), direction));
        for index in earlier..earlier + 12 {
            let millis = 20 + (600.0 * rng.f64().powi(3)) as u64;
            let needs = rng.choose_multiple(0..earlier, 2);
            ends.push(millis + needs.iter().map(|&need| ends[need]).max().unwrap_or(0));
            let task = Task::new(index.to_string(), millis.to_string());
            stage.tasks.push(
                needs
                    .iter()
                    .map(usize::to_string)
                    .fold(task, Task::with_dependency),
            );
        }
        plan.stages.push(stage);
    }
    (
        Arc::new(plan),
        Duration::from_millis(ends.into_iter().max().unwrap_or(0)),
    )
}

async fn critical_path() -> Result<()> {
    println!("uneven graphs in SQLite, 64 slots\n      seed   path ms    run ms    over");
    let folder = tempfile::tempdir_in(".").or_named(FAILED)?;
    let store = Arc::new(SqliteStore::new(folder.path().join("bench.db")));
    let executor = Executor::new(Idler).log(EventLog::new(store, Scope::new("bench"), Bus::new()));
    for seed in 0..8 {
        let (plan, path) = uneven(seed);
        let run = time_run(&executor, &plan, 64).await?;
        let over = (run.as_secs_f64() / path.as_secs_f64() - 1.0) * 100.0;
        println!(
            "{seed:>10} {:>9} {:>9} {over:>6.1}%",
            path.as_millis(),
            run.as_millis()
        );
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [shape, count] => one_size(shape, count.parse().or_named(FAILED)?).await,
        ["memory"] => in_memory(),
        ["durable"] => durable().await,
        ["path"] => critical_path().await,
        _ => {
            in_memory()?;
            durable().await?;
            critical_path().await
        }
    }
}
