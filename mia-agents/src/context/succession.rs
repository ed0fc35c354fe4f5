//! Passing a turn to another agent while it is under way.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use mia_errors::Result;
use mia_runtime::support::lock;

use super::{Context, Frame};
use crate::ModelRef;
use crate::events::AgentSwitched;

impl Context {
    /// For a tool: makes `agent` the session's active one, and has it go on with this turn once the
    /// calls of the current reply have ended.
    ///
    /// The turn is then set up afresh, even if the agent stays the same: the instructions, tools and
    /// models that hooks gave it are dropped, and [`Hook::before_turn`](crate::Hook::before_turn) runs
    /// again with no input. Its [ceilings](Self::restrict), [time limits](Self::fail_after),
    /// [workspace](Self::relocate) and jobs stay, and its steps and usage count on.
    pub fn hand_over(&self, agent: &str) -> Result<()> {
        let to = self.config().agent(agent)?.key().to_owned();
        let from = self.transcript(|transcript| transcript.agent.clone());
        if from != to {
            self.advance(AgentSwitched { from, to });
        }
        self.frame.is_handing_over.store(true, Ordering::Release);
        Ok(())
    }

    /// The context that the turn goes on in, if it was handed over.
    pub(crate) fn successor(&self) -> Result<Option<Self>> {
        let earlier = &self.frame;
        if !earlier.is_handing_over.load(Ordering::Acquire) || self.is_cancelled() {
            return Ok(None);
        }
        let transcript = self.transcript(|transcript| transcript.clone());
        let mut options = earlier.options.clone();
        options
            .ceilings
            .extend(lock(&earlier.bounds).lasting.iter().cloned());
        let mut frame = Frame::new(
            &earlier.agents,
            &transcript.agent,
            options,
            earlier.outlet.clone(),
            earlier.lineage.clone(),
        )?;
        frame.stop = Arc::clone(&earlier.stop);
        frame.relocated.clone_from(&earlier.relocated);
        *lock(&frame.usage) = self.usage();
        let state = Arc::clone(&earlier.session_state);
        Ok(Some(frame.in_session(transcript, state).into_context()))
    }

    /// The models that the host chose for this work, in place of the agent's.
    pub(crate) fn models_of_host(&self) -> &[ModelRef] {
        &self.frame.options.models
    }
}
