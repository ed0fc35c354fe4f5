//! Exit codes. Scripts rely on them.

use std::process::ExitCode;

use mia_core::governance::GateAction;
use mia_core::pde::RunStatus;
use mia_core::{CommandOutput, NamedError, names};

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Done = 0,
    /// The run, test or proof failed.
    Failed = 1,
    /// Bad usage, config or plan.
    BadInput = 2,
    /// Stopped for want of approval, or by the gate.
    NotApproved = 3,
    OutOfBudget = 4,
    Interrupted = 130,
}

impl Exit {
    /// `Done` or `Failed`.
    pub(crate) fn passing_if(passed: bool) -> Self {
        if passed { Self::Done } else { Self::Failed }
    }
}

impl From<&NamedError> for Exit {
    fn from(error: &NamedError) -> Self {
        match error.name() {
            names::session::CANCELLED => Self::Interrupted,
            names::budget::EXCEEDED => Self::OutOfBudget,
            name if name.as_str().ends_with(".not_approved") => Self::NotApproved,
            names::gate::BLOCKED => Self::NotApproved,
            names::agent::NO_MODEL
            | names::agent::NOT_FOUND
            | names::api::UNAUTHORIZED
            | names::budget::UNKNOWN_PRICE
            | names::fs::READ_FAILED
            | names::plan::INVALID
            | names::plan::PARSE_FAILED
            | names::run::NOT_FOUND
            | names::session::NOT_FOUND
            | names::session::NOTHING_TO_RESUME
            | names::session::READ_ONLY => Self::BadInput,
            name if matches!(
                name.module(),
                "command" | "config" | "harness" | "policy" | "usage"
            ) =>
            {
                Self::BadInput
            }
            _ => Self::Failed,
        }
    }
}

impl From<&CommandOutput> for Exit {
    fn from(output: &CommandOutput) -> Self {
        match output.data["action"] == GateAction::Block.as_str() {
            true => Self::NotApproved,
            false => Self::Done,
        }
    }
}

impl From<RunStatus> for Exit {
    fn from(status: RunStatus) -> Self {
        match status {
            RunStatus::Succeeded => Self::Done,
            RunStatus::AwaitingApproval | RunStatus::Rejected => Self::NotApproved,
            RunStatus::OutOfBudget => Self::OutOfBudget,
            RunStatus::Cancelled => Self::Interrupted,
            _ => Self::Failed,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
