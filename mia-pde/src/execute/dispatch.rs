//! The loop that turns the scheduler's steps into recorded work.

use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::sync::{Arc, Mutex};

use mia_errors::{NamedError, Result, ResultExt, names};
use mia_runtime::StreamId;
use tokio::task::JoinSet;
use tracing::Instrument;

use super::attempt::{self, Ending, halts_the_run, without_panic};
use super::conductor::cancelled;
use super::ledger::{Ledger, lock, now};
use super::{RunContext, TaskContext};
use crate::events::{ApprovalAnswered, ApprovalRequested, TaskFinished, TaskStarted};
use crate::git::Repository;
use crate::plan::quoted;
use crate::{
    Checkpoint, Graph, Isolation, Outcome, Pause, Plan, RunReport, Scheduler, Step, Task,
    TaskStatus, Writes,
};

/// What the tasks of one plan share while this process runs them.
pub(super) struct Shift {
    pub(super) plan: Arc<Plan>,
    pub(super) graph: Arc<Graph>,
    /// Set when tasks that may edit get worktrees. It is locked for each merge.
    pub(super) repository: Option<Arc<Mutex<Repository>>>,
    /// The sessions that a later task has gone on with, each with the task that had it before.
    pub(super) continued: Mutex<HashSet<(StreamId, usize)>>,
    pub(super) failed_calls: Mutex<HashMap<usize, NamedError>>,
    asking: tokio::sync::Mutex<()>,
}

impl Shift {
    pub(super) fn task(&self, index: usize) -> &Task {
        self.graph.task(&self.plan, index)
    }
}

enum Done {
    Task(usize, Ending),
    Asked(Checkpoint, Pause, bool),
}

struct Dispatcher {
    cx: RunContext,
    shift: Arc<Shift>,
    scheduler: Scheduler,
    jobs: JoinSet<Done>,
    /// Steps whose record is not yet durable.
    announced: Vec<Step>,
    /// Why the run stopped before its end.
    halt: Option<NamedError>,
    failure: Option<NamedError>,
}

/// Carries out the approved plan. The error says why not every task succeeded.
pub(super) async fn dispatch(
    run: &RunContext,
    graph: Graph,
    repository: Option<&Repository>,
) -> Result<()> {
    let ledger = &run.ledger;
    let is_isolated = ledger.settings.isolation == Isolation::Worktree;
    let (plan, continued) = {
        let report = ledger.report();
        (report.plan.clone(), continued_sessions(&report))
    };
    let shift = Arc::new(Shift {
        plan,
        graph: Arc::new(graph),
        repository: repository
            .filter(|_| is_isolated)
            .map(|it| Arc::new(Mutex::new(it.clone()))),
        continued: Mutex::new(continued),
        failed_calls: Mutex::default(),
        asking: tokio::sync::Mutex::new(()),
    });
    let mut dispatcher = Dispatcher {
        cx: RunContext::new(ledger.clone(), run.cancellation.child_token()),
        scheduler: scheduler(ledger, &shift),
        shift,
        jobs: JoinSet::new(),
        announced: Vec::new(),
        halt: None,
        failure: None,
    };
    let driven = dispatcher.drive(run).await;
    dispatcher.cx.cancellation.cancel();
    while dispatcher.jobs.join_next().await.is_some() {}
    driven.and_then(|()| dispatcher.conclude())
}

