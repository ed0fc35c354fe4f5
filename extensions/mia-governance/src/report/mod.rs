//! The close report: what was observed, and apart from that, what the user added.

mod baseline;
mod checks;
mod close;
mod line;
mod observed;
mod text;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use baseline::Baseline;
pub use checks::{CheckOutcome, CheckRun};
pub use close::{CloseReport, Collected};
pub(crate) use close::{close, draw_up};
pub(crate) use observed::Observed;

/// Something that the user added to the close report. Nothing has checked it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ManualEntry {
    /// From `/lazy verify`.
    #[non_exhaustive]
    Verification {
        /// What the user says came of it.
        outcome: CheckOutcome,
        /// What was verified.
        text: String,
    },
    /// From `/lazy risk`.
    #[non_exhaustive]
    Risk {
        /// The risk.
        text: String,
    },
    /// From `/lazy behavior`.
    #[non_exhaustive]
    Behavior {
        /// How the product behaves differently now.
        text: String,
    },
}
