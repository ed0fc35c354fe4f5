//! Planners: from a request in plain words to a [`Plan`].
//!
//! - A [`Decomposer`] answers a [`PlanRequest`] with a plan, and says what it assumed in the plan's
//!   [`PlanNotes`].
//! - The [`RulePlanner`] works in five layers, from [`Intents`] through [`Dependencies`] and
//!   directions to a [`Workflow`] and the plan. Its [`Roster`] holds the agents to choose from.
//! - The [`ModelPlanner`] adds a model's judgement to the first two layers, and shares the rest.

mod checks;
mod dependencies;
mod draft;
mod english;
mod intent;
mod model;
mod notes;
mod questions;
mod reader;
mod remainder;
#[cfg(feature = "remote")]
mod remote;
mod request;
mod revision;
mod roster;
mod rules;
mod safeguards;
mod template;
mod workflow;

use std::sync::Arc;

use async_trait::async_trait;
use mia_errors::Result;

use crate::Plan;

pub use dependencies::{Dependencies, Dependency, Reason};
pub(crate) use english::words::stem;
pub use intent::{Intent, IntentKind, Intents};
pub use model::ModelPlanner;
pub use notes::{Finding, PlanCheck, PlanNotes, Question};
#[cfg(feature = "remote")]
pub use remote::RemotePlanner;
pub use request::{Answer, FailedRun, Feedback, PlanRequest, TaskEvidence};
pub use roster::Roster;
pub use rules::RulePlanner;
pub use template::Template;
pub use workflow::{Step, Workflow};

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
