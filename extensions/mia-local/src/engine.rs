//! The engine: finds the model, and runs it on a thread that may block.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use mia_agents::{
    Context, Engine, ModelInfo, ModelRef, ModelRequest, Price, ReplyWriter, StopReason,
};
use mia_errors::Result;
use mia_log::info;
use mia_runtime::support::lock;
use tokio::sync::mpsc;

use crate::LOG;
use crate::chat::{self, MAX_REPLY_TOKENS, Piece};
use crate::failure::{broken, unavailable};
use crate::hub::{Download, Hub};
use crate::model::{Interest, MAX_CONTEXT_TOKENS, Model};
use crate::source::Source;

/// Runs Llama-architecture models in this process.
///
/// | Model | Means |
/// | --- | --- |
/// | `local/default` | `HuggingFaceTB/SmolLM2-1.7B-Instruct` |
/// | `local/OWNER/NAME` | Another model on the hub |
/// | `local/./folder`, `local/~/folder`, `local//folder` | A folder on this machine |
///
/// Making one costs nothing. A model is loaded on first use, and freed with the engine's last clone.
#[derive(Clone)]
pub struct LocalEngine {
    hub: Hub,
    /// One reply uses every core, so replies take turns.
    loaded: Arc<tokio::sync::Mutex<HashMap<PathBuf, Model>>>,
    /// Apart from `loaded`, so that it can be read while a reply is being written.
    context_tokens: Arc<Mutex<HashMap<String, usize>>>,
}

impl LocalEngine {
    /// The provider to register it under.
    pub const PROVIDER: &str = "local";

    /// An engine that finds models through this process's `HF_*` variables.
    pub fn new() -> Self {
        Self::with_hub(Hub::from_environment())
    }

    /// An engine that finds models through `hub`.
    pub fn with_hub(hub: Hub) -> Self {
        Self {
            hub,
            loaded: Arc::default(),
            context_tokens: Arc::default(),
        }
    }

    /// `local/default`.
    pub fn default_model() -> ModelRef {
        ModelRef::new(Self::PROVIDER, "default")
    }

    /// Whether `model` is on the hub and not yet in the cache. It uses no network.
    pub fn needs_download(&self, model: &ModelRef) -> bool {
        matches!(Source::of(model), Ok(Source::Repository(name)) if self.hub.cached(&name).is_none())
    }

    /// What has to be downloaded before `model` can run. Only when something does is the hub asked,
    /// for the sizes.
    pub async fn missing(&self, model: &ModelRef) -> Result<Option<Download>> {
        match Source::of(model)? {
            Source::Repository(name) if self.hub.cached(&name).is_none() => {
                Download::prepare(&self.hub, &name).await.map(Some)
            }
            _ => Ok(None),
        }
    }

    fn folder_of(&self, model: &ModelRef, cx: &Context) -> Result<PathBuf> {
        match Source::of(model)? {
            Source::Folder(folder) => Ok(cx.config().cwd().join(folder)),
            Source::Repository(name) => self.hub.cached(&name).ok_or_else(|| {
                let message = format!(
                    "{name} has not been downloaded. Agree to the download (`--yes` in `mia`; \
                     `LocalEngine::missing` in a host of your own), or name a folder that holds \
                     the model, as in `local/./folder`"
                );
                unavailable(message)
                    .with("reason", "not_downloaded")
                    .with("repository", name)
            }),
        }
    }

    fn load<'a>(
        &self,
        loaded: &'a mut HashMap<PathBuf, Model>,
        name: &ModelRef,
        folder: PathBuf,
        interest: Interest,
    ) -> Result<&'a mut Model> {
        let model = match loaded.entry(folder) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                info!(LOG, "loading", model = name.to_string());
                let model = Model::load(entry.key(), interest)?;
                entry.insert(model)
            }
        };
        let mut limits = lock(&self.context_tokens);
        limits.insert(name.model().to_owned(), model.context_tokens());
        Ok(model)
    }
}

#[async_trait]
impl Engine for LocalEngine {
    async fn generate(
        &self,
        request: &ModelRequest,
        reply: &mut ReplyWriter,
        cx: &Context,
    ) -> Result<StopReason> {
        let folder = self.folder_of(&request.model, cx)?;
        let mut loaded = Arc::clone(&self.loaded).lock_owned().await;
        let (engine, request, cwd) = (self.clone(), request.clone(), cx.cwd().to_owned());
        let (sender, mut pieces) = mpsc::unbounded_channel();
        let work = tokio::task::spawn_blocking(move || {
            // Dropping this future drops the receiver, which is how the thread learns of it.
            let interest = Interest(&|| !sender.is_closed());
            let model = engine.load(&mut loaded, &request.model, folder, interest)?;
            chat::reply(model, &request, &cwd, interest, &|piece| {
                drop(sender.send(piece))
            })
        });
        while let Some(piece) = pieces.recv().await {
            match piece {
                Piece::Text(text) => reply.text(&text),
                Piece::Call(call) => reply.tool_call(call),
                Piece::Usage(usage) => reply.usage(usage),
            }
        }
        work.await.map_err(broken)?
    }

    fn info(&self, model: &ModelRef, _: &Context) -> ModelInfo {
        let limits = lock(&self.context_tokens);
        let mut info = ModelInfo::default();
        info.context_tokens = Some(
            limits
                .get(model.model())
                .copied()
                .unwrap_or(MAX_CONTEXT_TOKENS) as u64,
        );
        info.output_tokens = Some(MAX_REPLY_TOKENS as u64);
        info.price = Some(Price::new(0.0, 0.0));
        info.sees_images = Some(false);
        info
    }
}

impl Default for LocalEngine {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for LocalEngine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalEngine")
            .field("hub", &self.hub)
            .finish_non_exhaustive()
    }
}
