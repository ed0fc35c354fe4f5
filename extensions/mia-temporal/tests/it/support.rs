//! A runner that does as its prompt says, and workers for it.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use mia_errors::{NamedError, Result, names};
use mia_pde::{
    Direction, Executor, Plan, RunReport, Stage, Task, TaskContext, TaskOutput, TaskRunner,
};
use mia_runtime::{EventLog, Scope, StreamId};
use mia_temporal::{Temporal, Worker, Workflow};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

pub(crate) const LARGE: usize = 10_000_000;

/// Its result is its name, unless the prompt is `fail`, `hang`, `large` or `measure`. Only tasks
/// whose id starts with `file` use files.
#[derive(Clone, Default)]
pub(crate) struct Puppet {
    name: &'static str,
    /// Whether `hang` does.
    is_stuck: bool,
    pub(crate) started: Arc<Mutex<Vec<String>>>,
}

impl Puppet {
    pub(crate) fn named(name: &'static str) -> Self {
        Self {
            name,
            ..Self::default()
        }
    }

    pub(crate) fn stuck() -> Self {
        Self {
            is_stuck: true,
            ..Self::named("stuck")
        }
    }

    pub(crate) fn on(&self, log: &EventLog) -> Executor {
        Executor::new(self.clone()).log(log.clone())
    }

    pub(crate) fn worker(&self, temporal: &Temporal, log: &EventLog) -> Worker {
        let (puppet, log) = (self.clone(), log.clone());
        temporal
            .worker(move |scope: &Scope| puppet.on(&log.scoped(scope.clone(), log.bus().clone())))
    }

    pub(crate) async fn has_started(&self, id: &str) {
        until(async || {
            self.started
                .lock()
                .unwrap()
                .iter()
                .find(|it| *it == id)
                .map(drop)
        })
        .await;
    }
}

#[async_trait]
impl TaskRunner for Puppet {
    async fn run(&self, cx: &TaskContext) -> Result<TaskOutput> {
        self.started.lock().unwrap().push(cx.task().id.clone());
        match cx.task().prompt.as_str() {
            "fail" => Err(NamedError::new(names::tool::NOT_FOUND, "as planned")),
            "hang" if self.is_stuck => std::future::pending().await,
            "large" => Ok("x".repeat(LARGE).into()),
            "measure" => Ok(cx
                .inputs()
                .map(|it| it.output.len())
                .sum::<usize>()
                .to_string()
                .into()),
            _ => Ok(self.name.into()),
        }
    }

    fn uses_files(&self, task: &Task) -> bool {
        task.id.starts_with("file")
    }
}

pub(crate) struct Running(oneshot::Sender<()>, JoinHandle<Result<()>>);

impl Running {
    pub(crate) fn start(worker: Worker) -> Self {
        let (stop, stopped) = oneshot::channel();
        Self(
            stop,
            tokio::spawn(worker.run(async { stopped.await.unwrap_or(()) })),
        )
    }

    pub(crate) async fn stop(self) {
        drop(self.0);
        self.1.await.unwrap().unwrap();
    }
}

pub(crate) fn plan_of(tasks: impl IntoIterator<Item = Task>) -> Plan {
    Plan::new("wf", "Test").with_stage(Stage::new("s", Direction::South).with_tasks(tasks))
}

pub(crate) fn statuses(report: &RunReport) -> Vec<&'static str> {
    report.tasks.iter().map(|it| it.status.as_str()).collect()
}

/// The workflow, once it asks about this task.
pub(crate) async fn asking(
    temporal: &Temporal,
    executor: &Executor,
    id: &StreamId,
    task: &str,
) -> Workflow {
    until(async || {
        let workflow = temporal.workflow(executor, id).await.unwrap();
        let is_asking = workflow.question()?.to_string().contains(task);
        is_asking.then_some(workflow)
    })
    .await
}

/// The limit only keeps a failure from hanging.
pub(crate) async fn until<T>(mut look: impl AsyncFnMut() -> Option<T>) -> T {
    for _ in 0..2_400 {
        if let Some(found) = look().await {
            return found;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("it never happened");
}
