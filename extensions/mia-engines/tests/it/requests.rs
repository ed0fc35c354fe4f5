//! What each provider is sent.

use mia_agents::{
    Attachment, Message, ModelRef, ModelRequest, Reply, ToolCall, ToolOutput, ToolResult, ToolSpec,
    TurnOptions, Usage, UserMessage,
};
use mia_errors::{NamedError, names};
use serde_json::{Value, json};

use crate::host::{Host, provider};
use crate::server::{Response, Server};
use crate::wire::{WIRES, Wire};

/// The body that `model` is sent for `request`.
async fn sent(wire: Wire, model: &str, request: ModelRequest) -> Value {
    let server = Server::playing([wire.says("Hi.")]).await;
    let host = Host::new(
        json!({"model": format!("first/{model}"), "provider": {"first": provider(wire, &server)}}),
    );
    host.generate(request).await.unwrap();
    server.last_body()
}

fn hello(change: impl FnOnce(&mut ModelRequest)) -> ModelRequest {
    let mut request = ModelRequest::new("", "Hello.");
    change(&mut request);
    request
}

fn image() -> Attachment {
    Attachment::from_base64("image/png", "UE5H")
}

/// A history with all that some provider refuses.
fn awkward_history() -> ModelRequest {
    let odd = ToolCall::new("my.tool", json!({"n": 1})).with_id("functions.tool:0");
    let broken = ToolCall::parse("tick", "{").with_id("b");
    let mut reply = Reply::new("\n")
        .with_call(odd.clone())
        .with_call(broken.clone());
    reply.model = Some(ModelRef::new("elsewhere", "m"));
    reply.provider_state.insert(
        "elsewhere".into(),
        json!({"reasoningContent": true, "blocks": [{}], "calls": [{"id": "x"}]}),
    );
    let pdf = Attachment::from_base64("application/pdf", "UERG");
    let history = [
        Message::User(UserMessage::new("Look.").with_attachment(pdf)),
        Message::Assistant(reply),
        Message::Tool(ToolResult::new(
            &odd,
            ToolOutput::new("").with_attachment(image()),
        )),
        Message::Tool(ToolResult::new(
            &broken,
            ToolOutput::new("Bad.").with_error(NamedError::new(names::tool::INVALID_ARGUMENTS, "")),
        )),
        Message::Assistant(Reply::new("")),
        Message::user(" "),
        Message::user("More."),
    ];
    ModelRequest::continuing("Be brief.", history.into_iter().collect())
}

