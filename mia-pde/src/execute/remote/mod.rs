//! What a driver on other machines needs of the executor. It is for mia's own crates: it is not
//! part of the API, and may change in any release.
//!
//! The process that starts a run plans it and has the plan approved. It then hands the run to a
//! [`Remote`], and only follows its stream. The driver keeps a [`Scheduler`](crate::Scheduler),
//! made from an [`Outline`], and has workers carry out its steps on their [`Replica`]s.

mod ending;
mod follow;
mod handover;
mod outline;
mod replica;
mod sessions;
mod shared;
mod steps;

use std::sync::Arc;

use async_trait::async_trait;
use mia_errors::{NamedError, Result};
use mia_runtime::{EventLog, Scope, StreamId};
use serde::{Deserialize, Serialize};

pub(super) use follow::Follower;
pub use follow::follow;
pub use handover::{Question, checkpoint_of, find, give_up};
pub(super) use handover::{check_not_with_workers, check_settings, hand_over, last_handover};
pub use outline::Outline;
pub use replica::{Replica, is_passing};
pub use steps::{Attempt, Halt, Note};

use super::Executor;
use crate::Checkpoint;

/// One stretch of a run with workers: from its start or a resume to its next end.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Handover {
    /// Whose run it is.
    pub scope: Scope,
    /// The run.
    pub run_id: StreamId,
    /// The number of its `run.handed_over` event.
    pub seq: u64,
}

/// The way to a driver. Each run has at most one.
#[async_trait]
pub trait Remote: Send + Sync + 'static {
    /// Starts a driver, in place of any that the run still has.
    async fn start(&self, handover: &Handover) -> Result<()>;

    /// Whether the run has a driver.
    async fn is_driven(&self, run_id: &StreamId) -> Result<bool>;

    /// Waits until the driver has gone, and gives the error for a run that has no recorded end by
    /// then. It fails if it cannot tell, and the run is then left as it is.
    async fn gone(&self, handover: &Handover) -> Result<NamedError>;

    /// Answers a question. If the driver is not asking it, nothing happens. False if there is no driver.
    async fn answer(
        &self,
        handover: &Handover,
        question: Checkpoint,
        approved: bool,
    ) -> Result<bool>;

    /// Asks the driver to stop the run. False if there is no driver.
    async fn cancel(&self, handover: &Handover) -> Result<bool>;

    /// Whether a [`Run`](crate::Run) ends as soon as it is handed over.
    fn is_detached(&self) -> bool;

    /// The warning for a run that no worker has taken after a while.
    fn unattended(&self) -> NamedError;
}

/// The same executor, but for who carries out its plans.
pub fn through(mut executor: Executor, remote: impl Remote) -> Executor {
    executor.remote = Some(Arc::new(remote));
    executor
}

/// Where an executor keeps its runs.
pub fn log_of(executor: &Executor) -> &EventLog {
    &executor.log
}
