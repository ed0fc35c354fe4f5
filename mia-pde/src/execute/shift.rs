use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

use mia_errors::{NamedError, Result, names};
use mia_runtime::StreamId;
use mia_runtime::support::lock;

use super::TaskRunner;
use super::attempt::Ending;
use super::ledger::Ledger;
use super::stopping::{lacks_approval, unapproved_command};
use crate::events::{TaskFinished, TaskStarted};
use crate::git::Repository;
use crate::plan::quoted;
use crate::{
    Checkpoint, Graph, Isolation, Pause, Plan, RunReport, Scheduler, Task, TaskReport, TaskStatus,
    Writes,
};

/// What the tasks of one plan share while this process runs them.
pub(super) struct Shift {
    pub(super) plan: Arc<Plan>,
    pub(super) graph: Arc<Graph>,
    /// Set when tasks that may edit get worktrees. It is locked for each merge.
    pub(super) repository: Option<Arc<Mutex<Repository>>>,
    /// The sessions that a later task has gone on with, each with the task that had it before.
    pub(super) continued: Mutex<HashSet<(StreamId, usize)>>,
    pub(super) failed_calls: Mutex<BTreeMap<usize, NamedError>>,
    /// Whether other processes run tasks of the plan too.
    pub(super) is_shared: bool,
}

impl Shift {
    pub(super) fn new(ledger: &Ledger, graph: Graph, repository: Option<&Repository>) -> Self {
        let repository = repository.filter(|_| ledger.settings.isolation == Isolation::Worktree);
        let report = ledger.report();
        Self {
            plan: report.plan.clone(),
            graph: Arc::new(graph),
            repository: repository.map(|it| Arc::new(Mutex::new(it.clone()))),
            continued: Mutex::new(continued_sessions(&report)),
            failed_calls: Mutex::default(),
            is_shared: false,
        }
    }

    pub(super) fn task(&self, index: usize) -> &Task {
        self.graph.task(&self.plan, index)
    }

    /// A scheduler that stands where the record does.
    pub(super) fn scheduler(&self, ledger: &Ledger) -> Scheduler {
        let mut scheduler = Scheduler::new(&self.plan, self.graph.clone())
            .with_max_parallel(ledger.settings.max_parallel)
            .with_fail_fast(ledger.settings.fail_fast);
        let report = ledger.report();
        for (index, (task, recorded)) in self.plan.tasks().zip(&report.tasks).enumerate() {
            if recorded.status == TaskStatus::Succeeded {
                scheduler.set_succeeded(index);
                continue;
            }
            let runner = ledger.executor.runner_of(task);
            let is_held = is_held(runner, task, recorded);
            scheduler.set_checkpoint(Checkpoint::BeforeTask(index), is_held);
            if self.repository.is_none() && runner.may_edit(task) {
                scheduler.set_writes(index, Writes::new(&task.writes));
            }
        }
        for (index, stage) in self.plan.stages.iter().enumerate() {
            if report.progress.passed_stages.contains(&stage.stage_id) {
                scheduler.set_checkpoint(Checkpoint::AfterStage(index), false);
            }
        }
        scheduler
    }

    /// Fails, and records nothing, if the budget leaves nothing for the task.
    pub(super) fn record_start(&self, ledger: &Ledger, index: usize, at: u64) -> Result<()> {
        // A command costs no tokens, and neither do the checks of work that is done.
        if let Err(exceeded) = ledger.check_budget()
            && !self.task(index).is_shell()
            && ledger.report().tasks[index].produced.is_none()
        {
            return Err(exceeded);
        }
        let attempt = ledger.report().tasks[index].next_attempt();
        ledger.record_task(index, |task_id| TaskStarted {
            task_id,
            attempt,
            at,
        });
        Ok(())
    }

    pub(super) fn record_end(&self, ledger: &Ledger, index: usize, ending: Ending, at: u64) {
        let failed_call = lock(&self.failed_calls).remove(&index);
        ledger.record_task(index, |task_id| TaskFinished {
            task_id,
            status: ending.status,
            verified: ending.verified,
            output: ending.output,
            error: ending.error,
            checks: ending.checks,
            failed_call,
            at,
        });
    }

