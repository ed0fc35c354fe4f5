use mia_agents::{ReplyWriter, StopReason, Usage};
use serde_json::{Value, json};

use super::calls::Calls;
use crate::format::Decoder;
use crate::json::{Lenient, merge, set};
use crate::transport::Fault;

#[derive(Default)]
pub(super) struct Chunks {
    calls: Calls,
    finish_reason: Option<String>,
    is_refusal: bool,
    /// Servers that use the field `reasoning_content` want it back, and others refuse it.
    has_reasoning_content: bool,
    /// OpenRouter's form of the signatures of the provider behind it.
    reasoning_details: Vec<Value>,
}

impl Decoder for Chunks {
    fn event(&mut self, chunk: &Value, reply: &mut ReplyWriter) -> Result<(), Fault> {
        let reported = [&chunk["usage"], &chunk["x_groq"]["usage"]];
        if let Some(counts) = reported
            .into_iter()
            .find(|usage| usage["prompt_tokens"].is_u64())
        {
            reply.usage(usage(counts));
        }
        let choice = &chunk["choices"][0];
        // A server that does not stream sends one `message`.
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        self.reasoning(delta, reply);
        reply.text(delta["content"].text());
        for part in delta["content"].list() {
            reply.text(part["text"].text());
            part["thinking"]
                .list()
                .iter()
                .for_each(|thought| reply.reasoning(thought["text"].text()));
        }
        self.is_refusal |= !delta["refusal"].text().is_empty();
        reply.text(delta["refusal"].text());
        for fragment in delta["tool_calls"].list() {
            self.calls.add(fragment)?;
        }
        if let Some(reason) = choice["finish_reason"]
            .as_str()
            .filter(|reason| !matches!(*reason, "" | "null"))
        {
            // A later `stop` must not hide that the reply was cut off.
            if matches!(
                self.finish_reason.as_deref(),
                None | Some("stop" | "tool_calls")
            ) {
                self.finish_reason = Some(reason.to_lowercase());
            }
        }
        Ok(())
    }

    fn has_stop_reason(&self) -> bool {
        self.finish_reason.is_some()
    }

    fn finish(
        mut self: Box<Self>,
        was_closed: bool,
        reply: &mut ReplyWriter,
    ) -> Result<(StopReason, Option<Value>), Fault> {
        self.calls.drop_echoes();
        let stop = match self.finish_reason.as_deref() {
            Some("length" | "max_tokens" | "model_length") => StopReason::Length,
            Some("content_filter" | "safety" | "recitation") => StopReason::Refused,
            Some(
                reason @ ("error" | "abort" | "network_error" | "insufficient_system_resource"),
            ) => {
                return Err(Fault::Garbled(format!(
                    "a reply that it broke off ({reason})"
                )));
            }
            // Gateways add the end marker even when the provider behind them broke off.
            None if !(was_closed && self.looks_whole(reply)) => return Err(Fault::EndedEarly),
            _ if self.is_refusal => StopReason::Refused,
            _ => StopReason::Complete,
        };
        let mut state = json!({});
        set(
            &mut state,
            "reasoningContent",
            self.has_reasoning_content.then_some(true),
        );
        set(
            &mut state,
            "reasoningDetails",
            Some(self.reasoning_details).filter(|all| !all.is_empty()),
        );
        set(&mut state, "extraContent", self.calls.extra_content());
        self.calls.write(reply);
        Ok((stop, Some(state).filter(|state| *state != json!({}))))
    }
}

impl Chunks {
    fn looks_whole(&self, reply: &ReplyWriter) -> bool {
        if self.calls.is_empty() {
            !reply.written().text.is_empty()
        } else {
            self.calls.are_whole()
        }
    }

    fn reasoning(&mut self, delta: &Value, reply: &mut ReplyWriter) {
        match delta["reasoning_content"].text() {
            "" => reply.reasoning(delta["reasoning"].text()),
            text => {
                self.has_reasoning_content = true;
                reply.reasoning(text);
            }
        }
        delta["reasoning_details"]
            .list()
            .iter()
            .for_each(|detail| self.add_detail(detail));
    }

    /// Text comes in pieces, and its signature covers the whole.
    fn add_detail(&mut self, piece: &Value) {
        let field = ["text", "summary"]
            .into_iter()
            .find(|field| piece["type"] == format!("reasoning.{field}"));
        let last = self.reasoning_details.last_mut();
        let last =
            last.filter(|last| last["type"] == piece["type"] && last["index"] == piece["index"]);
        let (Some(field), Some(whole), Some(fields)) = (field, last, piece.as_object()) else {
            return self.reasoning_details.push(piece.clone());
        };
        for (key, value) in fields
            .iter()
            .filter(|(_, value)| !value.is_null() && *value != "")
        {
            match &mut whole[key] {
                Value::String(text) if key == field => text.push_str(value.text()),
                other => merge(other, value),
            }
        }
    }
}

fn usage(counts: &Value) -> Usage {
    let (prompt, details) = (
        counts["prompt_tokens"].count(),
        &counts["prompt_tokens_details"],
    );
    let read = details["cached_tokens"]
        .count()
        .max(counts["prompt_cache_hit_tokens"].count());
    let written = details["cache_write_tokens"].count();
    // Some servers count reasoning in the total only.
    let output = counts["completion_tokens"]
        .count()
        .max(counts["total_tokens"].count().saturating_sub(prompt));
    let mut usage = Usage::new(prompt.saturating_sub(read).saturating_sub(written), output)
        .with_cache(read, written);
    usage.cost = counts["cost"].as_f64().filter(|&cost| cost >= 0.0);
    usage
}
