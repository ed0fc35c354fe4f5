//! A mode's limits hold however its session is reached.

use std::sync::Arc;

use mia_agents::testing::{RecordingApprover, ScriptedEngine};
use mia_agents::{
    Agents, Config, Consent, Context, Hook, Reply, TaskTool, TurnOptions, TurnSetup, async_trait,
    tool,
};
use mia_errors::Result;
use mia_harness::Resolvers;
use mia_policy::Workspace;
use mia_runtime::MemoryStore;
use serde_json::{Value, json};

use crate::{Host, frontmatter, markdown, mode, offered, outcomes, writing};

const DENIED: &str = "tool.permission_denied";

/// As the MCP servers do that an editor brings to each turn.
struct AddsTool;

#[async_trait]
impl Hook for AddsTool {
    async fn before_turn(&self, turn: &mut TurnSetup, _: &Context) -> Result<()> {
        let deploy = tool("deploy", "Deploy", |_: Value| async { Ok("deployed") });
        turn.tools.push(Arc::new(deploy));
        Ok(())
    }
}

#[tokio::test]
async fn a_later_hook_adds_nothing_to_a_list_of_tools() {
    for (changes, expected) in [(json!({"tools": "read"}), DENIED), (json!({}), "ok")] {
        let engine = ScriptedEngine::new()
            .calls("deploy", json!({}))
            .says("Done.");
        let host = Host::new(&engine);
        let running = host.start(json!({"modes": [mode("work", changes)]})).await;
        let options = TurnOptions::new().with_hook(AddsTool);
        running
            .session()
            .prompt("Go")
            .options(options)
            .await
            .unwrap();

        assert_eq!(outcomes(running.session()).await, [expected]);
        let is_offered = offered(&engine.requests()[0]).contains(&"deploy");
        assert_eq!(is_offered, expected == "ok");
    }
}

#[tokio::test]
async fn no_turn_is_taken_without_the_hook_or_in_a_subagent_s_session() {
    let task = json!({"subagent_type": "general", "prompt": "Help"});
    let engine = ScriptedEngine::new()
        .calls("task", task.clone())
        .calls("task", task)
        .otherwise(|_| Ok(Reply::new("Done.")));
    let store = Arc::new(MemoryStore::new());
    let host = Host::with(&engine, Resolvers::new(), |agents| {
        agents.store(store.clone()).hook(TaskTool::new())
    });
    let running = host.start(json!({})).await;
    running.session().prompt("Go").await.unwrap();
    let config = Config::loader(host.project.path()).bare().load().unwrap();
    let without = Agents::builder().engine("scripted", engine.clone());
    let without = without.store(store).build(config).unwrap();

    let sessions = host.agents.sessions().await.unwrap();
    assert_eq!(sessions.len(), 3);
    for created in sessions {
        let with_hook = created.parent.as_ref().map(|_| &host.agents);
        for agents in with_hook.into_iter().chain([&without]) {
            let id = &created.session_id;
            let session = match &created.parent {
                Some(parent) => agents.child_session(parent, id).await.unwrap(),
                None => agents.session(id).await.unwrap(),
            };
            let error = session.prompt("Go on").await.unwrap_err();
            assert_eq!(error.name(), "api.invalid_request");
            assert!(error.message().contains("harness"), "{error}");
        }
    }
    running.session().prompt("Go on").await.unwrap();
}

#[tokio::test]
async fn a_mode_s_permissions_end_with_it() {
    let think = json!({
        "builtins": {"submit_plan": "required"}, "transitionsTo": "act",
        "permissions": {"$resolver": "mia.policy", "input": {"edit": "deny"}},
    });
    let engine = ScriptedEngine::new()
        .calls("write", writing("a.txt"))
        .calls("submit_plan", json!({"plan": "Write."}))
        .calls("write", writing("a.txt"))
        .says("Done.");
    let host = Host::new(&engine);
    let modes = [mode("think", think), mode("act", json!({}))];
    let running = host.start(json!({"modes": modes})).await;
    running.session().prompt("Go").await.unwrap();
    assert_eq!(outcomes(running.session()).await, [DENIED, "ok", "ok"]);
}

#[tokio::test]
async fn the_copy_of_the_manifest_in_a_worktree_asks_too() {
    let engine = ScriptedEngine::new()
        .calls("write", writing(".harness/demo.md"))
        .calls("write", writing("a.txt"))
        .says("Done.");
    let user = RecordingApprover::new(Consent::no(""));
    let host = Host::with(&engine, Resolvers::new(), |agents| {
        agents.approver(user.clone())
    });
    host.write(".harness/demo.md", &markdown(&frontmatter(json!({}))));
    let running = host.harnesses.start("demo", &host.agents).await.unwrap();
    let copy = tempfile::tempdir().unwrap();
    let options = TurnOptions::new().with_workspace(Workspace::new(copy.path()));
    running
        .session()
        .prompt("Go")
        .options(options)
        .await
        .unwrap();

    assert_eq!(outcomes(running.session()).await, [DENIED, "ok"]);
    assert_eq!(user.asked().len(), 1);
}
