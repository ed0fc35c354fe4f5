//! Keeps requests within a number of messages and the model's context. The store keeps everything.

mod window;

use async_trait::async_trait;
use mia_errors::Result;

pub(crate) use window::estimate_tokens;

use crate::{Context, Hook, ModelRequest};

/// The hook that drops old messages from a request. It keeps the system prompt, the first request
/// and the latest messages, and never parts a tool call from its result.
#[derive(Clone, Debug, Default)]
pub struct Pruning {
    max_messages: Option<usize>,
}

impl Pruning {
    /// Prunes past the config's `maxMessages`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Prunes past this many messages, whatever the config says.
    #[must_use]
    pub fn with_max_messages(mut self, max_messages: usize) -> Self {
        self.max_messages = Some(max_messages);
        self
    }
}

#[async_trait]
impl Hook for Pruning {
    async fn before_model(&self, request: &mut ModelRequest, cx: &Context) -> Result<()> {
        let max_messages = self
            .max_messages
            .unwrap_or_else(|| cx.config().max_messages());
        if let Some(window) = window::Window::fitting(request, max_messages) {
            request.messages = window.apply(&request.messages);
        }
        Ok(())
    }
}
