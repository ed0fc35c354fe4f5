//! Against a real llama.cpp server, and against a recording of one.

use std::path::Path;

use mia_agents::testing::{EngineConformance, EngineRule, Recording};
use mia_agents::{Agents, Config, Engine, Message, ModelInfo, ModelRequest, Usage, tool};
use mia_engines::{ConfiguredProviders, HttpEngine};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::host::Host;
use crate::wire::Wire;

const SESSION: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/data/llama-cpp-session.json"
);

pub(crate) fn url() -> String {
    std::env::var("MIA_TEST_LLAMA_URL").expect("run this under .ci/with-llama")
}

/// What `.ci/with-llama` serves.
pub(crate) fn info() -> ModelInfo {
    let mut info = ModelInfo::default();
    info.context_tokens = Some(4096);
    info
}

/// The end of the system prompt is not this crate's, and must be free to change.
fn recording(path: impl AsRef<Path>) -> Recording {
    Recording::at(path.as_ref()).with_mask(|text| text.split("\n\n").next().unwrap().to_owned())
}

/// A turn in a fresh folder, in which the model must call a tool to know the answer.
pub(crate) async fn ask_for_the_weather(engine: impl Engine) -> (String, Usage) {
    #[derive(Deserialize, JsonSchema)]
    struct Place {
        city: String,
    }
    let weather = tool(
        "get_weather",
        "Get the current weather in a city",
        |place: Place| async move { Ok(format!("It is 17 degrees in {}.", place.city)) },
    );
    let agent = json!({"prompt": "Today is {{date}}. Answer briefly.", "temperature": 0, "options": {"maxTokens": 80}, "steps": 4});
    let config = json!({"permission": "allow", "default_agent": "forecaster", "agent": {"forecaster": agent}});
    let folder = tempfile::tempdir().unwrap();
    let config = Config::loader(folder.path())
        .bare()
        .json(config.to_string())
        .load()
        .unwrap();
    let agents = Agents::builder()
        .engine("llama", engine)
        .tool(weather)
        .build(config)
        .unwrap();

    let session = agents.new_session().await.unwrap();
    let answer = session
        .prompt("Call the get_weather tool for Paris.")
        .await
        .unwrap();
    let history = session.state().await.unwrap().history;
    let Some(Message::Tool(result)) = history.get(2) else {
        panic!("{history:#?}")
    };
    assert_eq!(result.text, "It is 17 degrees in Paris.");
    // What a small model makes of the result is luck; that the server counted it is not.
    let usage_at = |index| match history.get(index) {
        Some(Message::Assistant(reply)) => reply.usage,
        other => panic!("{other:?}"),
    };
    let second_prompt = usage_at(3).total_tokens() - usage_at(3).output_tokens;
    assert!(
        second_prompt > usage_at(1).total_tokens() + 7,
        "{history:#?}"
    );
    (answer.text, answer.usage)
}

#[tokio::test]
async fn a_session_recorded_against_llama_cpp_replays() {
    let replay = recording(SESSION).replay().unwrap();
    let (text, usage) = ask_for_the_weather(replay.clone()).await;
    assert!(!text.is_empty() && usage.output_tokens > 0);
    replay.check_finished().unwrap();
}

mod live {
    use super::*;

    fn host(wire: Wire, base_url: String) -> Host {
        let provider = json!({"npm": wire.package(), "options": {"baseURL": base_url}});
        Host::new(json!({"model": "llama/default", "provider": {"llama": provider}}))
    }

    #[tokio::test]
    #[ignore = "needs llama.cpp"]
    async fn the_openai_endpoint_conforms() {
        let kit = EngineConformance::of(HttpEngine::openai(url()).with_info(info()));
        kit.without(EngineRule::ToolCalls).check().await.unwrap();
    }

