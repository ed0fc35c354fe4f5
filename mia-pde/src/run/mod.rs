//! A run as data: its events, and the report that is folded from them.

pub mod events;
mod fold;
mod report;
mod settings;
mod turn_budget;

pub(crate) use fold::{Fold, FoldTask, Replay};
pub(crate) use report::Period;
pub use report::{
    Assignment, Check, CheckKind, Pause, RunReport, RunStatus, TaskReport, TaskStatus, UndoReport,
};
use settings::exceeded;
pub use settings::{Budget, Isolation, RunSettings};
