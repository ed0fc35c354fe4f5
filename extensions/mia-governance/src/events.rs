//! The events that governance adds to a session. Show the `notice` of each, if it has one.

use std::path::PathBuf;

use mia_errors::NamedError;

use crate::GateDecision;

mia_runtime::events! {
    /// The gate judged the user's request. A blocked turn still runs, and can change nothing.
    GateDecided = "gate.decided" {
        /// The decision.
        #[serde(flatten)]
        decision: GateDecision,
    }

    /// Work that calls for a worktree began, was held back, or reached the project.
    Isolated = "governance.isolated" {
        /// The copy of the project that now holds the work. Absent if the project itself does.
        worktree: Option<PathBuf>,
        /// What to tell the user.
        notice: String,
    }

    /// The unifier read the answer that ends this turn.
    UnifierRead = "unifier.read" {
        /// The key of the agent that answered.
        agent: String,
        /// Mia's reading: what was done, and how it holds together.
        mia: String,
        /// Miette's reading: why it matters.
        miette: String,
    }

    /// The unifier gave no readings. The answer stands.
    UnifierFailed = "unifier.failed" {
        /// Why.
        error: NamedError,
    }
}
