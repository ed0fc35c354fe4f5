//! The executor: it records, starts and checks what the scheduler says.

mod approval;
mod attempt;
mod checks;
mod conductor;
mod context;
mod dispatch;
mod files;
mod gate;
mod handle;
mod history;
mod jobs;
mod ledger;
mod options;
mod planning;
mod redaction;
pub mod remote;
mod runner;
mod shift;
mod stopping;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use mia_errors::Result;
use mia_runtime::{EventLog, StreamId};

pub use approval::{ApproveAll, PlanApprover, PlanReview, PlannedCommand, Verdict};
pub(crate) use checks::{expected_files, schema_check};
use conductor::Origin;
pub use context::{RunContext, TaskContext, TaskInput};
pub use gate::RunGate;
pub use handle::Run;
pub use history::RunSummary;
pub use options::RunOptions;
pub use runner::{TaskOutput, TaskRunner};

use crate::{Decomposer, Plan, PlanRequest, Scheduler, Task};

const ID_PREFIX: &str = "run";

/// Runs plans, and keeps their record. Clones share the log and the runners.
///
/// [`Executor::for_agents`] makes one for agents and shell commands. [`Executor::new`] takes any
/// [`TaskRunner`].
#[derive(Clone)]
#[must_use]
pub struct Executor {
    log: EventLog,
    main_runner: Arc<dyn TaskRunner>,
    runners: BTreeMap<String, Arc<dyn TaskRunner>>,
    approver: Option<Arc<dyn PlanApprover>>,
    planner: Option<Arc<dyn Decomposer>>,
    gate: Option<Arc<dyn RunGate>>,
    directory: Option<PathBuf>,
    /// Who carries out approved plans, if not this process.
    remote: Option<Arc<dyn remote::Remote>>,
    /// For runs whose options do not say.
    pub(crate) max_parallel: usize,
}

impl Executor {
    /// An executor that gives every task to `runner`, and keeps its runs in memory.
    pub fn new(runner: impl TaskRunner) -> Self {
        Self {
            log: EventLog::in_memory(),
            main_runner: Arc::new(runner),
            runners: BTreeMap::new(),
            approver: None,
            planner: None,
            gate: None,
            directory: None,
            remote: None,
            max_parallel: Scheduler::DEFAULT_MAX_PARALLEL,
        }
    }

    /// Keeps runs in this log.
    pub fn log(mut self, log: EventLog) -> Self {
        self.log = log;
        self
    }

    /// Gives the tasks whose `agentCommand` is `command` to `runner`. `shell` cannot be taken over.
    pub fn runner(mut self, command: impl Into<String>, runner: impl TaskRunner) -> Self {
        self.runners.insert(command.into(), Arc::new(runner));
        self
    }

    /// Sets who approves plans, checkpoints and re-runs.
    ///
    /// With none, a plan given to [`execute`](Self::execute) counts as approved, and the run stops
    /// at anything else that needs approval.
    pub fn approver(mut self, approver: impl PlanApprover) -> Self {
        self.approver = Some(Arc::new(approver));
        self
    }

    /// Sets the planner for requests, feedback and re-planning.
    pub fn planner(mut self, planner: impl Decomposer + 'static) -> Self {
        self.planner = Some(Arc::new(planner));
        self
    }

    /// Sets who judges a request before it is planned.
    pub fn gate(mut self, gate: impl RunGate) -> Self {
        self.gate = Some(Arc::new(gate));
        self
    }

    /// Sets where new runs work. If that is in a git repository, they can be undone. Without it,
    /// they work in the process's working directory, and no files are recorded.
    pub fn directory(mut self, directory: impl Into<PathBuf>) -> Self {
        self.directory = Some(directory.into());
        self
    }

    /// Validates a plan against the commands that this executor knows.
    pub fn validate(&self, plan: &Plan) -> Result<()> {
        plan.validate(|command| self.knows(command))
    }

    /// Starts a run of `plan`.
    pub fn execute(&self, plan: impl Into<Arc<Plan>>) -> Run {
        self.execute_with(plan, RunOptions::new())
    }

    /// Like [`execute`](Self::execute), with options.
    pub fn execute_with(&self, plan: impl Into<Arc<Plan>>, options: RunOptions) -> Run {
        let origin = Origin::Plan(plan.into());
        Run::start(self.clone(), StreamId::random(ID_PREFIX), origin, options)
    }

    /// Starts a run that plans `request`, has the plan approved, and carries it out.
    pub fn run(&self, request: impl Into<PlanRequest>) -> Run {
        self.run_with(request, RunOptions::new())
    }

    /// Like [`run`](Self::run), with options.
    pub fn run_with(&self, request: impl Into<PlanRequest>, options: RunOptions) -> Run {
        let origin = Origin::Request(Box::new(request.into()));
        Run::start(self.clone(), StreamId::random(ID_PREFIX), origin, options)
    }

    /// Goes on with a run, from this process or another. No task that succeeded runs again.
    pub fn resume(&self, run_id: &StreamId) -> Run {
        self.resume_with(run_id, RunOptions::new())
    }

    /// Like [`resume`](Self::resume). What `options` leaves unset stays as it was recorded.
    pub fn resume_with(&self, run_id: &StreamId, options: RunOptions) -> Run {
        Run::start(self.clone(), run_id.clone(), Origin::Record, options)
    }

    fn knows(&self, command: &str) -> bool {
        self.runners.contains_key(command) || self.main_runner.knows(command)
    }

    fn runner_of(&self, task: &Task) -> &dyn TaskRunner {
        let command = task.command().filter(|_| !task.is_shell());
        let own = command.and_then(|command| self.runners.get(command));
        own.unwrap_or(&self.main_runner).as_ref()
    }
}

impl fmt::Debug for Executor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Executor")
            .field("log", &self.log)
            .field("runners", &self.runners.keys())
            .field("directory", &self.directory)
            .finish_non_exhaustive()
    }
}
