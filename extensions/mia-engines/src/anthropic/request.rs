use mia_agents::{Attachment, ToolSpec};
use serde_json::{Value, json};

use super::tuning;
use crate::call::Call;
use crate::conversation::{ModelTurn, Outcome, Part, Turn, UserTurn, turns};
use crate::json::{Lenient, set};
use crate::schema;

pub(super) fn body(call: &Call) -> Value {
    let request = &call.request;
    let mut body = json!({"model": call.model, "stream": true});
    tuning::apply(call, &mut body);

    let generation = tuning::generation(&call.model);
    let enforced = request
        .output_schema
        .as_ref()
        .filter(|_| generation.is_some_and(|known| known >= (4, 5)));
    // Other servers of this format ignore the field in silence, so their models read the schema.
    let system = match enforced.and_then(schema::for_anthropic) {
        Some(schema) => {
            body["output_config"]["format"] = json!({"type": "json_schema", "schema": schema});
            request.system.to_string()
        }
        None => call.system_with_schema(),
    };
    if !system.trim().is_empty() {
        body["system"] = json!([text(&system)]);
        cache_up_to(&mut body["system"]);
    }
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(tool).collect();
    }
    body["messages"] = messages(call).into();
    call.options().copy(
        &["metadata", "service_tier", "speed", "stop_sequences"],
        &mut body,
    );
    body
}

fn tool(spec: &ToolSpec) -> Value {
    json!({"name": spec.name, "description": spec.description, "input_schema": schema::of_arguments(&spec.schema)})
}

fn messages(call: &Call) -> Vec<Value> {
    let message = |turn| match turn {
        Turn::User(turn) => json!({"role": "user", "content": user_blocks(&turn)}),
        Turn::Model(turn) => json!({"role": "assistant", "content": assistant_blocks(&turn)}),
    };
    let mut messages: Vec<_> = turns(call).into_iter().map(message).collect();
    // The last mark writes the cache, and the one before reads what the last request wrote.
    for message in messages.iter_mut().rev().step_by(2).take(2) {
        cache_up_to(&mut message["content"]);
    }
    messages
}

fn cache_up_to(blocks: &mut Value) {
    if let Some(last) = blocks.as_array_mut().and_then(|blocks| blocks.last_mut()) {
        set(last, "cache_control", Some(json!({"type": "ephemeral"})));
    }
}

fn user_blocks(turn: &UserTurn<'_>) -> Vec<Value> {
    let parts = turn.parts.iter().map(|part| match part {
        Part::Text(words) => text(words),
        Part::File(attachment) => file(attachment),
    });
    turn.results.iter().map(result).chain(parts).collect()
}

fn result(outcome: &Outcome<'_>) -> Value {
    let files = outcome.files.iter().map(|attachment| file(attachment));
    let content: Value = std::iter::once(text(&outcome.text)).chain(files).collect();
    let mut block = json!({"type": "tool_result", "tool_use_id": outcome.id, "content": content});
    set(&mut block, "is_error", outcome.failed.then_some(true));
    block
}

/// Thinking blocks must come back unchanged and in their places. The state lists them in order,
/// with a marker where the text and each call stood.
fn assistant_blocks(turn: &ModelTurn<'_>) -> Vec<Value> {
    let mut words = turn.text.map(text);
    let calls = turn.calls.iter();
    let mut calls = calls.map(|call| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}));
    let mut blocks = Vec::new();
    for entry in turn.state["blocks"].list() {
        blocks.extend(match entry.as_str() {
            Some("text") => words.take(),
            Some(_) => calls.next(),
            None => Some(entry.clone()),
        });
    }
    blocks.extend(words.into_iter().chain(calls));
    blocks
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn file(file: &Attachment) -> Value {
    let source = json!({"type": "base64", "media_type": file.media_type, "data": file.base64});
    json!({"type": if file.is_image() { "image" } else { "document" }, "source": source})
}
