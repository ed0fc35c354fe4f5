use mia_errors::{NamedError, Result, names};
use mia_pde::remote::{self, Handover, Question, Remote};
use mia_pde::{Executor, Pause, Run, RunReport};
use mia_runtime::StreamId;

use crate::Progress;
use crate::connection::Temporal;
use crate::remote::{Link, no_workflow};

/// A run that was handed to workers, as any process sees it. It comes from [`Temporal::workflow`].
#[derive(Debug)]
pub struct Workflow {
    link: Link,
    executor: Executor,
    handover: Handover,
    report: RunReport,
    question: Option<Question>,
}

impl Temporal {
    /// Looks up a run in the scope of `executor`. It fails with `temporal.unsupported` unless workers
    /// have the run, or had it last.
    pub async fn workflow(&self, executor: &Executor, run_id: &StreamId) -> Result<Workflow> {
        let (report, handover, question) = remote::find(executor, run_id).await?;
        Ok(Workflow {
            link: self.link(false),
            executor: executor.clone(),
            handover,
            report,
            question,
        })
    }
}

impl Workflow {
    /// The run as it stood when it was looked up.
    pub fn report(&self) -> &RunReport {
        &self.report
    }

    /// The approval that it was waiting for then. It asks for one at a time.
    pub fn question(&self) -> Option<&Pause> {
        self.question.as_ref().map(|(_, pause)| pause)
    }

    /// Answers that [`question`](Self::question). It fails with `temporal.unsupported` if there was
    /// none, or if the run has moved on. Of two answers at the same moment, the first counts.
    pub async fn answer(&self, approved: bool) -> Result<()> {
        let id = &self.handover.run_id;
        // A task's checkpoint and its re-runs are one place to the workflow.
        let (report, _, open) = remote::find(&self.executor, id).await?;
        let asked = self.question().filter(|_| open == self.question);
        let Some(question) = asked.and_then(|it| remote::checkpoint_of(&report, it)) else {
            let status = report.status;
            let message = format!(
                "run `{id}` is not waiting for that answer; its status is `{status}`, so look again at what it waits for"
            );
            return Err(NamedError::new(names::temporal::UNSUPPORTED, message).with("runId", id));
        };
        let is_delivered = self.link.answer(&self.handover, question, approved).await?;
        is_delivered.then_some(()).ok_or_else(|| no_workflow(id))
    }

    /// Asks the run to stop, and does not wait for that. A run that has lost its workflow is
    /// recorded as cancelled at once.
    pub async fn cancel(&self) -> Result<()> {
        match self.link.cancel(&self.handover).await? {
            true => Ok(()),
            false => remote::give_up(&self.executor, &self.handover, None).await,
        }
    }

    /// Asks the workflow how far it has come. A worker must be running to answer.
    pub async fn progress(&self) -> Result<Progress> {
        self.link.progress(&self.handover.run_id).await
    }

    /// The run's events from its last start, and then its report. Cancelling or dropping the result
    /// only stops the watching, and no approver is asked.
    pub fn follow(&self) -> Run {
        remote::follow(&self.executor, self.link.clone(), &self.handover.run_id)
    }
}
