//! The end of a run that workers have.

use mia_errors::{NamedError, Result, names};
use mia_runtime::support::lock;
use tokio_util::sync::CancellationToken;

use super::{Halt, Replica};
use crate::TaskStatus;
use crate::execute::RunContext;
use crate::execute::attempt::Ending;
use crate::execute::conductor::{check_finally, finished};
use crate::execute::dispatch::conclusion;
use crate::execute::files::Recording;
use crate::execute::stopping::{cancelled, halts_the_run};

impl Replica {
    /// Once no task is running: cancels those that have not ended, makes the run's own checks, and
    /// records its end. False if `stop` was cancelled during those checks.
    pub async fn finish(&self, halt: Option<Halt>, stop: &CancellationToken) -> Result<bool> {
        if !self.stream.catch_up().await? {
            return Ok(true);
        }
        let ledger = &self.ledger;
        let run = RunContext::new(ledger.clone(), stop.child_token());
        let work = async {
            self.cancel_open_tasks();
            let halt = halt.map(|halt| self.explain(halt));
            let reason = halt.clone().or_else(|| self.first_failure());
            let mut outcome = conclusion(&ledger.report(), reason);
            if outcome.is_ok() && !ledger.settings.verify.is_empty() {
                outcome = match halt {
                    Some(halt) => Err(halt),
                    None => check_finally(&run).await,
                };
                if run.is_cancelled() {
                    return Ok(false);
                }
            }
            if self.has_files {
                Recording::end_elsewhere_begun(ledger).await;
            }
            self.record_finished(outcome.err());
            Ok(true)
        };
        self.alone("end", &run, work).await
    }

    pub(super) async fn give_up(&self, why: NamedError) -> Result<()> {
        if !self.stream.catch_up().await? {
            return Ok(());
        }
        self.cancel_open_tasks();
        self.record_finished(Some(why));
        match self.ledger.commit().await {
            Err(error) if error.name() == names::run::CANCELLED => Ok(()),
            committed => committed,
        }
    }

    fn cancel_open_tasks(&self) {
        for index in 0..self.shift.graph.task_count() {
            self.end_if_open(index, Ending::cancelled(None));
        }
    }

    fn explain(&self, halt: Halt) -> NamedError {
        match halt {
            Halt::Cancelled => cancelled(),
            Halt::OutOfTime => self.ledger.settings.budget.out_of_time(),
            Halt::Broken(why) => NamedError::new(names::temporal::FAILED, why),
            Halt::Task(index) => {
                let error = self.ledger.report().tasks[index].error.clone();
                error.filter(halts_the_run).unwrap_or_else(cancelled)
            }
        }
    }

    /// A task that only lacks a yes to a command comes after any other.
    fn first_failure(&self) -> Option<NamedError> {
        let (ledger, shift) = (&self.ledger, &self.shift);
        let report = ledger.report();
        let tasks = report.tasks.iter().enumerate();
        let (refusal, index, task, cause) = tasks
            .filter(|(_, task)| task.status == TaskStatus::Failed)
            .filter_map(|(index, task)| {
                let cause = task.error.as_ref()?;
                Some((shift.refusal(ledger, index, cause), index, task, cause))
            })
            .min_by_key(|(refusal, _, task, _)| (refusal.is_some(), task.finished_at))?;
        let (cause, failed_call) = (cause.clone(), task.failed_call.clone());
        drop(report);
        lock(&shift.failed_calls).extend(failed_call.map(|call| (index, call)));
        refusal.or_else(|| Some(shift.attribute(ledger, index, &cause)))
    }

    fn record_finished(&self, error: Option<NamedError>) {
        let secrets = self.ledger.executor.log.secrets();
        let error = error.map(|error| secrets.redact_error(error));
        self.ledger.record(finished(&self.ledger, error));
    }
}
