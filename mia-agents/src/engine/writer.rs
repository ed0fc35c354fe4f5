use std::collections::HashSet;

use serde_json::Value;

use crate::events::{ReasoningDelta, TextDelta, TextWithdrawn};
use crate::{Context, ModelRef, Reply, StopReason, ToolCall, Usage};

/// Where an engine writes its reply. Text and reasoning reach the host as they are written.
#[derive(Debug, Default)]
pub struct ReplyWriter {
    reply: Reply,
    /// What the attempts before this one cost.
    spent: Usage,
    audience: Option<Context>,
    text_shown: usize,
    reasoning_shown: usize,
}

impl ReplyWriter {
    /// A writer that shows nothing to anyone.
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn shown_to(cx: &Context) -> Self {
        Self {
            audience: Some(cx.clone()),
            ..Self::default()
        }
    }

    /// Appends text.
    pub fn text(&mut self, text: &str) {
        self.reply.text.push_str(text);
        self.show(false);
    }

    /// Appends reasoning.
    pub fn reasoning(&mut self, text: &str) {
        self.reply.reasoning.push_str(text);
        self.show(false);
    }

    /// Shows what is new. Until the reply is whole, a tail that may be the start of a secret is held
    /// back, because a secret that is split over two events would be found in neither.
    fn show(&mut self, is_whole: bool) {
        let Some(cx) = &self.audience else { return };
        let take_new = |all: &str, shown: &mut usize| {
            let new = &all[*shown..];
            let length = if is_whole {
                new.len()
            } else {
                cx.agents().log().secrets().settled_len(new)
            };
            *shown += length;
            (length > 0).then(|| new[..length].to_owned())
        };
        if let Some(text) = take_new(&self.reply.reasoning, &mut self.reasoning_shown) {
            cx.show(&ReasoningDelta { text });
        }
        if let Some(text) = take_new(&self.reply.text, &mut self.text_shown) {
            cx.show(&TextDelta { text });
        }
    }

    /// Adds a whole tool call. It runs only once the reply has ended well.
    pub fn tool_call(&mut self, call: ToolCall) {
        self.reply.tool_calls.push(call);
    }

    /// States what this attempt has used so far, replacing the last statement.
    pub fn usage(&mut self, usage: Usage) {
        self.reply.usage = usage;
    }

    /// Keeps opaque state, which comes back in this reply's
    /// [`provider_state`](Reply::provider_state) in later requests.
    pub fn provider_state(&mut self, provider: impl Into<String>, state: Value) {
        self.reply.provider_state.insert(provider.into(), state);
    }

    /// What this attempt has written so far.
    pub fn written(&self) -> &Reply {
        &self.reply
    }

    /// Takes back everything written, before another attempt. The host is told to erase what it
    /// has shown; the usage still counts.
    pub fn withdraw(&mut self) {
        let mut attempt = std::mem::take(&mut self.reply);
        self.spent += attempt.usage;
        attempt.text.truncate(std::mem::take(&mut self.text_shown));
        let was_shown = std::mem::take(&mut self.reasoning_shown) > 0 || !attempt.text.is_empty();
        if let Some(cx) = self.audience.as_ref().filter(|_| was_shown) {
            cx.show(&TextWithdrawn { text: attempt.text });
        }
    }

    /// Credits this attempt to `model`, and prices it if the engine did not.
    pub(crate) fn attribute(&mut self, model: &ModelRef, price: Option<crate::Price>) {
        self.reply.model.get_or_insert_with(|| model.clone());
        let usage = &mut self.reply.usage;
        if usage.cost.is_none() && usage.total_tokens() > 0 {
            usage.cost = price.map(|price| price.cost_of(usage));
        }
    }

    /// The whole reply, in which every call has an id of its own.
    pub fn finish(mut self, stop: StopReason) -> Reply {
        self.show(true);
        self.reply.stop = stop;
        self.reply.usage += self.spent;
        let mut seen = HashSet::new();
        for call in &mut self.reply.tool_calls {
            if call.id.is_empty() || !seen.insert(call.id.clone()) {
                call.id = new_call_id();
            }
        }
        self.reply
    }
}

pub(crate) fn new_call_id() -> String {
    format!("call_{:016x}", fastrand::u64(..))
}
