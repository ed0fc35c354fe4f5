use async_trait::async_trait;
use mia_agents::config::{ModelConfig, ModelCost, ProviderConfig, WireFormat};
use mia_agents::{
    Context, Engine, ModelInfo, ModelRef, ModelRequest, Price, ReplyWriter, StopReason,
};
use mia_errors::{NamedError, Result, names};
use serde_json::Value;

use crate::HttpEngine;
use crate::engine::model_to_ask;
use crate::transport::Clients;

/// Serves the providers of the config, and the well-known ones that need no entry there.
///
/// Install it with
/// [`engine_for_other_providers`](mia_agents::AgentsBuilder::engine_for_other_providers). It keeps
/// nothing but connections: each request reads the config of its turn, so a reload takes effect at
/// once.
#[derive(Clone, Debug, Default)]
pub struct ConfiguredProviders {
    clients: Clients,
}

impl ConfiguredProviders {
    /// Does no work until the first request.
    pub fn new() -> Self {
        Self::default()
    }

    fn engine_for(&self, provider: &ProviderConfig) -> Result<HttpEngine> {
        let id = &provider.id;
        let at = match provider.format {
            WireFormat::OpenAi => HttpEngine::openai,
            WireFormat::Anthropic => HttpEngine::anthropic,
            WireFormat::Gemini => HttpEngine::gemini,
            other => return Err(not_served(id, other)),
        };
        let base_url = provider.base_url.as_deref().ok_or_else(|| {
            let message =
                format!("the provider `{id}` has no address; set `provider.{id}.options.baseURL`");
            no_engine(id, message)
        })?;
        let mut engine = at(base_url)
            .sharing(&self.clients)
            .with_key_variables(provider.key_variables.clone());
        if let Some(key) = &provider.api_key {
            engine = engine.with_api_key(key.clone());
        }
        if let Some(limit) = provider.timeout {
            engine = engine.with_silence_timeout(limit);
        }
        let headers = provider.headers.iter().cloned();
        Ok(headers.fold(engine, |engine, (name, value)| {
            engine.with_header(name, value)
        }))
    }
}

#[async_trait]
impl Engine for ConfiguredProviders {
    async fn generate(
        &self,
        request: &ModelRequest,
        reply: &mut ReplyWriter,
        cx: &Context,
    ) -> Result<StopReason> {
        let id = request.model.provider();
        let provider = cx.config().provider(id).ok_or_else(|| unknown(id))?;
        let engine = self
            .engine_for(provider)?
            .with_info(self.info(&request.model, cx));
        let name = model_to_ask(&request.model, None)?;
        match provider.models.get(name) {
            Some(model) => {
                engine
                    .ask(&model.id, with_options_of(model, request), reply, cx)
                    .await
            }
            None => engine.ask(name, request.clone(), reply, cx).await,
        }
    }

    fn info(&self, model: &ModelRef, cx: &Context) -> ModelInfo {
        configured_info(model, cx)
    }
}

pub(crate) fn configured_info(model: &ModelRef, cx: &Context) -> ModelInfo {
    let mut info = ModelInfo::default();
    let provider = cx.config().provider(model.provider());
    if let Some(model) = provider.and_then(|provider| provider.models.get(model.model())) {
        info.context_tokens = model.context_limit.map(u64::from);
        info.output_tokens = model.output_limit.map(u64::from);
        info.price = model.cost.map(price);
        info.sees_images = model.sees_images;
    }
    info
}

/// The agent's options go over the model's, and those of a variant over both.
fn with_options_of(model: &ModelConfig, request: &ModelRequest) -> ModelRequest {
    let mut request = request.clone();
    let of_agent = std::mem::replace(&mut request.options, model.options.clone());
    request.options.extend(of_agent);
    let variant = request
        .variant
        .as_ref()
        .and_then(|name| model.variants.get(name));
    if let Some(options) = variant
        .and_then(Value::as_object)
        .filter(|options| !options.is_empty())
    {
        request.options.extend(options.clone());
        // The config says what this name means, so it is not an effort to send.
        request.variant = None;
    }
    request
}

fn price(cost: ModelCost) -> Price {
    let (read, write) = (
        cost.cache_read.unwrap_or(cost.input),
        cost.cache_write.unwrap_or(cost.input),
    );
    Price::new(cost.input, cost.output).with_cache(read, write)
}

fn unknown(id: &str) -> NamedError {
    let message = format!(
        "the provider `{id}` is unknown, switched off, or defined by a project that is not trusted; \
         check its spelling, or give it a `provider.{id}.options.baseURL` in mia-code.json"
    );
    no_engine(id, message)
}

fn not_served(id: &str, format: WireFormat) -> NamedError {
    let engine = match format {
        WireFormat::ClaudeCli | WireFormat::GeminiCli => "the one in mia-cli-engines",
        WireFormat::Embedded => "the one in mia-local",
        _ => "the `genai` bridge",
    };
    let message = format!(
        "no engine in this program serves the provider `{id}`; choose another model, or register an \
         engine for it, such as {engine}"
    );
    no_engine(id, message)
}

fn no_engine(id: &str, message: String) -> NamedError {
    NamedError::new(names::agent::NO_MODEL, message).with("provider", id)
}
