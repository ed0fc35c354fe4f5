use serde_json::{Value, json};

use crate::support::{Site, error_name, fake_gemini, guarded, hear, say};

fn start() -> String {
    let created = json!({"id": 2, "result": {"sessionId": "s-1"}});
    [
        hear(),
        say(json!({"id": 1, "result": {}})),
        hear(),
        say(created),
        hear(),
    ]
    .join("\n")
}

fn update(update: Value) -> String {
    say(json!({"method": "session/update", "params": {"update": update}}))
}

fn text(text: &str) -> String {
    update(json!({"sessionUpdate": "agent_message_chunk", "content": {"text": text}}))
}

fn end(reason: &str) -> String {
    let usage =
        json!({"inputTokens": 100, "cachedReadTokens": 60, "outputTokens": 5, "thoughtTokens": 2});
    say(json!({"id": 3, "result": {"stopReason": reason, "usage": usage}}))
}

#[tokio::test]
async fn each_tool_meets_the_permission_that_fits_it() {
    let here = "[current working directory /somewhere]";
    for (tool, title, detail, expected) in [
        ("read_file", "", "note.txt", "allow"),
        ("read_file", "note.txt", "private/plan.txt", "deny"),
        ("write_file", "", "private/new", "deny"),
        ("replace", "", ".env", "ask"),
        ("run_shell_command", "cat plan.txt", here, "allow"),
        (
            "run_shell_command",
            "cat plan.txt",
            "[in private] (reads)",
            "deny",
        ),
        (
            "run_shell_command",
            "cat plan.txt",
            "[in a] (b] (reads)",
            "ask",
        ),
        ("run_shell_command", "git push", "", "deny"),
        ("list_directory", ".", "", "allow"),
        ("list_directory", "../home", "", "ask"),
        ("glob", "'*.rs' within src", "", "allow"),
        ("grep_search", "'plan'", "", "ask"),
        (
            "web_fetch",
            r#"From prompt: "sum up https://example.com/a""#,
            "",
            "allow",
        ),
        (
            "web_fetch",
            r#"From prompt: "sum up https://example.com/a and...""#,
            "",
            "ask",
        ),
        ("mcp_files_read_file", "", "note.txt", "ask"),
    ] {
        let call = json!({
            "toolCallId": format!("{tool}__1"), "title": title,
            "locations": [{"path": detail}], "content": [{"content": {"text": detail}}],
        });
        let options = json!([
            {"kind": "allow_always", "optionId": "forever"},
            {"kind": "allow_once", "optionId": "this_once"},
        ]);
        let params = json!({"toolCall": call, "options": options});
        let asking =
            say(json!({"id": 0, "method": "session/request_permission", "params": params}));
        let site = Site::new();
        let engine = fake_gemini(&[start(), asking, hear(), text("ok"), end("end_turn")]);
        site.ask(engine, guarded()).await.unwrap();
        let was_allowed = site.get("heard").unwrap().contains("this_once");
        assert_eq!(
            site.verdict(was_allowed),
            expected,
            "{tool} {title} {detail}"
        );
    }
}

#[tokio::test]
async fn a_retried_stream_is_not_doubled_and_the_cache_is_counted_once() {
    let retry = update(json!({"sessionUpdate": "agent_thought_chunk", "_meta": {"retry": true}}));
    let novel = say(json!({"id": 9, "method": "novel/request"}));
    let engine = fake_gemini(&[
        start(),
        text("Hel"),
        retry,
        novel,
        hear(),
        text("Hello"),
        end("end_turn"),
    ]);
    let answer = Site::new().ask(engine, json!({})).await.unwrap();
    assert_eq!(answer.text, "Hello");
    assert_eq!(
        answer.usage,
        mia_agents::Usage::new(40, 7).with_cache(60, 0)
    );
}

#[tokio::test]
async fn failures_have_the_name_that_fits() {
    let error = |code: i64, message: &str| {
        say(json!({"id": 3, "error": {"code": code, "message": message}}))
    };
    let unasked =
        json!({"sessionUpdate": "tool_call_update", "toolCallId": "x", "status": "completed"});
    for (ending, expected) in [
        (
            error(-32000, "Authentication required."),
            "api.unauthorized",
        ),
        (error(400, "API key not valid."), "api.unauthorized"),
        (error(429, "Slow down."), "api.rate_limited"),
        (error(503, "Busy."), "api.unavailable"),
        (end("max_tokens"), "api.context_overflow"),
        (end("max_turn_requests"), "session.limit_reached"),
        (end("end_turn"), "agent.invalid_response"),
        (
            [update(unasked), text("ok"), end("end_turn")].join("\n"),
            "agent.process_failed",
        ),
    ] {
        let outcome = Site::new()
            .ask(fake_gemini(&[start(), ending]), json!({}))
            .await;
        assert_eq!(error_name(outcome), expected);
    }
}
