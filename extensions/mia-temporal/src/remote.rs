//! How an executor reaches its workflows. A workflow's id is its run's.

use std::time::Duration;

use async_trait::async_trait;
use mia_errors::{NamedError, Result, names};
use mia_pde::remote::{Handover, Remote, through};
use mia_pde::{Checkpoint, Executor};
use mia_runtime::StreamId;
use temporalio_client::errors::{WorkflowGetResultError, WorkflowInteractionError};
use temporalio_client::{WorkflowExecutionStatus, WorkflowIdConflictPolicy, WorkflowStartOptions};

use crate::connection::{Temporal, root_cause};
use crate::protocol::{Answer, Job, Leg, Progress};
use crate::workflow::PlanWorkflow;

const AFTER_OUTAGE: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub(crate) struct Link {
    pub(crate) temporal: Temporal,
    pub(crate) is_detached: bool,
}

impl Temporal {
    /// The same executor, but workers carry out its plans. Its runs plan, ask its approver, give
    /// events and are cancelled as local ones are. If this process dies, they go on.
    pub fn executor(&self, executor: Executor) -> Executor {
        through(executor, self.link(false))
    }

    /// Like [`executor`](Self::executor), but a [`Run`](mia_pde::Run) ends, with the status
    /// `running`, as soon as workers have it. Its checkpoints wait for
    /// [`Workflow::answer`](crate::Workflow::answer).
    pub fn detached_executor(&self, executor: Executor) -> Executor {
        through(executor, self.link(true))
    }

    pub(crate) fn link(&self, is_detached: bool) -> Link {
        let temporal = self.clone();
        Link {
            temporal,
            is_detached,
        }
    }
}

impl Link {
    pub(crate) async fn progress(&self, run_id: &StreamId) -> Result<Progress> {
        let client = &self.temporal.client;
        let workflow = client.get_workflow_handle::<PlanWorkflow>(run_id.as_str());
        let progress = workflow.query(PlanWorkflow::progress, (), Default::default());
        let what = "query the workflow, which takes a worker";
        progress
            .await
            .map_err(|error| self.temporal.unavailable(what, &error))
    }

    /// False if there is no such workflow, or it has ended.
    fn was_delivered(&self, outcome: Result<(), WorkflowInteractionError>) -> Result<bool> {
        match outcome {
            Ok(()) => Ok(true),
            Err(WorkflowInteractionError::NotFound(_)) => Ok(false),
            Err(error) => Err(self.temporal.unavailable("signal the workflow", &error)),
        }
    }
}

#[async_trait]
impl Remote for Link {
    async fn start(&self, handover: &Handover) -> Result<()> {
        let Temporal { client, settings } = &self.temporal;
        let job = Job {
            handover: handover.clone(),
            workspace: settings.workspace.clone(),
        };
        // The workflow of a run that has ended may take a moment to close.
        let options = WorkflowStartOptions::new(&settings.task_queue, handover.run_id.as_str())
            .id_conflict_policy(WorkflowIdConflictPolicy::TerminateExisting);
        let leg = Leg { job, carried: None };
        let started = client
            .start_workflow(PlanWorkflow::run, leg, options.build())
            .await;
        started
            .map(drop)
            .map_err(|error| self.temporal.unavailable("start the workflow", &error))
    }

    async fn is_driven(&self, run_id: &StreamId) -> Result<bool> {
        use WorkflowExecutionStatus::{ContinuedAsNew, Paused, Running};
        let client = &self.temporal.client;
        let workflow = client.get_workflow_handle::<PlanWorkflow>(run_id.as_str());
        match workflow.describe(Default::default()).await {
            Ok(it) => Ok(matches!(it.status(), Running | Paused | ContinuedAsNew)),
            Err(WorkflowInteractionError::NotFound(_)) => Ok(false),
            Err(error) => Err(self.temporal.unavailable("look up the workflow", &error)),
        }
    }

    async fn gone(&self, handover: &Handover) -> Result<NamedError> {
        let (client, id) = (&self.temporal.client, &handover.run_id);
        let workflow = client.get_workflow_handle::<PlanWorkflow>(id.as_str());
        let how = loop {
            match workflow.get_result(Default::default()).await {
                Ok(()) => break "ended".to_owned(),
                Err(WorkflowGetResultError::Failed(failure)) => {
                    break format!("failed: {}", failure.failure().message);
                }
                Err(WorkflowGetResultError::Terminated { .. }) => {
                    break "was terminated".to_owned();
                }
                Err(WorkflowGetResultError::NotFound(_)) => return Err(no_workflow(id)),
                Err(
                    error @ (WorkflowGetResultError::Cancelled { .. }
                    | WorkflowGetResultError::TimedOut),
                ) => break format!("ended: {}", root_cause(&error)),
                // Temporal's outage is not the run's end.
                Err(_) => {}
            }
            tokio::time::sleep(AFTER_OUTAGE).await;
        };
        let message = format!("the run's workflow {how}; resume the run to go on");
        Ok(NamedError::new(names::temporal::FAILED, message).with("runId", id))
    }

    async fn answer(
        &self,
        handover: &Handover,
        question: Checkpoint,
        approved: bool,
    ) -> Result<bool> {
        let answer = Answer {
            handover: handover.seq,
            question,
            approved,
        };
        let client = &self.temporal.client;
        let workflow = client.get_workflow_handle::<PlanWorkflow>(handover.run_id.as_str());
        self.was_delivered(
            workflow
                .signal(PlanWorkflow::answer, answer, Default::default())
                .await,
        )
    }

    async fn cancel(&self, handover: &Handover) -> Result<bool> {
        let client = &self.temporal.client;
        let workflow = client.get_workflow_handle::<PlanWorkflow>(handover.run_id.as_str());
        let sent = workflow.signal(PlanWorkflow::cancel, handover.seq, Default::default());
        self.was_delivered(sent.await)
    }

    fn is_detached(&self) -> bool {
        self.is_detached
    }

    fn unattended(&self) -> NamedError {
        let settings = &self.temporal.settings;
        let workspace = settings.workspace.as_ref();
        let with =
            workspace.map(|it| format!(", with the workspace `{it}` if the run needs files"));
        let message = format!(
            "no worker has taken the run yet; it waits for one on the task queue `{}`{}",
            settings.task_queue,
            with.unwrap_or_default()
        );
        NamedError::new(names::temporal::UNAVAILABLE, message)
    }
}

pub(crate) fn no_workflow(run_id: &StreamId) -> NamedError {
    let message = format!(
        "this Temporal namespace has no open workflow for run `{run_id}`; check the address and the namespace, or resume the run"
    );
    NamedError::new(names::temporal::FAILED, message).with("runId", run_id)
}
