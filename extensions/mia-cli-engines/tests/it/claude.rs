use std::time::Duration;

use mia_agents::events::PermissionAsked;
use mia_agents::{Consent, Message, Reply};
use serde_json::{Value, json};

use crate::support::{Site, error_name, fake_claude, guarded, hear, say};

pub(crate) fn start() -> String {
    let started = json!({"type": "control_response", "response": {"subtype": "success"}});
    [hear(), say(started), hear()].join("\n")
}

pub(crate) fn answer(text: &str) -> String {
    let message = json!({"id": "whole", "content": [{"type": "text", "text": text}]});
    let result = json!({"type": "result", "subtype": "success", "session_id": "s-1"});
    [
        say(json!({"type": "assistant", "message": message})),
        say(result),
    ]
    .join("\n")
}

fn asks(tool: &str, arguments: Value) -> String {
    let input = json!({"tool_name": tool, "tool_input": arguments, "tool_use_id": "t1"});
    let request = json!({"subtype": "hook_callback", "input": input});
    [
        say(json!({"type": "control_request", "request_id": "r", "request": request})),
        hear(),
    ]
    .join("\n")
}

fn ran() -> String {
    let result = json!({"type": "tool_result", "tool_use_id": "t1", "content": "fine"});
    say(json!({"type": "user", "message": {"content": [result]}}))
}

async fn verdict(permission: Value, tool: &str, arguments: Value) -> &'static str {
    let site = Site::new();
    let engine = fake_claude(&[start(), asks(tool, arguments), answer("ok")]);
    site.ask(engine, permission).await.unwrap();
    site.verdict(
        site.get("heard")
            .unwrap()
            .contains(r#""permissionDecision":"allow""#),
    )
}

#[tokio::test]
async fn each_tool_meets_the_permission_that_fits_it() {
    for (tool, arguments, expected) in [
        ("Read", json!({"file_path": "note.txt"}), "allow"),
        (
            "Read",
            json!({"file_path": " x/../private/plan.txt "}),
            "deny",
        ),
        ("Read", json!({"file_path": ".env"}), "ask"),
        ("Read", json!({"file_path": "../home/.keep"}), "ask"),
        ("Read", json!({"path": "note.txt"}), "ask"),
        ("Write", json!({"file_path": "private/new"}), "deny"),
        ("Edit", json!({"file_path": ".env"}), "ask"),
        (
            "NotebookEdit",
            json!({"notebook_path": "private/a.ipynb"}),
            "deny",
        ),
        ("Bash", json!({"command": "ls"}), "allow"),
        ("Bash", json!({"command": "ls && git push"}), "deny"),
        ("Glob", json!({"pattern": "**/*.rs"}), "allow"),
        ("Glob", json!({"pattern": "../*"}), "ask"),
        ("Glob", json!({"pattern": "*", "path": "../home"}), "ask"),
        ("Grep", json!({"pattern": "x", "path": "note.txt"}), "allow"),
        (
            "Grep",
            json!({"pattern": "x", "path": "private/plan.txt"}),
            "deny",
        ),
        ("Grep", json!({"pattern": "x"}), "ask"),
        ("WebFetch", json!({"url": "https://example.com/a"}), "allow"),
        ("WebFetch", json!({"url": "http://127.0.0.1/a"}), "ask"),
        ("Agent", json!({"subagent_type": "Explore"}), "allow"),
        ("Agent", json!({"isolation": "remote"}), "ask"),
        ("Monitor", json!({"command": "git push"}), "deny"),
    ] {
        assert_eq!(
            verdict(guarded(), tool, arguments.clone()).await,
            expected,
            "{tool} {arguments}"
        );
    }
    assert_eq!(
        verdict(json!({}), "Grep", json!({"pattern": "x"})).await,
        "allow"
    );
}

#[tokio::test]
async fn an_unknown_tool_asks_unless_a_rule_names_it() {
    for (permission, expected) in [
        (json!("allow"), "ask"),
        (json!({"cli_tool": {"Other": "allow"}}), "ask"),
        (json!({"cli_tool": {"Novel": "allow"}}), "allow"),
        (json!({"cli_tool": "deny"}), "deny"),
    ] {
        assert_eq!(
            verdict(permission.clone(), "Novel", json!({})).await,
            expected,
            "{permission}"
        );
    }
}

#[tokio::test]
async fn a_tool_that_ran_without_asking_ends_the_step() {
    let engine = fake_claude(&[start(), ran(), answer("ok")]);
    let error = Site::new().ask(engine, json!({})).await.unwrap_err();
    assert!(error.message().contains("without permission"), "{error}");
}

