use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex};

use mia_errors::{NamedError, names};
use mia_runtime::StreamId;
use mia_runtime::support::lock;

use super::ledger::Ledger;
use super::stopping::{lacks_approval, unapproved_command};
use crate::git::Repository;
use crate::plan::quoted;
use crate::{
    Checkpoint, Graph, Isolation, Pause, Plan, RunReport, Scheduler, Task, TaskStatus, Writes,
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
            let is_rerun = recorded.unsettled && !runner.resumes(task);
            let is_held = is_rerun || (task.checkpoint && !recorded.passed_checkpoint);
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
