use std::sync::Arc;

use mia_core::{
    Command, CommandOutput, CommandSpec, Config, Context, Engine, Hook, Message, ModelRequest,
    NamedError, Reply, ReplyWriter, Session, StopReason, ToolCall, async_trait, names,
};

use super::*;

/// Writes its pieces, and then waits until the turn is cancelled, if it `stalls`.
struct Streaming {
    pieces: Vec<String>,
    stalls: bool,
}

#[async_trait]
impl Engine for Streaming {
    async fn generate(
        &self,
        _: &ModelRequest,
        writer: &mut ReplyWriter,
        _: &Context,
    ) -> Result<StopReason> {
        self.pieces.iter().for_each(|piece| writer.text(piece));
        if self.stalls {
            std::future::pending::<()>().await;
        }
        Ok(StopReason::Complete)
    }
}

#[tokio::test]
async fn text_arrives_while_the_model_writes_and_a_cancel_ends_every_waiting_prompt() {
    let folder = TempDir::new().unwrap();
    let engine = Streaming {
        pieces: vec!["So ".into(), "far".into()],
        stalls: true,
    };
    let mia = Mia::bare(folder.path())
        .engine("slow", engine)
        .build()
        .unwrap();
    let mut editor = Editor::on(&mia).await;
    editor.send("session/prompt", words("One")).await;
    editor.send("session/prompt", words("Two")).await;
    while editor.said() != "So far" {
        editor.read().await;
    }
    editor.cancel().await;
    for _ in 0..2 {
        assert_eq!(stop_reason(&editor.next().await), "cancelled");
    }

    editor.send("session/prompt", words("Three")).await;
    while editor.said().matches("So far").count() < 2 {
        editor.read().await;
    }
    let withdrawal = json!({"method": "$/cancel_request", "params": {"requestId": editor.last_id}});
    editor.write(withdrawal).await;
    assert_eq!(stop_reason(&editor.next().await), "cancelled");
}

#[tokio::test]
async fn a_reply_is_shown_whole_and_once_when_its_deltas_outrun_the_editor() {
    let folder = TempDir::new().unwrap();
    let pieces: Vec<_> = (0..50_000).map(|n| format!("{n} ")).collect();
    let whole = pieces.concat();
    let engine = Streaming {
        pieces,
        stalls: false,
    };
    let mia = Mia::bare(folder.path())
        .engine("fast", engine)
        .build()
        .unwrap();
    let mut editor = Editor::on(&mia).await;
    assert_eq!(stop_reason(&editor.prompt("Count").await), "end_turn");
    assert!(editor.of_kind("agent_message_chunk").len() < 50_000);
    assert!(editor.said() == whole);
}

#[tokio::test]
async fn a_loaded_session_looks_as_it_did_live() {
    let ping = |n: u32| ToolCall::new("ping", json!({"n": n})).with_id("0");
    let mut first = Reply::new("Looking.").with_call(ping(1));
    first.reasoning = "Hm.".into();
    let engine = ScriptedEngine::new()
        .replies(first)
        .replies(Reply::default().with_call(ping(2)))
        .calls("missing", json!({}))
        .says("Found.");
    let folder = TempDir::new().unwrap();
    let mia = host(&folder, &engine).build().unwrap();
    let mut editor = Editor::on(&mia).await;
    editor.prompt("Look").await;
    editor
        .call("session/set_mode", json!({"modeId": "plan"}))
        .await;
    let calls = [
        "ping n=1 = completed",
        "ping n=2 = completed",
        "missing = failed",
    ];
    assert_eq!(editor.calls(), calls);
    assert_eq!(editor.said(), "Looking.Found.");

    let listed = editor.call("session/list", json!({})).await;
    assert_eq!(listed["result"]["sessions"][0]["title"], "Look");
    editor.call("session/close", json!({})).await;
    assert_eq!(
        error_name(&editor.prompt("Again").await),
        "session.not_found"
    );
    let loaded = editor.load(&mia).await;
    assert_eq!(loaded["result"]["modes"]["currentModeId"], "plan");
    assert_eq!(editor.updates[0]["sessionUpdate"], "user_message_chunk");
    assert_eq!(editor.updates[0]["content"]["text"], "Look");
    assert_eq!(
        editor.of_kind("agent_thought_chunk")[0]["content"]["text"],
        "Hm."
    );
    assert_eq!(editor.calls(), calls);
    assert_eq!(editor.said(), "Looking.Found.");

    editor.updates.clear();
    let resumed = editor
        .call("session/resume", json!({"cwd": folder.path()}))
        .await;
    assert_eq!(resumed["result"], loaded["result"]);
    assert_eq!(editor.said(), "");
}

