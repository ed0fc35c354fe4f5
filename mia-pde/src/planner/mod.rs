//! Planners: from a request in plain words to a [`Plan`].

mod notes;
mod request;

use std::sync::Arc;

use async_trait::async_trait;
use mia_errors::Result;

use crate::Plan;

pub use notes::{Finding, PlanCheck, PlanNotes, Question};
pub use request::{Answer, FailedRun, Feedback, PlanRequest, TaskEvidence};

/// Turns a request into a plan. It changes nothing, and dropping its future cancels it.
#[async_trait]
pub trait Decomposer: Send + Sync {
    /// A valid plan for `request`. Its [`PlanNotes`] hold the planner's questions and assumptions.
    async fn decompose(&self, request: &PlanRequest) -> Result<Plan>;
}

#[async_trait]
impl<D: Decomposer + ?Sized> Decomposer for Arc<D> {
    async fn decompose(&self, request: &PlanRequest) -> Result<Plan> {
        (**self).decompose(request).await
    }
}

#[async_trait]
impl<D: Decomposer + ?Sized> Decomposer for Box<D> {
    async fn decompose(&self, request: &PlanRequest) -> Result<Plan> {
        (**self).decompose(request).await
    }
}
