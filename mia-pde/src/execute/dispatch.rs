//! The loop that turns the scheduler's steps into recorded work.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;

use mia_errors::{NamedError, Result, names};
use mia_runtime::support::{catch_panic, now_in_millis};

use super::attempt::{self, Ending};
use super::jobs::Jobs;
use super::shift::Shift;
use super::stopping::{cancelled, halts_the_run};
use super::{RunContext, TaskContext};
use crate::events::{ApprovalAnswered, ApprovalRequested, RunWarned};
use crate::git::Repository;
use crate::{Checkpoint, Graph, Outcome, Pause, RunReport, Scheduler, Step, TaskStatus};

enum Done {
    Task(usize, Ending),
    Asked(Checkpoint, Pause, bool),
}

struct Dispatcher {
    cx: RunContext,
    shift: Arc<Shift>,
    scheduler: Scheduler,
    jobs: Jobs<Done>,
    /// The time of this turn of the loop.
    now: u64,
    /// Steps whose record is not yet durable.
    announced: Vec<Step>,
    /// The first is with the approver, and the rest wait their turn.
    questions: VecDeque<Checkpoint>,
    /// Why the run stopped before its end.
    halt: Option<NamedError>,
    failure: Option<NamedError>,
    /// The first command that found no approval. Any other failure outweighs it.
    refusal: Option<NamedError>,
}

/// Carries out the approved plan. The error says why not every task succeeded.
pub(super) async fn dispatch(
    run: &RunContext,
    graph: Graph,
    repository: Option<&Repository>,
) -> Result<()> {
    let ledger = &run.ledger;
    let shift = Arc::new(Shift::new(ledger, graph, repository));
    let mut dispatcher = Dispatcher {
        cx: RunContext::new(ledger.clone(), run.cancellation.child_token()),
        scheduler: shift.scheduler(ledger),
        shift,
        jobs: Jobs::new(),
        now: now_in_millis(),
        announced: Vec::new(),
        questions: VecDeque::new(),
        halt: None,
        failure: None,
        refusal: None,
    };
    let driven = dispatcher.drive(run).await;
    dispatcher.cx.cancellation.cancel();
    dispatcher.jobs.wind_up().await;
    driven.and_then(|()| dispatcher.conclude())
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
            tokio::select! {
                biased;
                () = &mut out_of_time, if is_live => self.abort(run.budget().out_of_time()),
                waited = self.jobs.wait() => waited?,
                () = &mut cancellation, if is_live => {}
            }
            self.now = now_in_millis();
            while let Some(done) = self.jobs.take_ended() {
                self.settle(done);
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
                if let Err(exceeded) = self.shift.record_start(ledger, index, self.now) {
                    return self.settle(Done::Task(index, Ending::cancelled(Some(exceeded))));
                }
                self.announced.push(step);
            }
            Step::Ask(checkpoint) => {
                self.questions.push_back(checkpoint);
                if self.questions.len() == 1 {
                    self.announce_question();
                }
            }
            Step::Skip { task, failed } => self.record_end(task, self.shift.skipped(failed)),
            Step::Cancel(task) => self.record_end(task, Ending::cancelled(None)),
        }
    }

    fn announce_question(&mut self) {
        if let Some(&checkpoint) = self
            .questions
            .front()
            .filter(|_| !self.scheduler.is_stopped())
        {
            let pause = self.shift.pause(&self.cx.ledger, checkpoint);
            self.cx.ledger.record(ApprovalRequested { pause });
            self.announced.push(Step::Ask(checkpoint));
        }
    }

    fn launch(&mut self) {
        let mut announced = std::mem::take(&mut self.announced);
        for step in announced.drain(..) {
            let (mut run, shift) = (self.cx.clone(), self.shift.clone());
            if let Step::Start(index) = step {
                run.task = Some(index);
                let cx = TaskContext { run, shift, index };
                let work = move || async move { Done::Task(index, attempt::carry_out(cx).await) };
                self.jobs.start(work);
            } else if let Step::Ask(checkpoint) = step {
                let pause = shift.pause(&run.ledger, checkpoint);
                self.jobs.start(move || async move {
                    let approved = confirm(&run, &pause).await;
                    Done::Asked(checkpoint, pause, approved)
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
                self.questions.pop_front();
                self.announce_question();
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
                if let Some(refusal) = self.shift.refusal(&self.cx.ledger, index, cause) {
                    self.refusal.get_or_insert(refusal);
                } else if self.failure.is_none() {
                    self.failure = Some(self.shift.attribute(&self.cx.ledger, index, cause));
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

    fn record_end(&self, index: usize, ending: Ending) {
        self.shift
            .record_end(&self.cx.ledger, index, ending, self.now);
    }

    fn conclude(self) -> Result<()> {
        let reason = self.halt.or(self.failure).or(self.refusal);
        conclusion(&self.cx.ledger.report(), reason)
    }
}

/// Once every task has ended: unless all succeeded, `reason`, or else a lack of approval.
pub(super) fn conclusion(report: &RunReport, reason: Option<NamedError>) -> Result<()> {
    if report.count(TaskStatus::Succeeded) == report.tasks.len() {
        return Ok(());
    }
    Err(reason.unwrap_or_else(|| {
        let waits = report.pauses.first().map(|pause| format!(" to {pause}"));
        let waits = waits.unwrap_or_default();
        let message = format!("approval is needed{waits}; resume the run and give it");
        NamedError::new(names::plan::NOT_APPROVED, message).with("runId", &report.run_id)
    }))
}

async fn confirm(run: &RunContext, pause: &Pause) -> bool {
    let Some(approver) = &run.ledger.executor.approver else {
        return false;
    };
    let asking = async {
        let answer = approver.confirm(run.run_id(), pause);
        Ok(run.cancellation.run_until_cancelled(answer).await == Some(true))
    };
    catch_panic(names::task::PANICKED, "the approver", asking)
        .await
        .unwrap_or_else(|warning| {
            run.ledger.record(RunWarned { warning });
            false
        })
}
