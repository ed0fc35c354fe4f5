//! The points at which a feature joins the turn loop.

use std::sync::Arc;

use async_trait::async_trait;
use mia_errors::Result;
use mia_policy::Request;
use mia_runtime::StreamId;

use crate::{
    Agents, Command, Config, Context, Delegation, DelegationKind, ModelRequest, Reply, Tool,
    ToolCall, ToolResult, UserMessage,
};

/// A feature that watches or steers turns. Every method is optional.
///
/// Hooks run in the order added, in subagents too. An error ends the turn, except from
/// [`before_tool`](Hook::before_tool), where it refuses that one call.
#[async_trait]
#[allow(unused_variables, reason = "the names document the arguments")]
pub trait Hook: Send + Sync + 'static {
    /// Before a turn starts or resumes: change its input, add instructions or tools, or narrow
    /// its policy with [`Context::restrict`].
    async fn before_turn(&self, turn: &mut TurnSetup, cx: &Context) -> Result<()> {
        Ok(())
    }

    /// Before each of a turn's model calls, when no tool call is open. A message that it returns
    /// joins the stored history. Long work should watch [`Context::cancelled`].
    async fn before_step(&self, cx: &Context) -> Result<Option<UserMessage>> {
        Ok(None)
    }

    /// Before every model call, also one made through [`Context::generate`]. Changes affect this
    /// request alone, never the stored history.
    async fn before_model(&self, request: &mut ModelRequest, cx: &Context) -> Result<()> {
        Ok(())
    }

    /// After every model call that produced a reply. In a turn, the reply is already recorded.
    async fn after_model(&self, reply: &Reply, cx: &Context) -> Result<()> {
        Ok(())
    }

    /// Before the policy judges a call. A hook can refuse a call, and cannot allow one.
    async fn before_tool(&self, call: &ToolCall, needs: &[Request], cx: &Context) -> Result<()> {
        Ok(())
    }

    /// After a call has ended or been refused, before its result is recorded.
    async fn after_tool(&self, call: &ToolCall, result: &mut ToolResult, cx: &Context) {}

    /// Before a subagent starts: change its work or its depth limit, or refuse it with an error.
    /// One turn's delegations pass here one at a time, so this must not itself delegate.
    async fn before_delegation(
        &self,
        delegation: &mut Delegation,
        kind: DelegationKind,
        cx: &Context,
    ) -> Result<()> {
        Ok(())
    }

    /// When the model has given its answer. Return a message to send it back to work.
    async fn after_turn(&self, answer: &str, cx: &Context) -> Result<Option<UserMessage>> {
        Ok(None)
    }

    /// When no hook has sent the model back, so that the turn ends with this answer. A
    /// cancellation does not interrupt it.
    async fn on_answer(&self, answer: &str, cx: &Context) -> Result<()> {
        Ok(())
    }

    /// The slash commands that this feature offers under `config`.
    fn commands(&self, config: &Config) -> Vec<Arc<dyn Command>> {
        Vec::new()
    }

    /// Whether it enforces this feature, which a session may [require](crate::Session::require).
    fn provides(&self, feature: &str) -> bool {
        false
    }

    /// After a session was deleted, to remove what the hook kept for it.
    async fn session_deleted(&self, session: &StreamId, agents: &Agents) -> Result<()> {
        Ok(())
    }
}

impl std::fmt::Debug for dyn Hook {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Hook")
    }
}

/// What a turn is about to start with.
#[derive(Debug)]
#[non_exhaustive]
pub struct TurnSetup {
    /// The user's message. `None` when a turn is resumed or [handed over](Context::hand_over).
    pub input: Option<UserMessage>,
    /// Blocks of text that follow the agent's system prompt.
    pub instructions: Vec<String>,
    /// The turn's tools. Those that the policy always denies are not offered to the model.
    pub tools: Vec<Arc<dyn Tool>>,
    /// The models to use in place of the agent's, if any. It starts as the host's choice for this turn.
    pub models: Vec<crate::ModelRef>,
}
