//! Workers in this process, with a store in memory. Each test has a task queue of its own.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use mia_errors::names;
use mia_pde::{ApproveAll, Budget, Pause, RunOptions, RunStatus, Task};
use mia_runtime::{Bus, EventLog, Scope};
use mia_temporal::{Temporal, TemporalBuilder};
use serde_json::Value;
use temporalio_client::{
    Client, ClientOptions, Connection, ConnectionOptions, UntypedWorkflow, Url,
};

use crate::server::Server;
use crate::support::{Puppet, Running, asking, plan_of, statuses, until};

/// Tests that run at the same time share one server.
fn server() -> Arc<Server> {
    static SHARED: Mutex<Weak<Server>> = Mutex::new(Weak::new());
    let mut shared = mia_runtime::support::lock(&SHARED);
    let server = shared
        .upgrade()
        .unwrap_or_else(|| Arc::new(Server::start()));
    *shared = Arc::downgrade(&server);
    server
}

fn on(server: &Server, queue: &str) -> TemporalBuilder {
    Temporal::at(&server.address).task_queue(queue)
}

/// With `MIA_TEST_RECORD=FILE`, it also writes the history, for a replay test.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Temporal"]
async fn a_detached_run_is_answered_queried_and_cancelled_by_others() {
    let (server, log, puppet) = (server(), EventLog::in_memory(), Puppet::stuck());
    let temporal = on(&server, "mia")
        .workspace("shop")
        .connect()
        .await
        .unwrap();
    let worker = Running::start(puppet.worker(&temporal, &log));
    let plan = plan_of([
        Task::new("file", "go"),
        Task::new("bad", "fail").with_dependency("file"),
        Task::new("skipped", "go").with_dependency("bad"),
        Task::new("welcome", "go")
            .with_dependency("file")
            .with_checkpoint(),
        Task::new("unwelcome", "go")
            .with_dependency("welcome")
            .with_checkpoint(),
        Task::new("endless", "hang").with_dependency("file"),
    ]);
    let budget = Budget::new().with_max_time(Duration::from_secs(3_600));
    let starter = temporal.detached_executor(puppet.on(&log));
    let handed = starter
        .execute_with(plan, RunOptions::new().with_budget(budget))
        .await
        .unwrap();
    assert_eq!(handed.status, RunStatus::Running);

    let (id, executor) = (&handed.run_id, puppet.on(&log));
    let first = asking(&temporal, &executor, id, "welcome").await;
    assert!(first.progress().await.unwrap().awaits_approval);
    first.answer(true).await.unwrap();
    let second = asking(&temporal, &executor, id, "unwelcome").await;
    // A yes to the first question, sent again, is no yes to the second.
    let late = first.answer(true).await.unwrap_err();
    assert_eq!(late.name(), names::temporal::UNSUPPORTED);
    second.answer(false).await.unwrap();
    puppet.has_started("endless").await;
    until(async || {
        let it = second.progress().await.unwrap();
        let counts = (
            it.tasks,
            it.succeeded,
            it.failed,
            it.running,
            it.awaits_approval,
        );
        (counts == (6, 2, 1, 1, false)).then_some(())
    })
    .await;

    for busy in [executor.resume(id).await, starter.resume(id).await] {
        assert_eq!(busy.unwrap_err().name(), names::run::BUSY);
    }
    let stranger = puppet.on(&log.scoped(Scope::new("another"), Bus::new()));
    let hidden = temporal.workflow(&stranger, id).await.unwrap_err();
    assert_eq!(hidden.name(), names::run::NOT_FOUND);

    second.cancel().await.unwrap();
    let report = second.follow().await.unwrap();
    assert_eq!(report.status, RunStatus::Cancelled);
    let expected = [
        "succeeded",
        "failed",
        "skipped",
        "succeeded",
        "cancelled",
        "cancelled",
    ];
    assert_eq!(statuses(&report), expected);

    if let Some(file) = std::env::var_os("MIA_TEST_RECORD") {
        std::fs::write(file, history_of(&server, id.as_str()).await).unwrap();
    }
    worker.stop().await;
}

/// In the SDK's own JSON, since its replayer does not read the CLI's. One event a line.
async fn history_of(server: &Server, id: &str) -> String {
    server.cli(&["workflow", "result", "-w", id]).unwrap();
    let url = Url::parse(&format!("http://{}", server.address)).unwrap();
    let connection = Connection::connect(ConnectionOptions::new(url).build()).await;
    let client = Client::new(connection.unwrap(), ClientOptions::new("default").build()).unwrap();
    let workflow = client.get_workflow_handle::<UntypedWorkflow>(id);
    let json = workflow.fetch_history(Default::default()).to_json().await;
    let mut history: Value = serde_json::from_slice(&json.unwrap()).unwrap();
    anonymize(&mut history);
    let events = history["events"].as_array().unwrap().iter();
    let lines: Vec<_> = events.map(Value::to_string).collect();
    format!("{{\"events\":[\n{}\n]}}\n", lines.join(",\n"))
}

