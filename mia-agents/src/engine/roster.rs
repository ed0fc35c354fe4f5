use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use mia_errors::{NamedError, Result, names};

use super::{Engine, Fallback, ModelRequest, ReplyWriter, RetryPolicy};
use crate::{Context, ModelRef, StopReason};

/// The engines that a host has registered, by provider.
#[derive(Clone, Default)]
pub(crate) struct Engines {
    pub(crate) by_provider: BTreeMap<String, Arc<dyn Engine>>,
    pub(crate) for_configured_providers: Option<Arc<dyn Engine>>,
    /// The model of the host's first engine, for agents that are given no other.
    pub(crate) default_model: Option<ModelRef>,
    pub(crate) retry: RetryPolicy,
}

impl Engines {
    /// One engine that tries `models` in order.
    pub(crate) fn chain(&self, models: &[ModelRef], retries: Option<u32>) -> Result<Fallback> {
        if models.is_empty() {
            return Err(NamedError::new(
                names::agent::NO_MODEL,
                "no model is configured. Set a provider key (ANTHROPIC_API_KEY, OPENAI_API_KEY or \
                 GEMINI_API_KEY), or name a model in mia-code.json, such as \
                 {\"model\": \"llama.cpp/default\"} for a local llama.cpp server",
            ));
        }
        let add = |chain: Fallback, model: &ModelRef| {
            chain.with_model(model.clone(), self.serving(model))
        };
        Ok(models
            .iter()
            .fold(Fallback::new(self.retry.with_retries(retries)), add))
    }

    pub(crate) fn serving(&self, model: &ModelRef) -> Arc<dyn Engine> {
        let registered = self.by_provider.get(model.provider());
        match registered.or(self.for_configured_providers.as_ref()) {
            Some(engine) => Arc::clone(engine),
            None => Arc::new(Missing),
        }
    }
}

/// Stands for a provider that has no engine, so that the next model in a list still gets its turn.
struct Missing;

#[async_trait]
impl Engine for Missing {
    async fn generate(
        &self,
        request: &ModelRequest,
        _: &mut ReplyWriter,
        _: &Context,
    ) -> Result<StopReason> {
        let provider = request.model.provider();
        let message = format!(
            "no engine serves the provider `{provider}`; register one with `.engine(\"{provider}\", …)`, \
             or choose another model"
        );
        Err(NamedError::new(names::agent::NO_MODEL, message).with("model", &request.model))
    }
}