#[tokio::test]
async fn a_result_that_is_an_error_is_named_by_its_status() {
    for (status, text, expected) in [
        (json!(401), "no", "api.unauthorized"),
        (json!(429), "no", "api.rate_limited"),
        (json!(529), "no", "api.unavailable"),
        (json!(404), "no", "api.invalid_request"),
        (json!(400), "Prompt is too long", "api.context_overflow"),
        (json!(null), "no", "agent.process_failed"),
    ] {
        let result = json!({
            "type": "result", "subtype": "success", "is_error": true,
            "api_error_status": status, "result": text,
        });
        let outcome = Site::new()
            .ask(fake_claude(&[start(), say(result)]), json!({}))
            .await;
        assert_eq!(error_name(outcome), expected);
    }
}

#[tokio::test]
async fn text_is_never_doubled_and_noise_is_skipped() {
    let event = |event: Value| say(json!({"type": "stream_event", "event": event}));
    let begin = |id: &str| event(json!({"type": "message_start", "message": {"id": id}}));
    let delta = |text: &str| event(json!({"type": "content_block_delta", "delta": {"text": text}}));
    let engine = fake_claude(&[
        start(),
        say("Update available!"),
        say(json!({"type": "novel"})),
        begin("first"),
        say(
            r#"{"type":"stream_event","event":{"type":"content_block_delta","delta":{"text":"One\ud83d"}}}"#,
        ),
        event(json!({"type": "message_stop"})),
        begin("dropped"),
        delta("Tw"),
        begin("whole"),
        delta("Two"),
        answer("Two"),
    ]);
    assert_eq!(
        Site::new().ask(engine, json!({})).await.unwrap().text,
        "One\u{FFFD}\n\nTwo"
    );
}

#[tokio::test]
async fn another_providers_history_is_retold_once_and_a_fork_starts_afresh() {
    let site = Site::new();
    let engine = fake_claude(&[r#"echo "$*" >>../flags"#.into(), start(), answer("ok")]);
    let history = [
        Message::user("I am Ada."),
        Message::Assistant(Reply::new("Hello.")),
    ];
    let agents = site.agents(engine, "default", json!({}));
    let session = agents
        .new_session()
        .history(history.into_iter().collect())
        .await
        .unwrap();
    session.prompt("Who am I?").await.unwrap();
    session.prompt("Again?").await.unwrap();
    session
        .fork()
        .await
        .unwrap()
        .prompt("And now?")
        .await
        .unwrap();

    let (heard, flags) = (site.get("heard").unwrap(), site.get("flags").unwrap());
    let retold: Vec<_> = heard
        .lines()
        .skip(1)
        .step_by(2)
        .map(|line| line.contains("Ada"))
        .collect();
    let resumed: Vec<_> = flags
        .lines()
        .map(|line| line.contains("--resume=s-1"))
        .collect();
    assert_eq!(
        (retold, resumed),
        (vec![true, false, true], vec![false, true, false])
    );
    assert!(
        !flags.contains("Who am I") && !flags.contains("--model"),
        "{flags}"
    );
}

#[tokio::test]
async fn waiting_for_an_approver_or_a_tool_is_not_silence() {
    let limit = Duration::from_secs(3);
    let steps = [
        start(),
        asks("Novel", json!({})),
        "sleep 4".into(),
        ran(),
        answer("ok"),
    ];
    let slow = move |_: PermissionAsked| async move {
        tokio::time::sleep(limit + Duration::from_millis(200)).await;
        Consent::Once
    };
    let (site, engine) = (Site::new(), fake_claude(&steps).with_silence_timeout(limit));
    let session = site
        .agents_asking(slow, engine, "", json!({}))
        .new_session()
        .await
        .unwrap();
    assert_eq!(session.prompt("Do it.").await.unwrap().text, "ok");
}

#[tokio::test]
async fn a_call_whose_program_dies_is_recorded_as_interrupted() {
    let site = Site::new();
    let engine = fake_claude(&[
        start(),
        asks("Bash", json!({"command": "ls"})),
        "exit 1".into(),
    ]);
    let session = site.session(engine, json!({})).await;
    assert_eq!(
        error_name(session.prompt("Do it.").await),
        "agent.process_failed"
    );
    let history = session.state().await.unwrap().history;
    assert!(
        history
            .last()
            .unwrap()
            .text()
            .contains("outcome is unknown"),
        "{history:?}"
    );
}
