//! A session's jobs in figures.

use std::collections::HashSet;
use std::fmt;

use mia_agents::{Job, JobState};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A session's jobs in figures. Its text form is `Jobs: 2r/0u`: running, and unreconciled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct JobSummary {
    /// How many are at work.
    pub running: usize,
    /// How many have ended without their parent having been given the outcome.
    pub unreconciled: usize,
    /// How many idle sessions a new job could go on in.
    pub reusable: usize,
    /// How many were at work when their process ended.
    pub stale: usize,
}

impl JobSummary {
    /// The figures of what [`Session::jobs`](mia_agents::Session::jobs) gave.
    pub fn of(jobs: &[Job]) -> Self {
        let count = |fits: fn(JobState) -> bool| jobs.iter().filter(|job| fits(job.state)).count();
        Self {
            running: count(|state| state == JobState::Running),
            unreconciled: count(JobState::is_unreconciled),
            reusable: reusable(jobs).count(),
            stale: count(|state| state == JobState::Stale),
        }
    }

    /// Whether a job is running or unreconciled, so that the work cannot be closed.
    pub fn blocks_close(&self) -> bool {
        self.running + self.unreconciled > 0
    }
}

impl fmt::Display for JobSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Jobs: {}r/{}u", self.running, self.unreconciled)
    }
}

/// The last job of each idle session, newest first. After a failure a session is not reused, since
/// its history ends in work that is half done.
pub(super) fn reusable(jobs: &[Job]) -> impl Iterator<Item = &Job> {
    let mut seen = HashSet::new();
    let last_of_session = jobs
        .iter()
        .rev()
        .filter(move |&job| seen.insert(&job.session_id));
    last_of_session.filter(|job| job.state == JobState::Reconciled && job.error.is_none())
}