    /// The end of a task that waits for one which has `failed`.
    pub(super) fn skipped(&self, failed: usize) -> Ending {
        let failed = &self.task(failed).id;
        let message = format!("it waits for task {}, which failed", quoted(failed));
        let error = NamedError::new(names::task::SKIPPED, message);
        Ending::unsuccessful(TaskStatus::Skipped, Some(error))
    }

    /// Whether `task` may go on with the session of the one `before` it. Workers cannot race for a
    /// session, so among them it is for the first task that could have it.
    pub(super) fn may_inherit(&self, task: usize, before: usize) -> bool {
        if !self.is_shared {
            return true;
        }
        let dependents = self.graph.dependents(before).iter().map(|&it| it as usize);
        let mut tasks = dependents.filter(|&it| it < self.graph.task_count());
        let heir = tasks.find(|&it| self.task(it).command() == self.task(before).command());
        heir.unwrap_or(self.graph.tasks_of(self.graph.stage_of(before)).end) == task
    }

    pub(super) fn pause(&self, ledger: &Ledger, checkpoint: Checkpoint) -> Pause {
        match checkpoint {
            Checkpoint::AfterStage(stage) => Pause::AfterStage {
                stage_id: self.plan.stages[stage].stage_id.clone(),
            },
            Checkpoint::BeforeTask(index) => {
                let task_id = self.task(index).id.clone();
                match ledger.report().tasks[index].unsettled {
                    true => Pause::Rerun { task_id },
                    false => Pause::BeforeTask { task_id },
                }
            }
        }
    }

    /// The error of a run that stops here, if all that this task lacks is a yes to a command.
    pub(super) fn refusal(
        &self,
        ledger: &Ledger,
        index: usize,
        cause: &NamedError,
    ) -> Option<NamedError> {
        let task = self.task(index);
        let (step, what) = match cause.metadata().get("step") {
            _ if !lacks_approval(cause) => return None,
            Some(step) if step == "verify" => ("verify", "a check"),
            _ if task.is_shell() => ("command", "the command"),
            _ => return None,
        };
        let error = unapproved_command(&format!("{what} of task {}", quoted(&task.id)), cause);
        Some(
            error
                .with("runId", ledger.run_id())
                .with("taskId", &task.id)
                .with("step", step),
        )
    }

    /// The error of a run in which this task was the first to fail.
    pub(super) fn attribute(
        &self,
        ledger: &Ledger,
        index: usize,
        cause: &NamedError,
    ) -> NamedError {
        let task = self.task(index);
        let assigned = ledger.report().tasks[index]
            .assignment
            .as_ref()
            .map(|it| it.agent.clone());
        let agent = assigned.or_else(|| task.command().map(str::to_owned));
        let stated = cause.metadata().get("step").and_then(|step| step.as_str());
        let step = stated.unwrap_or(if task.is_shell() { "command" } else { "work" });
        let by = agent
            .as_deref()
            .map(|it| format!(" ({})", quoted(it)))
            .unwrap_or_default();
        let message = format!(
            "task {}{by} failed at its {step} step: {cause}",
            quoted(&task.id)
        );
        let error = NamedError::new(names::run::FAILED, message)
            .with("taskId", &task.id)
            .with("agent", agent)
            .with("step", step)
            .with("cause", cause)
            .with_source(cause.clone());
        match lock(&self.failed_calls).get(&index) {
            Some(call) => error.with("failedCall", call),
            None => error,
        }
    }
}

/// Whether a task needs a yes before it starts.
pub(super) fn is_held(runner: &dyn TaskRunner, task: &Task, recorded: &TaskReport) -> bool {
    let is_rerun = recorded.unsettled && !recorded.may_rerun && !runner.resumes(task);
    is_rerun || (task.checkpoint && !recorded.passed_checkpoint)
}

fn continued_sessions(report: &RunReport) -> HashSet<(StreamId, usize)> {
    let tasks = report.tasks.iter().enumerate();
    let mut users: Vec<_> = tasks
        .filter_map(|(index, task)| Some((task.assignment.as_deref()?, index)))
        .collect();
    users.sort_by_key(|(user, _)| (&user.session_id, user.after_seq));
    let handed_on = users
        .windows(2)
        .filter(|pair| pair[0].0.session_id == pair[1].0.session_id);
    handed_on
        .map(|pair| (pair[0].0.session_id.clone(), pair[0].1))
        .collect()
}
