//! The host's way to governance.

use mia_agents::{Agents, Session};
use mia_errors::Result;

use crate::settings::Settings;
use crate::state::{Ledger, Work};
use crate::{CloseReport, GateDecision, GateMode, HealthSnapshot, gate, health, report};

/// Answers questions about the governance of one scope. It is cheap to make and to clone.
///
/// It is also the [`RunGate`](mia_pde::RunGate) for an executor.
#[derive(Clone, Debug)]
pub struct Governor {
    pub(crate) agents: Agents,
}

impl Governor {
    /// For the scope of `agents`.
    pub fn new(agents: Agents) -> Self {
        Self { agents }
    }

    /// Whether the config in force turns governance on.
    pub fn is_on(&self) -> bool {
        Settings::are_in(&self.agents.config())
    }

    /// What the gate would make of `request` as a first message, even if governance is off.
    /// Nothing is recorded.
    pub async fn classify(&self, request: &str) -> Result<GateDecision> {
        Ok(gate::judge(&self.agents, request, None).await?.decision)
    }

    /// The gate's mode: the one last chosen in this scope, or else the config's.
    pub async fn mode(&self) -> Result<GateMode> {
        Ledger::of(&self.agents).await?.mode().await
    }

    /// Chooses the mode for every session and run of this scope. `None` goes back to the config's.
    pub async fn set_mode(&self, mode: Option<GateMode>) -> Result<()> {
        Ledger::of(&self.agents).await?.set_mode(mode).await
    }

    /// How things stand in this scope, and in `session` if one is given. It can be taken during a turn.
    pub async fn snapshot(&self, session: Option<&Session>) -> Result<HealthSnapshot> {
        health::take(&self.agents, session).await
    }

    /// The close report of a session's work so far. It closes nothing.
    pub async fn report(&self, session: &Session) -> Result<CloseReport> {
        Ok(report::draw_up(session).await?.0)
    }

    /// Closes a session's work, unless the report has something open. Its next request begins a
    /// new report.
    pub async fn close(&self, session: &Session) -> Result<CloseReport> {
        report::close(session).await
    }

    /// Clears this scope's chosen mode, and each session's stage, block and report. A worktree
    /// that holds work is kept.
    pub async fn reset(&self) -> Result<()> {
        let ledger = Ledger::of(&self.agents).await?;
        ledger.set_mode(None).await?;
        for session in ledger.sessions().await? {
            let seen = ledger.work(&session).await?.unwrap_or_default().after_seq;
            // A damaged session must not keep the others from being cleared.
            let newer = self
                .agents
                .log()
                .read(&session, seen)
                .await
                .unwrap_or_default();
            let clear = |work: &mut Work| {
                *work = Work {
                    after_seq: seen + newer.len() as u64,
                    worktree: work.worktree.take(),
                    ..Work::default()
                };
            };
            ledger.change(&session, clear).await?;
        }
        Ok(())
    }
}
