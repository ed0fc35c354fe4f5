//! The Prompt Decomposition Engine: plans, planners and a durable parallel executor.

mod plan;

pub use plan::{Direction, ExecutionType, Graph, Order, Plan, Stage, Task, Wait};
