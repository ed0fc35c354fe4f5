use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use mia_agents::{Context, Engine, ModelInfo, ModelRef, ModelRequest, ReplyWriter, StopReason};
use mia_errors::{NamedError, Result, names};
use mia_runtime::Secret;

use crate::anthropic::Anthropic;
use crate::call::Call;
use crate::format::Format;
use crate::gemini::Gemini;
use crate::json::to_text;
use crate::openai::OpenAi;
use crate::transport::{Clients, Destination, Exchange, Reading};

/// Long enough for a model that thinks in silence, or reads a long prompt on a CPU.
pub(crate) const DEFAULT_SILENCE: Duration = Duration::from_secs(300);

/// An engine for one server, with no config. Clones share their connections.
///
/// ```
/// use mia_engines::HttpEngine;
///
/// let local = HttpEngine::openai("http://127.0.0.1:8080/v1");
/// let claude = HttpEngine::anthropic("https://api.anthropic.com/v1")
///     .with_api_key("the host's key")
///     .with_default_model("claude-haiku-4-5");
/// ```
#[derive(Clone)]
pub struct HttpEngine {
    format: &'static dyn Format,
    base_url: String,
    key: Option<Secret>,
    headers: Vec<(String, Secret)>,
    default_model: Option<String>,
    info: ModelInfo,
    silence: Duration,
    clients: Clients,
    /// The environment variables that the key may come from, for the advice in an error.
    key_variables: Vec<String>,
}

impl HttpEngine {
    /// OpenAI's chat completions, at a base URL such as `https://api.openai.com/v1`. Most other
    /// servers speak this format too.
    pub fn openai(base_url: impl Into<String>) -> Self {
        Self::new(&OpenAi, base_url.into())
    }

    /// Anthropic's messages, at a base URL such as `https://api.anthropic.com/v1`.
    pub fn anthropic(base_url: impl Into<String>) -> Self {
        Self::new(&Anthropic, base_url.into())
    }

    /// The Gemini API, at a base URL such as `https://generativelanguage.googleapis.com/v1beta`.
    pub fn gemini(base_url: impl Into<String>) -> Self {
        Self::new(&Gemini, base_url.into())
    }

    fn new(format: &'static dyn Format, base_url: String) -> Self {
        Self {
            format,
            base_url,
            key: None,
            headers: Vec::new(),
            default_model: None,
            info: ModelInfo::default(),
            silence: DEFAULT_SILENCE,
            clients: Clients::default(),
            key_variables: Vec::new(),
        }
    }

    /// Sets the key, which is then redacted from events and errors. A turn's own key, from
    /// [`TurnOptions::with_api_key`](mia_agents::TurnOptions::with_api_key), goes before it.
    #[must_use]
    pub fn with_api_key(mut self, key: impl Into<Secret>) -> Self {
        self.key = Some(key.into());
        self
    }

    /// Sends a header with every request, in place of the engine's own of that name.
    #[must_use]
    pub fn with_header(mut self, name: impl Into<String>, value: impl Into<Secret>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets the model to ask for when none is named, or its name is `default`.
    #[must_use]
    pub fn with_default_model(mut self, model: impl Into<String>) -> Self {
        self.default_model = Some(model.into());
        self
    }

    /// States the limits and price of the server's models, for pruning and cost.
    #[must_use]
    pub fn with_info(mut self, info: ModelInfo) -> Self {
        self.info = info;
        self
    }

    /// Sets how long making a connection may take. The default is 10 seconds.
    #[must_use]
    pub fn with_connect_timeout(mut self, limit: Duration) -> Self {
        self.clients = Clients::new(limit);
        self
    }

    /// Sets how long the server may send nothing. The default is 5 minutes.
    #[must_use]
    pub fn with_silence_timeout(mut self, limit: Duration) -> Self {
        self.silence = limit;
        self
    }

    pub(crate) fn sharing(mut self, clients: &Clients) -> Self {
        self.clients = clients.clone();
        self
    }

    pub(crate) fn with_key_variables(mut self, names: Vec<String>) -> Self {
        self.key_variables = names;
        self
    }

    /// Asks for a reply of the model that the server knows as `model`.
    pub(crate) async fn ask(
        &self,
        model: &str,
        request: ModelRequest,
        reply: &mut ReplyWriter,
        cx: &Context,
    ) -> Result<StopReason> {
        let to = self.destination(request.model.provider(), model, cx)?;
        let mut call = Call::new(request, model, to.host(), &self.info);
        let client = self.clients.reaching(&to).await?;
        let exchange = loop {
            let mut body = self.format.body(&call);
            call.options().apply_extra_body(&mut body);
            match Exchange::open(&client, &to, to_text(&body), self.silence).await {
                Ok(exchange) => break exchange,
                Err(fault) => call.adapt_to(fault).map_err(|fault| to.explain(fault))?,
            }
        };
        let reading = Reading::new(self.format.decoder());
        let (stop, state) = exchange
            .read(reading, reply)
            .await
            .map_err(|fault| to.explain(fault))?;
        if let Some(state) = state {
            reply.provider_state(call.provider(), state);
        }
        Ok(stop)
    }

    fn destination(&self, provider: &str, model: &str, cx: &Context) -> Result<Destination> {
        let secrets = cx.agents().log().secrets();
        let mut to = Destination::new(
            provider,
            model,
            &self.base_url,
            &self.key_variables,
            secrets,
        )?;
        self.format.route(to.url_mut(), model);
        for (name, value) in self.format.headers() {
            to.set_header(name, value)?;
        }
        let key = cx.api_key(provider).or(self.key.as_ref());
        let key = key.filter(|key| !key.expose().trim().is_empty());
        let set_key = |to: &mut Destination| {
            key.map_or(Ok(()), |key| to.set_key(self.format.key_header(), key))
        };
        set_key(&mut to)?;
        for (name, value) in &self.headers {
            to.set_header(name, value.expose())?;
        }
        // A tenant must not be billed to the host because a configured header carries a key too.
        if cx.api_key(provider).is_some() {
            set_key(&mut to)?;
        }
        to.check_key()?;
        Ok(to)
    }
}

#[async_trait]
impl Engine for HttpEngine {
    async fn generate(
        &self,
        request: &ModelRequest,
        reply: &mut ReplyWriter,
        cx: &Context,
    ) -> Result<StopReason> {
        let model = model_to_ask(&request.model, self.default_model.as_deref())?;
        self.ask(model, request.clone(), reply, cx).await
    }

    fn info(&self, _: &ModelRef, _: &Context) -> ModelInfo {
        self.info.clone()
    }
}

pub(crate) fn model_to_ask<'a>(model: &'a ModelRef, default: Option<&'a str>) -> Result<&'a str> {
    match (model.model(), default) {
        ("" | "default", Some(default)) => Ok(default),
        ("", None) => {
            let provider = model.provider();
            let message =
                format!("`{provider}` names a provider but no model; write `{provider}/MODEL`");
            Err(NamedError::new(names::agent::NO_MODEL, message).with("model", model))
        }
        (named, _) => Ok(named),
    }
}

// The base URL is left out, since it may hold a password.
impl fmt::Debug for HttpEngine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpEngine")
            .field("format", &self.format)
            .field("default_model", &self.default_model)
            .finish_non_exhaustive()
    }
}
