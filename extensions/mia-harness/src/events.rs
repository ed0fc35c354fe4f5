//! The events of a harness. All but [`StateChanged`] are in the session's own stream.

use serde_json::Value;

mia_runtime::events! {
    /// A session began to follow a harness, or was taken up again.
    HarnessStarted = "harness-session-start" {
        /// The harness's id.
        harness: String,
        /// The version of its manifest.
        version: String,
        /// The id of the active mode.
        mode: String,
        /// Whether the session followed it already.
        resumed: bool,
    }

    /// The user approved the active mode's plan.
    PlanApproved = "harness-plan-approve" {
        /// The mode's id.
        mode: String,
        /// The plan, unless the user approved without one.
        plan: Option<String>,
    }

    /// Another mode became the active one.
    ModeSwitched = "harness-mode-switch" {
        /// The id of the mode before.
        from: String,
        /// The id of the mode now.
        to: String,
    }

    /// A harness's state was set or changed. Its stream is `harness_` and the session's id, so that
    /// it can change during a turn.
    StateChanged = "harness-state-change" {
        /// The whole state.
        state: Value,
    }

    /// The host left a harness's session, and its heartbeats stopped. It can be taken up again.
    HarnessEnded = "harness-session-end" {
        /// The harness's id.
        harness: String,
        /// The id of the active mode.
        mode: String,
    }
}
