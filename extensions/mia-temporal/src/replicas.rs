//! The runs that a worker has at hand, so that it reads each one once and not for every task.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use mia_agents::TurnOptions;
use mia_errors::{NamedError, Result, names};
use mia_pde::Executor;
use mia_pde::remote::{Handover, Replica, log_of};
use mia_runtime::Scope;
use mia_runtime::support::lock;
use tokio::sync::OnceCell;

use crate::protocol::Job;

/// Only one worker sees a run end. The others let go of it after this long without work for it.
const IDLE: Duration = Duration::from_secs(60);

pub(crate) type PerScope<T> = Box<dyn Fn(&Scope) -> T + Send + Sync>;

pub(crate) struct Replicas {
    executor: PerScope<Executor>,
    turn: PerScope<TurnOptions>,
    workspace: Option<String>,
    open: Mutex<HashMap<Handover, Entry>>,
}

struct Entry {
    replica: Arc<OnceCell<Arc<Replica>>>,
    used_at: Instant,
}

impl Replicas {
    pub(crate) fn new(
        executor: PerScope<Executor>,
        turn: PerScope<TurnOptions>,
        workspace: Option<String>,
    ) -> Self {
        Self {
            executor,
            turn,
            workspace,
            open: Mutex::default(),
        }
    }

    pub(crate) async fn open(&self, job: &Job) -> Result<Arc<Replica>> {
        let cell = {
            let (mut open, now) = (lock(&self.open), Instant::now());
            let entry = open.entry(job.handover.clone()).or_insert_with(|| Entry {
                replica: Arc::default(),
                used_at: now,
            });
            entry.used_at = now;
            entry.replica.clone()
        };
        cell.get_or_try_init(|| self.read(job)).await.cloned()
    }

    pub(crate) fn forget(&self, job: &Job) {
        lock(&self.open).remove(&job.handover);
    }

    /// Returns the error without its secrets, since it goes into the workflow's history.
    pub(crate) fn after_failure(&self, job: &Job, error: NamedError) -> NamedError {
        // Waiting for a dead worker's lease to run out leaves the replica as good as it was.
        if error.name() != names::store::LEASED {
            self.forget(job);
        }
        let executor = (self.executor)(&job.handover.scope);
        log_of(&executor).secrets().redact_error(error)
    }

    /// Never returns.
    pub(crate) async fn keep_tidy(self: Arc<Self>) {
        let is_in_use = |it: &Entry| it.replica.get().is_some_and(|it| Arc::strong_count(it) > 1);
        loop {
            tokio::time::sleep(IDLE).await;
            lock(&self.open).retain(|_, it| it.used_at.elapsed() < IDLE || is_in_use(it));
        }
    }

    async fn read(&self, job: &Job) -> Result<Arc<Replica>> {
        let Handover { scope, run_id, .. } = &job.handover;
        let (executor, turn) = ((self.executor)(scope), (self.turn)(scope));
        let has_files = self.workspace.is_some() && self.workspace == job.workspace;
        match Replica::open(executor, &job.handover, turn, has_files).await {
            Err(error) if error.name() == names::run::NOT_FOUND => Err(NamedError::new(
                names::temporal::UNSUPPORTED,
                format!(
                    "its store has no run `{run_id}` in the scope `{scope}`; whoever starts runs and every worker on the task queue must use one store"
                ),
            )),
            opened => opened.map(Arc::new),
        }
    }
}
