//! The `subagent` tool.

use mia_agents::testing::ScriptedEngine;
use serde_json::{Value, json};

use crate::{Host, mode, offered, outcomes, with, writing};

fn harness(of_mode: Value, of_helper: Value) -> Value {
    let helper =
        json!({"id": "helper", "name": "Helper", "description": "Helps", "agent": "general"});
    let work = with(json!({"builtins": {"subagent": true}}), of_mode);
    json!({"modes": [mode("work", work)], "subagents": [with(helper, of_helper)]})
}

fn errand() -> Value {
    json!({"id": "helper", "prompt": "Help"})
}

#[tokio::test]
async fn a_subagent_has_its_own_prompt_model_and_tools_and_the_history_only_if_forked() {
    for forked in [false, true] {
        let engine = ScriptedEngine::new()
            .calls("subagent", errand())
            .says("Helped.")
            .says("Done.");
        let helper = json!({
            "forked": forked, "model": "scripted/small", "prompt": {"blocks": ["Be quick."]},
            "allowedWorkspaceTools": ["read"], "allowedHarnessTools": ["task_write", "ask_user"],
        });
        let of_mode = json!({"builtins": {"subagent": true, "ask_user": false}});
        let host = Host::new(&engine);
        let running = host.start(harness(of_mode, helper)).await;
        running.session().prompt("The secret is 7").await.unwrap();

        let requests = engine.requests();
        let child = &requests[1];
        assert_eq!(
            (child.model.model(), offered(child)),
            ("small", vec!["read", "task_write"])
        );
        assert!(child.system.contains("Be quick.") && !child.system.contains("Demo"));
        assert_eq!(
            child.messages.iter().any(|it| it.text().contains("secret")),
            forked
        );
        assert_eq!(requests[2].messages.last().unwrap().text(), "Helped.");
    }
}

#[tokio::test]
async fn a_subagent_stays_within_its_steps_and_the_mode_s_rules() {
    let engine = ScriptedEngine::new()
        .calls("subagent", errand())
        .calls("write", writing("a.txt"))
        .calls("write", writing("b.txt"))
        .says("The parent goes on.");
    let rules =
        json!({"permissions": {"$resolver": "mia.policy", "input": {"edit": {"a.txt": "deny"}}}});
    let host = Host::new(&engine);
    let running = host.start(harness(rules, json!({"maxSteps": 2}))).await;

    assert_eq!(
        running.session().prompt("Go").await.unwrap().text,
        "The parent goes on."
    );
    assert_eq!(outcomes(running.session()).await, ["session.limit_reached"]);
    assert_eq!(
        (host.read("a.txt").is_some(), host.read("b.txt").is_some()),
        (false, true)
    );
}

#[tokio::test]
async fn a_read_only_mode_gets_no_writing_subagent() {
    for (agent, expected) in [("general", "tool.permission_denied"), ("explore", "ok")] {
        let engine = ScriptedEngine::new()
            .calls("subagent", errand())
            .says("One.")
            .says("Two.");
        let host = Host::new(&engine);
        let running = host
            .start(harness(json!({"agent": "plan"}), json!({"agent": agent})))
            .await;
        running.session().prompt("Go").await.unwrap();
        assert_eq!(outcomes(running.session()).await, [expected]);
    }
}

#[tokio::test]
async fn a_subagent_that_calls_itself_stops_at_the_depth_limit() {
    let engine = ScriptedEngine::new().otherwise(|request| {
        let call = mia_agents::ToolCall::new("subagent", errand());
        Ok(match request.messages.last().unwrap() {
            mia_agents::Message::Tool(result) => mia_agents::Reply::new(&result.text),
            _ => mia_agents::Reply::default().with_call(call),
        })
    });
    let host = Host::new(&engine);
    let running = host
        .start(harness(
            json!({}),
            json!({"allowedHarnessTools": ["subagent"]}),
        ))
        .await;
    let answer = running.session().prompt("Go").await.unwrap();
    assert!(answer.text.contains("depth 4"), "{}", answer.text);
}
