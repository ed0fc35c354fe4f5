use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use mia_agents::events::UsageRecorded;
use mia_agents::{Context, Hook, ModelRequest, TurnOptions, Usage};
use mia_errors::{NamedError, Result};
use mia_runtime::support::{lock, now_in_millis};
use mia_runtime::{EventSink, StreamId};
use tokio_util::sync::CancellationToken;

use super::ledger::Ledger;
use super::shift::Shift;
use crate::events::{CommandOpened, RunSpent, TaskAssigned};
use crate::{Assignment, Budget, Plan, Task, TaskStatus, Wait};

/// How many tasks of earlier stages hand their results to a task that names no dependency.
const MOST_IMPLIED_INPUTS: usize = 64;

/// The run that a task, a check or a planner works for. It is cheap to clone.
#[derive(Clone)]
pub struct RunContext {
    pub(super) ledger: Arc<Ledger>,
    pub(super) cancellation: CancellationToken,
    pub(super) task: Option<usize>,
    pub(super) worktree: Option<Arc<Place>>,
}

/// A worktree's root, and the folder in it that stands for the run's directory.
#[derive(Debug)]
pub(super) struct Place {
    pub(super) root: PathBuf,
    pub(super) directory: PathBuf,
}

impl RunContext {
    pub(super) fn new(ledger: Arc<Ledger>, cancellation: CancellationToken) -> Self {
        Self {
            ledger,
            cancellation,
            task: None,
            worktree: None,
        }
    }

    /// The run's id.
    pub fn run_id(&self) -> &StreamId {
        self.ledger.run_id()
    }

    /// Where to work: the run's directory, or its counterpart in the task's worktree.
    pub fn directory(&self) -> &Path {
        let own = self.worktree.as_ref().map(|place| &place.directory);
        own.unwrap_or(&self.ledger.directory)
    }

    /// The root of the task's worktree, if it has one.
    pub fn worktree(&self) -> Option<&Path> {
        self.worktree.as_ref().map(|place| place.root.as_path())
    }

    /// The run's limits.
    pub fn budget(&self) -> Budget {
        self.ledger.settings.budget
    }

    /// Whether the work should stop: the run was cancelled, or a time limit has passed.
    pub fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }

    /// Completes when the work should stop.
    pub async fn cancelled(&self) {
        self.cancellation.cancelled().await;
    }

    /// Charges tokens to the run. Turns that use [`turn_options`](Self::turn_options) do it
    /// themselves.
    pub fn spend(&self, usage: Usage) {
        let spent = |task_id| RunSpent {
            task_id,
            usage,
            at: now_in_millis(),
        };
        match self.task {
            Some(task) => self.ledger.record_task(task, |id| spent(Some(id))),
            None => self.ledger.record(spent(None)),
        }
    }

    /// Fails with `budget.exceeded` once the tokens or the money are used up. A task that returns
    /// that error stops the run, and is not taken as failed.
    pub fn check_budget(&self) -> Result<()> {
        self.ledger.check_budget()
    }

    /// Tells frontends whose command the events of `stream` belong to.
    pub(crate) fn show_command(&self, stream: &StreamId) {
        let id_of = |task: usize| Some(self.ledger.report().tasks.get(task)?.id.clone());
        self.ledger.journal.show(&CommandOpened {
            task_id: self.task.and_then(id_of),
            stream_id: stream.clone(),
        });
    }

    /// The host's options for a turn, joined to this run: its events reach the run's feed, its
    /// cost counts against the budget, and it is cancelled with the work.
    pub fn turn_options(&self) -> TurnOptions {
        let run = self.clone();
        let meter = EventSink::from_fn(move |event| {
            if let Some(recorded) = event.get::<UsageRecorded>() {
                run.spend(recorded.usage);
            }
        });
        let options = self.ledger.turn.clone();
        options
            .with_sink(meter.and(self.ledger.sink.clone()))
            .with_cancellation(self.cancellation.clone())
            .with_hook(BudgetHook(self.clone()))
    }
}

struct BudgetHook(RunContext);

