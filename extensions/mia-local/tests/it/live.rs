//! The 135M model, and the real hub.

use mia_agents::testing::EngineConformance;
use mia_agents::{ModelRequest, StopReason, ToolSpec};
use mia_local::{Hub, LocalEngine};
use serde_json::json;
use tokio::sync::Notify;

use crate::host;

async fn assert_knows_a_capital(cx: &mia_agents::Context) {
    let reply = cx
        .generate(ModelRequest::new(
            "Answer briefly.",
            "What is the capital of France?",
        ))
        .await
        .unwrap();
    assert!(
        reply.text.contains("Paris") && reply.stop == StopReason::Complete,
        "{reply:?}"
    );
}

#[tokio::test]
#[ignore = "needs the 135M model"]
async fn it_answers_in_words_in_json_and_with_calls() {
    let cx = host::context(&LocalEngine::new(), host::installed("135M"));
    assert_knows_a_capital(&cx).await;

    let schema = json!({"type": "object", "properties": {"city": {"type": "string", "maxLength": 20}}, "required": ["city"]});
    let mut request = ModelRequest::new("", "What is the capital of France?");
    request.output_schema = Some(schema.clone());
    assert_eq!(
        cx.generate(request).await.unwrap().text,
        r#"{"city": "Paris"}"#
    );

    let mut request = ModelRequest::new("", "Get the weather in Oslo.");
    request.tools = [ToolSpec::new(
        "weather",
        "Gets the weather in a city.",
        schema,
    )]
    .into();
    let reply = cx.generate(request).await.unwrap();
    let call = reply
        .tool_calls
        .first()
        .unwrap_or_else(|| panic!("{reply:?}"));
    assert!(
        call.name == "weather" && call.arguments["city"].is_string(),
        "{reply:?}"
    );
}

#[tokio::test]
#[ignore = "needs the 135M model"]
async fn it_keeps_the_contract_of_an_engine() {
    let kit = EngineConformance::of(LocalEngine::new()).model(host::installed("135M"));
    kit.check().await.unwrap();
}

/// Each `HF_*` setting is read from `MIA_TEST_HF_*`.
#[tokio::test]
#[ignore = "downloads 270 MB from the hub"]
async fn a_download_from_the_hub_is_dropped_resumed_and_used() {
    let cache = tempfile::tempdir().unwrap();
    let engine = LocalEngine::with_hub(Hub::from_variables(|name| match name {
        "HF_HUB_CACHE" => cache.path().to_str().map(str::to_owned),
        _ => std::env::var(format!("MIA_TEST_{name}")).ok(),
    }));
    let model = "local/HuggingFaceTB/SmolLM2-135M-Instruct".parse().unwrap();
    let download = engine.missing(&model).await.unwrap().unwrap();
    let half_way = Notify::new();
    tokio::select! {
        biased;
        () = half_way.notified() => {}
        ended = download.run(|progress| if progress.done_bytes > progress.total_bytes / 2 { half_way.notify_one() }) => panic!("{ended:?}"),
    }

    let download = engine.missing(&model).await.unwrap().unwrap();
    assert!((1..download.total_bytes() * 2 / 3).contains(&download.remaining_bytes()));
    download.run(|_| {}).await.unwrap();
    assert!(!engine.needs_download(&model));
    assert_knows_a_capital(&host::context(&engine, model)).await;
}