#[tokio::test]
async fn a_limit_is_a_stop_reason_and_any_other_failure_is_named() {
    let engine = ScriptedEngine::new()
        .replies(Reply::new("Cut").with_stop(StopReason::Length))
        .calls("ping", json!({}))
        .fails(NamedError::new(names::api::UNAUTHORIZED, "no key"));
    let folder = TempDir::new().unwrap();
    let one_step = mia_core::Agent::new("build").with_steps(1);
    let mia = host(&folder, &engine).agent(one_step).build().unwrap();
    let mut editor = Editor::on(&mia).await;
    assert_eq!(stop_reason(&editor.prompt("One").await), "max_tokens");
    assert_eq!(
        stop_reason(&editor.prompt("Two").await),
        "max_turn_requests"
    );
    assert_eq!(
        error_name(&editor.prompt("Three").await),
        "api.unauthorized"
    );
}

#[cfg(unix)]
#[tokio::test]
async fn mentioned_files_and_images_reach_the_model() {
    let (folder, engine) = (TempDir::new().unwrap(), ScriptedEngine::new().says("Seen."));
    let mut editor = Editor::on(&host(&folder, &engine).build().unwrap()).await;
    let blocks = json!([
        {"type": "text", "text": "Compare"},
        {"type": "resource_link", "name": "a b.rs", "uri": "file:///src/a%20b.rs"},
        {"type": "text", "text": " with "},
        {"type": "resource", "resource": {"uri": "file:///c.md#L1:2", "text": "```\n@explore\n"}},
        {"type": "image", "mimeType": "image/png", "data": "AAAA"},
    ]);
    editor
        .call("session/prompt", json!({"prompt": blocks}))
        .await;
    let sent = engine.requests().remove(0).messages;
    let Some(Message::User(sent)) = sent.iter().next() else {
        panic!("{sent:?}")
    };
    let expected =
        "Compare `/src/a b.rs` with `/c.md` (L1:2)\n\n`/c.md` (L1:2):\n````\n```\n@explore\n````";
    assert_eq!(sent.text, expected);
    assert_eq!(sent.attachments[0].base64, "AAAA");
}

#[tokio::test]
async fn a_hosts_command_is_offered_and_may_change_the_mode_and_send_a_prompt() {
    struct Ponder;

    impl Hook for Ponder {
        fn commands(&self, _: &Config) -> Vec<Arc<dyn Command>> {
            vec![Arc::new(Self)]
        }
    }

    #[async_trait]
    impl Command for Ponder {
        fn spec(&self) -> CommandSpec {
            CommandSpec::new("ponder", "Think first").with_hint("TOPIC")
        }

        async fn run(&self, topic: &str, session: &Session) -> Result<CommandOutput> {
            session.switch_agent("plan").await?;
            Ok(CommandOutput::new("*switched*").with_prompt(format!("Think of {topic}")))
        }
    }

    let (folder, engine) = (
        TempDir::new().unwrap(),
        ScriptedEngine::new().says("Thought."),
    );
    let mut editor = Editor::on(&host(&folder, &engine).hook(Ponder).build().unwrap()).await;
    assert_eq!(
        error_name(&editor.prompt("/pondr").await),
        "command.not_found"
    );
    editor.prompt("/ponder tea").await;

    let offers = editor.of_kind("available_commands_update");
    let offered = offers[0]["availableCommands"].as_array().unwrap();
    let ponder =
        json!({"name": "ponder", "description": "Think first", "input": {"hint": "TOPIC"}});
    assert!(offers.len() == 1 && offered.contains(&ponder), "{offers:?}");
    assert_eq!(editor.said(), "```\n*switched*\n```\n\nThought.");
    assert_eq!(
        editor.of_kind("current_mode_update")[0]["currentModeId"],
        "plan"
    );
    assert_eq!(
        engine.requests()[0].messages.iter().next().unwrap().text(),
        "Think of tea"
    );
}

#[tokio::test]
async fn warnings_are_notices_where_the_editor_has_them_and_else_text() {
    let folder = TempDir::new().unwrap();
    let engine = ScriptedEngine::new().says("Fine.").says("Fine.");
    let mia = host(&folder, &engine).config(|loader| loader.json(r#"{"maxParallel": "many"}"#));
    let mia = mia.build().unwrap();
    let mut plain = Editor::on(&mia).await;
    plain.prompt("Hello").await;
    assert!(plain.said().contains("maxParallel"), "{}", plain.said());

    let capabilities = json!({"session": {"notices": {}}});
    let mut modern = Editor::connect(&mia, |acp| acp)
        .begin(&mia, capabilities)
        .await;
    modern.prompt("Hello").await;
    assert_eq!(modern.said(), "Fine.");
    assert!(
        modern.of_kind("notice")[0]["title"]
            .to_string()
            .contains("maxParallel")
    );
}

#[cfg(feature = "tools")]
#[tokio::test]
async fn a_to_do_list_is_shown_as_the_plan() {
    let list = json!({"tasks": [{"content": "Read", "status": "done"}, {"content": "Write"}]});
    let engine = ScriptedEngine::new()
        .calls("task_write", list)
        .says("Listed.");
    let folder = TempDir::new().unwrap();
    let mia = host(&folder, &engine).tool(mia_core::tools::task_write());
    let mut editor = Editor::on(&mia.build().unwrap()).await;
    editor.prompt("List it").await;
    assert_eq!(
        runs::plans(&editor),
        [["Read = completed", "Write = pending"]]
    );
}
