//! Keeps requests within a number of messages and the model's context. The store keeps everything.

mod summary;
mod window;

use async_trait::async_trait;
use mia_errors::Result;

use window::Window;
pub(crate) use window::estimate_tokens;

use crate::events::HistoryPruned;
use crate::{Context, History, Hook, ModelRequest};

/// The hook that drops old messages from a request. It keeps the system prompt, the first request
/// and the latest messages, and never parts a tool call from its result.
#[derive(Clone, Debug, Default)]
pub struct Pruning {
    max_messages: Option<usize>,
    summarizes: bool,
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

    /// Puts a summary in place of what is dropped. It costs a call of the `small_model`, or else
    /// of the agent's, each time that the cut moves. If that call fails, the turn goes on.
    #[must_use]
    pub fn with_summaries(mut self) -> Self {
        self.summarizes = true;
        self
    }
}

#[async_trait]
impl Hook for Pruning {
    async fn before_model(&self, request: &mut ModelRequest, cx: &Context) -> Result<()> {
        let max_messages = self
            .max_messages
            .unwrap_or_else(|| cx.config().max_messages());
        let Some(window) = Window::fitting(request, max_messages, request.max_input_tokens) else {
            return Ok(());
        };
        if !request.is_step {
            request.messages = window.apply(&request.messages);
            return Ok(());
        }
        let earlier = cx.transcript(|transcript| transcript.pruning.clone());
        let (window, summary) = match self.summarizes {
            true => {
                Box::pin(summarized(
                    window,
                    max_messages,
                    earlier.as_ref(),
                    request,
                    cx,
                ))
                .await
            }
            false => (window, None),
        };
        let total = request.messages.len();
        request.messages = window.apply(&request.messages);
        let kept = request.messages.len();
        if let Some(summary) = &summary {
            request
                .messages
                .insert(kept.min(1), summary::message(summary));
        }
        if earlier.is_none_or(|earlier| earlier.cut != window.start()) {
            cx.advance(HistoryPruned {
                total,
                kept,
                cut: window.start(),
                summary,
            });
        }
        Ok(())
    }
}

/// A window that leaves room for a summary, and the summary of what it drops.
async fn summarized(
    plain: Window,
    max_messages: usize,
    earlier: Option<&HistoryPruned>,
    request: &ModelRequest,
    cx: &Context,
) -> (Window, Option<String>) {
    let allowance = request.max_input_tokens;
    let fitting = |quarters: u64| {
        let tokens = allowance.map(|it| (it - summary::room(allowance)) / 4 * quarters);
        Window::fitting(request, max_messages.saturating_sub(1), tokens).unwrap_or(plain)
    };
    let so_far = earlier.and_then(|earlier| earlier.summary.clone());
    if let Some(earlier) = earlier.filter(|earlier| earlier.cut >= fitting(4).start())
        && let Some(window) = Window::starting_near(&request.messages, earlier.cut)
    {
        return (window, so_far);
    }
    // Cutting deeper than need be spares the next steps a summary each.
    let window = fitting(3);
    let covered = earlier.filter(|_| so_far.is_some()).map_or(1, |it| it.cut);
    match summary::extend(so_far.as_deref(), request, covered..window.start(), cx).await {
        Ok(summary) => (window, Some(summary)),
        Err(error) => {
            cx.agents().report(error);
            (window, so_far)
        }
    }
}

/// What pruning by count would keep of `history`.
pub(crate) fn recent(history: &History, max_messages: usize) -> History {
    let request = ModelRequest::continuing("", history.clone());
    let window = Window::fitting(&request, max_messages, None);
    window.map_or_else(|| history.clone(), |window| window.apply(history))
}
