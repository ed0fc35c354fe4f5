use std::sync::Arc;

use mia_agents::testing::{RecordingApprover, ScriptedEngine};
use mia_agents::{Agents, Consent, TurnOptions};
use mia_runtime::MemoryStore;
use serde_json::json;

use crate::project::{Project, call, ok};

#[tokio::test]
async fn a_question_reaches_the_approver_or_nobody() {
    let project = Project::with(&[]);
    let agents = project.agents("{}", Agents::builder().tool(mia_tools::ask_user()));
    let approver = Arc::new(RecordingApprover::new(Consent::Once).with_answer("red"));
    let question = json!({"question": "Which colour?", "choices": ["red", "blue"]});

    let cx = agents
        .context("build", TurnOptions::new().with_approver(approver.clone()))
        .unwrap();
    assert_eq!(
        ok(call(&cx, "ask_user", question.clone()).await),
        "The user answered: red"
    );
    assert_eq!(approver.questions()[0].choices, ["red", "blue"]);
    let alone = agents.context("build", TurnOptions::new()).unwrap();
    assert!(ok(call(&alone, "ask_user", question).await).starts_with("Nobody answered."));
}

#[tokio::test]
async fn the_to_do_list_survives_a_restart() {
    let project = Project::with(&[]);
    let store = Arc::new(MemoryStore::new());
    let engine = Arc::new(
        ScriptedEngine::new()
            .calls("task_write", json!({"tasks": [{"content": "old"}]}))
            .calls(
                "task_write",
                json!({"tasks": [{"content": "a", "status": "completed"}, {"content": "b"}]}),
            )
            .calls("task_write", json!({"tasks": "not a list"}))
            .says("later")
            .calls("task_check", json!({}))
            .says("done"),
    );
    let start = || {
        let builder = Agents::builder()
            .engine("script", engine.clone())
            .store(store.clone());
        project.agents(
            "{}",
            builder
                .tool(mia_tools::task_write())
                .tool(mia_tools::task_check()),
        )
    };
    let session = start().new_session().await.unwrap();
    session.prompt("plan").await.unwrap();
    start()
        .session(session.id())
        .await
        .unwrap()
        .prompt("go on")
        .await
        .unwrap();
    let last = engine.requests().pop().unwrap();
    assert_eq!(
        last.messages.last().unwrap().text(),
        "1 of 2 still open:\n- b"
    );
}
