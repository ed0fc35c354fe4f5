//! The providers of the `genai` crate.

mod reply;
mod request;

use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use genai::adapter::AdapterKind;
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ClientConfig, ModelIden, ServiceTarget};
use mia_agents::{Context, Engine, ModelInfo, ModelRef, ModelRequest, ReplyWriter, StopReason};
use mia_errors::{NamedError, Result, ResultExt, names};
use mia_runtime::Secret;

use crate::call::Call;
use crate::configured::configured_info;
use crate::engine::{DEFAULT_SILENCE, model_to_ask};
use crate::transport::{Clients, Destination};

/// An engine for one provider of the `genai` crate, such as Bedrock or Vertex. It needs the
/// feature `genai`.
///
/// What is not set here comes from the config's entry for the provider, and then from the adapter's
/// own address and key variable.
///
/// ```
/// use mia_agents::Agents;
/// use mia_engines::GenaiEngine;
///
/// // Serves models such as `amazon-bedrock/amazon.nova-pro-v1:0`.
/// let builder = Agents::builder().engine_on_request("amazon-bedrock", GenaiEngine::new("bedrock_api")?);
/// # Ok::<(), mia_errors::NamedError>(())
/// ```
#[derive(Clone)]
pub struct GenaiEngine {
    adapter: AdapterKind,
    base_url: Option<String>,
    key: Option<Secret>,
    default_model: Option<String>,
    clients: Clients,
}

impl GenaiEngine {
    /// The adapter that `genai` knows by this name: `bedrock_api`, `vertex`, `cohere`, and so on.
    /// The error for another name lists them all.
    pub fn new(adapter: &str) -> Result<Self> {
        let adapter = AdapterKind::from_lower_str(adapter).ok_or_else(|| {
            let known: Vec<_> = AdapterKind::all()
                .iter()
                .map(AdapterKind::as_lower_str)
                .collect();
            let message = format!(
                "genai has no adapter `{adapter}`; use one of {}",
                known.join(", ")
            );
            NamedError::new(names::agent::NO_MODEL, message)
        })?;
        Ok(Self {
            adapter,
            base_url: None,
            key: None,
            default_model: None,
            clients: Clients::default(),
        })
    }

    /// Sets the address.
    #[must_use]
    pub fn with_base_url(mut self, base_url: impl Into<String>) -> Self {
        self.base_url = Some(base_url.into());
        self
    }

    /// Sets the key, which is then redacted from events and errors. A turn's own key goes before it.
    #[must_use]
    pub fn with_api_key(mut self, key: impl Into<Secret>) -> Self {
        self.key = Some(key.into());
        self
    }

    /// Sets the model to ask for when none is named, or its name is `default`.
    #[must_use]
    pub fn with_default_model(mut self, model: impl Into<String>) -> Self {
        self.default_model = Some(model.into());
        self
    }

    /// The key is looked up here and not by `genai`, so that a bare config reads no variable, and
    /// the event log learns what to redact.
    async fn route(&self, provider: &str, model: &str, cx: &Context) -> Result<Route> {
        let entry = cx.config().provider(provider);
        let model = ModelIden::new(self.adapter, model.to_owned());
        let usual = ClientConfig::default()
            .resolve_service_target(model.clone())
            .await
            .or_named(names::agent::NO_MODEL)?;
        let base_url = self
            .base_url
            .as_deref()
            .or(entry.and_then(|entry| entry.base_url.as_deref()));
        let base_url = format!(
            "{}/",
            base_url
                .unwrap_or(usual.endpoint.base_url())
                .trim_end_matches('/')
        );

        let of_aws =
            (self.adapter == AdapterKind::BedrockApi).then_some("AWS_BEARER_TOKEN_BEDROCK");
        let variables: Vec<_> = self
            .adapter
            .default_key_env_name()
            .into_iter()
            .chain(of_aws)
            .map(str::to_owned)
            .collect();
        let key = cx
            .api_key(provider)
            .or(self.key.as_ref())
            .or(entry.and_then(|entry| entry.api_key.as_ref()));
        let key = key
            .map(Secret::expose)
            .or_else(|| variables.iter().find_map(|name| cx.config().env(name)));
        let key = key.map(str::trim).filter(|key| !key.is_empty());

        let mut to = Destination::new(
            provider,
            &model.model_name,
            &base_url,
            &variables,
            cx.agents().log().secrets(),
        )?;
        key.map_or(Ok(()), |key| to.set_key(("authorization", ""), &key.into()))?;
        let headers = entry.map_or(&[][..], |entry| &entry.headers);
        headers
            .iter()
            .try_for_each(|(name, value)| to.set_header(name, value.expose()))?;
        to.check_key()?;
        let auth = AuthData::from_single(key.unwrap_or_default());
        Ok(Route {
            to,
            target: ServiceTarget {
                endpoint: Endpoint::from_owned(base_url),
                auth,
                model,
            },
            headers: headers
                .iter()
                .map(|(name, value)| (name.clone(), value.expose().to_owned()))
                .collect(),
            silence: entry
                .and_then(|entry| entry.timeout)
                .unwrap_or(DEFAULT_SILENCE),
        })
    }
}

struct Route {
    to: Destination,
    target: ServiceTarget,
    headers: Vec<(String, String)>,
    silence: Duration,
}

#[async_trait]
impl Engine for GenaiEngine {
    async fn generate(
        &self,
        request: &ModelRequest,
        writer: &mut ReplyWriter,
        cx: &Context,
    ) -> Result<StopReason> {
        let provider = request.model.provider();
        let name = model_to_ask(&request.model, self.default_model.as_deref())?;
        let configured = cx
            .config()
            .provider(provider)
            .and_then(|entry| entry.models.get(name));
        let model = configured.map_or(name, |model| &model.id);
        let Route {
            to,
            target,
            headers,
            silence,
        } = self.route(provider, model, cx).await?;
        let client = Client::builder().with_reqwest(self.clients.reaching(&to).await?);
        let client = client.build().or_named(names::api::UNREACHABLE)?;

        let mut call = Call::new(
            request.clone(),
            model,
            to.host(),
            &self.info(&request.model, cx),
        );
        loop {
            let mut options = request::options(&call);
            options.extra_headers = Some(headers.clone().into());
            let opened = client
                .exec_chat_stream(
                    target.clone(),
                    request::chat(&call, &target.model),
                    Some(&options),
                )
                .await;
            match reply::read(opened, silence, provider, writer).await {
                Ok(stop) => return Ok(stop),
                Err(fault) => call.adapt_to(fault).map_err(|fault| to.explain(fault))?,
            }
            writer.withdraw();
        }
    }

    fn info(&self, model: &ModelRef, cx: &Context) -> ModelInfo {
        configured_info(model, cx)
    }
}

impl fmt::Debug for GenaiEngine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GenaiEngine")
            .field("adapter", &self.adapter)
            .finish_non_exhaustive()
    }
}
