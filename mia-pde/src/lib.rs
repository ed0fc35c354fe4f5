//! The Prompt Decomposition Engine: plans, planners and a durable parallel executor.
//!
//! - A [`Plan`] is tasks in stages, with what each waits for. A [`Decomposer`] makes one from a
//!   request, and [`Plan::parse`] reads one from a file.
//! - An [`Executor`] carries a plan out. The pure [`Scheduler`] says what may start, and a
//!   [`TaskRunner`] does the work: [`AgentRunner`] for agents and shell commands, or your own.
//! - A [`Run`] is a stream of stored [`events`]. Its [`RunReport`] and its resume are both folded
//!   from them.
//!
//! ```
//! use mia_pde::{Direction, Executor, Plan, RunStatus, Stage, Task, TaskContext, TaskOutput, TaskRunner};
//!
//! struct Echo;
//!
//! #[async_trait::async_trait]
//! impl TaskRunner for Echo {
//!     async fn run(&self, cx: &TaskContext) -> mia_errors::Result<TaskOutput> {
//!         let earlier: String = cx.inputs().map(|input| input.output.to_string()).collect();
//!         Ok(format!("{earlier}{}", cx.task().prompt).into())
//!     }
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> mia_errors::Result<()> {
//! let stage = Stage::new("s1", Direction::South)
//!     .with_task(Task::new("greet", "Hello, "))
//!     .with_task(Task::new("name", "world").with_dependency("greet"));
//!
//! let mut run = Executor::new(Echo).execute(Plan::new("wf", "Say hello").with_stage(stage));
//! while let Some(event) = run.next().await {
//!     println!("{}", event.event_type());
//! }
//! let report = run.finish().await?;
//! assert_eq!(report.status, RunStatus::Succeeded);
//! assert_eq!(report.tasks[1].output.as_deref(), Some("Hello, world"));
//! # Ok(())
//! # }
//! ```
#![cfg_attr(docsrs, feature(doc_cfg))]

mod agents;
mod execute;
mod file_name;
mod git;
mod import;
mod plan;
pub mod planner;
pub mod render;
mod run;
mod schedule;

pub use agents::AgentRunner;
#[doc(hidden)]
pub use execute::remote;
pub use execute::{
    ApproveAll, Executor, PlanApprover, PlanReview, PlannedCommand, Run, RunContext, RunGate,
    RunOptions, RunSummary, TaskContext, TaskInput, TaskOutput, TaskRunner, Verdict,
};
#[doc(hidden)]
pub use git::{FileSnapshot, ProjectFiles};
pub use plan::{Direction, ExecutionType, Graph, Order, Plan, Stage, Task, Wait};
#[cfg(feature = "remote")]
pub use planner::RemotePlanner;
pub use planner::{
    Decomposer, FailedRun, ModelPlanner, PlanNotes, PlanRequest, Roster, RulePlanner,
};
pub use run::{
    Assignment, Budget, Check, CheckKind, Isolation, Pause, RunReport, RunSettings, RunStatus,
    TaskReport, TaskStatus, UndoReport, events,
};
pub use schedule::{Checkpoint, Outcome, Scheduler, Step, Writes};
