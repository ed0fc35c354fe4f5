//! `/harness`.

use mia_agents::testing::ScriptedEngine;
use serde_json::json;

use crate::{Host, frontmatter, markdown, two_modes};

#[tokio::test]
async fn a_user_starts_steers_and_inspects_a_harness_in_any_session() {
    let host = Host::new(&ScriptedEngine::new());
    host.write(
        ".harness/demo.md",
        &markdown(&frontmatter(json!({"modes": two_modes()}))),
    );
    host.write(
        ".harness/own.md",
        &markdown(&frontmatter(json!({"id": "own", "storage": "memory"}))),
    );
    host.write(".harness/bad.md", "---\nid: bad\n---");
    let session = host.agents.new_session().await.unwrap();

    for (line, expected) in [
        ("/harness", "demo: Demo."),
        ("/harness list", "bad cannot be used"),
        ("/harness mode act", "follows no harness"),
        ("/harness start nope", "the harnesses are: bad, demo, own"),
        ("/harness start own", "its own `storage`"),
        ("/harness start demo", "* think (plan)"),
        ("/harness start demo", "already"),
        ("/harness mode act", "holds until its plan is approved"),
        ("/harness mode nope", "its modes are: think, act"),
        ("/harness approve", "* act (build)"),
        ("/harness approve", "nothing to approve"),
        ("/harness state {\"a\": 1}", "State: {\"a\":1}"),
        ("/harness state a=1", "not JSON"),
        ("/harness Mode think", "* think (plan)"),
        ("/harness dance", "use /harness ["),
    ] {
        let output = session.command(line).await;
        let shown = output.map_or_else(|error| error.message().to_owned(), |it| it.unwrap().text);
        assert!(shown.contains(expected), "{line}: {shown}");
    }
    let status = session.command("/harness").await.unwrap().unwrap().data;
    assert_eq!(
        status,
        json!({"harness": "demo", "mode": "think", "awaitsPlan": true, "state": {"a": 1}})
    );
    assert_eq!(session.state().await.unwrap().agent, "plan");
}
