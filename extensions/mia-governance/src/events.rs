//! The events that governance adds to a session. Show the `notice` of each, if it has one.

use std::path::PathBuf;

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
}