/// A worker's identity, and the name of its own queue, hold the name of its machine.
fn anonymize(value: &mut Value) {
    match value {
        Value::String(text) if text.contains('@') => *text = "worker".to_owned(),
        Value::Array(items) => items.iter_mut().for_each(anonymize),
        Value::Object(fields) => fields.values_mut().for_each(anonymize),
        _ => {}
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Temporal"]
async fn tasks_with_files_wait_for_their_workspace_and_any_worker_takes_the_rest() {
    let (server, log) = (server(), EventLog::in_memory());
    let shop = on(&server, "routing")
        .workspace("shop")
        .connect()
        .await
        .unwrap();
    let other = on(&server, "routing")
        .workspace("other")
        .connect()
        .await
        .unwrap();
    let outsider = Running::start(Puppet::named("outsider").worker(&other, &log));
    let executor = shop.executor(Puppet::default().on(&log));

    let report = executor
        .execute(plan_of([Task::new("think", "go")]))
        .await
        .unwrap();
    assert_eq!(report.tasks[0].output.as_deref(), Some("outsider"));

    let files = || plan_of((0..12).map(|it| Task::new(format!("file{it}"), "go")));
    let run = executor.execute(files());
    let insider = Running::start(Puppet::named("insider").worker(&shop, &log));
    let report = run.await.unwrap();
    assert!(
        report
            .tasks
            .iter()
            .all(|it| it.output.as_deref() == Some("insider"))
    );

    let nowhere = on(&server, "routing").connect().await.unwrap();
    let report = nowhere
        .executor(Puppet::default().on(&log))
        .execute(files())
        .await
        .unwrap();
    assert!(
        report
            .error
            .unwrap()
            .message()
            .contains("names no workspace")
    );

    let unshared = Puppet::default().on(&EventLog::in_memory());
    let error = shop
        .executor(unshared)
        .execute(files())
        .await
        .unwrap()
        .error
        .unwrap();
    assert!(error.message().contains("must use one store"), "{error}");

    let misspelt = on(&server, "routing").namespace("defualt").connect().await;
    assert!(
        misspelt
            .unwrap_err()
            .message()
            .contains("no namespace `defualt`")
    );
    tokio::join!(outsider.stop(), insider.stop());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Temporal"]
async fn a_task_that_a_stopping_worker_interrupts_runs_again_only_with_a_yes() {
    let (server, log, stuck) = (server(), EventLog::in_memory(), Puppet::stuck());
    let temporal = on(&server, "stopping").connect().await.unwrap();
    let first = Running::start(stuck.worker(&temporal, &log));
    let starter = temporal.detached_executor(stuck.on(&log));
    let id = starter
        .execute(plan_of([Task::new("deploy", "hang")]))
        .await
        .unwrap()
        .run_id;
    stuck.has_started("deploy").await;
    first.stop().await;

    let heir = Puppet::named("heir");
    let second = Running::start(heir.worker(&temporal, &log));
    let workflow = asking(&temporal, &starter, &id, "deploy").await;
    assert!(matches!(workflow.question(), Some(Pause::Rerun { .. })));
    workflow.answer(false).await.unwrap();
    assert_eq!(
        workflow.follow().await.unwrap().status,
        RunStatus::AwaitingApproval
    );
    assert!(heir.started.lock().unwrap().is_empty());

    let resumed = temporal
        .executor(heir.on(&log).approver(ApproveAll))
        .resume(&id)
        .await
        .unwrap();
    assert_eq!(resumed.status, RunStatus::Succeeded);
    assert_eq!(*heir.started.lock().unwrap(), ["deploy"]);
    second.stop().await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Temporal"]
async fn every_way_to_stop_a_run_ends_its_tasks_and_is_recorded() {
    let (server, log, puppet) = (server(), EventLog::in_memory(), Puppet::stuck());
    let temporal = on(&server, "halts").connect().await.unwrap();
    let worker = Running::start(puppet.worker(&temporal, &log));
    let executor = temporal.executor(puppet.on(&log));
    let start = |id: &str, options| {
        let next = Task::new("next", "go").with_dependency(id);
        executor.execute_with(plan_of([Task::new(id, "hang"), next]), options)
    };
    let by_temporal = async |verb: &str| {
        let run = start(verb, RunOptions::new());
        puppet.has_started(verb).await;
        let command = ["workflow", verb, "-w", run.id().as_str()];
        tokio::task::block_in_place(|| server.cli(&command)).unwrap();
        run.await
    };
    let by_host = async {
        let run = start("host", RunOptions::new());
        puppet.has_started("host").await;
        run.cancel();
        run.await
    };
    let budget = Budget::new().with_max_time(Duration::from_secs(2));
    let by_time = start("time", RunOptions::new().with_budget(budget)).finish();
    let both = plan_of([Task::new("other", "hang"), Task::new("bad", "fail")]);
    let by_failure = executor.execute_with(both, RunOptions::new().with_fail_fast(true));

    let ends = tokio::join!(
        by_host,
        by_temporal("cancel"),
        by_temporal("terminate"),
        by_time
    );
    for (report, name) in [
        (ends.0, names::run::CANCELLED),
        (ends.1, names::run::CANCELLED),
        (ends.2, names::temporal::FAILED),
        (ends.3, names::budget::EXCEEDED),
    ] {
        let report = report.unwrap();
        assert_eq!(statuses(&report), ["cancelled", "cancelled"]);
        assert_eq!(report.error.unwrap().name(), name);
    }
    let report = by_failure.await.unwrap();
    assert_eq!(
        (report.status, statuses(&report)),
        (RunStatus::Failed, vec!["cancelled", "failed"])
    );
    worker.stop().await;
}
