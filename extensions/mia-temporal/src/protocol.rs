//! What is kept in workflow histories. Runs in flight hold these forms, so they may only gain
//! optional fields.
#![allow(
    unreachable_pub,
    reason = "the SDK's macros name these in public items"
)]

use mia_pde::Checkpoint;
use mia_pde::remote::{Handover, Outline};
use serde::{Deserialize, Serialize};

/// A run that was handed over, and where its files are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub handover: Handover,
    pub workspace: Option<String>,
}

/// A workflow's input. A long run takes several legs, each with a history of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Leg {
    pub job: Job,
    /// Not set for the first.
    pub carried: Option<Carried>,
}

/// What the next leg needs to know, and cannot read from the run's record.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Carried {
    /// The question that is waiting for its answer.
    pub asked: Option<Checkpoint>,
    /// Those that got a no.
    pub refused: Vec<Checkpoint>,
    pub needs_files: bool,
}

/// An activity's input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call<T> {
    pub job: Job,
    pub with: T,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Survey {
    Outline(Box<Outline>),
    /// It takes a worker that has the run's workspace.
    NeedsFiles,
}

/// The `answer` signal.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Answer {
    /// The number of the handover, so that a late signal cannot reach a resumed run.
    pub handover: u64,
    pub question: Checkpoint,
    pub approved: bool,
}

/// How far a workflow has come: the answer to its `progress` query.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Progress {
    /// How many tasks the plan has. It is 0 while a worker reads the plan.
    pub tasks: usize,
    /// How many have succeeded.
    pub succeeded: usize,
    /// How many have failed.
    pub failed: usize,
    /// How many are with a worker, or queued for one.
    pub running: usize,
    /// Whether part of the run waits for approval.
    pub awaits_approval: bool,
}

/// The task queue of the workers that have a workspace.
pub(crate) fn workspace_queue(shared_queue: &str, workspace: &str) -> String {
    format!("{shared_queue}:{workspace}")
}
