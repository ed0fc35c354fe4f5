//! What a driver and its workers tell each other. Drivers keep it in their histories, so its JSON
//! form may only grow.

use serde::{Deserialize, Serialize};

use crate::Checkpoint;

/// What came of giving a task to a worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Attempt {
    /// It succeeded.
    Succeeded,
    /// It failed.
    Failed,
    /// A budget is used up, so nothing more may start.
    OutOfBudget,
    /// It met something that stops the whole run at once.
    Halted,
    /// It was stopped, and has no recorded end.
    Interrupted,
    /// It was interrupted earlier, and would start again from its beginning.
    NeedsApproval,
    /// It needs the project's files, and this worker does not have them.
    NeedsFiles,
}

/// A step of the scheduler that only has to be recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Note {
    /// The first task waits for the second, which failed.
    Skipped(usize, usize),
    /// The run waits for approval.
    Asked(Checkpoint),
    /// The answer came.
    Answered(Checkpoint, bool),
}

/// Why a driver stopped a run before its end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Halt {
    /// It was asked to.
    Cancelled,
    /// The time budget is used up.
    OutOfTime,
    /// For the recorded error of this task.
    Task(usize),
    /// A worker could not do its part, for this reason.
    Broken(String),
}