    #[tokio::test]
    #[ignore = "needs llama.cpp"]
    async fn the_anthropic_endpoint_conforms() {
        let kit = EngineConformance::of(HttpEngine::anthropic(url()).with_info(info()));
        // This endpoint enforces no schema, and the smallest model follows none by itself.
        kit.without(EngineRule::ToolCalls)
            .without(EngineRule::OutputSchema)
            .check()
            .await
            .unwrap();
    }

    #[tokio::test]
    #[ignore = "needs llama.cpp"]
    async fn the_grammar_follows_the_order_of_required() {
        let mut request = ModelRequest::new("", "Describe a file.");
        let word = json!({"enum": ["a"]});
        let properties = json!({"content": word, "path": word});
        request.output_schema = Some(
            json!({"type": "object", "properties": properties, "required": ["path", "content"], "additionalProperties": false}),
        );
        let reply = host(Wire::OpenAi, url()).generate(request).await.unwrap();
        assert_eq!(
            reply.text.split_whitespace().collect::<String>(),
            r#"{"path":"a","content":"a"}"#
        );
    }

    #[tokio::test]
    #[ignore = "needs llama.cpp"]
    async fn a_session_moves_between_the_endpoints() {
        let at = |wire: Wire| json!({"npm": wire.package(), "options": {"baseURL": url()}});
        let agent = json!({"prompt": "Answer briefly.", "temperature": 0});
        let config = json!({"provider": {"one": at(Wire::OpenAi), "two": at(Wire::Anthropic)}, "agent": {"build": agent}});
        let config = Config::loader(std::env::temp_dir())
            .bare()
            .json(config.to_string())
            .load()
            .unwrap();
        let agents = Agents::builder()
            .engine_for_other_providers(ConfiguredProviders::new())
            .build(config)
            .unwrap();
        let session = agents.new_session().await.unwrap();
        let mut prompt_tokens = 0;
        for model in ["one/m", "two/m", "one/m"] {
            let options = mia_agents::TurnOptions::new().with_model(model.parse().unwrap());
            let usage = session
                .prompt("Say hello.")
                .options(options)
                .await
                .unwrap()
                .usage;
            assert!(
                usage.total_tokens() - usage.output_tokens > prompt_tokens,
                "{usage:?}"
            );
            prompt_tokens = usage.total_tokens();
        }
    }

    #[tokio::test]
    #[ignore = "needs llama.cpp"]
    async fn a_wrong_path_is_named() {
        let error = host(Wire::OpenAi, format!("{}/api/v9", url()))
            .turn()
            .await
            .outcome
            .unwrap_err();
        assert!(
            error.name() == "api.invalid_request" && error.message().contains("base URL"),
            "{error}"
        );
    }
}

mod slow {
    use super::*;

    #[tokio::test]
    #[ignore = "needs the 1.7B model"]
    async fn both_endpoints_conform_with_tools() {
        EngineConformance::of(HttpEngine::openai(url()).with_info(info()))
            .check()
            .await
            .unwrap();
        EngineConformance::of(HttpEngine::anthropic(url()).with_info(info()))
            .check()
            .await
            .unwrap();
    }

    #[tokio::test]
    #[ignore = "needs the 1.7B model"]
    async fn a_tool_runs_through_the_anthropic_endpoint() {
        ask_for_the_weather(HttpEngine::anthropic(url())).await;
    }

    /// With `MIA_TEST_RECORD` set, this replaces the recording that is checked in.
    #[tokio::test]
    #[ignore = "needs the 1.7B model"]
    async fn a_session_is_recorded_and_replayed() {
        let folder = tempfile::tempdir().unwrap();
        let kept = std::env::var_os("MIA_TEST_RECORD").map(|_| SESSION.into());
        let recording = recording(kept.unwrap_or(folder.path().join("session.json")));
        let recorded = ask_for_the_weather(recording.record(HttpEngine::openai(url()))).await;
        assert_eq!(
            ask_for_the_weather(recording.replay().unwrap()).await,
            recorded
        );
    }
}
