//! What waits for a person, and what they can answer.

use std::sync::Arc;

use mia_agents::Question;
use mia_agents::events::PermissionAsked;
use mia_errors::NamedError;
use mia_pde::{Pause, Plan};
use mia_policy::Decision;
use mia_runtime::{EventType, StreamId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Something that waits for an answer.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "PendingApproval")]
pub(crate) struct Approval {
    /// The id to answer under.
    pub(in crate::http) approval_id: StreamId,
    /// The session or run that waits, though a subagent or a task may be the one who asks.
    pub(in crate::http) stream: StreamId,
    #[serde(flatten)]
    pub(super) subject: Subject,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(
    tag = "kind",
    rename_all = "snake_case",
    rename_all_fields = "camelCase"
)]
pub(super) enum Subject {
    /// A tool call that the policy asks about.
    Permission {
        /// The call, why the policy asks, and a preview such as a diff.
        permission: Box<PermissionAsked>,
    },
    /// A question from an agent or a hook.
    Question {
        /// The question.
        question: Question,
    },
    /// A plan, of which nothing has run.
    Plan {
        /// The plan.
        plan: Arc<Plan>,
        /// The shell commands that it would run.
        commands: Vec<PlanCommand>,
        /// Whether it plans what remains after a failure.
        is_replan: bool,
        /// Why the last answer could not be followed.
        problem: Option<NamedError>,
    },
    /// A checkpoint, or an interrupted task that would run again.
    Pause {
        /// Where the run waits.
        pause: Pause,
        /// What a yes would do, in words.
        description: String,
    },
}

/// A shell command that a plan would run.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct PlanCommand {
    /// Its task. None for the run's own checks.
    pub(super) task_id: Option<String>,
    /// The command.
    pub(super) command: String,
    /// What the policy says about it now.
    pub(super) decision: Option<Decision>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "answer", rename_all = "snake_case", deny_unknown_fields)]
pub(in crate::http) enum ApprovalAnswer {
    /// Allows a call once, approves a plan, or passes a pause.
    Yes {},
    /// Allows a call, and the later ones of this session or run that fit its patterns.
    AlwaysInSession {},
    /// The same, for every session and run of the scope.
    AlwaysInProject {},
    /// Refuses anything.
    No {
        /// For a call, what the model is told. A plan goes back to the planner with it.
        #[serde(default)]
        feedback: String,
    },
    /// Answers a question.
    Text {
        /// The answer.
        text: String,
    },
    /// Puts another plan up for approval in a plan's place.
    Edit {
        /// That plan.
        plan: Plan,
    },
}

impl Subject {
    /// The answers that it takes, if `answer` is not among them.
    pub(super) fn wants_other_than(&self, answer: &ApprovalAnswer) -> Option<&'static str> {
        use ApprovalAnswer::{AlwaysInProject, AlwaysInSession, Edit, No, Text, Yes};
        match (self, answer) {
            (_, No { .. })
            | (Self::Permission { .. }, Yes {} | AlwaysInSession {} | AlwaysInProject {})
            | (Self::Question { .. }, Text { .. })
            | (Self::Plan { .. }, Yes {} | Edit { .. })
            | (Self::Pause { .. }, Yes {}) => None,
            (Self::Permission { .. }, _) => {
                Some("`yes`, `always_in_session`, `always_in_project` or `no`")
            }
            (Self::Question { .. }, _) => Some("`text` or `no`"),
            (Self::Plan { .. }, _) => Some("`yes`, `edit` or `no`"),
            (Self::Pause { .. }, _) => Some("`yes` or `no`"),
        }
    }
}

/// Over HTTP: all that a session or run now waits for. It also marks the end of the stored events
/// on each connection. Not stored.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct ApprovalsChanged {
    /// Oldest first.
    pub(super) approvals: Vec<Arc<Approval>>,
}

impl EventType for ApprovalsChanged {
    const TYPE: &'static str = "approvals.changed";
}
