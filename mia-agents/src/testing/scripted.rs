use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use mia_errors::{NamedError, Result, names};
use mia_runtime::support::lock;
use serde_json::Value;

use crate::{
    Context, Engine, ModelInfo, ModelRef, ModelRequest, Reply, ReplyWriter, StopReason, ToolCall,
};

type Responder = dyn Fn(&ModelRequest) -> Result<Reply> + Send + Sync;

/// An engine that gives prepared replies in order, and remembers what it was asked. Clones share
/// the script.
///
/// ```
/// use mia_agents::testing::ScriptedEngine;
///
/// let engine = ScriptedEngine::new()
///     .calls("read", serde_json::json!({"path": "README.md"}))
///     .says("It describes the project.");
/// ```
#[derive(Clone, Default)]
pub struct ScriptedEngine {
    script: Arc<Mutex<VecDeque<Result<Reply>>>>,
    requests: Arc<Mutex<Vec<ModelRequest>>>,
    responder: Option<Arc<Responder>>,
    info: ModelInfo,
}

impl ScriptedEngine {
    /// An empty script. A request past its end is `agent.replay_mismatch`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Answers every request past the script's end with `responder`: for parallel work, whose
    /// order is not known.
    #[must_use]
    pub fn otherwise(
        mut self,
        responder: impl Fn(&ModelRequest) -> Result<Reply> + Send + Sync + 'static,
    ) -> Self {
        self.responder = Some(Arc::new(responder));
        self
    }

    /// Adds a reply of plain text.
    #[must_use]
    pub fn says(self, text: impl Into<String>) -> Self {
        self.replies(Reply::new(text))
    }

    /// Adds a reply that calls one tool.
    #[must_use]
    pub fn calls(self, tool: impl Into<String>, arguments: Value) -> Self {
        self.replies(Reply::default().with_call(ToolCall::new(tool, arguments)))
    }

    /// Adds any reply.
    #[must_use]
    pub fn replies(self, reply: Reply) -> Self {
        lock(&self.script).push_back(Ok(reply));
        self
    }

    /// Adds a failure.
    #[must_use]
    pub fn fails(self, error: NamedError) -> Self {
        lock(&self.script).push_back(Err(error));
        self
    }

    /// Sets the limits and price that it reports.
    #[must_use]
    pub fn with_info(mut self, info: ModelInfo) -> Self {
        self.info = info;
        self
    }

    /// The requests so far, oldest first.
    pub fn requests(&self) -> Vec<ModelRequest> {
        lock(&self.requests).clone()
    }

    fn next_reply(&self, request: &ModelRequest) -> Result<Reply> {
        let scripted = lock(&self.script).pop_front();
        scripted.unwrap_or_else(|| match &self.responder {
            Some(responder) => responder(request),
            None => Err(NamedError::new(
                names::agent::REPLAY_MISMATCH,
                "the script has run out; add a reply to the `ScriptedEngine`",
            )),
        })
    }
}

#[async_trait]
impl Engine for ScriptedEngine {
    async fn generate(
        &self,
        request: &ModelRequest,
        writer: &mut ReplyWriter,
        _: &Context,
    ) -> Result<StopReason> {
        lock(&self.requests).push(request.clone());
        let reply = self.next_reply(request)?;
        Ok(write_whole(reply, writer))
    }

    fn info(&self, _: &ModelRef, _: &Context) -> ModelInfo {
        self.info.clone()
    }
}

/// Writes a finished reply as if it had just been generated.
pub(super) fn write_whole(reply: Reply, writer: &mut ReplyWriter) -> StopReason {
    writer.reasoning(&reply.reasoning);
    writer.text(&reply.text);
    writer.usage(reply.usage);
    for call in reply.tool_calls {
        writer.tool_call(call);
    }
    for (provider, state) in reply.provider_state {
        writer.provider_state(provider, state);
    }
    reply.stop
}

impl fmt::Debug for ScriptedEngine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScriptedEngine")
            .field("script", &lock(&self.script))
            .finish_non_exhaustive()
    }
}
