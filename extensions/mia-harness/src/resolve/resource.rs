//! What a reference can stand for.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use mia_agents::{Hook, ModelRef, Tool};
use mia_errors::Result;
use mia_policy::Policy;
use mia_runtime::{Event, Store};
use serde_json::Value;

use crate::HarnessSession;

pub(crate) type Observer = Arc<dyn Fn(&Event) + Send + Sync>;
pub(crate) type ModelResolver = Arc<dyn Fn(&str) -> Result<ModelRef> + Send + Sync>;
pub(crate) type ModelAccess = Arc<dyn Fn(&ModelRef) -> bool + Send + Sync>;
type Beat = Pin<Box<dyn Future<Output = Result<()>> + Send>>;

/// Something of the host's that a manifest can refer to. Each place in a manifest takes one kind,
/// and loading reports any other.
#[derive(Clone)]
pub struct Resource(pub(crate) Kind);

#[derive(Clone)]
pub(crate) enum Kind {
    Text(String),
    Json(Value),
    /// `None` is the host's own.
    Store(Option<Arc<dyn Store>>),
    Tools(Toolset),
    Policy(Policy),
    Memory(Arc<dyn Hook>),
    Observer(Observer),
    Heartbeat(Heartbeat),
    ModelResolver(ModelResolver),
    ModelAccess(ModelAccess),
    ModelOfSession,
}

#[derive(Clone)]
pub(crate) enum Toolset {
    Own(Vec<Arc<dyn Tool>>),
    /// Those of the turn's that have these names.
    Named(Vec<String>),
}

#[derive(Clone)]
pub(crate) struct Heartbeat {
    pub interval: Duration,
    pub beat: Arc<dyn Fn(HarnessSession) -> Beat + Send + Sync>,
}

impl Resource {
    /// What could have been written as a literal: an agent's key, a model's id, a prompt block, a
    /// folder.
    pub fn text(text: impl Into<String>) -> Self {
        Self(Kind::Text(text.into()))
    }

    /// For `stateSchema`, a JSON Schema. For `model`, `{"modelId", "defaultModelId", "allowed"}`.
    pub fn json(value: Value) -> Self {
        Self(Kind::Json(value))
    }

    /// For `storage`.
    pub fn store(store: Arc<dyn Store>) -> Self {
        Self(Kind::Store(Some(store)))
    }

    /// For `tools` and `additionalTools`.
    pub fn tools(tools: impl IntoIterator<Item = impl Tool>) -> Self {
        let shared = tools
            .into_iter()
            .map(|tool| Arc::new(tool) as Arc<dyn Tool>);
        Self(Kind::Tools(Toolset::Own(shared.collect())))
    }

    /// For `permissions`: a [ceiling](Policy::ceiling) on the mode's agent and its subagents.
    pub fn policy(ceiling: Policy) -> Self {
        Self(Kind::Policy(ceiling))
    }

    /// For `memory`: a hook whose `before_turn` adds context to each of the session's turns, and
    /// whose `after_turn` can note what came of it. Its other methods are not called.
    pub fn memory(hook: impl Hook) -> Self {
        Self(Kind::Memory(Arc::new(hook)))
    }

    /// For `observability`: hears each event of a session and of its subagents. It must not block.
    pub fn observer(hear: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        Self(Kind::Observer(Arc::new(hear)))
    }

    /// For `heartbeats`: runs `beat` every `interval` while a session is open. One that is still
    /// running delays the next. A failure is published as `error.occurred`, and the beats go on.
    pub fn heartbeat<F>(
        interval: Duration,
        beat: impl Fn(HarnessSession) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<()>> + Send + 'static,
    {
        let beat = Arc::new(move |session| Box::pin(beat(session)) as Beat);
        Self(Kind::Heartbeat(Heartbeat { interval, beat }))
    }

    /// For `models.resolver`: turns each model id of the manifest into a model.
    pub fn model_resolver(find: impl Fn(&str) -> Result<ModelRef> + Send + Sync + 'static) -> Self {
        Self(Kind::ModelResolver(Arc::new(find)))
    }

    /// For `models.access`: says before each turn whether a model may be used.
    pub fn model_access(allows: impl Fn(&ModelRef) -> bool + Send + Sync + 'static) -> Self {
        Self(Kind::ModelAccess(Arc::new(allows)))
    }
}

impl Kind {
    pub(crate) fn noun(&self) -> &'static str {
        match self {
            Self::Text(_) => "a text",
            Self::Json(_) => "a JSON value",
            Self::Store(_) => "a store",
            Self::Tools(_) => "a set of tools",
            Self::Policy(_) => "a policy",
            Self::Memory(_) => "a memory",
            Self::Observer(_) => "an observer",
            Self::Heartbeat(_) => "a heartbeat",
            Self::ModelResolver(_) => "a model resolver",
            Self::ModelAccess(_) => "a model access check",
            Self::ModelOfSession => "a model",
        }
    }
}

impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Resource").field(&self.0.noun()).finish()
    }
}
