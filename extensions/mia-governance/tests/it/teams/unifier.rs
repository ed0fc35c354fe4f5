use mia_agents::testing::ScriptedEngine;
use mia_agents::{
    Context, Delegation, Engine, ModelRequest, ReplyWriter, StopReason, TurnOptions, async_trait,
};
use mia_errors::{NamedError, Result, names};
use mia_governance::events::{UnifierFailed, UnifierRead};
use serde_json::json;

use super::*;

const READINGS: &str = r#"{"mia": "It holds.", "miette": "It\nmatters."}"#;

#[tokio::test]
async fn the_readings_are_an_event_of_their_own_with_the_agents_angle() {
    for (agent, angle) in [
        ("build", "execution"),
        ("plan", "analysis"),
        ("explore", "discovery"),
        ("poet", "Writes verse"),
    ] {
        let json = json!({"unifier": true, "agent": {"poet": {"description": "Writes verse"}}});
        let engine = ScriptedEngine::new().says("Done.").says(READINGS);
        let agents = hooked()
            .engine("m", engine.clone())
            .build(config_of(json))
            .unwrap();
        let session = agents.new_session().agent(agent).await.unwrap();

        assert_eq!(session.prompt("Do it").await.unwrap().text, "Done.");
        assert_eq!(session.state().await.unwrap().history.len(), 2);
        let events = session.events().await.unwrap();
        let read = events
            .iter()
            .find_map(|it| it.get::<UnifierRead>())
            .unwrap();
        let shown = read.to_string();
        assert!(
            shown.starts_with("🧠 Mia: It holds.\n🌸 Miette: It") && shown.lines().count() == 2
        );
        let request = &engine.requests()[1];
        let material = request.messages.last().unwrap().text();
        assert!(request.system.contains(angle), "{}", request.system);
        assert!(material.contains("Do it") && material.contains("Done."));
    }
}

#[tokio::test]
async fn its_model_and_prompt_are_configurable_and_a_subagent_gets_no_reading() {
    let json = json!({"unifier": {"model": "m/tiny", "prompt": "Rhyme."}});
    let engine = ScriptedEngine::new()
        .says("Found.")
        .says("Done.")
        .says(READINGS);
    let agents = hooked()
        .engine("m", engine.clone())
        .build(config_of(json))
        .unwrap();
    let cx = agents.context("build", TurnOptions::new()).unwrap();
    cx.delegate(Delegation::new("explore", "Find it"))
        .await
        .unwrap();
    agents
        .new_session()
        .await
        .unwrap()
        .prompt("Do it")
        .await
        .unwrap();
    let requests = engine.requests();
    assert_eq!((requests.len(), requests[2].model.model()), (3, "tiny"));
    assert!(requests[2].system.starts_with("Rhyme."));
}

struct Troubled;

#[async_trait]
impl Engine for Troubled {
    async fn generate(
        &self,
        request: &ModelRequest,
        writer: &mut ReplyWriter,
        _: &Context,
    ) -> Result<StopReason> {
        match request.model.model() {
            "slow" => std::future::pending().await,
            "panicking" => panic!("on purpose"),
            "failing" => return Err(NamedError::new(names::api::INVALID_REQUEST, "no")),
            _ => writer.text("Done."),
        }
        Ok(StopReason::Complete)
    }
}

#[tokio::test(start_paused = true)]
async fn no_failure_of_the_unifier_fails_the_turn() {
    for model in ["slow", "panicking", "failing", "rambling"] {
        let json = json!({"unifier": {"model": format!("m/{model}")}});
        let agents = hooked()
            .engine("m", Troubled)
            .build(config_of(json))
            .unwrap();
        let session = agents.new_session().await.unwrap();
        assert_eq!(session.prompt("Do it").await.unwrap().text, "Done.");
        let events = session.events().await.unwrap();
        assert!(events.iter().any(|it| it.is::<UnifierFailed>()), "{model}");
    }
}
