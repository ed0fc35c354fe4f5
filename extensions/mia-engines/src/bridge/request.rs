use genai::ModelIden;
use genai::chat::{
    ChatMessage, ChatOptions, ChatRequest, ContentPart, JsonSpec, MessageContent, ReasoningEffort,
    Tool, ToolCall, ToolResponse,
};
use mia_agents::ToolSpec;
use serde::Deserialize;
use serde_json::Value;

use crate::call::Call;
use crate::conversation::{ModelTurn, Outcome, Part, Turn, turns};
use crate::json::to_text;
use crate::schema;

pub(super) fn chat(call: &Call, model: &ModelIden) -> ChatRequest {
    let mut messages = Vec::new();
    for turn in turns(call) {
        match turn {
            Turn::Model(turn) => messages.push(ChatMessage::assistant(assistant(turn, model))),
            Turn::User(turn) => {
                let results: Vec<_> = turn.results.iter().map(result).collect();
                let parts: Vec<_> = turn
                    .parts_with_result_files()
                    .into_iter()
                    .map(part)
                    .collect();
                let both = [
                    ChatMessage::tool(MessageContent::from_parts(results)),
                    ChatMessage::user(MessageContent::from_parts(parts)),
                ];
                messages.extend(
                    both.into_iter()
                        .filter(|message| !message.content.is_empty()),
                );
            }
        }
    }
    let mut chat = ChatRequest::new(messages);
    // Not every adapter passes an output schema on.
    chat.system = Some(call.system_with_schema()).filter(|system| !system.trim().is_empty());
    chat.tools = Some(call.request.tools.iter().map(tool).collect::<Vec<_>>())
        .filter(|tools| !tools.is_empty());
    chat
}

pub(super) fn options(call: &Call) -> ChatOptions {
    let request = &call.request;
    ChatOptions {
        temperature: request.temperature,
        top_p: request.top_p,
        max_tokens: call.output_limit().and_then(|limit| limit.try_into().ok()),
        reasoning_effort: call.effort().and_then(ReasoningEffort::from_keyword),
        response_format: request
            .output_schema
            .as_ref()
            .map(|schema| JsonSpec::new("reply", ordered(schema)).into()),
        seed: call.options().get("seed").and_then(Value::as_u64),
        extra_body: call.options().get("extraBody").cloned(),
        capture_usage: Some(call.asks_for_usage),
        capture_content: Some(true),
        capture_reasoning_content: Some(true),
        capture_tool_calls: Some(true),
        ..ChatOptions::default()
    }
}

/// `genai` writes the body, and keeps keys in the order in which they were read.
fn ordered(schema: &Value) -> Value {
    serde_json::from_str(&to_text(schema)).unwrap_or_else(|_| schema.clone())
}

fn tool(spec: &ToolSpec) -> Tool {
    let schema = ordered(&schema::of_arguments(&spec.schema));
    Tool::new(spec.name.clone())
        .with_description(&spec.description)
        .with_schema(schema)
}

fn result(outcome: &Outcome<'_>) -> ContentPart {
    let mut response = ToolResponse::new(&outcome.id, &outcome.text);
    response.fn_name = Some(outcome.name.clone());
    response.into()
}

fn part(part: Part<'_>) -> ContentPart {
    match part {
        Part::Text(text) => ContentPart::from_text(text),
        Part::File(file) => {
            ContentPart::from_binary_base64(&file.media_type, file.base64.as_str(), None)
        }
    }
}

fn assistant(turn: ModelTurn<'_>, model: &ModelIden) -> MessageContent {
    let mut parts = Vec::<ContentPart>::deserialize(&turn.state["thoughts"]).unwrap_or_default();
    for part in &mut parts {
        if let ContentPart::Custom(custom) = part {
            custom.model_iden = Some(model.clone());
        }
    }
    parts.extend(turn.text.map(ContentPart::from_text));
    parts.extend(turn.calls.into_iter().enumerate().map(|(n, call)| {
        ContentPart::ToolCall(ToolCall {
            call_id: call.id,
            fn_name: call.name,
            fn_arguments: call.arguments.into_owned(),
            thought_signatures: Deserialize::deserialize(&turn.state["signatures"][n]).ok(),
        })
    }));
    MessageContent::from_parts(parts)
}
