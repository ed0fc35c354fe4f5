//! What a planner has to say about its plan.

use mia_agents::Usage;
use mia_errors::NamedError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Plan;

const FIELD: &str = "planning";

/// What the approver of a plan should know. It travels in the plan, as its `planning` field.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct PlanNotes {
    /// Who made the plan: `rules`, `model` or `import`. Empty for a plan written by hand.
    pub planner: String,
    /// Why the rules stood in for the model, if they did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback: Option<NamedError>,
    /// The template that shaped the plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<String>,
    /// What was unclear. The plan can run as it is, on each question's assumption.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<Question>,
    /// What was taken for granted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assumptions: Vec<String>,
    /// What the plan's checks found and the planner could not mend.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// What the model used in making the plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

/// Something unclear. [`PlanRequest::with_answer`](super::PlanRequest::with_answer) settles it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Question {
    /// The question.
    pub text: String,
    /// What holds until it is answered.
    pub assumption: String,
}

/// A fault in a plan that validation lets pass.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Finding {
    /// The check that failed.
    pub check: PlanCheck,
    /// The task at fault, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task_id: Option<String>,
    /// What is wrong.
    pub message: String,
}

/// The three checks of a plan against its request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum PlanCheck {
    /// Every intent has a task.
    Completeness,
    /// Each task's agent is permitted what the task needs.
    Solvability,
    /// No work is done twice.
    NonRedundancy,
}

impl PlanNotes {
    /// The notes of `plan`. They are empty if it has none that can be read.
    pub fn of(plan: &Plan) -> Self {
        let field = plan.extra.get(FIELD);
        field
            .and_then(|notes| Self::deserialize(notes).ok())
            .unwrap_or_default()
    }

    /// Puts these notes into `plan`, in place of any that it had.
    pub fn attach_to(&self, plan: &mut Plan) {
        if let Ok(notes) = serde_json::to_value(self) {
            plan.extra.insert(FIELD.to_owned(), notes);
        }
    }

    pub(crate) fn by(planner: &str) -> Self {
        Self {
            planner: planner.to_owned(),
            ..Self::default()
        }
    }
}

impl Question {
    /// A question, and what holds until it is answered.
    pub fn new(text: impl Into<String>, assumption: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            assumption: assumption.into(),
        }
    }
}
