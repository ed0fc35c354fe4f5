use mia_agents::ToolSpec;
use serde_json::{Value, json};

use crate::call::Call;
use crate::conversation::{Invocation, ModelTurn, Part, Turn, UserTurn, turns};
use crate::json::{Lenient, set, to_text_starting_with};
use crate::schema;

const OPTIONS: &[&str] = &[
    "chat_template_kwargs",
    "frequency_penalty",
    "min_p",
    "presence_penalty",
    "prompt_cache_key",
    "provider",
    "repeat_penalty",
    "repetition_penalty",
    "seed",
    "service_tier",
    "stop",
    "top_k",
    "verbosity",
];

pub(super) fn body(call: &Call) -> Value {
    let request = &call.request;
    let mut body = json!({"model": call.model, "stream": true});
    body["messages"] = messages(call).into();
    if call.asks_for_usage {
        body["stream_options"] = json!({"include_usage": true});
    }
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(tool).collect();
        call.options().copy(&["parallel_tool_calls"], &mut body);
    }
    if let Some(schema) = &request.output_schema {
        // Not `strict`: that forbids optional fields. Local servers enforce the schema anyway.
        let named = json!({"name": "reply", "schema": schema});
        body["response_format"] = json!({"type": "json_schema", "json_schema": named});
    }
    let limit_name = if call.has_new_limit_name {
        "max_completion_tokens"
    } else {
        "max_tokens"
    };
    set(&mut body, limit_name, call.output_limit());
    set(&mut body, "temperature", request.temperature);
    set(&mut body, "top_p", request.top_p);
    set(&mut body, "reasoning_effort", call.effort());
    set(
        &mut body,
        "verbosity",
        call.options().get("textVerbosity").cloned(),
    );
    call.options().copy(OPTIONS, &mut body);
    body
}

fn tool(spec: &ToolSpec) -> Value {
    let parameters = schema::of_arguments(&spec.schema);
    let function =
        json!({"name": spec.name, "description": spec.description, "parameters": parameters});
    json!({"type": "function", "function": function})
}

fn messages(call: &Call) -> Vec<Value> {
    let mut messages = Vec::new();
    if !call.request.system.trim().is_empty() {
        messages.push(json!({"role": "system", "content": call.request.system}));
    }
    for turn in turns(call) {
        match turn {
            Turn::User(turn) => add_user(turn, &mut messages),
            Turn::Model(turn) => messages.push(assistant(&turn, call)),
        }
    }
    messages
}

fn add_user(turn: UserTurn<'_>, messages: &mut Vec<Value>) {
    for result in &turn.results {
        messages.push(json!({"role": "tool", "tool_call_id": result.id, "content": result.text}));
    }
    let parts = turn.parts_with_result_files();
    if parts.is_empty() {
        return;
    }
    // Servers without vision often take only a string.
    let texts = parts.iter().map(|part| match part {
        Part::Text(text) => Some(text.as_ref()),
        Part::File(_) => None,
    });
    let content: Value = match texts.collect::<Option<Vec<_>>>() {
        Some(texts) => texts.join("\n\n").into(),
        None => parts.iter().map(part).collect(),
    };
    messages.push(json!({"role": "user", "content": content}));
}

fn part(part: &Part<'_>) -> Value {
    let file = match part {
        Part::Text(text) => return json!({"type": "text", "text": text}),
        Part::File(file) => file,
    };
    let url = format!("data:{};base64,{}", file.media_type, file.base64);
    if file.is_image() {
        json!({"type": "image_url", "image_url": {"url": url}})
    } else {
        json!({"type": "file", "file": {"filename": "document.pdf", "file_data": url}})
    }
}

fn assistant(turn: &ModelTurn<'_>, call: &Call) -> Value {
    let mut message = json!({"role": "assistant", "content": turn.text});
    if !turn.calls.is_empty() {
        let calls = turn.calls.iter().enumerate();
        let calls = calls.map(|(n, made)| tool_call(made, &turn.state["extraContent"][n], call));
        message["tool_calls"] = calls.collect();
    }
    if turn.state["reasoningContent"] == true {
        message["reasoning_content"] = turn.reply.reasoning.as_str().into();
    } else if call.host == "api.deepseek.com" {
        // It refuses a history without the field, even one that another model wrote.
        message["reasoning_content"] = "".into();
    }
    set(
        &mut message,
        "reasoning_details",
        turn.state.get("reasoningDetails").cloned(),
    );
    message
}

fn tool_call(made: &Invocation<'_>, extra_content: &Value, call: &Call) -> Value {
    // A model copies the order that it sees in its own earlier calls.
    let spec = call
        .request
        .tools
        .iter()
        .find(|spec| spec.name == made.name);
    let order = spec.map_or(&[][..], |spec| spec.schema["required"].list());
    let function =
        json!({"name": made.name, "arguments": to_text_starting_with(&made.arguments, order)});
    let mut value = json!({"id": made.id, "type": "function", "function": function});
    set(
        &mut value,
        "extra_content",
        extra_content.as_object().cloned(),
    );
    value
}
