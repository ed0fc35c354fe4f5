use std::collections::BTreeMap;

use mia_agents::{ReplyWriter, StopReason, ToolCall, Usage};
use serde_json::{Value, json};

use crate::format::Decoder;
use crate::json::Lenient;
use crate::transport::Fault;

#[derive(Default)]
pub(super) struct Events {
    blocks: BTreeMap<u64, Block>,
    usage: Usage,
    stop_reason: Option<String>,
}

enum Block {
    Text,
    Thinking { text: String, signature: String },
    Redacted(Value),
    Call { start: Value, input: String },
}

impl Decoder for Events {
    fn event(&mut self, event: &Value, reply: &mut ReplyWriter) -> Result<(), Fault> {
        let index = event["index"].count();
        match event["type"].text() {
            "message_start" => self.count(&event["message"]["usage"], reply),
            "content_block_start" => self.start(index, &event["content_block"], reply),
            "content_block_delta" => self.extend(index, &event["delta"], reply),
            "message_delta" => self.stop(&event["delta"], &event["usage"], reply),
            // A server that does not stream sends the whole message.
            "message" => {
                (0..)
                    .zip(event["content"].list())
                    .for_each(|(index, block)| self.start(index, block, reply));
                self.stop(event, &event["usage"], reply);
            }
            _ => {}
        }
        Ok(())
    }

    fn has_stop_reason(&self) -> bool {
        self.stop_reason.is_some()
    }

    fn finish(
        self: Box<Self>,
        _: bool,
        reply: &mut ReplyWriter,
    ) -> Result<(StopReason, Option<Value>), Fault> {
        let stop = match self.stop_reason.as_deref().ok_or(Fault::EndedEarly)? {
            "max_tokens" | "model_context_window_exceeded" | "pause_turn" => StopReason::Length,
            "refusal" => StopReason::Refused,
            "schema_enforcement_failed" => {
                return Err(Fault::Garbled(
                    "a reply that does not fit the schema".into(),
                ));
            }
            _ => StopReason::Complete,
        };
        let mut layout = Vec::new();
        for block in self.blocks.into_values() {
            layout.push(match block {
                Block::Text => "text".into(),
                // One that was cut off has no signature, and would be refused.
                Block::Thinking { signature, .. } if signature.is_empty() => continue,
                Block::Thinking { text, signature } => {
                    json!({"type": "thinking", "thinking": text, "signature": signature})
                }
                Block::Redacted(block) => block,
                Block::Call { start, input } => {
                    reply.tool_call(call(&start, &input));
                    "call".into()
                }
            });
        }
        let has_thinking = layout.iter().any(Value::is_object);
        Ok((stop, has_thinking.then(|| json!({"blocks": layout}))))
    }
}

impl Events {
    fn start(&mut self, index: u64, start: &Value, reply: &mut ReplyWriter) {
        let block = match start["type"].text() {
            "text" => Block::Text,
            "thinking" => Block::Thinking {
                text: String::new(),
                signature: String::new(),
            },
            "redacted_thinking" => Block::Redacted(start.clone()),
            "tool_use" => Block::Call {
                start: start.clone(),
                input: String::new(),
            },
            _ => return,
        };
        self.blocks.insert(index, block);
        self.extend(index, start, reply);
    }

    fn extend(&mut self, index: u64, delta: &Value, reply: &mut ReplyWriter) {
        reply.text(delta["text"].text());
        reply.reasoning(delta["thinking"].text());
        match self.blocks.get_mut(&index) {
            Some(Block::Thinking { text, signature }) => {
                text.push_str(delta["thinking"].text());
                signature.push_str(delta["signature"].text());
            }
            Some(Block::Call { input, .. }) => input.push_str(delta["partial_json"].text()),
            _ => {}
        }
    }

    fn stop(&mut self, ending: &Value, counts: &Value, reply: &mut ReplyWriter) {
        if let Some(reason) = ending["stop_reason"].as_str() {
            self.stop_reason = Some(reason.to_owned());
        }
        self.count(counts, reply);
    }

    /// Counts are cumulative, and a later event may leave some out.
    fn count(&mut self, counts: &Value, reply: &mut ReplyWriter) {
        for (total, field) in [
            (&mut self.usage.input_tokens, "input_tokens"),
            (&mut self.usage.output_tokens, "output_tokens"),
            (&mut self.usage.cache_read_tokens, "cache_read_input_tokens"),
            (
                &mut self.usage.cache_write_tokens,
                "cache_creation_input_tokens",
            ),
        ] {
            *total = counts[field]
                .as_u64()
                .filter(|&count| count > 0)
                .unwrap_or(*total);
        }
        reply.usage(self.usage);
    }
}

fn call(start: &Value, input: &str) -> ToolCall {
    let name = start["name"].text();
    let call = match &start["input"] {
        whole @ Value::Object(_) if input.is_empty() => ToolCall::new(name, whole.clone()),
        _ => ToolCall::parse(name, input),
    };
    call.with_id(start["id"].text())
}
