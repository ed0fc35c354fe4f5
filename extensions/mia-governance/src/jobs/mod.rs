//! The job board: limits on background subagents, reuse of their sessions, and a line of figures
//! for the agent that coordinates them.

mod summary;

use std::fmt;
use std::sync::Mutex;

use mia_agents::{
    Context, Delegation, DelegationKind, Hook, Job, JobState, UserMessage, async_trait,
};
use mia_errors::{NamedError, Result, names};
use mia_runtime::support::lock;

pub use summary::JobSummary;

/// What a [`JobBoard`] enforces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JobLimits {
    sessions_per_agent: usize,
    depth: usize,
}

impl JobLimits {
    /// Two jobs at once for each subagent, and a depth of 4.
    pub fn new() -> Self {
        Self {
            sessions_per_agent: 2,
            depth: 4,
        }
    }

    /// Sets how many jobs one session may have a subagent run at once.
    #[must_use]
    pub fn with_sessions_per_agent(mut self, count: usize) -> Self {
        self.sessions_per_agent = count;
        self
    }

    /// Sets how many delegations away from the user a subagent may be.
    #[must_use]
    pub fn with_depth(mut self, depth: usize) -> Self {
        self.depth = depth;
        self
    }
}

impl Default for JobLimits {
    fn default() -> Self {
        Self::new()
    }
}

/// The hook that keeps the board. It stores nothing: the jobs are read from the session's events.
///
/// Each session counts its own jobs, so a parent never holds a place that its child needs.
pub struct JobBoard {
    limits: Box<dyn Fn(&Context) -> JobLimits + Send + Sync>,
}

impl JobBoard {
    /// A board that asks for its `limits` at each delegation, so that they can follow the config.
    pub fn new(limits: impl Fn(&Context) -> JobLimits + Send + Sync + 'static) -> Self {
        Self {
            limits: Box::new(limits),
        }
    }
}

/// The board as this session's model last saw it.
#[derive(Default)]
struct Shown(Mutex<String>);

#[async_trait]
impl Hook for JobBoard {
    async fn before_delegation(
        &self,
        delegation: &mut Delegation,
        kind: DelegationKind,
        cx: &Context,
    ) -> Result<()> {
        let limits = (self.limits)(cx);
        delegation.max_depth = limits.depth;
        if kind != DelegationKind::Background {
            return Ok(());
        }
        let mut jobs = cx.jobs().await?;
        jobs.retain(|job| job.agent == delegation.agent);
        let running = jobs.iter().filter(|job| job.state == JobState::Running);
        if running.count() >= limits.sessions_per_agent {
            return Err(no_room(&delegation.agent, limits.sessions_per_agent));
        }
        if delegation.continues.is_none() && !delegation.forked {
            delegation.continues = summary::reusable(&jobs).next().map(|job| job.id);
        }
        Ok(())
    }

    /// The board joins the history when it has changed, which keeps the providers' prompt caches whole.
    async fn before_step(&self, cx: &Context) -> Result<Option<UserMessage>> {
        let board = board(&cx.jobs().await?);
        let shown = cx.session_state::<Shown>();
        let before = std::mem::replace(&mut *lock(&shown.0), board.clone());
        Ok((board != before && !board.is_empty()).then(|| board.into()))
    }
}

/// Empty when no job is open. The results themselves follow it in the history.
fn board(jobs: &[Job]) -> String {
    let is_open = |job: &&Job| job.state == JobState::Running || job.state.is_unreconciled();
    let line = |job: &Job| {
        format!(
            "\n{} {} {}: {}",
            job.id, job.state, job.agent, job.description
        )
    };
    let lines: String = jobs.iter().filter(is_open).map(line).collect();
    match lines.is_empty() {
        true => lines,
        false => format!("{}{lines}", JobSummary::of(jobs)),
    }
}

fn no_room(agent: &str, limit: usize) -> NamedError {
    let message = format!(
        "`{agent}` may run {limit} jobs at once (`maxSessionsPerAgent`), so this one did not start; \
         start it when a result has come in, or run it in the foreground"
    );
    NamedError::new(names::session::LIMIT_REACHED, message)
        .with("agent", agent)
        .with("maxSessionsPerAgent", limit)
}

impl fmt::Debug for JobBoard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JobBoard").finish_non_exhaustive()
    }
}
