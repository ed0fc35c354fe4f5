//! The workflow: it turns the driver's orders into activities.
//!
//! Runs in flight are replayed through this code, so it must go on issuing the same commands for
//! the same history. A change that cannot goes behind `WorkflowContext::patched`.
#![allow(unreachable_pub, reason = "the SDK's macros make public items")]

mod course;
#[cfg(test)]
mod tests;

use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{SyncWorkflowContext, WorkflowContext, WorkflowContextView, WorkflowResult};

use crate::protocol::{Answer, Leg, Progress};

#[workflow]
#[derive(Default)]
pub struct PlanWorkflow {
    answers: Vec<Answer>,
    /// The handovers that were asked to stop.
    cancelled: Vec<u64>,
    latest: Progress,
}

#[workflow_methods]
impl PlanWorkflow {
    #[run(name = "mia.plan")]
    pub async fn run(ctx: &mut WorkflowContext<Self>, leg: Leg) -> WorkflowResult<()> {
        course::run(ctx, leg).await
    }

    #[signal]
    pub fn answer(&mut self, _ctx: &mut SyncWorkflowContext<Self>, answer: Answer) {
        self.answers.push(answer);
    }

    #[signal]
    pub fn cancel(&mut self, _ctx: &mut SyncWorkflowContext<Self>, handover: u64) {
        self.cancelled.push(handover);
    }

    #[query]
    pub fn progress(&self, _ctx: &WorkflowContextView) -> Progress {
        self.latest
    }
}
