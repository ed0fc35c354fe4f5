//! How much faster four workers finish than one, with tasks that wait as model calls do.
//!
//! Each worker is a process. It starts its own Temporal and PostgreSQL from `MIA_TEST_PEERS`.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::print_stdout)]

#[path = "../tests/it/server.rs"]
mod server;

use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use mia_errors::Result;
use mia_pde::{
    Direction, Executor, Plan, RunOptions, RunStatus, Stage, Task, TaskContext, TaskOutput,
    TaskRunner,
};
use mia_postgres::PostgresStore;
use mia_postgres::testing::Cluster;
use mia_runtime::{Bus, EventLog, Scope};
use mia_temporal::Temporal;
use server::{Process, Server};

const TASKS: usize = 96;
const WAIT: Duration = Duration::from_secs(2);
const SLOTS: usize = 4;

struct Waiter;

#[async_trait::async_trait]
impl TaskRunner for Waiter {
    async fn run(&self, _: &TaskContext) -> Result<TaskOutput> {
        tokio::time::sleep(WAIT).await;
        Ok(std::process::id().to_string().into())
    }

    fn uses_files(&self, _: &Task) -> bool {
        false
    }
}

async fn connect(address: &str, queue: &str, store: &str) -> Result<(Temporal, Executor)> {
    let log = EventLog::new(
        Arc::new(PostgresStore::new(store)?),
        Scope::new("bench"),
        Bus::new(),
    );
    let temporal = Temporal::at(address).task_queue(queue).connect().await?;
    Ok((temporal, Executor::new(Waiter).log(log)))
}

/// From handing a plan over to having its report, and how many workers took part.
async fn time_run(executor: &Executor, tasks: usize) -> Result<(Duration, usize)> {
    let all = (0..tasks).map(|it| Task::new(format!("t{it}"), "wait"));
    let plan =
        Plan::new("bench", "Wait").with_stage(Stage::new("s", Direction::South).with_tasks(all));
    let start = Instant::now();
    let report = executor
        .execute_with(plan, RunOptions::new().with_max_parallel(tasks))
        .await?;
    let took = start.elapsed();
    assert_eq!(report.status, RunStatus::Succeeded, "{:?}", report.error);
    let takers: std::collections::HashSet<_> = report.tasks.iter().map(|it| &it.output).collect();
    Ok((took, takers.len()))
}

async fn time_with(workers: usize, server: &Server, store: &str) -> Result<Duration> {
    let queue = format!("bench-{workers}");
    let start_worker = |_| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        Process(
            command
                .args(["worker", &server.address, &queue, store])
                .spawn()
                .unwrap(),
        )
    };
    let _workers: Vec<_> = (0..workers).map(start_worker).collect();
    let (temporal, executor) = connect(&server.address, &queue, store).await?;
    let executor = temporal.executor(executor);
    // Starting up is not timed.
    while time_run(&executor, workers * SLOTS).await?.1 < workers {}
    let (took, _) = time_run(&executor, TASKS).await?;
    println!("{workers} x {SLOTS} slots: {TASKS} tasks of {WAIT:?} in {took:.2?}");
    Ok(took)
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().collect();
    if let [_, role, address, queue, store] = &arguments[..]
        && role == "worker"
    {
        let (temporal, executor) = connect(address, queue, store).await?;
        let worker = temporal.worker(move |_| executor.clone()).slots(SLOTS);
        return worker.run(std::future::pending()).await;
    }
    let (server, cluster) = (Server::start(), Cluster::start()?);
    let one = time_with(1, &server, &cluster.url()).await?;
    let four = time_with(4, &server, &cluster.url()).await?;
    println!(
        "four workers are {:.2} times as fast as one",
        one.div_duration_f64(four)
    );
    Ok(())
}
