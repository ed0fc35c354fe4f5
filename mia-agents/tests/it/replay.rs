//! Recording an engine, and playing it back.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use mia_agents::testing::{Recording, ScriptedEngine};
use mia_agents::{
    Agents, Attachment, Config, Context, Engine, Message, ModelInfo, ModelRef, ModelRequest, Price,
    Reply, ReplyWriter, RetryPolicy, StopReason, ToolCall, ToolSpec, TurnOptions, Usage,
    UserMessage, async_trait, tool,
};
use mia_errors::{NamedError, Result, names};
use mia_runtime::StreamId;
use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

const KEY: &str = "planted-key-0123456789";

fn agents(engine: impl Engine, root: &Path) -> Agents {
    let config = Config::loader(root)
        .bare()
        .json(r#"{"permission": "allow"}"#)
        .load()
        .unwrap();
    let echo = tool(
        "echo",
        "Repeat",
        |arguments: serde_json::Map<String, Value>| async move {
            Ok(format!(
                "{} in {}",
                Value::from(arguments),
                StreamId::random("job")
            ))
        },
    );
    let builder = Agents::builder().retry(RetryPolicy::new(1, Duration::ZERO));
    builder
        .engine("model", engine)
        .tool(echo)
        .build(config)
        .unwrap()
}

async fn ask(engine: impl Engine, request: ModelRequest) -> Result<Reply> {
    let root = tempdir().unwrap();
    agents(engine, root.path())
        .context("build", TurnOptions::new())?
        .generate(request)
        .await
}

fn blank() -> (Recording, TempDir) {
    let folder = tempdir().unwrap();
    (
        Recording::at(folder.path().join("new/session.json")),
        folder,
    )
}

fn stored(folder: &TempDir) -> String {
    std::fs::read_to_string(folder.path().join("new/session.json")).unwrap()
}

fn parrot() -> ScriptedEngine {
    ScriptedEngine::new()
        .otherwise(|request| Ok(Reply::new(request.messages.last().unwrap().text())))
}

#[tokio::test]
async fn a_session_replays_in_another_folder_with_its_retries_and_cost() {
    let (recording, folder) = blank();
    let (then, now) = (tempdir().unwrap(), tempdir().unwrap());
    let file = |root: &TempDir| root.path().canonicalize().unwrap().join("a.txt");
    let mut info = ModelInfo::default();
    (info.price, info.context_tokens) = (Some(Price::new(1e6, 1e6)), Some(9000));
    let real = ScriptedEngine::new()
        .with_info(info)
        .fails(NamedError::new(names::api::UNAVAILABLE, "busy"))
        .calls("echo", json!({"path": file(&then)}))
        .replies(Reply::new("Done.").with_usage(Usage::new(2, 1)));
    let session = agents(recording.record(real), then.path())
        .new_session()
        .await
        .unwrap();
    let recorded = session.prompt("Go.").await.unwrap();
    assert!(!stored(&folder).contains(then.path().to_str().unwrap()));
    assert_eq!(
        stored(&folder).matches("tool echo").count(),
        1,
        "a request repeats the one before"
    );

    let replay = recording.replay().unwrap();
    assert!(
        replay
            .check_finished()
            .unwrap_err()
            .message()
            .contains("3 of its requests")
    );
    let agents = agents(replay.clone(), now.path());
    let session = agents.new_session().await.unwrap();
    let replayed = session.prompt("Go.").await.unwrap();
    assert_eq!(
        (replayed.text, replayed.usage),
        (recorded.text, Usage::new(2, 1).with_cost(3.0))
    );
    let history = session.state().await.unwrap().history;
    assert!(
        history
            .get(2)
            .unwrap()
            .text()
            .contains(file(&now).to_str().unwrap()),
        "{history:?}"
    );
    assert_eq!(replay.check_finished(), Ok(()));
    let cx = agents.context("build", TurnOptions::new()).unwrap();
    assert_eq!(
        cx.model_info(&ModelRef::new("model", "default"))
            .context_tokens,
        Some(9000)
    );

    let error = session.prompt("More.").await.unwrap_err();
    assert!(error.message().contains("played to its end"), "{error}");
}

#[tokio::test]
async fn what_varies_between_runs_is_ignored_and_put_back() {
    let temp = |name: &str| {
        std::env::temp_dir()
            .join(name)
            .join("x")
            .display()
            .to_string()
    };
    let [a, b, c] = [(); 3].map(|()| StreamId::random("ses"));
    // What was recorded, what is asked now, and the reply if they count as the same.
    let same = |then: String, now: String| (then, now.clone(), Some(now));
    let cases = [
        (
            "On 2026-01-31.".into(),
            "On 2027-02-01.".into(),
            Some("On 2026-01-31.".into()),
        ),
        (
            "2026-01-31T10:00:00.5Z".into(),
            "2026-02-01T11:02:03.125Z".into(),
            Some("2026-01-31T10:00:00.5Z".into()),
        ),
        same(temp(".tmpAAAAAA"), temp(".tmpBBBBBB")),
        same(format!("é {a}, {b}, {a}"), format!("é {b}, {c}, {b}")),
        same(
            "0b0e7a52-1c1d-4e5f-8a9b-0c1d2e3f4a5b".into(),
            "ffffffff-1c1d-4e5f-8a9b-000000000000".into(),
        ),
        (format!("{a} {a}"), format!("{b} {c}"), None),
        (temp("notes"), temp("other"), None),
        (
            "max_parallelismsetting".into(),
            "max_parallelismoptions".into(),
            None,
        ),
        ("version 2026-01".into(), "version 2026-02".into(), None),
    ];
    for (then, now, reply) in cases {
        let (recording, _folder) = blank();
        ask(recording.record(parrot()), ModelRequest::new("", &then))
            .await
            .unwrap();
        let replayed = ask(recording.replay().unwrap(), ModelRequest::new("", &now)).await;
        assert_eq!(replayed.ok().map(|reply| reply.text), reply, "{then}");
    }
}

#[tokio::test]
async fn a_change_to_any_part_fails_with_a_diff() {
    let (recording, _folder) = blank();
    let original = || ModelRequest::new("Be brief.\nBe kind.", "Hello.");
    ask(recording.record(parrot()), original()).await.unwrap();
    type Change = fn(&mut ModelRequest);
    let changes: [(Change, &str); 6] = [
        (
            |it| it.system = "Be brief.\nBe firm.".into(),
            "   | Be brief.\n-  | Be kind.\n+  | Be firm.\n",
        ),
        (
            |it| it.temperature = Some(0.5),
            "+settings: {\"temperature\":0.5}",
        ),
        (
            |it| it.tools = [ToolSpec::new("t", "", json!({}))].into(),
            "+tool t:",
        ),
        (|it| it.output_schema = Some(json!({})), "+output schema"),
        (|it| it.messages.push(Message::user("More.")), "+  | More."),
        (
            |it| {
                it.messages = [Message::User(
                    UserMessage::new("Hello.").with_attachment(Attachment::new("image/png", b"x")),
                )]
                .into_iter()
                .collect()
            },
            "+  attached image/png",
        ),
    ];
    for (change, shown) in changes {
        let mut request = original();
        change(&mut request);
        let error = ask(recording.replay().unwrap(), request).await.unwrap_err();
        assert_eq!(error.name(), names::agent::REPLAY_MISMATCH);
        assert!(error.message().contains(shown), "{error}");
    }
}

#[tokio::test]
async fn requests_may_come_in_another_order_and_a_host_can_mask_more() {
    let (recording, _folder) = blank();
    let recording = recording.with_mask(|text| text.replace(|c: char| c.is_ascii_digit(), "N"));
    let recorder = Arc::new(recording.record(parrot()));
    for text in ["one in 3 s", "two in 4 s"] {
        ask(Arc::clone(&recorder), ModelRequest::new("", text))
            .await
            .unwrap();
    }
    let replay = recording.replay().unwrap();
    for (text, reply) in [("two in 5 s", "two in 4 s"), ("one in 6 s", "one in 3 s")] {
        assert_eq!(
            ask(replay.clone(), ModelRequest::new("", text))
                .await
                .unwrap()
                .text,
            reply
        );
    }
}

#[tokio::test]
async fn no_secret_reaches_the_file() {
    let (recording, folder) = blank();
    let real = ScriptedEngine::new()
        .fails(NamedError::new(names::api::UNAVAILABLE, KEY).with("sent", KEY))
        .replies(Reply::new(KEY).with_call(ToolCall::new(KEY, json!({KEY: [KEY]}))));
    let options = TurnOptions::new().with_api_key("model", KEY.into());
    let mut request = ModelRequest::new(KEY, KEY);
    request
        .options
        .insert("headers".into(), json!({"X-Api-Key": "planted-elsewhere"}));
    let cx = agents(recording.record(real), folder.path())
        .context("build", options)
        .unwrap();
    cx.generate(request).await.unwrap();
    assert!(
        !stored(&folder).contains("planted") && stored(&folder).contains("[redacted]"),
        "{}",
        stored(&folder)
    );
}

struct RunsItsOwnTool;

#[async_trait]
impl Engine for RunsItsOwnTool {
    async fn generate(
        &self,
        _: &ModelRequest,
        reply: &mut ReplyWriter,
        cx: &Context,
    ) -> Result<StopReason> {
        let call = ToolCall::new("Read", json!({"file": "a"})).with_id("own");
        cx.authorize(&call, &[]).await?;
        cx.report_executed(&call, "its text".into()).await?;
        reply.text("Read it.");
        Ok(StopReason::Complete)
    }
}

#[tokio::test]
async fn the_calls_that_an_engine_ran_itself_are_replayed_into_the_history() {
    async fn history(engine: impl Engine, root: &Path) -> mia_agents::History {
        let session = agents(engine, root).new_session().await.unwrap();
        session.prompt("Read.").await.unwrap();
        session.state().await.unwrap().history
    }
    let (recording, folder) = blank();
    let recorded = history(recording.record(RunsItsOwnTool), folder.path()).await;
    assert_eq!(recorded.get(2).unwrap().text(), "its text");
    assert_eq!(
        history(recording.replay().unwrap(), folder.path()).await,
        recorded
    );
}

#[tokio::test]
async fn a_file_is_read_as_editors_save_it_or_its_fault_is_named() {
    let (recording, folder) = blank();
    assert!(
        recording
            .replay()
            .unwrap_err()
            .message()
            .contains("Recording::record")
    );
    ask(recording.record(parrot()), ModelRequest::new("", "Hi."))
        .await
        .unwrap();
    let (path, text) = (folder.path().join("new/session.json"), stored(&folder));

    let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for bytes in [
        saved.clone().into_bytes(),
        saved.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        std::fs::write(&path, bytes).unwrap();
        assert_eq!(
            ask(recording.replay().unwrap(), ModelRequest::new("", "Hi."))
                .await
                .unwrap()
                .text,
            "Hi."
        );
    }
    for (damaged, cause) in [
        (text[..40].to_owned(), "not a recording"),
        (
            text.replace("\"version\": 1", "\"version\": 2"),
            "its version is 2",
        ),
        (
            text.replace("\"repeatedLines\": 0", "\"repeatedLines\": 9"),
            "repeatedLines",
        ),
    ] {
        std::fs::write(&path, damaged).unwrap();
        assert!(
            recording.replay().unwrap_err().message().contains(cause),
            "{cause}"
        );
    }
}
