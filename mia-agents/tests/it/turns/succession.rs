//! A turn that passes to another agent.

use mia_agents::events::{AgentSwitched, TurnFinished};
use mia_agents::testing::ScriptedEngine;
use mia_agents::{Context, Reply, Tool, ToolCall, Usage, tool_with_context};
use serde_json::json;

use super::{Target, Touched, all, assert_acceptable, at, builder, config, outcomes, watch};

fn pass() -> impl Tool {
    tool_with_context("pass", "Hand over", |to: Target, cx: Context| async move {
        cx.hand_over(&to.path).map(|()| "passed")
    })
}

#[tokio::test]
async fn the_next_agent_takes_over_after_the_calls_of_the_reply() {
    let first = Reply::default()
        .with_call(ToolCall::new("pass", at("build")))
        .with_call(ToolCall::new("edit", at("early")))
        .with_usage(Usage::new(5, 1));
    let engine = ScriptedEngine::new()
        .replies(first)
        .calls("edit", at("late"))
        .says("Done.");
    let touched = Touched::default();
    let agents = builder(&engine).tool(pass()).tool(touched.tool());
    let agents = agents.build(config(json!({}))).unwrap();
    let session = agents.new_session().agent("plan").await.unwrap();

    let (events, answer) = watch(session.prompt("Go")).await;
    assert_eq!(answer.unwrap().usage, Usage::new(5, 1));
    assert_eq!(touched.paths(), ["late"]);
    assert_eq!(all::<AgentSwitched>(&events).len(), 1);
    assert_eq!(all::<TurnFinished>(&events).len(), 1);
    let state = agents
        .session(session.id())
        .await
        .unwrap()
        .state()
        .await
        .unwrap();
    assert_eq!(state.agent, "build");
    assert_eq!(
        outcomes(&state.history),
        ["ok", "tool.permission_denied", "ok"]
    );
    assert_acceptable(&state.history);
}

#[tokio::test]
async fn handing_over_does_not_renew_the_steps() {
    let again = |_: &_| Ok(Reply::default().with_call(ToolCall::new("pass", at("build"))));
    let engine = ScriptedEngine::new().otherwise(again);
    let config = config(json!({"agent": {"build": {"steps": 3}}}));
    let agents = builder(&engine).tool(pass()).build(config).unwrap();
    let error = agents
        .new_session()
        .await
        .unwrap()
        .prompt("Go")
        .await
        .unwrap_err();
    assert_eq!(error.name(), "session.limit_reached");
    assert_eq!(engine.requests().len(), 3);
}
