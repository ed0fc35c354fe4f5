use std::collections::HashMap;

use mia_agents::ToolSpec;
use serde_json::{Value, json};

use crate::call::Call;
use crate::conversation::{ModelTurn, Outcome, Part, Turn, turns};
use crate::json::{Lenient, set};
use crate::schema;

/// Google's stand-in for the signature of a call that Gemini did not make.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub(super) fn body(call: &Call) -> Value {
    let request = &call.request;
    let mut body = json!({"generationConfig": generation_config(call)});
    body["contents"] = contents(call).into();
    if !request.system.trim().is_empty() {
        body["systemInstruction"] = json!({"parts": [{"text": request.system}]});
    }
    if !request.tools.is_empty() {
        let declarations: Value = request.tools.iter().map(declaration).collect();
        body["tools"] = json!([{"functionDeclarations": declarations}]);
    }
    call.options().copy(&["safetySettings"], &mut body);
    body
}

/// Before Gemini 3, thinking is set by a budget, and calls need no signature.
fn is_before_3(model: &str) -> bool {
    model.contains("gemini-1") || model.contains("gemini-2")
}

fn generation_config(call: &Call) -> Value {
    let mut config = json!({});
    set(&mut config, "temperature", call.request.temperature);
    set(&mut config, "topP", call.request.top_p);
    set(&mut config, "maxOutputTokens", call.output_limit());
    set(
        &mut config,
        "thinkingConfig",
        call.effort().map(|effort| thinking(effort, &call.model)),
    );
    if let Some(schema) = &call.request.output_schema {
        config["responseMimeType"] = "application/json".into();
        config["responseJsonSchema"] = schema::for_gemini(schema);
    }
    call.options().copy(
        &[
            "mediaResolution",
            "seed",
            "stopSequences",
            "thinkingConfig",
            "topK",
        ],
        &mut config,
    );
    config
}

fn thinking(effort: &str, model: &str) -> Value {
    let (level, budget) = match effort {
        "none" => ("MINIMAL", 0),
        "minimal" => ("MINIMAL", 512),
        "low" => ("LOW", 2048),
        "medium" => ("MEDIUM", 8192),
        _ => ("HIGH", 24_576),
    };
    if is_before_3(model) {
        json!({"includeThoughts": budget > 0, "thinkingBudget": budget})
    } else {
        json!({"includeThoughts": true, "thinkingLevel": level})
    }
}

fn declaration(spec: &ToolSpec) -> Value {
    let parameters = schema::for_gemini(&schema::of_arguments(&spec.schema));
    json!({"name": spec.name, "description": spec.description, "parametersJsonSchema": parameters})
}

/// The place of each call in the last reply, and the id that Gemini gave it.
type Places<'a> = HashMap<String, (usize, Option<&'a str>)>;

fn contents(call: &Call) -> Vec<Value> {
    let mut contents = Vec::new();
    let mut places = Places::new();
    for turn in turns(call) {
        let mut add = |role: &str, parts: Vec<Value>| {
            if !parts.is_empty() {
                contents.push(json!({"role": role, "parts": parts}));
            }
        };
        match turn {
            Turn::Model(turn) => {
                let calls = turn.calls.iter().enumerate();
                places = calls
                    .map(|(n, made)| (made.id.clone(), (n, turn.state["calls"][n]["id"].as_str())))
                    .collect();
                add("model", model_parts(&turn, &call.model));
            }
            Turn::User(mut turn) => {
                // Without ids, results are matched by order, and must be alone in their content.
                turn.results
                    .sort_by_key(|result| places.get(&result.id).copied());
                add(
                    "user",
                    turn.results
                        .iter()
                        .map(|result| response(result, &places))
                        .collect(),
                );
                add(
                    "user",
                    turn.parts_with_result_files().iter().map(part).collect(),
                );
            }
        }
    }
    contents
}

fn response(result: &Outcome<'_>, places: &Places<'_>) -> Value {
    let key = if result.failed { "error" } else { "output" };
    let mut response = json!({"name": result.name, "response": {key: result.text}});
    set(
        &mut response,
        "id",
        places.get(&result.id).and_then(|&(_, id)| id),
    );
    json!({"functionResponse": response})
}

fn part(part: &Part<'_>) -> Value {
    match part {
        Part::Text(text) => json!({"text": text}),
        Part::File(file) => {
            json!({"inlineData": {"mimeType": file.media_type, "data": file.base64}})
        }
    }
}

fn model_parts(turn: &ModelTurn<'_>, model: &str) -> Vec<Value> {
    let mut parts = Vec::new();
    if let Some(text) = turn.text {
        let mut part = json!({"text": text});
        set(
            &mut part,
            "thoughtSignature",
            turn.state["signature"].as_str(),
        );
        parts.push(part);
    }
    let kept = turn.state["calls"].list();
    for (n, call) in turn.calls.iter().enumerate() {
        let kept = |field: &str| kept.get(n).and_then(|kept| kept[field].as_str());
        let mut function = json!({"name": call.name, "args": call.arguments});
        set(&mut function, "id", kept("id"));
        let mut part = json!({"functionCall": function});
        // Of parallel calls, only the first is signed.
        let stand_in = (n == 0 && !is_before_3(model)).then_some(UNSIGNED);
        set(
            &mut part,
            "thoughtSignature",
            kept("signature").or(stand_in),
        );
        parts.push(part);
    }
    parts
}
