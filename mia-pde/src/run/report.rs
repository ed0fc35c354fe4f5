use std::collections::HashSet;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use mia_agents::Usage;
use mia_errors::NamedError;
use mia_runtime::StreamId;
use mia_runtime::process::Owner;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::RunSettings;
use super::events::{RunHandedOver, TaskProduced};
use crate::Plan;
use crate::git::Snapshot;

/// All that is known of a run, folded from its events. Times are in milliseconds since the Unix
/// epoch.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RunReport {
    /// The run's id.
    pub run_id: StreamId,
    /// Where it stands.
    pub status: RunStatus,
    /// Whether it succeeded, and either its own `verify` commands passed or every task is verified.
    pub verified: bool,
    /// Why it did not succeed. For `run.failed`, the metadata has the `taskId`, `agent` and `step`
    /// that first went wrong, and the `cause`.
    pub error: Option<NamedError>,
    /// Where its tasks work.
    pub directory: PathBuf,
    /// What was asked, if it began from a request.
    pub request: Option<String>,
    /// How it is carried out.
    pub settings: RunSettings,
    /// The plan in force, or else the one last proposed. It is empty until there is one.
    pub plan: Arc<Plan>,
    /// One for each task of `plan`, in the order of [`Plan::tasks`].
    pub tasks: Vec<TaskReport>,
    /// The tasks of earlier plans, which re-planning replaced.
    pub replaced: Vec<TaskReport>,
    /// The run's own `verify` commands, as last run.
    pub checks: Vec<Check>,
    /// Where it waits for approval, other than of the plan.
    pub pauses: Vec<Pause>,
    /// What went wrong without stopping it.
    pub warnings: Vec<NamedError>,
    /// All that it used, planning and subagents included.
    pub usage: Usage,
    /// When it first began.
    pub started_at: u64,
    /// When it last ended.
    pub finished_at: Option<u64>,
    /// The time that counts against its budget: not that between resumes, nor the wait for a
    /// plan's approval.
    pub elapsed_ms: u64,
    #[serde(skip)]
    pub(crate) progress: Progress,
}

/// What a resume and an undo need besides.
#[derive(Clone, Debug, Default)]
pub(crate) struct Progress {
    pub(crate) approved_plans: u32,
    pub(crate) proposal: Option<Arc<Plan>>,
    pub(crate) passed_stages: HashSet<String>,
    pub(crate) periods: Vec<Period>,
    pub(crate) last_at: u64,
    pub(crate) is_in_review: bool,
    pub(crate) owner: Option<Owner>,
    /// Set while workers have the run.
    pub(crate) handover: Option<RunHandedOver>,
}

/// The project's files around one stretch of work. A run that was killed has no `after`.
#[derive(Clone, Debug)]
pub(crate) struct Period {
    pub(crate) before: Snapshot,
    pub(crate) after: Option<Snapshot>,
}

/// What became of one task.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TaskReport {
    /// The task's id.
    pub id: Arc<str>,
    /// Where it stands.
    pub status: TaskStatus,
    /// Whether a command confirmed its success: a `verify` command, or a `shell` task's own.
    pub verified: bool,
    /// How many attempts have begun.
    pub attempts: u32,
    /// When it last started.
    pub started_at: Option<u64>,
    /// When it last ended.
    pub finished_at: Option<u64>,
    /// Its result.
    pub output: Option<Arc<str>>,
    /// Why it did not succeed.
    pub error: Option<NamedError>,
    /// The checks of its last attempt.
    pub checks: Vec<Check>,
    /// The first of its agents' tool calls that failed or was refused, with the `agent`, the `tool`
    /// and the number of the `reply` that made it in the metadata.
    pub failed_call: Option<NamedError>,
    /// The agent and session that worked on it.
    pub assignment: Option<Box<Assignment>>,
    /// What it used, subagents included.
    pub usage: Usage,
    /// An attempt's work began, and has no recorded end.
    #[serde(skip)]
    pub(crate) unsettled: bool,
    /// An attempt's work ended, and its checks did not.
    #[serde(skip)]
    pub(crate) produced: Option<Box<TaskProduced>>,
    /// Why the attempt before the current one failed.
    #[serde(skip)]
    pub(crate) feedback: Option<NamedError>,
    #[serde(skip)]
    pub(crate) passed_checkpoint: bool,
    /// It was approved since it last started, and since the run did.
    #[serde(skip)]
    pub(crate) may_rerun: bool,
}

