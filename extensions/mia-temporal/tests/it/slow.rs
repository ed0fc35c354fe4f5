//! Temporal's limits, and what takes its timeouts to pass.

use std::sync::Arc;
use std::time::Instant;

use mia_pde::{ApproveAll, RunOptions, RunStatus, Task, TaskStatus};
use mia_postgres::PostgresStore;
use mia_postgres::testing::Cluster;
use mia_runtime::{Bus, EventLog, Scope};
use mia_temporal::Temporal;
use serde_json::Value;

use crate::server::Server;
use crate::support::{LARGE, Puppet, Running, plan_of};

const TASKS: usize = 10_000;
/// Where Temporal begins to warn of a history. Its limits are five times these.
const MOST_EVENTS: u64 = 10_240;
const MOST_BYTES: u64 = 10 * 1024 * 1024;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Temporal and PostgreSQL"]
async fn ten_thousand_tasks_and_a_large_result_stay_within_temporals_limits() {
    let (server, cluster) = (Server::start(), Cluster::start().unwrap());
    let log = || {
        let store = PostgresStore::new(&cluster.url()).unwrap();
        EventLog::new(Arc::new(store), Scope::new("limits"), Bus::new())
    };
    let temporal = Temporal::at(&server.address).connect().await.unwrap();
    let puppet = Puppet::named("ok");
    let workers = [(); 2].map(|()| Running::start(puppet.worker(&temporal, &log()).slots(50)));

    let special = [
        Task::new("large", "large"),
        Task::new("measure", "measure").with_dependency("large"),
        Task::new("bad", "fail"),
        Task::new("skipped", "go").with_dependency("bad"),
        Task::new("last", "go")
            .with_dependency(format!("t{}", TASKS - 1))
            .with_checkpoint(),
    ];
    let chains = (special.len()..TASKS).map(|it| match it.checked_sub(200) {
        Some(5..) => Task::new(format!("t{it}"), "go").with_dependency(format!("t{}", it - 200)),
        _ => Task::new(format!("t{it}"), "go"),
    });
    let executor = temporal.executor(puppet.on(&log()).approver(ApproveAll));
    let (start, options) = (Instant::now(), RunOptions::new().with_max_parallel(100));
    let run = executor.execute_with(plan_of(special.into_iter().chain(chains)), options);
    let report = run.await.unwrap();
    let took = start.elapsed();

    assert_eq!(report.error.as_ref().unwrap().metadata()["taskId"], "bad");
    assert_eq!(
        (report.status, report.count(TaskStatus::Succeeded)),
        (RunStatus::Failed, TASKS - 2)
    );
    assert_eq!(report.tasks[0].output.as_ref().unwrap().len(), LARGE);
    assert_eq!(report.tasks[1].output.as_deref(), Some(&*LARGE.to_string()));
    assert_eq!(puppet.started.lock().unwrap().len(), TASKS - 1);

    let id = report.run_id.as_str();
    server.cli(&["workflow", "result", "-w", id]).unwrap();
    let legs = server.cli(&["workflow", "list", "-o", "json"]).unwrap();
    let legs: Vec<Value> = serde_json::from_str(&legs).unwrap();
    let most = |field: &str| {
        let of_leg = |leg: &Value| {
            let run = leg["execution"]["runId"].as_str().unwrap();
            let leg = server.cli(&["workflow", "describe", "-w", id, "-r", run, "-o", "json"]);
            let leg: Value = serde_json::from_str(&leg.unwrap()).unwrap();
            leg["workflowExecutionInfo"][field]
                .as_str()
                .unwrap()
                .parse::<u64>()
                .unwrap()
        };
        legs.iter().map(of_leg).max().unwrap()
    };
    let (events, bytes) = (most("historyLength"), most("historySizeBytes"));
    println!(
        "{TASKS} tasks in {took:.1?}: {} histories, of at most {events} events and {bytes} bytes",
        legs.len()
    );
    assert!(legs.len() > 1 && events < MOST_EVENTS && bytes < MOST_BYTES.min(LARGE as u64));
    for worker in workers {
        worker.stop().await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Temporal"]
async fn a_run_whose_workspace_has_lost_its_workers_can_still_be_cancelled() {
    let (server, log, stuck) = (Server::start(), EventLog::in_memory(), Puppet::stuck());
    let shop = Temporal::at(&server.address)
        .workspace("shop")
        .connect()
        .await
        .unwrap();
    let nowhere = Temporal::at(&server.address).connect().await.unwrap();
    let insider = Running::start(stuck.worker(&shop, &log));
    let outsider = Running::start(stuck.worker(&nowhere, &log));
    let run = shop
        .executor(stuck.on(&log))
        .execute(plan_of([Task::new("file", "hang")]));
    stuck.has_started("file").await;
    insider.stop().await;
    run.cancel();
    assert_eq!(run.await.unwrap().status, RunStatus::Cancelled);
    outsider.stop().await;
}
