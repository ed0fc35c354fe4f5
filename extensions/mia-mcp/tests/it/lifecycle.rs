//! Starting, dying and ending, on a scripted server.

use serde_json::json;

use super::*;

fn server() -> Value {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/server.sh");
    json!({"type": "local", "command": ["sh", script], "environment": {"WHO": "you"}})
}

fn starts(folder: &Path) -> usize {
    std::fs::read_to_string(folder.join("pids"))
        .unwrap_or_default()
        .lines()
        .count()
}

#[tokio::test]
async fn of_ten_servers_only_one_that_the_agent_may_use_starts_and_only_once() {
    let folder = tempfile::tempdir().unwrap();
    let servers: serde_json::Map<_, _> = (0..10)
        .map(|number| (format!("s{number}"), server()))
        .collect();
    let rules = json!({"permission": {"*": "deny", "s3_*": "allow", "s3_crash": "deny"}});
    let host = Host::new(
        folder.path(),
        &json!({"mcp": servers, "agent": {"picky": rules}}),
    );

    host.turn("explore", &[]).await;
    assert_eq!(starts(folder.path()), 0);

    host.turn("picky", &[]).await;
    let seen = host
        .turn(
            "picky",
            &[
                ("s3_say_hi", json!({})),
                ("s3_crash", json!({})),
                ("s3_fail", json!({})),
            ],
        )
        .await;
    assert_eq!(
        seen.outcomes(),
        ["hi you", "tool.permission_denied", "tool.execution_failed"]
    );
    assert_eq!(host.offered(), ["s3_say_hi", "s3_hang", "s3_fail"]);
    assert_eq!(starts(folder.path()), 1);

    host.agents.instance().dispose().await.unwrap();
    assert_eq!(processes_in(folder.path()), 0);
}

#[tokio::test]
async fn a_server_that_dies_leaves_no_child_and_is_started_again() {
    let folder = tempfile::tempdir().unwrap();
    let host = Host::new(folder.path(), &json!({"mcp": {"s": server()}}));

    assert_eq!(
        host.turn("build", &[("s_crash", json!({}))])
            .await
            .outcomes(),
        ["tool.server_failed"]
    );
    wait_until(|| processes_in(folder.path()) == 0).await;

    let seen = host
        .turn("build", &[("s_crash", json!({})), ("s_say_hi", json!({}))])
        .await;
    assert_eq!(seen.outcomes(), ["tool.server_failed", "hi you"]);
    assert_eq!(starts(folder.path()), 3);
}

#[tokio::test]
async fn a_server_that_cannot_start_is_reported_and_the_turn_goes_on() {
    for (command, mention) in [
        (
            json!(["no-such-program-anywhere"]),
            "no-such-program-anywhere",
        ),
        (
            json!(["sh", "-c", "echo missing token >&2"]),
            "missing token",
        ),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let servers = json!({"mcp": {"bad": {"type": "local", "command": command}, "s": server()}});
        let seen = Host::new(folder.path(), &servers)
            .turn("build", &[("s_say_hi", json!({}))])
            .await;
        assert_eq!(seen.outcomes(), ["hi you"]);
        assert_eq!(seen.reported[0].name(), "tool.server_failed");
        assert!(
            seen.reported[0].message().contains(mention),
            "{}",
            seen.reported[0]
        );
    }
}

#[tokio::test]
async fn a_call_that_gets_no_answer_times_out() {
    let folder = tempfile::tempdir().unwrap();
    let mut impatient = server();
    impatient["timeout"] = json!(3000);
    let host = Host::new(folder.path(), &json!({"mcp": {"s": impatient}}));
    let seen = host
        .turn("build", &[("s_hang", json!({})), ("s_say_hi", json!({}))])
        .await;
    assert_eq!(seen.outcomes(), ["tool.timeout", "hi you"]);
}
