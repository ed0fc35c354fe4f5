use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use mia_agents::TurnOptions;
use mia_errors::{NamedError, Result, ResultExt, names};
use mia_pde::Executor;
use mia_runtime::Scope;
use mia_runtime::support::AbortOnDrop;
use temporalio_client::Client;
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::runtime::RuntimeOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, WorkerOptions};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::activities::{Activities, HEARTBEAT};
use crate::connection::{Temporal, TemporalBuilder, root_cause};
use crate::protocol::workspace_queue;
use crate::replicas::{PerScope, Replicas};
use crate::workflow::PlanWorkflow;

const WORKFLOW_SLOTS: usize = 16;
/// How long a workflow waits for the worker that last had it, which may be dead.
const STICKINESS: Duration = Duration::from_secs(2);

/// Takes tasks from Temporal, and carries them out under its own policies. It comes from
/// [`Temporal::worker`].
#[must_use = "a worker does nothing until it is run"]
pub struct Worker {
    settings: TemporalBuilder,
    executor: PerScope<Executor>,
    turn: PerScope<TurnOptions>,
    slots: usize,
    grace: Duration,
}

impl Temporal {
    /// A worker for this task queue and workspace. `executor` gives it the executor for a run's
    /// scope, as in `move |scope| mia.scoped(scope.clone()).executor()`.
    pub fn worker(&self, executor: impl Fn(&Scope) -> Executor + Send + Sync + 'static) -> Worker {
        Worker {
            settings: self.settings.clone(),
            executor: Box::new(executor),
            turn: Box::new(|_| TurnOptions::new()),
            slots: Worker::DEFAULT_SLOTS,
            grace: Duration::ZERO,
        }
    }
}

impl Worker {
    /// How many tasks a worker takes at once from each of its queues, unless the host says otherwise.
    pub const DEFAULT_SLOTS: usize = 8;

    /// Sets how many tasks it takes at once from the shared queue, and how many from its
    /// workspace's: at least 1.
    pub fn slots(mut self, slots: usize) -> Self {
        self.slots = slots.max(1);
        self
    }

    /// Sets how long its tasks get to finish once it is asked to stop. By default they get no time.
    pub fn grace(mut self, grace: Duration) -> Self {
        self.grace = grace;
        self
    }

    /// Sets the turn options for a scope's runs: a tenant's key, ceiling or values, which never
    /// travel with a run.
    pub fn turn_options(
        mut self,
        options: impl Fn(&Scope) -> TurnOptions + Send + Sync + 'static,
    ) -> Self {
        self.turn = Box::new(options);
        self
    }

    /// Works until `stop` completes. It then takes nothing more, and after its [`grace`](Self::grace)
    /// interrupts its tasks, which other workers take over. Dropping the future does the same in
    /// the background.
    pub async fn run(self, stop: impl Future<Output = ()>) -> Result<()> {
        // The SDK allows a connection only one worker on a queue.
        let client = self.settings.clone().connect().await?.client;
        let stopping = CancellationToken::new();
        let _stop_on_drop = stopping.clone().drop_guard();
        let (runtime, token) = (Handle::current(), stopping.clone());
        let (sender, mut ended) = oneshot::channel();
        // Workflows cannot move between threads. Tasks still run on the caller's runtime.
        std::thread::Builder::new()
            .name("mia-workflows".to_owned())
            .spawn(move || drop(sender.send(runtime.block_on(self.serve(client, token)))))
            .or_named(names::temporal::FAILED)?;
        let outcome = tokio::select! {
            outcome = &mut ended => outcome,
            () = stop => {
                stopping.cancel();
                ended.await
            }
        };
        outcome.map_err(|_| NamedError::new(names::temporal::FAILED, "the worker panicked"))?
    }

    async fn serve(self, client: Client, stop: CancellationToken) -> Result<()> {
        let (slots, grace) = (self.slots, self.grace);
        let (queue, workspace) = (self.settings.task_queue, self.settings.workspace);
        let own_queue = workspace.as_ref().map(|it| workspace_queue(&queue, it));
        let replicas = Arc::new(Replicas::new(self.executor, self.turn, workspace));
        let _tidying = AbortOnDrop(tokio::spawn(replicas.clone().keep_tidy()));

        let on = |queue: String| options(queue, slots, grace, Activities(replicas.clone()));
        let mut shared = on(queue);
        shared.register_workflow::<PlanWorkflow>().map_err(failed)?;
        let quiet = RuntimeOptions::builder().heartbeat_interval(None).build();
        let quiet = quiet.map_err(|why| NamedError::new(names::temporal::FAILED, why))?;
        let runtime = Runtime::from_current_tokio(quiet).map_err(failed)?;
        let mut workers = Vec::new();
        for options in std::iter::once(shared).chain(own_queue.map(on)) {
            let worker = temporalio_sdk::Worker::new(&runtime, client.clone(), options);
            workers.push(worker.map_err(failed)?);
        }
        let serving = workers.iter_mut().map(|worker| poll(worker, &stop));
        join_all(serving).await.into_iter().collect()
    }
}

/// The end of one queue's worker stops the other too.
async fn poll(worker: &mut temporalio_sdk::Worker, stop: &CancellationToken) -> Result<()> {
    let shut_down = worker.shutdown_handle();
    let mut running = Box::pin(worker.run());
    let outcome = match stop.run_until_cancelled(&mut running).await {
        Some(outcome) => outcome,
        None => {
            shut_down();
            running.await
        }
    };
    stop.cancel();
    outcome.map_err(failed)
}

fn options(queue: String, slots: usize, grace: Duration, activities: Activities) -> WorkerOptions {
    let tuner = TunerHolder::builder()
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_SLOTS))
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(slots))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
    // Left to itself, the SDK reads the whole executable to make a build id.
    let build = WorkerDeploymentOptions::from_build_id(env!("CARGO_PKG_VERSION").to_owned());
    WorkerOptions::new(queue)
        .register_activities(activities)
        .tuner(tuner.build())
        .deployment_options(build)
        .max_heartbeat_throttle_interval(HEARTBEAT)
        .sticky_queue_schedule_to_start_timeout(STICKINESS)
        .graceful_shutdown_period(grace)
        .build()
}

fn failed(error: impl std::error::Error) -> NamedError {
    let message = format!("the worker cannot go on: {}", root_cause(&error));
    NamedError::new(names::temporal::FAILED, message)
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker")
            .field("settings", &self.settings)
            .field("slots", &self.slots)
            .finish_non_exhaustive()
    }
}
