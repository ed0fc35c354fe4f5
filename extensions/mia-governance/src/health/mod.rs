//! The health snapshot: all that a status panel shows, with the judgements already made.

mod text;

use std::path::PathBuf;

use mia_agents::{Agents, Session};
use mia_errors::Result;
use mia_runtime::StreamId;
use mia_runtime::support::now_in_millis;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::jobs::JobSummary;
use crate::report::Observed;
use crate::settings::Settings;
use crate::state::Ledger;
use crate::{GateEvent, GateMode, Level, Stage};

named_enum! {
    /// How things stand, in a word.
    #[derive(PartialOrd, Ord)]
    Standing {
        /// Nothing needs the user.
        Ok = "ok",
        /// Something needs a look.
        Warning = "warning",
        /// The gate holds a request until the user says more.
        Blocked = "blocked",
    }
}

/// The state of governance at one moment. Its `Display` form is what `/lazy status` shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct HealthSnapshot {
    /// When it was taken, in milliseconds since the Unix epoch.
    pub taken_at: u64,
    /// Whether governance is on.
    pub governed: bool,
    /// The mode that the gate applies: `off` if governance or the gate is.
    pub mode: GateMode,
    /// The worst of `problems`.
    pub health: Standing,
    /// What needs the user, a sentence each.
    pub problems: Vec<String>,
    /// The session that was asked about.
    pub session: Option<SessionHealth>,
}

/// One session's part of a [`HealthSnapshot`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SessionHealth {
    /// The session.
    pub id: StreamId,
    /// Where its work stands.
    pub stage: Stage,
    /// The class of the request that it works on.
    pub level: Option<Level>,
    /// The task that `/lazy start` or `/lazy deepwork` named.
    pub goal: Option<String>,
    /// Whether one agent works alone.
    pub deepwork: bool,
    /// Whether a turn is running. Absent if `opencode.sessionStatus` is off.
    pub in_turn: Option<bool>,
    /// Its background jobs.
    pub jobs: JobSummary,
    /// How much of the history the model is sent.
    pub pruning: PruningFigures,
    /// The calls that wait for approval, those of subagents included.
    pub pending_permissions: Vec<PendingPermission>,
    /// What is left on the agent's to-do list.
    pub open_todos: Vec<String>,
    /// The gate's last ten decisions, oldest first.
    pub gate_events: Vec<GateEvent>,
    /// The copy of the project that holds work which has not reached it yet.
    pub worktree: Option<PathBuf>,
    /// How long before `takenAt` the session's governance state last changed, in milliseconds.
    pub age_ms: Option<u64>,
}

/// How much of a history the model is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PruningFigures {
    /// The messages in the store.
    pub messages: usize,
    /// The most that a request holds.
    pub max_messages: usize,
    /// How many the latest pruning left out.
    pub dropped: usize,
}

/// A call that waits for the approver.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PendingPermission {
    /// The call's id.
    pub call_id: String,
    /// The agent that wants to make it.
    pub agent: String,
    /// The call, in a line.
    pub title: String,
}

pub(crate) async fn take(agents: &Agents, session: Option<&Session>) -> Result<HealthSnapshot> {
    let (config, ledger) = (agents.config(), Ledger::of(agents).await?);
    let governed = Settings::are_in(&config);
    let mut snapshot = HealthSnapshot {
        taken_at: now_in_millis(),
        governed,
        mode: match governed {
            true => ledger.gate_mode().await?,
            false => GateMode::Off,
        },
        health: Standing::Ok,
        problems: Vec::new(),
        session: None,
    };
    snapshot.count(
        config.warnings().len(),
        "config warnings, which `/lazy doctor` lists",
    );
    if let Some(session) = session {
        snapshot
            .add(session, &ledger, &Settings::of(&config))
            .await?;
    }
    Ok(snapshot)
}

impl HealthSnapshot {
    async fn add(&mut self, session: &Session, ledger: &Ledger, settings: &Settings) -> Result<()> {
        let state = session.state().await?;
        let work = ledger.work(session.id()).await?.unwrap_or_default();
        let mut observed = Observed::read(session.agents(), session.id(), work.after_seq).await?;
        observed
            .pending_permissions
            .retain(|_| settings.permissions);
        observed.open_todos.retain(|_| settings.todos);

        if let Some(block) = work.block.as_ref().filter(|_| self.mode != GateMode::Off) {
            self.note(
                Standing::Blocked,
                format!("a request is blocked: {}", block.request),
            );
        }
        self.count(observed.failing().len(), "checks that fail");
        self.count(
            observed.pending_permissions.len(),
            "calls that wait for approval",
        );
        let jobs = JobSummary::of(&session.jobs().await?);
        self.count(jobs.stale, "jobs that a restart cut off");
        self.session = Some(SessionHealth {
            id: session.id().clone(),
            stage: work.stage,
            level: work.level,
            goal: work.goal,
            deepwork: work.is_deepwork,
            in_turn: settings.session_status.then_some(observed.is_in_turn),
            jobs,
            pruning: PruningFigures {
                messages: state.history.len(),
                max_messages: session.agents().config().max_messages(),
                dropped: state
                    .pruning
                    .map_or(0, |it| it.total.saturating_sub(it.kept)),
            },
            pending_permissions: observed.pending_permissions,
            open_todos: observed.open_todos,
            gate_events: work.gate_events,
            worktree: work.worktree.map(|it| it.root),
            age_ms: work.changed_at.map(|at| self.taken_at.saturating_sub(at)),
        });
        Ok(())
    }

    fn count(&mut self, count: usize, what: &str) {
        if count > 0 {
            self.note(Standing::Warning, format!("{what}: {count}"));
        }
    }

    fn note(&mut self, standing: Standing, problem: String) {
        self.health = self.health.max(standing);
        self.problems.push(problem);
    }
}