fn scheduler(ledger: &Ledger, shift: &Shift) -> Scheduler {
    let mut scheduler = Scheduler::new(&shift.plan, shift.graph.clone())
        .with_max_parallel(ledger.settings.max_parallel)
        .with_fail_fast(ledger.settings.fail_fast);
    let report = ledger.report();
    for (index, (task, recorded)) in shift.plan.tasks().zip(&report.tasks).enumerate() {
        if recorded.status == TaskStatus::Succeeded {
            scheduler.set_succeeded(index);
            continue;
        }
        let runner = ledger.executor.runner_of(task);
        let is_rerun = recorded.unsettled && !runner.resumes(task);
        let is_held = is_rerun || (task.checkpoint && !recorded.passed_checkpoint);
        scheduler.set_checkpoint(Checkpoint::BeforeTask(index), is_held);
        if shift.repository.is_none() && runner.may_edit(task) {
            scheduler.set_writes(index, Writes::new(&task.writes));
        }
    }
    for (index, stage) in shift.plan.stages.iter().enumerate() {
        if report.progress.passed_stages.contains(&stage.stage_id) {
            scheduler.set_checkpoint(Checkpoint::AfterStage(index), false);
        }
    }
    scheduler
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

impl Dispatcher {
    async fn drive(&mut self, run: &RunContext) -> Result<()> {
        let mut out_of_time = pin!(run.ledger.out_of_time());
        let mut cancellation = pin!(run.cancelled());
        let has_no_time = run.ledger.time_left().is_some_and(|left| left.is_zero());
        if has_no_time {
            self.abort(run.budget().out_of_time());
        }
        loop {
            if run.is_cancelled() {
                self.abort(cancelled());
            }
            while let Some(step) = self.scheduler.step() {
                self.announce(step);
            }
            // One commit covers the results that came in and the starts that they allow.
            run.ledger.commit().await?;
            if self.scheduler.is_done() {
                return Ok(());
            }
            self.launch();
            let is_live = !self.cx.is_cancelled();
            let mut joined = tokio::select! {
                biased;
                () = &mut out_of_time, if is_live => {
                    self.abort(run.budget().out_of_time());
                    None
                }
                joined = self.jobs.join_next() => joined,
                () = &mut cancellation, if is_live => None,
            };
            while let Some(done) = joined {
                self.settle(done.or_named(names::task::PANICKED)?);
                joined = self.jobs.try_join_next();
            }
        }
    }

    /// Starts nothing more, and lets running tasks end by themselves.
    fn stop(&mut self, reason: NamedError) {
        self.halt.get_or_insert(reason);
        self.scheduler.stop();
    }

    fn abort(&mut self, reason: NamedError) {
        self.stop(reason);
        self.cx.cancellation.cancel();
    }

    fn announce(&mut self, step: Step) {
        let ledger = &self.cx.ledger;
        match step {
            Step::Start(index) => {
                // A command costs no tokens, and neither do the checks of work that is done.
                if let Err(exceeded) = ledger.check_budget()
                    && !self.shift.task(index).is_shell()
                    && ledger.report().tasks[index].produced.is_none()
                {
                    return self.settle(Done::Task(index, Ending::cancelled(Some(exceeded))));
                }
                let attempt = ledger.report().tasks[index].next_attempt();
                ledger.record_task(index, |task_id| TaskStarted {
                    task_id,
                    attempt,
                    at: now(),
                });
                self.announced.push(step);
            }
            Step::Ask(checkpoint) => {
                ledger.record(ApprovalRequested {
                    pause: self.pause(checkpoint),
                });
                self.announced.push(step);
            }
            Step::Skip { task, failed } => {
                let failed = &self.shift.task(failed).id;
                let message = format!("it waits for task {}, which failed", quoted(failed));
                let error = NamedError::new(names::task::SKIPPED, message);
                self.record_end(task, Ending::unsuccessful(TaskStatus::Skipped, Some(error)));
            }
            Step::Cancel(task) => self.record_end(task, Ending::cancelled(None)),
        }
    }

    fn pause(&self, checkpoint: Checkpoint) -> Pause {
        match checkpoint {
            Checkpoint::AfterStage(stage) => Pause::AfterStage {
                stage_id: self.shift.plan.stages[stage].stage_id.clone(),
            },
            Checkpoint::BeforeTask(index) => {
                let task_id = self.shift.task(index).id.clone();
                match self.cx.ledger.report().tasks[index].unsettled {
                    true => Pause::Rerun { task_id },
                    false => Pause::BeforeTask { task_id },
                }
            }
        }
    }

    fn launch(&mut self) {
        let mut announced = std::mem::take(&mut self.announced);
        for step in announced.drain(..) {
            let (mut run, shift) = (self.cx.clone(), self.shift.clone());
            if let Step::Start(index) = step {
                run.task = Some(index);
                let cx = TaskContext { run, shift, index };
                let work = async move { Done::Task(index, attempt::carry_out(cx).await) };
                self.jobs.spawn(work.in_current_span());
            } else if let Step::Ask(checkpoint) = step {
                let pause = self.pause(checkpoint);
                self.jobs.spawn(async move {
                    let approved = run
                        .cancellation
                        .run_until_cancelled(confirm(&run, &shift, &pause))
                        .await;
                    Done::Asked(checkpoint, pause, approved.unwrap_or(false))
                });
            }
        }
        self.announced = announced;
    }

    fn settle(&mut self, done: Done) {
        match done {
            Done::Asked(checkpoint, pause, approved) => {
                let answer = ApprovalAnswered { pause, approved };
                match checkpoint {
                    _ if self.cx.is_cancelled() && !approved => {}
                    Checkpoint::BeforeTask(task) => self.cx.ledger.record_task(task, |_| answer),
                    Checkpoint::AfterStage(_) => self.cx.ledger.record(answer),
                }
                self.scheduler.answer(checkpoint, approved);
            }
            Done::Task(index, ending) => {
                let outcome = self.outcome(index, &ending);
                self.record_end(index, ending);
                self.scheduler.finish(index, outcome);
            }
        }
    }

    fn outcome(&mut self, index: usize, ending: &Ending) -> Outcome {
        match (ending.status, &ending.error) {
            (TaskStatus::Succeeded, _) => Outcome::Succeeded,
            (TaskStatus::Failed, Some(cause)) => {
                if self.failure.is_none() {
                    self.failure = Some(self.attribute(index, cause));
                }
                if self.cx.ledger.settings.fail_fast {
                    self.cx.cancellation.cancel();
                }
                Outcome::Failed
            }
            (_, error) => {
                match error.clone().filter(halts_the_run) {
                    Some(error) if error.name().as_str().starts_with("budget.") => self.stop(error),
                    Some(error) => self.abort(error),
                    None => {}
                }
                Outcome::Cancelled
            }
        }
    }

    /// The error of a run in which this task was the first to fail.
    fn attribute(&self, index: usize, cause: &NamedError) -> NamedError {
        let task = self.shift.task(index);
        let assigned = self.cx.ledger.report().tasks[index]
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
        match lock(&self.shift.failed_calls).get(&index) {
            Some(call) => error.with("failedCall", call),
            None => error,
        }
    }

    fn record_end(&self, index: usize, ending: Ending) {
        let failed_call = lock(&self.shift.failed_calls).remove(&index);
        self.cx.ledger.record_task(index, |task_id| TaskFinished {
            task_id,
            status: ending.status,
            verified: ending.verified,
            output: ending.output,
            error: ending.error,
            checks: ending.checks,
            failed_call,
            at: now(),
        });
    }

    fn conclude(self) -> Result<()> {
        let report = self.cx.ledger.report();
        if report.count(TaskStatus::Succeeded) == report.tasks.len() {
            return Ok(());
        }
        let unapproved = || {
            let waits = report
                .pauses
                .first()
                .map(|pause| format!(" to {pause}"))
                .unwrap_or_default();
            let message = format!("approval is needed{waits}; resume the run and give it");
            NamedError::new(names::plan::NOT_APPROVED, message).with("runId", &report.run_id)
        };
        Err(self.halt.or(self.failure).unwrap_or_else(unapproved))
    }
}

async fn confirm(run: &RunContext, shift: &Shift, pause: &Pause) -> bool {
    let Some(approver) = &run.ledger.executor.approver else {
        return false;
    };
    let _one_at_a_time = shift.asking.lock().await;
    let asking = async { Ok(approver.confirm(run.run_id(), pause).await) };
    without_panic("the approver", asking)
        .await
        .unwrap_or_else(|warning| {
            run.ledger.record(crate::events::RunWarned { warning });
            false
        })
}
