//! A turn that passes to another agent.

use std::time::Duration;

use mia_agents::events::{AgentSwitched, TurnFinished};
use mia_agents::testing::ScriptedEngine;
use mia_agents::{
    Context, Hook, Reply, TaskTool, Tool, ToolCall, TurnSetup, Usage, async_trait,
    tool_with_context,
};
use mia_errors::{NamedError, Result, names};
use mia_policy::{Policy, Rule, Workspace};
use serde_json::json;

use super::{Target, Touched, all, assert_acceptable, at, builder, config, outcomes, task, watch};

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

/// Sets its bounds by the user's words, which it sees only once.
struct OnInput<F>(F);

#[async_trait]
impl<F: Fn(&Context) + Send + Sync + 'static> Hook for OnInput<F> {
    async fn before_turn(&self, turn: &mut TurnSetup, cx: &Context) -> Result<()> {
        if turn.input.is_some() && cx.depth() == 0 {
            (self.0)(cx);
        }
        Ok(())
    }
}

#[tokio::test]
async fn the_work_s_ceilings_bind_the_next_agents_and_their_subagents() {
    let engine = ScriptedEngine::new()
        .calls("pass", at("plan"))
        .calls("pass", at("build"))
        .calls("edit", at("work"))
        .calls("edit", at("agent"))
        .calls("task", task("general", "Try it"))
        .calls("edit", at("work"))
        .says("Refused.")
        .says("Done.");
    let bounds = OnInput(|cx: &Context| {
        cx.restrict(&Policy::ceiling([Rule::deny("edit", "work")]));
        cx.restrict_until_hand_over(&Policy::ceiling([Rule::deny("edit", "agent")]));
    });
    let touched = Touched::default();
    let agents = builder(&engine).tool(pass()).tool(touched.tool());
    let agents = agents.hook(bounds).hook(TaskTool::new());
    let config = config(json!({"agent": {"plan": {"permission": {"pass": "allow"}}}}));
    let session = agents.build(config).unwrap().new_session().await.unwrap();

    assert_eq!(session.prompt("Go").await.unwrap().text, "Done.");
    assert_eq!(touched.paths(), ["agent"]);
}

#[tokio::test(start_paused = true)]
async fn the_workspace_and_the_time_limit_pass_to_the_next_agent() {
    let copy = tempfile::tempdir().unwrap();
    let workspace = Workspace::new(copy.path());
    let expected = workspace.cwd().display().to_string();
    let bounds = OnInput(move |cx: &Context| cx.relocate(workspace.clone()));
    let late = NamedError::new(names::budget::EXCEEDED, "too late");
    let hurry = tool_with_context("hurry", "", move |_: Target, cx: Context| {
        cx.fail_after(Duration::from_secs(60), late.clone());
        async { Ok("") }
    });
    let wait = tool_with_context("wait", "", |_: Target, cx: Context| async move {
        let hour = tokio::time::sleep(Duration::from_secs(3600));
        let _ = cx.until_cancelled(hour).await;
        Ok(cx.cwd().display().to_string())
    });
    let engine = ScriptedEngine::new()
        .calls("hurry", at(""))
        .calls("pass", at("build"))
        .calls("wait", at(""))
        .says("Done.");
    let agents = builder(&engine).tool(pass()).tool(hurry).tool(wait);
    let agents = agents.hook(bounds).build(config(json!({}))).unwrap();
    let session = agents.new_session().await.unwrap();

    let error = session.prompt("Go").await.unwrap_err();
    assert_eq!(error.message(), "too late");
    let history = session.state().await.unwrap().history;
    assert_eq!(history.last().unwrap().text(), expected);
}
