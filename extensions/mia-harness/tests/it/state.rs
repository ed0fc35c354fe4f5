//! The state that modes share.

use mia_agents::testing::ScriptedEngine;
use mia_agents::{Context, tool_with_context};
use mia_harness::{Harnesses, Resolvers};
use serde_json::{Value, json};

use crate::{Host, mode, offered, outcomes};

fn counter() -> Value {
    let schema = json!({"properties": {"count": {"type": "integer"}}, "required": ["count"]});
    json!({"initialState": {"count": 0, "kept": true}, "stateSchema": {"$resolver": "mia.schema", "input": schema}})
}

fn count_up(state: &mut Value) {
    state["count"] = json!(state["count"].as_i64().unwrap() + 1);
}

#[tokio::test]
async fn a_change_that_does_not_fit_is_refused_from_the_model_and_from_the_host() {
    let engine = ScriptedEngine::new()
        .calls("state_write", json!({"changes": {"count": "many"}}))
        .calls("state_write", json!({"changes": {"count": 2}}))
        .says("Done.");
    let host = Host::new(&engine);
    let running = host.start(counter()).await;
    running.session().prompt("Count").await.unwrap();

    assert_eq!(
        outcomes(running.session()).await,
        ["harness.invalid_state", "ok"]
    );
    assert!(
        engine.requests()[1]
            .messages
            .last()
            .unwrap()
            .text()
            .contains("/count")
    );
    for unfit in [json!({}), json!({"count": 1, "notes": "x".repeat(300_000)})] {
        let refusal = running.state().update(|state| *state = unfit).await;
        assert_eq!(refusal.unwrap_err().name(), "harness.invalid_state");
    }
    assert_eq!(
        running.state().get().await.unwrap(),
        json!({"count": 2, "kept": true})
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn no_change_is_lost_among_many_writers() {
    let host = Host::new(&ScriptedEngine::new());
    let running = host
        .start(crate::with(counter(), json!({"storage": "fs://state.db"})))
        .await;
    let mut writers = Vec::new();
    for _ in 0..4 {
        let other = host
            .harnesses
            .resume("demo", running.session().id(), &host.agents)
            .await;
        writers.extend(std::iter::repeat_n(other.unwrap().state().clone(), 5));
    }
    let mut tasks = tokio::task::JoinSet::new();
    for state in writers {
        tasks.spawn(async move { state.update(count_up).await.unwrap() });
    }
    tasks.join_all().await;
    assert_eq!(running.state().get().await.unwrap()["count"], 20);
}

#[tokio::test]
async fn a_host_s_tool_reaches_the_state_and_the_model_may_be_kept_from_it() {
    let engine = ScriptedEngine::new()
        .calls("count", json!({}))
        .says("Done.");
    let slot = std::sync::Arc::new(std::sync::OnceLock::<Harnesses>::new());
    let harnesses = slot.clone();
    let count = tool_with_context("count", "Count", move |_: Value, cx: Context| {
        let harnesses = harnesses.get().unwrap().clone();
        async move { harnesses.state(&cx).await?.unwrap().update(count_up).await }
    });
    let host = Host::with(&engine, Resolvers::new(), |agents| agents.tool(count));
    slot.set(host.harnesses.clone()).unwrap();
    let modes = [mode("work", json!({"builtins": {"state_write": false}}))];
    let running = host
        .start(crate::with(counter(), json!({"modes": modes})))
        .await;
    running.session().prompt("Count").await.unwrap();

    assert_eq!(running.state().get().await.unwrap()["count"], 1);
    assert!(!offered(&engine.requests()[0]).contains(&"state_write"));
}

#[tokio::test]
async fn the_state_goes_with_its_session() {
    let host = Host::new(&ScriptedEngine::new());
    let running = host.start(counter()).await;
    host.agents
        .delete_session(running.session().id())
        .await
        .unwrap();

    assert!(running.state().update(count_up).await.is_err());
    assert!(host.agents.log().list("harness").await.unwrap().is_empty());
}
