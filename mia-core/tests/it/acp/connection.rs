use mia_core::events::TurnFailed;
use mia_core::{CancellationToken, StreamId, names};

use super::*;

#[tokio::test]
async fn bad_requests_get_errors_and_the_connection_goes_on() {
    let (folder, engine) = (
        TempDir::new().unwrap(),
        ScriptedEngine::new().says("Still here."),
    );
    let mia = host(&folder, &engine).build().unwrap();
    let mut editor = Editor::on(&mia).await;
    let new = |cwd: &std::path::Path| json!({"cwd": cwd, "mcpServers": []});
    let audio = json!({"prompt": [{"type": "audio", "data": "", "mimeType": "audio/wav"}]});
    let unknown =
        json!({"sessionId": "ses_0", "cwd": folder.path(), "mcpServers": [], "prompt": []});
    for (method, params, code, cause) in [
        (
            "session/new",
            new("src".as_ref()),
            -32602,
            "not an absolute path",
        ),
        (
            "session/new",
            new(&folder.path().join("gone")),
            -32602,
            "cannot be opened",
        ),
        ("session/new", json!({"cwd": 7}), -32602, ""),
        ("session/load", unknown.clone(), -32002, "has no session"),
        ("session/prompt", unknown, -32002, "is not open"),
        ("session/prompt", words(" \r\n"), -32602, "is empty"),
        ("session/prompt", audio, -32602, "no audio"),
        ("session/prompt", words("/run"), -32602, "`/run REQUEST`"),
        ("session/prompt", words("/resume run_0"), -32002, "run_0"),
        (
            "session/set_mode",
            json!({"modeId": "general"}),
            -32002,
            "build, explore, plan",
        ),
        ("session/delete", json!({}), -32601, ""),
        ("no/such", json!({}), -32601, ""),
    ] {
        let error = editor.call(method, params).await["error"].take();
        assert_eq!(error["code"], code, "{method}: {error}");
        assert!(
            error["message"].as_str().unwrap().contains(cause),
            "{error}"
        );
    }
    editor.input.write_all(b"{\"id\": \r\n").await.unwrap();
    assert_eq!(editor.next().await["error"]["code"], -32700);
    let newer = editor
        .call("initialize", json!({"protocolVersion": 9}))
        .await;
    assert_eq!(newer["result"]["protocolVersion"], 1, "{newer}");

    assert_eq!(stop_reason(&editor.prompt("Hello").await), "end_turn");
    assert_eq!(editor.said(), "Still here.");
    editor.hang_up().await.unwrap();
}

#[tokio::test]
async fn however_it_ends_nothing_is_approved_and_the_turn_records_its_end() {
    for ending in ["input", "output", "shutdown"] {
        let (folder, engine) = (TempDir::new().unwrap(), ScriptedEngine::new());
        let engine = engine.otherwise(|_| {
            let call = mia_core::ToolCall::new("deploy", json!({}));
            Ok(mia_core::Reply::default().with_call(call))
        });
        let (mia, shutdown) = (
            host(&folder, &engine).build().unwrap(),
            CancellationToken::new(),
        );
        let editor = Editor::connect(&mia, |acp| acp.shutdown(shutdown.clone()));
        let mut editor = editor.begin(&mia, json!({})).await;
        let id = StreamId::new(editor.session.as_str().unwrap());
        editor.prompt("Deploy").await;

        match ending {
            "input" => editor.hang_up().await.unwrap(),
            "output" => {
                editor.output = BufReader::new(tokio::io::duplex(1).0).lines();
                editor.send("session/list", json!({})).await;
                let error = editor.agent.await.unwrap().unwrap_err();
                assert_eq!(error.name(), names::acp::CONNECTION_FAILED);
            }
            _ => {
                shutdown.cancel();
                assert_eq!(stop_reason(&editor.next().await), "cancelled");
                editor.agent.await.unwrap().unwrap();
            }
        }
        let events = mia.session(&id).await.unwrap().events().await.unwrap();
        assert!(events.last().unwrap().is::<TurnFailed>(), "{ending}");
        assert!(events.iter().all(|it| it.event_type() != "tool.started"));
    }
}

#[tokio::test]
async fn what_came_before_the_end_of_the_input_is_answered() {
    let folder = TempDir::new().unwrap();
    let mia = host(&folder, &ScriptedEngine::new()).build().unwrap();
    let mut editor = Editor::connect(&mia, |acp| acp.name("helper", "2.0"));
    editor
        .send("initialize", json!({"protocolVersion": 1}))
        .await;
    editor
        .send(
            "session/new",
            json!({"cwd": folder.path(), "mcpServers": []}),
        )
        .await;
    editor.input.shutdown().await.unwrap();
    assert_eq!(editor.next().await["result"]["agentInfo"]["name"], "helper");
    assert!(editor.next().await["result"]["sessionId"].is_string());
    editor.hang_up().await.unwrap();
}

#[tokio::test]
async fn a_line_without_end_is_refused() {
    let acp = Acp::new(tokio::io::repeat(b' '), tokio::io::sink());
    let error = acp
        .serve(|folder| async { Mia::bare(folder).build() })
        .await
        .unwrap_err();
    assert!(error.message().contains("over 64 MiB"), "{error}");
}

#[tokio::test]
async fn a_subagents_session_can_be_loaded_and_not_prompted() {
    let (folder, engine) = (TempDir::new().unwrap(), ScriptedEngine::new());
    let mia = host(&folder, &engine).build().unwrap();
    let parent = mia.new_session().await.unwrap();
    let child = mia.new_session().parent(parent.id().clone());
    let child = child.await.unwrap();
    let mut editor = Editor::on(&mia).await;
    editor.session = json!(child.id());

    assert!(editor.load(&mia).await["result"].is_object());

    assert_eq!(error_name(&editor.prompt("Go").await), "session.read_only");
    assert!(engine.requests().is_empty());
}
