//! Handing work to a subagent.

use mia_errors::{NamedError, Result, names};
use mia_runtime::support::lock;

use super::{Context, Lineage};
use crate::events::{SubagentFinished, SubagentStarted};
use crate::{Answer, ModelRef, UserMessage};

/// The longest chain of delegation.
const MAX_DEPTH: usize = 4;

/// A piece of work for a subagent.
#[derive(Clone, Debug)]
pub struct Delegation {
    agent: String,
    prompt: UserMessage,
    forked: bool,
    model: Option<ModelRef>,
}

impl Delegation {
    /// Gives `prompt` to `agent`, in a fresh context.
    pub fn new(agent: impl Into<String>, prompt: impl Into<UserMessage>) -> Self {
        Self {
            agent: agent.into(),
            prompt: prompt.into(),
            forked: false,
            model: None,
        }
    }

    /// Starts the subagent with a copy of the parent's history.
    #[must_use]
    pub fn forked(mut self) -> Self {
        self.forked = true;
        self
    }

    /// Uses this model instead of the subagent's own.
    #[must_use]
    pub fn with_model(mut self, model: ModelRef) -> Self {
        self.model = Some(model);
        self
    }
}

impl Context {
    /// Runs a subagent to its answer, in a session of its own and under its own policy.
    ///
    /// It shares this work's ceilings, approver, values and cancellation, and its usage counts
    /// here. No permission is checked: a tool that delegates for a model states that it needs `task`.
    pub async fn delegate(&self, delegation: Delegation) -> Result<Answer> {
        if self.depth() >= MAX_DEPTH {
            let message = format!("delegation stops at depth {MAX_DEPTH}; do this work yourself");
            return Err(
                NamedError::new(names::session::LIMIT_REACHED, message).with("depth", MAX_DEPTH)
            );
        }
        let mut new_session = self
            .agents()
            .new_session()
            .agent(&delegation.agent)
            .parent(self.session_id().clone());
        if delegation.forked {
            new_session = new_session.history(self.history());
        }
        let session = new_session.await?;
        self.record(&SubagentStarted {
            session_id: session.id().clone(),
            agent: delegation.agent,
        });
        self.commit().await?;

        let mut options = self.inherited_options();
        options.models = delegation.model.into_iter().collect();
        let lineage = Lineage {
            root: self.root_id().clone(),
            depth: self.depth() + 1,
            models: self.models().to_vec(),
        };
        let outcome = session
            .prompt(delegation.prompt)
            .options(options)
            .within(lineage)
            .await;

        let usage = session.state().await?.usage;
        *lock(&self.frame.usage) += usage;
        self.advance(SubagentFinished {
            session_id: session.id().clone(),
            usage,
            error: outcome.as_ref().err().cloned(),
        });
        self.commit().await?;
        outcome
    }
}
