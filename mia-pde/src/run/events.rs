//! The events of a run. Read one with `event.get::<TaskFinished>()`.
//!
//! Each but one is stored before anyone sees it. `at` is in milliseconds since the Unix epoch. A run's
//! feed also carries the events of its tasks' sessions, under their own streams.

use std::path::PathBuf;
use std::sync::Arc;

use mia_agents::{ModelRef, Usage};
use mia_errors::NamedError;
use mia_runtime::StreamId;
use mia_runtime::process::Owner;

use super::{Assignment, Check, Pause, RunSettings, RunStatus, TaskStatus, UndoReport};
use crate::Plan;

mia_runtime::events! {
    /// A run began or resumed. It is the first event of the feed.
    RunStarted = "run.started" {
        /// The run's id, which is also its stream's.
        run_id: StreamId,
        /// Where its tasks work.
        directory: PathBuf,
        /// What was asked, if the run began from a request.
        #[serde(skip_serializing_if = "Option::is_none")]
        request: Option<String>,
        /// How it is carried out from here on.
        settings: RunSettings,
        /// The process that runs it.
        owner: Owner,
        /// Whether it had begun before.
        resumed: bool,
        /// When.
        at: u64,
    }

    /// A plan waits for approval.
    PlanProposed = "plan.proposed" {
        /// The plan.
        plan: Arc<Plan>,
        /// When.
        at: u64,
    }

    /// The plan last proposed is now the run's plan.
    PlanApproved = "plan.approved" {
        /// When.
        at: u64,
    }

    /// The plan last proposed was rejected, or sent back to the planner.
    PlanDeclined = "plan.declined" {
        /// What the planner is told, if it was sent back.
        feedback: Option<String>,
        /// When.
        at: u64,
    }

    /// Workers carry the run out from here on, whether or not the process that began it lives.
    RunHandedOver = "run.handed_over" {
        /// The models that they use instead of the agents' own.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        models: Vec<ModelRef>,
    }

    /// Part of the run waits for approval. The rest goes on.
    ApprovalRequested = "approval.requested" {
        /// Where it waits.
        pause: Pause,
    }

    /// The approver answered. After a no, a resume asks again.
    ApprovalAnswered = "approval.answered" {
        /// Where the run waited.
        pause: Pause,
        /// The answer.
        approved: bool,
    }

    /// A task is about to start, or to go on after an interruption.
    TaskStarted = "task.started" {
        /// The task.
        task_id: Arc<str>,
        /// Which attempt this is, from 1.
        attempt: u32,
        /// When.
        at: u64,
    }

    /// An agent is about to take an attempt at a task.
    TaskAssigned = "task.assigned" {
        /// The task.
        task_id: Arc<str>,
        /// The agent and its session.
        #[serde(flatten)]
        assignment: Assignment,
    }

    /// A `shell` task's or a check's command is about to be tried. It and the command's own events
    /// are shown, and not stored.
    CommandOpened = "command.opened" {
        /// Its task. None for the run's own checks.
        task_id: Option<Arc<str>>,
        /// The stream of its `tool.*` events.
        stream_id: StreamId,
    }

    /// A task's work is done and is not repeated. Its checks come next.
    TaskProduced = "task.produced" {
        /// The task.
        task_id: Arc<str>,
        /// Its result.
        output: Arc<str>,
        /// Whether it was meant to change something, and did not try.
        idle: bool,
    }

    /// An attempt failed, and another begins.
    TaskRetrying = "task.retrying" {
        /// The task.
        task_id: Arc<str>,
        /// The number of the attempt that begins.
        attempt: u32,
        /// Why the one before failed.
        error: NamedError,
        /// When.
        at: u64,
    }

    /// A task ended, or will not start.
    TaskFinished = "task.finished" {
        /// The task.
        task_id: Arc<str>,
        /// `succeeded`, `failed`, `skipped` or `cancelled`.
        status: TaskStatus,
        /// Whether a command confirmed its success.
        verified: bool,
        /// Its result.
        #[serde(skip_serializing_if = "Option::is_none")]
        output: Option<Arc<str>>,
        /// Why it did not succeed.
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<NamedError>,
        /// The checks of its last attempt.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        checks: Vec<Check>,
        /// The first of its agents' tool calls that failed or was refused.
        #[serde(skip_serializing_if = "Option::is_none")]
        failed_call: Option<NamedError>,
        /// When.
        at: u64,
    }

    /// Tokens were charged to the run's budget.
    RunSpent = "run.spent" {
        /// The task that used them. None for planning.
        task_id: Option<Arc<str>>,
        /// How many, and their cost.
        usage: Usage,
        /// When.
        at: u64,
    }

    /// The run's own `verify` commands were run.
    RunChecked = "run.checked" {
        /// One for each command, up to the first that failed.
        checks: Vec<Check>,
    }

    /// The project's files were recorded, for undo.
    FilesRecorded = "files.recorded" {
        /// The git tree that holds them.
        tree: String,
        /// The git blob that lists the paths which were left out, such as ignored ones.
        left_out: String,
        /// False before the tasks, and true after them.
        after: bool,
    }

    /// Something went wrong that does not stop the run.
    RunWarned = "run.warned" {
        /// What.
        warning: NamedError,
    }

    /// The run ended, for now or for good. It is the last event of the feed.
    RunFinished = "run.finished" {
        /// The run.
        run_id: StreamId,
        /// How it ended.
        status: RunStatus,
        /// Whether commands confirmed its success.
        verified: bool,
        /// Why it did not succeed.
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<NamedError>,
        /// All that it has used, resumes included.
        usage: Usage,
        /// When.
        at: u64,
    }

    /// The run's changes to files were taken back.
    RunUndone = "run.undone" {
        /// What was put back, and what was left alone.
        #[serde(flatten)]
        undo: UndoReport,
    }
}
