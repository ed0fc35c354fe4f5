//! Streams in each format.

use serde_json::{Value, json};

use crate::server::Response;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Wire {
    OpenAi,
    Anthropic,
    Gemini,
}

pub(crate) const WIRES: [Wire; 3] = [Wire::OpenAi, Wire::Anthropic, Wire::Gemini];
pub(crate) const DONE: &str = "data: [DONE]\n\n";

impl Wire {
    pub(crate) fn package(self) -> &'static str {
        match self {
            Self::OpenAi => "@ai-sdk/openai-compatible",
            Self::Anthropic => "@ai-sdk/anthropic",
            Self::Gemini => "@ai-sdk/google",
        }
    }

    /// The start of a reply, with no end.
    pub(crate) fn begins(self, text: &str) -> String {
        events(match self {
            Self::OpenAi => vec![delta(json!({"content": text}))],
            Self::Anthropic => block(
                0,
                json!({"type": "text", "text": ""}),
                [json!({"type": "text_delta", "text": text})],
            ),
            Self::Gemini => vec![parts(json!([{"text": text}]))],
        })
    }

    /// The end of a reply that took 10 tokens in and 5 out.
    pub(crate) fn ends(self) -> String {
        match self {
            Self::OpenAi => {
                events([
                    finish("stop"),
                    json!({"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 5}}),
                ]) + DONE
            }
            Self::Anthropic => events(stop("end_turn")),
            Self::Gemini => events([json!({
                "candidates": [{"finishReason": "STOP"}],
                "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5},
            })]),
        }
    }

    pub(crate) fn says(self, text: &str) -> Response {
        Response::stream(self.begins(text) + &self.ends())
    }

    pub(crate) fn calls(self, name: &str, arguments: Value) -> Response {
        let text = arguments.to_string();
        let call = match self {
            Self::OpenAi => vec![fragment(
                json!({"index": 0, "id": "functions.call:0", "function": {"name": name, "arguments": text}}),
            )],
            Self::Anthropic => tool_use(0, name, &text),
            Self::Gemini => vec![parts(
                json!([{"functionCall": {"name": name, "args": arguments}}]),
            )],
        };
        Response::stream(events(call) + &self.ends())
    }
}

pub(crate) fn events(values: impl IntoIterator<Item = Value>) -> String {
    let event = |value: Value| match value["type"].as_str() {
        Some(kind) => format!("event: {kind}\ndata: {value}\n\n"),
        None => format!("data: {value}\n\n"),
    };
    values.into_iter().map(event).collect()
}

pub(crate) fn delta(delta: Value) -> Value {
    json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]})
}

pub(crate) fn fragment(call: Value) -> Value {
    delta(json!({"tool_calls": [call]}))
}

pub(crate) fn finish(reason: &str) -> Value {
    json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
}

pub(crate) fn block(
    index: u32,
    start: Value,
    deltas: impl IntoIterator<Item = Value>,
) -> Vec<Value> {
    let mut events =
        vec![json!({"type": "content_block_start", "index": index, "content_block": start})];
    events.extend(
        deltas
            .into_iter()
            .map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})),
    );
    events.push(json!({"type": "content_block_stop", "index": index}));
    events
}

pub(crate) fn tool_use(index: u32, name: &str, input: &str) -> Vec<Value> {
    let start =
        json!({"type": "tool_use", "id": format!("toolu_{index}"), "name": name, "input": {}});
    block(
        index,
        start,
        [json!({"type": "input_json_delta", "partial_json": input})],
    )
}

pub(crate) fn stop(reason: &str) -> Vec<Value> {
    let usage = json!({"input_tokens": 10, "output_tokens": 5});
    vec![
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

pub(crate) fn parts(parts: Value) -> Value {
    json!({"candidates": [{"content": {"role": "model", "parts": parts}}]})
}
