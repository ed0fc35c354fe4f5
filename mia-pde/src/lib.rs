//! The Prompt Decomposition Engine: plans, planners and a durable parallel executor.

mod import;
mod plan;
pub mod planner;
pub mod render;

pub use plan::{Direction, ExecutionType, Graph, Order, Plan, Stage, Task, Wait};
#[cfg(feature = "remote")]
pub use planner::RemotePlanner;
pub use planner::{
    Decomposer, FailedRun, ModelPlanner, PlanNotes, PlanRequest, Roster, RulePlanner,
};
