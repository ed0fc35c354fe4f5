//! A session that follows a harness.

mod background;
mod standing;
mod state;

use std::fmt;
use std::sync::Arc;

use mia_agents::Session;
use mia_errors::{NamedError, Result, names};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

pub(crate) use background::OpenSessions;
pub(crate) use standing::{Standing, StandingReader};
pub use state::HarnessState;
pub(crate) use state::{StateRules, stream_of};

use crate::Harness;
use crate::events::{HarnessEnded, HarnessStarted, ModeSwitched, PlanApproved};
use crate::harness::Mode;
use crate::manifest::format::Planning;
use crate::turn::FEATURE;
use background::Background;

/// A [`Session`] that follows a harness. Its heartbeats and its observer run until it is
/// [ended](Self::end) or deleted, or until the last clone is dropped.
#[derive(Clone)]
pub struct HarnessSession {
    harness: Harness,
    session: Session,
    state: HarnessState,
    standing: Arc<StandingReader>,
    background: Option<Arc<Background>>,
}

/// Where a harness's session stands.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct HarnessStatus {
    /// The harness's id.
    pub harness: String,
    /// The id of the active mode.
    pub mode: String,
    /// Whether that mode holds until a plan is approved.
    pub awaits_plan: bool,
    /// The state.
    pub state: Value,
}

impl HarnessSession {
    /// The session, to take turns in as in any other.
    pub fn session(&self) -> &Session {
        &self.session
    }

    /// The harness that it follows.
    pub fn harness(&self) -> &Harness {
        &self.harness
    }

    /// What its modes share.
    pub fn state(&self) -> &HarnessState {
        &self.state
    }

    /// Its mode and state, as the store has them now.
    pub async fn status(&self) -> Result<HarnessStatus> {
        let standing = self.standing().await?;
        Ok(HarnessStatus {
            awaits_plan: self.awaits_plan(&standing),
            state: self.state.get().await?,
            harness: standing.harness,
            mode: standing.mode,
        })
    }

    /// Makes another mode the active one, between turns. A mode that awaits its plan is not left:
    /// that is `plan.not_approved`.
    pub async fn switch_mode(&self, id: &str) -> Result<()> {
        let (to, standing) = (self.harness.mode(id)?, self.standing().await?);
        if standing.mode == id {
            return Ok(());
        }
        if self.awaits_plan(&standing) {
            let message = format!(
                "the mode `{}` holds until its plan is approved; have the agent submit one, or use `/harness approve`",
                standing.mode
            );
            return Err(
                NamedError::new(names::plan::NOT_APPROVED, message).with("mode", standing.mode)
            );
        }
        self.enter(to, standing.mode).await
    }

    /// Approves a plan that the agent gave as its answer instead of submitting it, between turns.
    /// The session moves on to the mode's `transitionsTo`.
    pub async fn approve_plan(&self) -> Result<()> {
        let mode = self.harness.mode(&self.standing().await?.mode)?;
        let id = mode.info.id.clone();
        if mode.planning == Planning::Off {
            let message = format!("the mode `{id}` makes no plan; there is nothing to approve");
            return Err(NamedError::new(names::api::INVALID_REQUEST, message));
        }
        let approved = PlanApproved {
            mode: id.clone(),
            plan: None,
        };
        self.session.record(&approved).await?;
        match mode.next.as_ref().filter(|next| **next != id) {
            Some(next) => self.enter(self.harness.mode(next)?, id).await,
            None => Ok(()),
        }
    }

    /// Stops the heartbeats and records the end, between turns. The session keeps its mode and
    /// state, and can be [resumed](crate::Harnesses::resume).
    pub async fn end(self) -> Result<()> {
        if let Some(background) = &self.background {
            background.stop_heartbeats().await;
        }
        let Standing { harness, mode, .. } = self.standing().await?;
        let recorded = self.session.record(&HarnessEnded { harness, mode }).await;
        if let Some(background) = &self.background {
            background.stop_observer().await;
        }
        recorded
    }
}

impl HarnessSession {
    pub(crate) fn new(harness: Harness, session: Session) -> Self {
        Self {
            state: HarnessState::new(&harness, session.agents().log(), session.id()),
            standing: Arc::default(),
            background: None,
            harness,
            session,
        }
    }

    pub(crate) fn kept_open(mut self, open: &OpenSessions) -> Self {
        self.background = Some(open.join(&self));
        self
    }

    /// Makes the session one of this harness's. The state comes before the start: readers look for it first.
    pub(crate) async fn begin(&self) -> Result<()> {
        let mode = self.harness.first_mode();
        self.session.require(FEATURE).await?;
        self.state.initialise().await?;
        self.record_start(mode.info.id.clone(), false).await?;
        self.activate_agent(mode).await
    }

    pub(crate) async fn take_up(&self) -> Result<()> {
        self.record_start(self.standing().await?.mode, true).await
    }

    async fn record_start(&self, mode: String, resumed: bool) -> Result<()> {
        let started = HarnessStarted {
            harness: self.harness.id().to_owned(),
            version: self.harness.manifest().version().to_owned(),
            mode,
            resumed,
        };
        self.session.record(&started).await
    }

    async fn enter(&self, mode: &Mode, from: String) -> Result<()> {
        let to = mode.info.id.clone();
        self.session.record(&ModeSwitched { from, to }).await?;
        self.activate_agent(mode).await
    }

    /// For frontends to show. The next turn would pass to the mode's agent in any case.
    async fn activate_agent(&self, mode: &Mode) -> Result<()> {
        let (key, config) = (&mode.info.agent, self.session.agents().config());
        if config.agent(key)?.mode().is_primary() && self.session.state().await?.agent != *key {
            self.session.switch_agent(key).await?;
        }
        Ok(())
    }

    /// A mode that the manifest has since lost holds nothing, so that the session can leave it.
    fn awaits_plan(&self, standing: &Standing) -> bool {
        let mode = self.harness.mode(&standing.mode);
        mode.is_ok_and(|mode| standing.awaits_plan(mode))
    }

    async fn standing(&self) -> Result<Standing> {
        let (id, harness) = (self.session.id(), self.harness.id());
        let standing = self.standing.read(self.session.agents().log(), id).await?;
        standing.filter(|it| it.harness == harness).ok_or_else(|| {
            let message = format!(
                "the session `{id}` does not follow the harness `{harness}`; start a new one"
            );
            NamedError::new(names::session::NOT_FOUND, message).with("sessionId", id)
        })
    }
}

impl fmt::Debug for HarnessSession {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HarnessSession")
            .field("harness", &self.harness.id())
            .field("session", &self.session)
            .finish_non_exhaustive()
    }
}
