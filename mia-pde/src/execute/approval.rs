use std::sync::Arc;

use async_trait::async_trait;
use mia_errors::NamedError;
use mia_policy::{Action, Decision};
use mia_runtime::StreamId;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{Pause, Plan};

/// The host's say over a run. If the run is cancelled, a pending call's future is dropped.
#[async_trait]
pub trait PlanApprover: Send + Sync + 'static {
    /// Judges a plan. No task runs before it is approved.
    async fn review(&self, review: &PlanReview) -> Verdict;

    /// Whether the run may go past a checkpoint, or repeat an interrupted task. It is asked one
    /// thing at a time. After a no, the rest of the run goes on, and a resume asks again.
    async fn confirm(&self, run_id: &StreamId, pause: &Pause) -> bool {
        let _ = (run_id, pause);
        false
    }
}

#[async_trait]
impl<A: PlanApprover + ?Sized> PlanApprover for Arc<A> {
    async fn review(&self, review: &PlanReview) -> Verdict {
        A::review(self, review).await
    }

    async fn confirm(&self, run_id: &StreamId, pause: &Pause) -> bool {
        A::confirm(self, run_id, pause).await
    }
}

/// Says yes to every plan, checkpoint and re-run. The policy still judges each command and call.
#[derive(Clone, Copy, Debug, Default)]
pub struct ApproveAll;

#[async_trait]
impl PlanApprover for ApproveAll {
    async fn review(&self, _: &PlanReview) -> Verdict {
        Verdict::Approve
    }

    async fn confirm(&self, _: &StreamId, _: &Pause) -> bool {
        true
    }
}

/// A valid plan that waits for approval.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PlanReview {
    /// The run.
    pub run_id: StreamId,
    /// The plan.
    pub plan: Arc<Plan>,
    /// Its `shell` tasks and `verify` commands, and then the run's own.
    pub commands: Vec<PlannedCommand>,
    /// Whether it plans what remains after a failure.
    pub is_replan: bool,
    /// Why the last verdict could not be followed: an edit that is not valid, or feedback that no
    /// planner could use.
    pub problem: Option<NamedError>,
}

/// A shell command that a run would execute.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PlannedCommand {
    /// Its task. None for the run's own checks.
    pub task_id: Option<String>,
    /// The command.
    pub command: String,
    /// What the policy says about it now, if the runner has a policy.
    pub decision: Option<Decision>,
}

impl PlannedCommand {
    /// What the policy would do. With no policy, it is allowed.
    pub fn action(&self) -> Action {
        self.decision
            .as_ref()
            .map_or(Action::Allow, Decision::action)
    }
}

/// The answer to a [`PlanReview`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Verdict {
    /// Run it.
    Approve,
    /// Review this plan instead: the approver is asked again, with its commands, or with the
    /// problem if it is not valid. A plan equal to the one under review counts as approved.
    Edit(Plan),
    /// Send it back to the planner with this feedback.
    Revise(String),
    /// Do not run it.
    Reject,
    /// Nobody can answer now. The run stops, and a resume asks again.
    Defer,
}
