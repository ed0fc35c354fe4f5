//! Test doubles, for whole turns with no model and no person.

mod approver;
mod scripted;

pub use approver::RecordingApprover;
pub use scripted::ScriptedEngine;
