//! Subagents: the `task` tool, `@mention`, and background jobs.
//!
//! A subagent works in a session of its own, whose stream holds its progress and its answer. The
//! parent's stream only says that it started, that it ended, and that its result was taken in, so
//! each of those survives a crash and happens once.

mod command;
mod delegation;
mod hand_over;
mod job;
mod ledger;
mod mention;
mod progress;
mod running;
mod task_tool;

pub use delegation::Delegation;
pub(crate) use hand_over::{AwaitJobs, HandOver};
pub use job::{Job, JobState};
pub(crate) use ledger::{Entry, Ledger};
pub(crate) use mention::Mentions;
pub(crate) use progress::Progress;
pub(crate) use running::RunningJobs;
pub use task_tool::TaskTool;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How work came to a subagent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DelegationKind {
    /// The parent waits for the answer.
    Foreground,
    /// The parent works on, and is given the answer later.
    Background,
    /// The user named the subagent with `@`.
    Mention,
}
