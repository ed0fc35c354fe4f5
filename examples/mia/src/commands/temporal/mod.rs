//! `mia worker`, `mia workflow` and `--temporal`. A build without the feature knows them too, so
//! that it can say how to get it.
#![cfg_attr(not(feature = "temporal"), allow(dead_code))]

#[cfg_attr(not(feature = "temporal"), path = "absent.rs")]
mod present;

use std::num::NonZeroUsize;

use clap::{Args, ValueEnum};

pub(crate) use present::{control, route, work};

#[derive(Debug, Args)]
#[command(next_help_heading = "Temporal")]
struct Server {
    /// The Temporal server: HOST:PORT, or https://HOST:PORT. A key is read from TEMPORAL_API_KEY
    #[arg(long, value_name = "ADDRESS")]
    temporal: Option<String>,
    /// Its namespace [default: default]
    #[arg(long, value_name = "NAME", requires = "temporal")]
    namespace: Option<String>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Temporal")]
struct Queues {
    /// The task queue [default: mia]
    #[arg(long, value_name = "NAME", requires = "temporal")]
    task_queue: Option<String>,
    /// The name of the project's files, the same wherever they are mounted [default: their path]
    #[arg(long, value_name = "NAME", requires = "temporal")]
    workspace: Option<String>,
}

/// Who carries out a run.
#[derive(Debug, Args)]
pub(crate) struct Route {
    #[command(flatten)]
    server: Server,
    #[command(flatten)]
    queues: Queues,
    /// Print the run's id once workers have it, and do not wait
    #[arg(long, requires = "temporal", help_heading = "Temporal")]
    detach: bool,
}

impl Route {
    pub(crate) fn is_local(&self) -> bool {
        self.server.temporal.is_none()
    }
}

#[derive(Debug, Args)]
#[command(mut_arg("temporal", |it| it.required(true)))]
pub(crate) struct WorkerArgs {
    /// How many tasks to take at once from each of its queues [default: 8]
    #[arg(long, value_name = "N")]
    slots: Option<NonZeroUsize>,
    /// Take only tasks that need no files
    #[arg(long, conflicts_with = "workspace")]
    no_files: bool,
    #[command(flatten)]
    server: Server,
    #[command(flatten)]
    queues: Queues,
}

#[derive(Debug, Args)]
#[command(mut_arg("temporal", |it| it.required(true)))]
pub(crate) struct WorkflowArgs {
    /// What to do
    action: Action,
    /// The run's id, from `mia runs`
    run: String,
    #[command(flatten)]
    server: Server,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Action {
    /// Show how far it is, and what it waits for
    Status,
    /// Show it as it goes, and exit as `mia run` would; Ctrl-C leaves it running
    Follow,
    /// Say yes to the checkpoint or re-run that it waits for
    Approve,
    /// Say no to that
    Refuse,
    /// Stop it
    Cancel,
}
