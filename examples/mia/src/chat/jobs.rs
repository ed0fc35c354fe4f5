//! Background jobs, which run on while the user types.

use std::collections::{HashMap, HashSet};

use mia_core::events::ToolStarted;
use mia_core::runtime::Subscription;
use mia_core::{Job, JobState, Mia, Session, StreamId};

use crate::terminal::brief;

const MOST_LISTED: usize = 4;

pub(super) struct Jobs {
    events: Subscription,
    running: Vec<Job>,
    /// The jobs whose end has been told.
    told: HashSet<(StreamId, usize)>,
    /// What each job's session did last.
    doing: HashMap<StreamId, String>,
}

impl Jobs {
    pub(super) fn new(mia: &Mia) -> Self {
        Self {
            events: mia.bus().subscribe_all(),
            running: Vec::new(),
            told: HashSet::new(),
            doing: HashMap::new(),
        }
    }

    pub(super) fn running(&self) -> usize {
        self.running.len()
    }

    /// Looks at the jobs again, and returns a line for each that has ended with its result untaken.
    pub(super) async fn look(&mut self, session: &Session) -> Vec<String> {
        // The next turn reports a store that has failed.
        let Ok(jobs) = session.jobs().await else {
            return Vec::new();
        };
        let is_news = |job: &&Job| self.told.insert((session.id().clone(), job.id));
        let ended = jobs.iter().filter(|job| job.state.is_unreconciled());
        let news = ended.filter(is_news).map(ending).collect();
        self.running = jobs;
        self.running.retain(|job| job.state == JobState::Running);
        while let Some(next) = self.events.try_next() {
            if let Ok(event) = next
                && let Some(started) = event.get::<ToolStarted>()
            {
                let title = brief(&started.label.title, 100);
                self.doing.insert(event.stream().clone(), title);
            }
        }
        let is_running = |id: &StreamId| self.running.iter().any(|job| job.session_id == *id);
        self.doing.retain(|id, _| is_running(id));
        news
    }

    /// A line for each job that is running.
    pub(super) fn progress(&self) -> Vec<String> {
        let line = |job: &Job| {
            let doing = self.doing.get(&job.session_id).unwrap_or(&job.description);
            brief(&format!("job {} @{}: {doing}", job.id, job.agent), 200)
        };
        let mut lines: Vec<_> = self.running.iter().take(MOST_LISTED).map(line).collect();
        if let more @ 1.. = self.running.len() - lines.len() {
            lines.push(format!("and {more} more: /jobs"));
        }
        lines
    }
}

fn ending(job: &Job) -> String {
    let end = match job.state {
        JobState::Completed => "is done",
        JobState::Cancelled => "was cancelled",
        _ => "failed",
    };
    let agent = brief(&job.agent, 20);
    format!(
        "Job {} (@{agent}) {end}. The next turn takes that in.",
        job.id
    )
}
