use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{History, Message, ModelRef, ToolSpec, UserMessage};

/// Everything that a model is given for one reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ModelRequest {
    /// The model that is being asked. [`Context::generate`](crate::Context::generate) fills it in
    /// for each model that it tries.
    pub model: ModelRef,
    /// The system prompt.
    pub system: Arc<str>,
    /// The conversation. Every tool call in it is followed by its result.
    pub messages: History,
    /// The tools that the model may call.
    pub tools: Arc<[ToolSpec]>,
    /// A JSON Schema that the reply's text must fit.
    pub output_schema: Option<Value>,
    /// Sampling temperature.
    pub temperature: Option<f64>,
    /// Nucleus sampling.
    pub top_p: Option<f64>,
    /// Reasoning effort. A variant on the model itself has already replaced the agent's.
    pub variant: Option<String>,
    /// The most tokens that the reply may have.
    pub max_output_tokens: Option<u64>,
    /// About how many tokens the request may have. Pruning keeps it within that.
    #[serde(skip)]
    pub max_input_tokens: Option<u64>,
    /// Provider options from the agent's config.
    pub options: Map<String, Value>,
    /// Whether it continues the session's history, as opposed to a call on the side.
    #[serde(skip)]
    pub(crate) is_step: bool,
}

impl ModelRequest {
    /// A request with one user message and no tools.
    pub fn new(system: impl Into<Arc<str>>, message: impl Into<UserMessage>) -> Self {
        Self::continuing(
            system,
            [Message::User(message.into())].into_iter().collect(),
        )
    }

    /// A request that continues a conversation, with no tools.
    pub fn continuing(system: impl Into<Arc<str>>, messages: History) -> Self {
        Self {
            model: ModelRef::new("", ""),
            system: system.into(),
            messages,
            tools: Arc::default(),
            output_schema: None,
            temperature: None,
            top_p: None,
            variant: None,
            max_output_tokens: None,
            max_input_tokens: None,
            options: Map::new(),
            is_step: false,
        }
    }

    /// The same request, addressed to `model`.
    #[must_use]
    pub fn with_model(mut self, model: ModelRef) -> Self {
        if let Some(variant) = model.variant() {
            self.variant = Some(variant.to_owned());
        }
        self.model = model;
        self
    }
}
