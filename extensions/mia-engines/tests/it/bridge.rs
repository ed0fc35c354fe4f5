//! The `genai` bridge.

use mia_agents::Usage;
use mia_agents::testing::{EngineConformance, EngineRule};
use mia_engines::GenaiEngine;
use serde_json::json;

use crate::host::{Host, KEY, builder, provider};
use crate::llama;
use crate::server::{Ending, Response, Server};
use crate::wire::{WIRES, Wire};

fn host(wire: Wire, server: &Server) -> Host {
    let engine = GenaiEngine::new(&format!("{wire:?}").to_lowercase()).unwrap();
    Host::built(
        builder().engine("first", engine),
        json!({"model": "first/m", "provider": {"first": provider(wire, server)}}),
    )
}

#[tokio::test]
async fn a_turn_survives_an_overload_and_a_drop_and_keeps_its_signature() {
    for (wire, stream) in [
        (Wire::OpenAi, include_str!("../data/documented-openai.sse")),
        (
            Wire::Anthropic,
            include_str!("../data/documented-anthropic.sse"),
        ),
        (Wire::Gemini, include_str!("../data/documented-gemini.sse")),
    ] {
        let calling = stream
            .replace("get_weather", "tick")
            .replace(r#""usage":null,"error":null"#, r#""usage":null"#);
        let cut = Response::stream(wire.begins("Do"));
        let responses = [
            Response::stream(calling),
            Response::new(503, ""),
            cut.clone().ending(Ending::Drop),
            cut,
            wire.says("Done."),
        ];
        let server = Server::playing(responses).await;
        let host = host(wire, &server);
        let turn = host.turn().await;

        assert_eq!(
            (turn.answer(), turn.screen().as_str()),
            ("Done.", "Grüße.Done."),
            "{wire:?}"
        );
        assert_eq!(host.runs(), ["tick"]);
        assert_eq!(
            turn.outcome.unwrap().usage,
            Usage::new(40, 17).with_cache(100, 0),
            "{wire:?}"
        );
        let last = server.requests().pop().unwrap();
        assert!(
            wire == Wire::OpenAi || last.text.contains("c2ln"),
            "{}",
            last.text
        );
        assert!(
            last.headers.values().any(|value| value.contains(KEY)) && !last.target.contains(KEY)
        );
    }
}

#[tokio::test]
async fn failures_have_the_same_names_as_without_it() {
    for (status, body, name) in [
        (401, KEY, "api.unauthorized"),
        (429, "", "api.rate_limited"),
        (400, "prompt is too long", "api.context_overflow"),
    ] {
        for wire in WIRES {
            let server = Server::playing([Response::new(status, body)]).await;
            let error = host(wire, &server).turn().await.outcome.unwrap_err();
            assert!(
                error.name() == name && !error.message().contains(KEY),
                "{error}"
            );
        }
    }
    assert!(
        GenaiEngine::new("bedrock")
            .unwrap_err()
            .message()
            .contains("bedrock_api")
    );
}

fn at_llama(adapter: &str) -> GenaiEngine {
    GenaiEngine::new(adapter)
        .unwrap()
        .with_base_url(format!("{}/v1", llama::url()))
}

mod live {
    use super::*;

    #[tokio::test]
    #[ignore = "needs llama.cpp"]
    async fn it_conforms_on_both_endpoints() {
        let kit = |adapter| EngineConformance::of(at_llama(adapter)).without(EngineRule::ToolCalls);
        kit("openai").check().await.unwrap();
        kit("anthropic")
            .without(EngineRule::OutputSchema)
            .check()
            .await
            .unwrap();
    }
}

mod slow {
    use super::*;

    #[tokio::test]
    #[ignore = "needs the 1.7B model"]
    async fn a_tool_runs() {
        llama::ask_for_the_weather(at_llama("openai")).await;
    }
}
