use mia_core::{Context, Question, Reply, Secret, ToolCall};

use super::*;

fn deploying() -> ScriptedEngine {
    ScriptedEngine::new().otherwise(|request| match request.messages.iter().last() {
        Some(mia_core::Message::Tool(_)) => Ok(Reply::new("Over.")),
        _ => Ok(Reply::new("Now.").with_call(ToolCall::new("deploy", json!({})))),
    })
}

#[tokio::test]
async fn only_an_offered_yes_lets_a_call_run() {
    let selected = |id| json!({"result": {"outcome": {"outcome": "selected", "optionId": id}}});
    for (mut answer, status, stop) in [
        (selected("once"), "completed", "end_turn"),
        (selected("reject"), "failed", "end_turn"),
        (selected("yes"), "failed", "end_turn"),
        (json!({"result": {}}), "failed", "end_turn"),
        (
            json!({"error": {"code": -32603, "message": "no"}}),
            "failed",
            "end_turn",
        ),
        (
            json!({"result": {"outcome": {"outcome": "cancelled"}}}),
            "failed",
            "cancelled",
        ),
    ] {
        let folder = TempDir::new().unwrap();
        let mut editor = Editor::on(&host(&folder, &deploying()).build().unwrap()).await;
        let question = editor.prompt("Deploy").await;
        assert_eq!(editor.said(), "Now.");
        assert_eq!(editor.calls(), ["deploy = pending"]);
        let shown = &editor.of_kind("tool_call")[0]["toolCallId"];
        assert_eq!(question["params"]["toolCall"]["toolCallId"], *shown);

        answer["id"] = question["id"].clone();
        editor.write(answer.clone()).await;
        assert_eq!(stop_reason(&editor.next().await), stop, "{answer}");
        assert_eq!(editor.calls(), [format!("deploy = {status}")], "{answer}");
    }
}

#[tokio::test]
async fn always_holds_for_the_session_or_the_project() {
    let folder = TempDir::new().unwrap();
    let mia = host(&folder, &deploying()).build().unwrap();
    for reach in ["session", "project"] {
        let mut editor = Editor::on(&mia).await;
        let question = editor.prompt("Deploy").await;
        editor.choose(&question, reach).await;
        assert_eq!(stop_reason(&editor.prompt("Again").await), "end_turn");
    }
    let mut editor = Editor::on(&mia).await;
    assert_eq!(stop_reason(&editor.prompt("Deploy").await), "end_turn");
    assert_eq!(editor.calls(), ["deploy = completed"]);
}

#[tokio::test]
async fn a_question_shows_the_whole_call_and_no_secret() {
    let target = format!("{}\u{202e} the-end", "x".repeat(500));
    let arguments = json!({"target": target, "key": "sk-very-secret-1"});
    let (folder, engine) = (
        TempDir::new().unwrap(),
        ScriptedEngine::new().calls("deploy", arguments),
    );
    let mia = host(&folder, &engine).build().unwrap();
    mia.agents()
        .log()
        .secrets()
        .add(&Secret::new("sk-very-secret-1"));
    let mut editor = Editor::on(&mia).await;
    let question = editor.prompt("Deploy").await;
    let shown = question["params"]["toolCall"]["content"][0]["content"]["text"]
        .as_str()
        .unwrap();
    assert!(shown.contains("x\\u{202e} the-end"), "{shown}");
    assert!(!format!("{question}{:?}", editor.updates).contains("very-secret"));
}

#[tokio::test]
async fn a_mode_chosen_in_mid_turn_takes_the_next_one() {
    let folder = TempDir::new().unwrap();
    let mia = host(&folder, &deploying()).build().unwrap();
    let mut editor = Editor::on(&mia).await;
    let question = editor.prompt("Deploy").await;
    let changed = editor
        .call("session/set_mode", json!({"modeId": "plan"}))
        .await;
    assert_eq!(changed["result"], json!({}));
    assert!(
        editor
            .said()
            .contains("`plan` takes over with the next prompt")
    );
    assert_eq!(
        stop_reason(&editor.choose(&question, "once").await),
        "end_turn"
    );
    assert!(editor.of_kind("current_mode_update").is_empty());
    assert_eq!(
        editor.load(&mia).await["result"]["modes"]["currentModeId"],
        "plan"
    );
}

#[tokio::test]
async fn a_mode_that_could_not_be_set_does_not_take_over_later() {
    let folder = TempDir::new().unwrap();
    let mia = host(&folder, &deploying()).build().unwrap();
    let mut busy = Editor::on(&mia).await;
    let mut other = Editor::on(&mia).await;
    other.session = busy.session.clone();
    other.load(&mia).await;
    let question = busy.prompt("Deploy").await;
    let refused = other
        .call("session/set_mode", json!({"modeId": "plan"}))
        .await;
    assert_eq!(error_name(&refused), "session.busy");
    busy.choose(&question, "session").await;

    assert_eq!(stop_reason(&other.prompt("Again").await), "end_turn");
    assert_eq!(
        other.load(&mia).await["result"]["modes"]["currentModeId"],
        "build"
    );
}

#[tokio::test]
async fn an_agents_question_is_a_form_or_else_a_choice() {
    let ask = |_: serde_json::Map<String, Value>, cx: Context| async move {
        let question = Question::new("Which?").with_choices(["tea", "milk"]);
        Ok(cx.ask(question).await?.unwrap_or_default())
    };
    let filled = json!({"action": "accept", "content": {"answer": "water"}});
    let chosen = json!({"outcome": {"outcome": "selected", "optionId": "1"}});
    for (capabilities, method, result, heard) in [
        (
            json!({"elicitation": {"form": {}}}),
            "elicitation/create",
            filled,
            "water",
        ),
        (json!({}), "session/request_permission", chosen, "milk"),
    ] {
        let engine = ScriptedEngine::new().calls("ping", json!({})).says("Good.");
        let folder = TempDir::new().unwrap();
        let mia = host(&folder, &engine).tool(mia_core::tool_with_context("ping", "Ask", ask));
        let mia = mia.build().unwrap();
        let mut editor = Editor::connect(&mia, |acp| acp)
            .begin(&mia, capabilities)
            .await;
        let question = editor.prompt("Ask me").await;
        assert_eq!(question["method"], method);
        editor.reply(&question, result).await;
        assert_eq!(
            engine.requests()[1].messages.iter().last().unwrap().text(),
            heard
        );
    }
}

#[cfg(feature = "tools")]
#[tokio::test]
async fn no_part_of_a_call_is_lost_to_a_diff() {
    let long = format!("{}UNSEEN\n", "a line of the file\n".repeat(20_000));
    let lookalike = "--- a\n+++ a\nUNSEEN\n@@ -1 +1 @@\n-teh\n+the\n";
    for (tool, arguments) in [
        ("write", json!({"path": "a.txt", "content": long})),
        (
            "task",
            json!({"subagent_type": "general", "prompt": lookalike}),
        ),
    ] {
        let folder = TempDir::new().unwrap();
        let mia = host(&folder, &ScriptedEngine::new().calls(tool, arguments))
            .config(|loader| loader.json(r#"{"permission": {"edit": "ask", "task": "ask"}}"#))
            .tool(mia_core::tools::write())
            .hook(mia_core::TaskTool::new());
        let mut editor = Editor::on(&mia.build().unwrap()).await;
        let question = editor.prompt("Go").await;
        let shown = question["params"]["toolCall"]["content"].to_string();
        assert!(shown.contains("UNSEEN"), "{tool}");
    }
}
