//! Background jobs, as a host or a hook sees them.

use std::collections::HashSet;
use std::fmt;

use mia_errors::{NamedError, Result, names};
use mia_runtime::StreamId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::running::RunningJob;
use super::{Ledger, Progress};
use crate::events::SubagentFinished;
use crate::{Agents, Context, Session, Usage};

/// A subagent that was started in the background.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Job {
    /// Its number among the parent's delegations, from 1.
    pub id: usize,
    /// The session that it works in. A later job may use the same one.
    pub session_id: StreamId,
    /// The subagent's key.
    pub agent: String,
    /// A few words on its work.
    pub description: String,
    /// Where it stands.
    pub state: JobState,
    /// Its answer, once it has one.
    pub answer: Option<String>,
    /// Why it ended without an answer.
    pub error: Option<NamedError>,
    /// What it used, once it has ended.
    pub usage: Usage,
}

/// Where a [`Job`] stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum JobState {
    /// At work, in this process or another.
    Running,
    /// It has an answer that its parent has not been given.
    Completed,
    /// It failed, and its parent has not been told.
    Error,
    /// It was cancelled, and its parent has not been told.
    Cancelled,
    /// Its parent has been given the outcome.
    Reconciled,
    /// Its process ended while it ran, and nothing has taken it up since.
    Stale,
}

impl JobState {
    /// Whether the job has ended, and its parent has yet to be given the outcome.
    pub fn is_unreconciled(self) -> bool {
        matches!(self, Self::Completed | Self::Error | Self::Cancelled)
    }
}

impl fmt::Display for JobState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Running => "running",
            Self::Completed => "completed",
            Self::Error => "error",
            Self::Cancelled => "cancelled",
            Self::Reconciled => "reconciled",
            Self::Stale => "stale",
        })
    }
}

impl Context {
    /// This session's background jobs, oldest first.
    pub async fn jobs(&self) -> Result<Vec<Job>> {
        let ledger = self.transcript(|transcript| transcript.subagents.clone());
        list(&ledger, self.agents()).await
    }
}

impl Session {
    /// Its background jobs, oldest first. It can be asked during a turn, and from another process.
    pub async fn jobs(&self) -> Result<Vec<Job>> {
        let listing = async { list(&self.current().await?.subagents, self.agents()).await };
        self.agents().reported(listing.await)
    }

    /// Cancels a job, and waits until it has stopped. One that has ended is left as it is.
    pub async fn cancel_job(&self, id: usize) -> Result<()> {
        let jobs = self.jobs().await?;
        let Some(job) = jobs.iter().find(|job| job.id == id) else {
            let message = format!("this session has no job {id}; list its jobs");
            let error = NamedError::new(names::job::NOT_FOUND, message).with("jobId", id);
            return Err(self.agents().report(error));
        };
        if job.state != JobState::Running {
            return Ok(());
        }
        if let Some(running) = self.agents().running_jobs().get(&job.session_id) {
            RunningJob::stop_all(vec![running]).await;
            return Ok(());
        }
        let is_still_running = |job: &Job| job.id == id && job.state == JobState::Running;
        if !self.jobs().await?.iter().any(is_still_running) {
            return Ok(());
        }
        let message = format!("job {id} runs in another process; cancel it there");
        let error = NamedError::new(names::session::BUSY, message).with("jobId", id);
        Err(self.agents().report(error))
    }

    /// Waits for the jobs that this process is running for it. The next turn takes their results in.
    pub async fn wait_for_jobs(&self) {
        for job in self.agents().running_jobs_of(self.id()) {
            job.ended().await;
        }
    }
}

async fn list(ledger: &Ledger, agents: &Agents) -> Result<Vec<Job>> {
    let mut used_later = HashSet::new();
    let mut jobs = Vec::new();
    for entry in ledger.entries().iter().rev() {
        let started = &entry.started;
        let was_taken_up = !used_later.insert(&started.session_id);
        if !entry.is_job() {
            continue;
        }
        let end = match &entry.finished {
            Some(end) => Some(end.clone()),
            None => match Progress::of(started, agents).await? {
                Progress::Running => None,
                Progress::Stopped { end, .. } => Some(*end),
            },
        };
        let state = state_of(end.as_ref(), ledger.is_reconciled(started.id), was_taken_up);
        let (answer, error, usage) = end
            .map(|end| (end.answer, end.error, end.usage))
            .unwrap_or_default();
        jobs.push(Job {
            id: started.id,
            session_id: started.session_id.clone(),
            agent: started.agent.clone(),
            description: started.description.clone(),
            state,
            answer,
            error,
            usage,
        });
    }
    jobs.reverse();
    Ok(jobs)
}

fn state_of(end: Option<&SubagentFinished>, is_reconciled: bool, was_taken_up: bool) -> JobState {
    match end {
        None => JobState::Running,
        Some(end) if end.was_interrupted() && !was_taken_up => JobState::Stale,
        Some(_) if is_reconciled => JobState::Reconciled,
        Some(end) if end.was_cancelled() => JobState::Cancelled,
        Some(end) if end.error.is_some() => JobState::Error,
        Some(_) => JobState::Completed,
    }
}
