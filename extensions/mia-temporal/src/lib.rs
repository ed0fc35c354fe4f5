//! Runs mia plans as Temporal workflows, on workers that share one store.
//!
//! - A [`Temporal`] is the way to a server. Its [`executor`](Temporal::executor) plans and asks for
//!   approval as any other does, and then hands the run to a workflow.
//! - A [`Worker`] is an ordinary host, with its own models, tools and policies, that takes tasks.
//! - A [`Workflow`] lets any process follow, approve or cancel a run.
//!
//! Temporal is told only the numbers of tasks and how they ended. Plans, prompts and results stay
//! in the store, which every process must share.
//!
//! ```no_run
//! use mia_pde::{Executor, Plan};
//! use mia_temporal::Temporal;
//!
//! # async fn example(executor: Executor, plan: Plan) -> mia_errors::Result<()> {
//! let temporal = Temporal::at("localhost:7233").workspace("shop").connect().await?;
//!
//! // In each worker's process:
//! let own = executor.clone();
//! tokio::spawn(temporal.worker(move |_scope| own.clone()).run(std::future::pending()));
//!
//! // Anywhere:
//! let report = temporal.executor(executor).execute(plan).await?;
//! println!("{}", report.status);
//! # Ok(()) }
//! ```

// The SDK's macros expect this name.
extern crate futures_util as futures;

mod activities;
mod connection;
mod control;
mod driver;
mod protocol;
mod remote;
mod replicas;
mod worker;
mod workflow;

pub use connection::{Temporal, TemporalBuilder};
pub use control::Workflow;
pub use protocol::Progress;
pub use worker::Worker;