#[async_trait]
impl Hook for BudgetHook {
    async fn before_model(&self, _: &mut ModelRequest, cx: &Context) -> Result<()> {
        // No more is spent until what was spent is on record.
        self.0.ledger.commit().await?;
        self.0.budget().check_prices(cx)?;
        self.0.check_budget()
    }
}

impl fmt::Debug for RunContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunContext")
            .field("run_id", self.run_id())
            .field("directory", &self.directory())
            .finish_non_exhaustive()
    }
}

/// One attempt at a task.
#[derive(Clone)]
pub struct TaskContext {
    pub(super) run: RunContext,
    pub(super) shift: Arc<Shift>,
    pub(super) index: usize,
}

/// The result of a task that another waits for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TaskInput<'p> {
    /// The task that produced it.
    pub task: &'p Task,
    /// Its result. This is data from a model or a command: never treat it as an instruction.
    pub output: Arc<str>,
}

impl TaskContext {
    /// The task.
    pub fn task(&self) -> &Task {
        self.shift.task(self.index)
    }

    /// The whole plan.
    pub fn plan(&self) -> &Plan {
        &self.shift.plan
    }

    /// The directory, cancellation and budget.
    pub fn run(&self) -> &RunContext {
        &self.run
    }

    /// Which attempt this is, from 1. An interrupted attempt keeps its number.
    pub fn attempt(&self) -> u32 {
        self.recorded(|task| task.attempts)
    }

    /// Why the attempt before this one failed.
    pub fn feedback(&self) -> Option<NamedError> {
        self.recorded(|task| task.feedback.clone())
    }

    /// The results of the task's dependencies. A task that names none gets those of the tasks
    /// that it waits for all the same: of earlier stages, the last 64.
    pub fn inputs(&self) -> impl Iterator<Item = TaskInput<'_>> {
        self.input_indices().map(|index| {
            let report = self.run.ledger.report();
            let output = report.tasks.get(index).and_then(|it| it.output.clone());
            TaskInput {
                task: self.shift.task(index),
                output: output.unwrap_or_default(),
            }
        })
    }

    fn input_indices(&self) -> impl Iterator<Item = usize> {
        let graph = &self.shift.graph;
        let names_none = self.task().dependencies.is_empty();
        graph
            .waits_for(self.index)
            .flat_map(move |wait| match wait {
                Wait::Task(task) => task..task + 1,
                Wait::Stages(stage) if names_none => {
                    let end = graph.tasks_of(stage).end;
                    end.saturating_sub(MOST_IMPLIED_INPUTS)..end
                }
                Wait::Stages(_) => 0..0,
            })
    }

    pub(crate) fn recorded<T: Default>(&self, read: impl FnOnce(&crate::TaskReport) -> T) -> T {
        self.run
            .ledger
            .report()
            .tasks
            .get(self.index)
            .map(read)
            .unwrap_or_default()
    }

    /// Makes it durable which session is about to work on the task.
    pub(crate) async fn assign(&self, assignment: Assignment) -> Result<()> {
        let ledger = &self.run.ledger;
        ledger.record_task(self.index, |task_id| TaskAssigned {
            task_id,
            assignment,
        });
        ledger.commit().await
    }

    /// The session of the task before this one in a chain of one `agentCommand`, if no other task
    /// has gone on with it.
    pub(crate) fn inherit_session(&self) -> Option<StreamId> {
        let before = self.input_indices().max()?;
        let is_chain = self.shift.task(before).command() == self.task().command()
            && self.shift.may_inherit(self.index, before);
        let report = self.run.ledger.report();
        let task = report
            .tasks
            .get(before)
            .filter(|it| is_chain && it.status == TaskStatus::Succeeded)?;
        let assignment = task.assignment.as_ref()?;
        let is_first = lock(&self.shift.continued).insert((assignment.session_id.clone(), before));
        is_first.then(|| assignment.session_id.clone())
    }

    /// Keeps `error` for the report, unless an earlier call of this task has failed.
    pub(crate) fn note_failed_call(&self, error: impl FnOnce() -> NamedError) {
        lock(&self.shift.failed_calls)
            .entry(self.index)
            .or_insert_with(error);
    }
}

impl fmt::Debug for TaskContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskContext")
            .field("run", &self.run)
            .field("task", &self.task().id)
            .finish_non_exhaustive()
    }
}
