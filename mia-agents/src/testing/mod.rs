//! Test doubles, for whole turns with no model and no person.

mod approver;
mod conformance;
mod record;
mod replay;
mod scripted;

pub use approver::RecordingApprover;
pub use conformance::{EngineConformance, EngineRule};
pub use record::{Recording, RecordingEngine};
pub use replay::ReplayEngine;
pub use scripted::ScriptedEngine;