macro_rules! statuses {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $name {
            /// The word that stands for it in JSON.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

statuses! {
    /// Where a run stands. It can be resumed unless it is running or undone.
    RunStatus {
        /// A process is running it.
        #[default]
        Running = "running",
        /// Its process ended without a word.
        Interrupted = "interrupted",
        /// Every task succeeded, and the run's own checks passed.
        Succeeded = "succeeded",
        /// Planning, a task or a check failed.
        Failed = "failed",
        /// The host cancelled it.
        Cancelled = "cancelled",
        /// The plan, a checkpoint, a re-run or a command has not been approved.
        AwaitingApproval = "awaiting_approval",
        /// The plan was rejected.
        Rejected = "rejected",
        /// A budget is used up.
        OutOfBudget = "out_of_budget",
        /// Its changes were taken back.
        Undone = "undone",
    }
}

statuses! {
    /// Where a task stands.
    TaskStatus {
        /// It has not started.
        #[default]
        Pending = "pending",
        /// It has started.
        Running = "running",
        /// The run's process ended while it ran.
        Interrupted = "interrupted",
        /// Its work is done, and its checks passed.
        Succeeded = "succeeded",
        /// Its last attempt failed.
        Failed = "failed",
        /// Something that it waits for failed.
        Skipped = "skipped",
        /// The run stopped before it ended or started.
        Cancelled = "cancelled",
    }
}

/// One check that was made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Check {
    /// What sort.
    pub kind: CheckKind,
    /// The command or the path. Empty for a schema.
    pub subject: String,
    /// Whether it passed.
    pub passed: bool,
}

/// The sorts of check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CheckKind {
    /// The output fits the task's schema.
    Schema,
    /// An expected file exists.
    File,
    /// A command exits 0.
    Verify,
}

/// The agent that works on a task, and where its steps are recorded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Assignment {
    /// The agent's key.
    pub agent: String,
    /// Its session.
    pub session_id: StreamId,
    /// The attempt that it was last given.
    pub attempt: u32,
    /// The session's events up to this one belong to an earlier task.
    pub after_seq: u64,
    /// The session's events up to this one belong to an earlier task or attempt.
    pub attempt_after_seq: u64,
}

/// A place where a run waits for a yes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(
    tag = "kind",
    rename_all = "snake_case",
    rename_all_fields = "camelCase"
)]
#[non_exhaustive]
pub enum Pause {
    /// A task has a checkpoint.
    #[non_exhaustive]
    BeforeTask {
        /// The task.
        task_id: String,
    },
    /// A stage has a checkpoint after it.
    #[non_exhaustive]
    AfterStage {
        /// The stage.
        stage_id: String,
    },
    /// A task was interrupted, and would start again from its beginning. It may already have had
    /// some or all of its effect.
    #[non_exhaustive]
    Rerun {
        /// The task.
        task_id: String,
    },
}

impl fmt::Display for Pause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use crate::plan::quoted;
        match self {
            Self::BeforeTask { task_id } => write!(f, "start task {}", quoted(task_id)),
            Self::AfterStage { stage_id } => write!(f, "go on after stage {}", quoted(stage_id)),
            Self::Rerun { task_id } => write!(
                f,
                "run task {} again (it was interrupted, and may already have had its effect)",
                quoted(task_id)
            ),
        }
    }
}

/// What an undo did. Paths are relative to the repository's root.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct UndoReport {
    /// Files that are again as they were before the run.
    pub restored: Vec<String>,
    /// Files that the run had made.
    pub removed: Vec<String>,
    /// Files that the run changed, and that have changed since.
    pub left_alone: Vec<String>,
    /// The git tree, in `.git/mia`, that holds the files as they were just before the undo.
    pub backup: String,
}

impl RunReport {
    /// The task with this id.
    pub fn task(&self, id: &str) -> Option<&TaskReport> {
        self.tasks.iter().find(|task| &*task.id == id)
    }

    /// How many tasks have this status.
    pub fn count(&self, status: TaskStatus) -> usize {
        self.tasks
            .iter()
            .filter(|task| task.status == status)
            .count()
    }

    /// The task that failed first.
    pub fn first_failure(&self) -> Option<&TaskReport> {
        let failed = self
            .tasks
            .iter()
            .filter(|it| it.status == TaskStatus::Failed);
        failed.min_by_key(|task| task.finished_at)
    }

    /// Whether the run's files were recorded, so that it can be undone.
    pub fn can_undo(&self) -> bool {
        !self.progress.periods.is_empty() && self.status != RunStatus::Undone
    }
}

impl TaskReport {
    /// An attempt that was cut short keeps its number.
    pub(crate) fn next_attempt(&self) -> u32 {
        let is_open = self.unsettled || self.produced.is_some();
        self.attempts.saturating_add(u32::from(!is_open))
    }
}
