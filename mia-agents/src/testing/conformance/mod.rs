//! The engine conformance kit.

mod checks;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use mia_errors::{NamedError, Result, names};
use mia_runtime::support::catch_panic;
use serde::Serialize;
use serde_json::json;

use self::checks::Subject;
use crate::{Agents, Config, Engine, ModelRef, TurnOptions};

/// One rule of the contract of an [`Engine`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub enum EngineRule {
    /// A plain request gets text, with or without a system prompt.
    Replies,
    /// Tokens in and out are counted, for this reply alone.
    Usage,
    /// A reply that `max_output_tokens` cuts off stops with `StopReason::Length`.
    OutputLimit,
    /// A history that another provider began is accepted, and its state is not taken over.
    ForeignHistory,
    /// An image gets a reply, or `api.invalid_request`.
    Attachments,
    /// With an output schema, the text is JSON that fits it.
    OutputSchema,
    /// A tool is called with whole arguments, and the conversation goes on after its result. This
    /// takes a model that can call tools.
    ToolCalls,
    /// A request far past the context size in `Engine::info` is `api.context_overflow`. An engine
    /// that states no size passes.
    Overflow,
    /// The engine still works after a request is dropped half-way.
    Cancellation,
    /// Requests at the same time all get a reply.
    Concurrency,
}

impl EngineRule {
    const ALL: [Self; 10] = [
        Self::Replies,
        Self::Usage,
        Self::OutputLimit,
        Self::ForeignHistory,
        Self::Attachments,
        Self::OutputSchema,
        Self::ToolCalls,
        Self::Overflow,
        Self::Cancellation,
        Self::Concurrency,
    ];
}

/// Checks an engine against the contract, with about twenty short requests to its real model.
///
/// ```no_run
/// use mia_agents::ModelRef;
/// use mia_agents::testing::{EngineConformance, EngineRule};
///
/// # async fn test(engine: impl mia_agents::Engine) -> mia_errors::Result<()> {
/// EngineConformance::of(engine)
///     .model(ModelRef::new("acme", "small"))
///     .without(EngineRule::ToolCalls)
///     .check()
///     .await
/// # }
/// ```
#[must_use]
pub struct EngineConformance {
    engine: Arc<dyn Engine>,
    model: ModelRef,
    config: Option<Config>,
    rules: Vec<EngineRule>,
    time_limit: Duration,
}

impl EngineConformance {
    /// Every rule, on the model `default`, with an empty config.
    pub fn of(engine: impl Engine) -> Self {
        Self {
            engine: Arc::new(engine),
            model: ModelRef::new("tested", "default"),
            config: None,
            rules: EngineRule::ALL.to_vec(),
            time_limit: Duration::from_secs(120),
        }
    }

    /// Sets the model to ask for.
    pub fn model(mut self, model: ModelRef) -> Self {
        self.model = model;
        self
    }

    /// Sets the config, for an engine that reads it.
    pub fn config(mut self, config: Config) -> Self {
        self.config = Some(config);
        self
    }

    /// Leaves out a rule that the engine or its model is known not to meet.
    pub fn without(mut self, rule: EngineRule) -> Self {
        self.rules.retain(|&kept| kept != rule);
        self
    }

    /// Sets how long one rule may take. The default is two minutes.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.time_limit = limit;
        self
    }

    /// Tries every rule. The error is `agent.invalid_response`: its message says how each broken
    /// rule was broken, and its `rules` lists them.
    pub async fn check(self) -> Result<()> {
        let config = match self.config {
            Some(config) => config,
            None => Config::loader(std::env::temp_dir())
                .bare()
                .json(json!({"permission": "deny"}).to_string())
                .load()?,
        };
        let agent = config.default_agent()?.key().to_owned();
        let agents = Agents::builder()
            .engine(self.model.provider(), Arc::clone(&self.engine))
            .build(config)?;
        let cx = agents.context(&agent, TurnOptions::new().with_model(self.model.clone()))?;
        let subject = Subject {
            engine: self.engine,
            model: self.model,
            cx,
        };

        let (mut broken, mut message) = (Vec::new(), "the engine breaks its contract:".to_owned());
        for rule in self.rules {
            let trying = catch_panic(names::agent::PANICKED, "the engine", subject.check(rule));
            let problem = match tokio::time::timeout(self.time_limit, trying).await {
                Ok(Ok(())) => continue,
                Ok(Err(error)) => error.to_string(),
                Err(_) => format!("it did not end within {:?}", self.time_limit),
            };
            broken.push(rule);
            message += &format!("\n- {rule:?}: {problem}");
        }
        agents.instance().dispose().await?;
        if broken.is_empty() {
            return Ok(());
        }
        Err(agents
            .report(NamedError::new(names::agent::INVALID_RESPONSE, message).with("rules", broken)))
    }
}

impl fmt::Debug for EngineConformance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EngineConformance")
            .field("model", &self.model)
            .field("rules", &self.rules)
            .finish_non_exhaustive()
    }
}