#[tokio::test]
async fn a_foreign_history_is_put_in_openais_form() {
    let call = |id, name, arguments| json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}});
    let expected = json!([
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [
            {"type": "file", "file": {"filename": "document.pdf", "file_data": "data:application/pdf;base64,UERG"}},
            {"type": "text", "text": "Look."},
        ]},
        {"role": "assistant", "content": null, "tool_calls": [call("call00001", "my_tool", r#"{"n":1}"#), call("call00002", "tick", "{}")]},
        {"role": "tool", "tool_call_id": "call00001", "content": "(no output)"},
        {"role": "tool", "tool_call_id": "call00002", "content": "Bad."},
        {"role": "user", "content": [
            {"type": "text", "text": "Attached to the result of my_tool:"},
            {"type": "image_url", "image_url": {"url": "data:image/png;base64,UE5H"}},
            {"type": "text", "text": "More."},
        ]},
    ]);
    assert_eq!(
        sent(Wire::OpenAi, "m", awkward_history()).await["messages"],
        expected
    );
}

#[tokio::test]
async fn a_foreign_history_is_put_in_anthropics_form_and_cached() {
    let cached =
        |text| json!({"type": "text", "text": text, "cache_control": {"type": "ephemeral"}});
    let source = |kind, data| json!({"type": "base64", "media_type": kind, "data": data});
    let expected = json!([
        {"role": "user", "content": [{"type": "document", "source": source("application/pdf", "UERG")}, cached("Look.")]},
        {"role": "assistant", "content": [
            {"type": "tool_use", "id": "call00001", "name": "my_tool", "input": {"n": 1}},
            {"type": "tool_use", "id": "call00002", "name": "tick", "input": {}},
        ]},
        {"role": "user", "content": [
            {"type": "tool_result", "tool_use_id": "call00001", "content": [
                {"type": "text", "text": "(no output)"},
                {"type": "image", "source": source("image/png", "UE5H")},
            ]},
            {"type": "tool_result", "tool_use_id": "call00002", "is_error": true, "content": [{"type": "text", "text": "Bad."}]},
            cached("More."),
        ]},
    ]);
    let body = sent(Wire::Anthropic, "m", awkward_history()).await;
    assert_eq!(
        (&body["messages"], &body["system"]),
        (&expected, &json!([cached("Be brief.")]))
    );
}

#[tokio::test]
async fn a_foreign_history_is_put_in_geminis_form() {
    let expected = json!([
        {"role": "user", "parts": [{"inlineData": {"mimeType": "application/pdf", "data": "UERG"}}, {"text": "Look."}]},
        {"role": "model", "parts": [
            {"functionCall": {"name": "my_tool", "args": {"n": 1}}, "thoughtSignature": "skip_thought_signature_validator"},
            {"functionCall": {"name": "tick", "args": {}}},
        ]},
        {"role": "user", "parts": [
            {"functionResponse": {"name": "my_tool", "response": {"output": "(no output)"}}},
            {"functionResponse": {"name": "tick", "response": {"error": "Bad."}}},
        ]},
        {"role": "user", "parts": [
            {"text": "Attached to the result of my_tool:"},
            {"inlineData": {"mimeType": "image/png", "data": "UE5H"}},
            {"text": "More."},
        ]},
    ]);
    assert_eq!(
        sent(Wire::Gemini, "gemini-3-flash", awkward_history()).await["contents"],
        expected
    );
}

#[tokio::test]
async fn signatures_go_back_to_their_provider_and_to_no_other() {
    let city = json!({"city": "Zürich"});
    let cases = [
        (
            Wire::OpenAi,
            include_str!("../data/documented-openai.sse"),
            "/messages/2",
            json!({
                "role": "assistant",
                "content": "Grüße.",
                "reasoning_content": "Wetter 🌦",
                "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "Wetter 🌦", "signature": "c2ln"}],
                "tool_calls": [{
                    "id": "call_a",
                    "type": "function",
                    "function": {"name": "get_weather", "arguments": city.to_string()},
                    "extra_content": {"google": {"thought_signature": "ZXh0cmE="}},
                }],
            }),
        ),
        (
            Wire::Anthropic,
            include_str!("../data/documented-anthropic.sse"),
            "/messages/1/content",
            json!([
                {"type": "thinking", "thinking": "Wetter 🌦", "signature": "c2ln"},
                {"type": "text", "text": "Grüße."},
                {"type": "redacted_thinking", "data": "ZXh0cmE="},
                {"type": "tool_use", "id": "toolu_a", "name": "get_weather", "input": city},
            ]),
        ),
        (
            Wire::Gemini,
            include_str!("../data/documented-gemini.sse"),
            "/contents/1/parts",
            json!([
                {"text": "Grüße.", "thoughtSignature": "ZXh0cmE="},
                {"functionCall": {"id": "fc1", "name": "get_weather", "args": city}, "thoughtSignature": "c2ln"},
            ]),
        ),
    ];
    for (wire, stream, place, expected) in cases {
        let first = Server::playing([Response::stream(stream), wire.says("Done.")]).await;
        let second = Server::playing([wire.says("Done.")]).await;
        let host = Host::with_fallback((wire, &first), (wire, &second));
        let session = host.agents.new_session().await.unwrap();
        session.prompt("Go.").await.unwrap();
        assert_eq!(first.last_body().pointer(place), Some(&expected));

        session
            .prompt("Again.")
            .options(TurnOptions::new().with_model(ModelRef::new("second", "m")))
            .await
            .unwrap();
        let text = &second.requests()[0].text;
        assert!(
            text.contains("Grüße.")
                && ["c2ln", "ZXh0cmE=", "Wetter"]
                    .iter()
                    .all(|state| !text.contains(state)),
            "{text}"
        );
    }
}

#[tokio::test]
async fn an_id_that_a_provider_repeats_is_made_unique() {
    let server = Server::playing([
        Wire::OpenAi.calls("tick", json!({})),
        Wire::OpenAi.calls("tick", json!({})),
        Wire::OpenAi.says("Done."),
    ])
    .await;
    Host::on(Wire::OpenAi, &server).turn().await.answer();
    let messages = &server.last_body()["messages"];
    assert_eq!(
        [&messages[3]["tool_call_id"], &messages[5]["tool_call_id"]],
        ["functions.call:0", "call00001"]
    );
}

#[tokio::test]
async fn properties_are_written_in_the_order_of_required() {
    for wire in WIRES {
        let server = Server::playing([
            wire.calls("note", json!({"content": "b", "path": "a"})),
            wire.says("Done."),
        ])
        .await;
        Host::on(wire, &server).turn().await.answer();
        let text = &server.requests()[1].text;
        assert!(
            text.contains(r#""properties":{"path":{"type":"string"},"content":{"type":"string"}}"#),
            "{text}"
        );
        assert!(
            wire != Wire::OpenAi || text.contains(r#"{\"path\":\"a\",\"content\":\"b\"}"#),
            "{text}"
        );
    }
}

#[tokio::test]
async fn each_model_gets_the_settings_that_it_takes() {
    let adaptive = json!({"type": "adaptive", "display": "summarized"});
    let budget = |tokens| json!({"type": "enabled", "budget_tokens": tokens});
    let of_opencode = json!({"thinking": {"type": "enabled", "budgetTokens": 2000}});
    let mixed = json!({"reasoningEffort": "low", "topK": 5, "author": "x", "extraBody": {"n": 1, "top_p": null}});
    #[rustfmt::skip]
    let cases = [
        (Wire::OpenAi, "m#high", json!({}), json!({"reasoning_effort": "high", "temperature": 0.5, "top_p": 0.9})),
        (Wire::OpenAi, "m", mixed, json!({"reasoning_effort": "low", "top_k": 5, "n": 1, "temperature": 0.5})),
        (Wire::OpenAi, "m", json!({"max_tokens": 9, "thinking": {}}), json!({"max_tokens": 9, "temperature": 0.5, "top_p": 0.9})),
        (Wire::Anthropic, "claude-haiku-4-5-20251001", json!({}), json!({"max_tokens": 32000, "temperature": 0.5})),
        (Wire::Anthropic, "claude-3-haiku-20240307", json!({}), json!({"max_tokens": 4096, "temperature": 0.5})),
        (Wire::Anthropic, "claude-opus-4-20250514#high", json!({}), json!({"max_tokens": 32000, "thinking": budget(16000)})),
        (Wire::Anthropic, "claude-haiku-4-5#max", json!({"maxTokens": 4000}), json!({"max_tokens": 4000, "thinking": budget(3000)})),
        (Wire::Anthropic, "claude-haiku-4-5", of_opencode, json!({"max_tokens": 32000, "thinking": budget(2000)})),
        (Wire::Anthropic, "claude-sonnet-5-6", json!({}), json!({"max_tokens": 32000})),
        (Wire::Anthropic, "claude-opus-4-6#max", json!({}), json!({"max_tokens": 32000, "thinking": adaptive, "output_config": {"effort": "max"}})),
        (Wire::Gemini, "gemini-2.5-flash#low", json!({}), json!({"generationConfig": {"temperature": 0.5, "topP": 0.9, "thinkingConfig": {"includeThoughts": true, "thinkingBudget": 2048}}})),
        (Wire::Gemini, "gemini-3-pro#max", json!({"top_k": 5}), json!({"generationConfig": {"temperature": 0.5, "topP": 0.9, "topK": 5, "thinkingConfig": {"includeThoughts": true, "thinkingLevel": "HIGH"}}})),
    ];
    for (wire, model, options, expected) in cases {
        let request = hello(|it| {
            (it.temperature, it.top_p, it.options) =
                (Some(0.5), Some(0.9), options.as_object().unwrap().clone())
        });
        let mut body = sent(wire, model, request).await;
        let shared = ["model", "messages", "contents", "stream", "stream_options"];
        body.as_object_mut()
            .unwrap()
            .retain(|key, _| !shared.contains(&key.as_str()));
        assert_eq!(body, expected, "{model}");
    }
}

#[tokio::test]
async fn a_configured_model_brings_its_id_limit_options_and_price() {
    let server = Server::playing([Wire::OpenAi.says("Hi.")]).await;
    let mut entry = provider(Wire::OpenAi, &server);
    entry["models"] = json!({"m": {
        "id": "real/name",
        "limit": {"context": 9000, "output": 700},
        "cost": {"input": 1e6, "output": 2e6},
        "options": {"seed": 1, "top_k": 2},
        "variants": {"quick": {"seed": 3}},
    }});
    let host = Host::new(json!({"model": "first/m#quick", "provider": {"first": entry}}));
    assert_eq!(
        host.turn().await.outcome.unwrap().usage,
        Usage::new(10, 5).with_cost(20.0)
    );
    let body = server.last_body();
    let fields =
        ["model", "max_tokens", "seed", "top_k", "reasoning_effort"].map(|name| &body[name]);
    assert_eq!(json!(fields), json!(["real/name", 700, 3, 2, null]));
}

#[tokio::test]
async fn an_output_schema_is_cut_down_to_what_each_provider_takes() {
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "required": ["pattern", "gone"],
        "properties": {
            "pattern": {"type": "integer", "format": "uint32", "minimum": 1},
            "kind": {"oneOf": [{"const": "a"}, {"allOf": [{"$ref": "#/definitions/B"}], "description": "B."}]},
        },
        "definitions": {"B": {"type": "string", "pattern": "^b"}},
    });
    let ask = |wire, model, schema: &Value| {
        sent(
            wire,
            model,
            hello(|it| it.output_schema = Some(schema.clone())),
        )
    };
    let defs = json!({"B": {"type": "string", "description": r#"{"pattern":"^b"}"#}});
    assert_eq!(
        ask(Wire::OpenAi, "m", &schema).await["response_format"]["json_schema"]["schema"],
        schema
    );
    assert_eq!(
        ask(Wire::Gemini, "m", &schema).await["generationConfig"]["responseJsonSchema"],
        json!({
            "type": "object",
            "required": ["pattern"],
            "propertyOrdering": ["pattern", "kind"],
            "properties": {
                "pattern": {"type": "integer", "minimum": 1, "description": r#"{"format":"uint32"}"#},
                "kind": {"anyOf": [{"enum": ["a"]}, {"$ref": "#/$defs/B"}]},
            },
            "$defs": defs,
        })
    );
    assert_eq!(
        ask(Wire::Anthropic, "claude-opus-5", &schema).await["output_config"]["format"]["schema"],
        json!({
            "type": "object",
            "required": ["pattern", "gone"],
            "additionalProperties": false,
            "properties": {
                "pattern": {"type": "integer", "description": r#"{"format":"uint32","minimum":1}"#},
                "kind": {"anyOf": [{"const": "a"}, {"$ref": "#/$defs/B", "description": "B."}]},
            },
            "$defs": defs,
        })
    );
    let map = json!({"type": "object", "additionalProperties": {"type": "string"}});
    for (model, schema) in [
        ("claude-opus-5", &map),
        ("claude-3-7-sonnet", &schema),
        ("qwen", &schema),
    ] {
        let body = ask(Wire::Anthropic, model, schema).await;
        assert!(
            body["output_config"].is_null() && body["system"].to_string().contains("JSON Schema"),
            "{body}"
        );
    }
}

#[tokio::test]
async fn a_tools_schema_is_an_object_at_its_root() {
    let member = |kind| json!({"properties": {"kind": {"const": kind}, "n": {"type": "integer"}}});
    let tools = [
        ToolSpec::new("bare", "", json!(true)),
        ToolSpec::new("union", "", json!({"oneOf": [member("a"), member("b")]})),
    ];
    let body = sent(Wire::Anthropic, "m", hello(|it| it.tools = tools.into())).await;
    assert_eq!(
        body["tools"][0]["input_schema"],
        json!({"type": "object", "properties": {}})
    );
    let union = &body["tools"][1]["input_schema"];
    assert_eq!(
        union["properties"],
        json!({"kind": {"anyOf": [{"const": "a"}, {"const": "b"}]}, "n": {"type": "integer"}})
    );
    assert!(union["oneOf"].is_null() && union["description"].to_string().contains("oneOf"));
}

#[tokio::test]
async fn the_part_that_a_server_refuses_is_left_out() {
    let mut earlier = Reply::new("Hi.");
    earlier
        .provider_state
        .insert("first".into(), json!({"reasoningContent": true}));
    let mut request = ModelRequest::new("", UserMessage::new("Look.").with_attachment(image()));
    request.messages.push(Message::Assistant(earlier));
    (
        request.temperature,
        request.variant,
        request.max_output_tokens,
    ) = (Some(0.1), Some("high".into()), Some(9));
    request.output_schema = Some(json!({"type": "object"}));
    #[rustfmt::skip]
    let cases = [
        (400, "Unsupported value: 'temperature' does not support 0.1 with this model.", "temperature", ""),
        (400, "This response_format type is unavailable now", "response_format", "fitting this JSON Schema"),
        (400, "Unrecognized request argument supplied: reasoning_effort", "reasoning_effort", ""),
        (400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.", "max_tokens", "max_completion_tokens"),
        (400, "property 'reasoning_content' is unsupported", "reasoning_content", ""),
        (422, "stream_options: Extra inputs are not permitted", "stream_options", ""),
        (500, "image input is not supported", "image_url", "(image/png) is left out"),
    ];
    for (status, complaint, gone, instead) in cases {
        let refusal = Response::new(status, json!({"error": {"message": complaint}}));
        let server = Server::playing([refusal, Wire::OpenAi.says("{}")]).await;
        Host::on(Wire::OpenAi, &server)
            .generate(request.clone())
            .await
            .unwrap();
        let [before, after] = &server.requests()[..] else {
            panic!("{complaint}")
        };
        assert!(
            before.text.contains(gone)
                && !after.text.contains(gone)
                && after.text.contains(instead),
            "{}",
            after.text
        );
    }

    let server = Server::playing([Response::new(
        400,
        "temperature and reasoning_effort are wrong",
    )])
    .await;
    let error = Host::on(Wire::OpenAi, &server)
        .generate(request)
        .await
        .unwrap_err();
    assert_eq!(
        (error.name(), server.requests().len()),
        (names::api::INVALID_REQUEST, 3)
    );
}
