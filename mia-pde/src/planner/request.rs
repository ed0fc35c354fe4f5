//! What a planner is asked.

use mia_agents::TurnOptions;
use mia_errors::{Issue, NamedError, Result, names};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Plan;

/// A request in plain words, with whatever has been learned since it was first planned.
///
/// Its JSON form is the body of `POST /decompose`, where only `request` is required.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PlanRequest {
    /// The user's words.
    pub request: String,
    /// Answers to the [questions](super::PlanNotes::questions) of an earlier plan.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub answers: Vec<Answer>,
    /// An earlier plan that was sent back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub feedback: Option<Feedback>,
    /// A run whose remainder is to be planned. With `feedback` too, the plan that was sent back
    /// is taken to be that remainder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_run: Option<FailedRun>,
    /// What a planner that calls a model passes on: hooks, a sink, cancellation, the host's
    /// values. It never leaves the process.
    #[serde(skip)]
    pub options: TurnOptions,
}

/// The host's answer to a planner's question.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Answer {
    /// The question's text.
    pub question: String,
    /// The answer.
    pub answer: String,
}

/// A plan that the host sent back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Feedback {
    /// The plan as the host last saw it, edits included.
    pub plan: Plan,
    /// What should change.
    pub text: String,
}

/// How far a plan got. Tasks that it does not list never ran.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct FailedRun {
    /// The plan that was run.
    pub plan: Plan,
    /// The tasks that need not run again, each with its result.
    #[serde(default)]
    pub succeeded: Vec<TaskEvidence>,
    /// The tasks that went wrong, each with its error.
    #[serde(default)]
    pub failed: Vec<TaskEvidence>,
}

/// What came of one task of a [`FailedRun`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TaskEvidence {
    /// The task's id.
    pub task_id: String,
    /// Its result, or its error.
    pub text: String,
}

impl PlanRequest {
    /// The longest request or feedback, in bytes.
    pub const MAX_BYTES: usize = 256 << 10;

    /// A request that has not been planned before.
    pub fn new(request: impl Into<String>) -> Self {
        Self {
            request: request.into(),
            ..Self::default()
        }
    }

    /// Answers one of an earlier plan's questions.
    #[must_use]
    pub fn with_answer(mut self, question: impl Into<String>, answer: impl Into<String>) -> Self {
        self.answers.push(Answer {
            question: question.into(),
            answer: answer.into(),
        });
        self
    }

    /// Sends `plan` back, with what should change.
    #[must_use]
    pub fn with_feedback(mut self, plan: Plan, text: impl Into<String>) -> Self {
        let text = text.into();
        self.feedback = Some(Feedback { plan, text });
        self
    }

    /// Asks for a plan of what `run` left undone.
    #[must_use]
    pub fn with_failed_run(mut self, run: FailedRun) -> Self {
        self.failed_run = Some(run);
        self
    }

    /// Sets what a planner that calls a model passes on.
    #[must_use]
    pub fn with_options(mut self, options: TurnOptions) -> Self {
        self.options = options;
        self
    }

    /// Fails with `plan.invalid` if there is nothing to plan, or too much.
    pub fn validate(&self) -> Result<()> {
        let feedback = self.feedback.as_ref().map_or(0, |it| it.text.len());
        let has_plan = self.feedback.is_some() || self.failed_run.is_some();
        if self.request.len().max(feedback) > Self::MAX_BYTES {
            let most = Self::MAX_BYTES >> 10;
            Err(refusal(format!(
                "it is longer than {most} KiB; put the details in a file and name the file"
            )))
        } else if !has_plan && !self.request.contains(char::is_alphanumeric) {
            Err(refusal("it is empty; say in words what should be done"))
        } else {
            Ok(())
        }
    }
}

pub(super) fn refusal(message: impl Into<String>) -> NamedError {
    NamedError::from_issues(names::plan::INVALID, &[Issue::new("request", message)])
}

impl From<&str> for PlanRequest {
    fn from(request: &str) -> Self {
        Self::new(request)
    }
}

impl From<String> for PlanRequest {
    fn from(request: String) -> Self {
        Self::new(request)
    }
}

impl FailedRun {
    /// A run of `plan` in which nothing has happened.
    pub fn new(plan: Plan) -> Self {
        Self {
            plan,
            succeeded: Vec::new(),
            failed: Vec::new(),
        }
    }

    /// Records a task that succeeded.
    #[must_use]
    pub fn with_success(mut self, task_id: impl Into<String>, result: impl Into<String>) -> Self {
        let (task_id, text) = (task_id.into(), result.into());
        self.succeeded.push(TaskEvidence { task_id, text });
        self
    }

    /// Records a task that failed.
    #[must_use]
    pub fn with_failure(mut self, task_id: impl Into<String>, evidence: impl Into<String>) -> Self {
        let (task_id, text) = (task_id.into(), evidence.into());
        self.failed.push(TaskEvidence { task_id, text });
        self
    }
}
