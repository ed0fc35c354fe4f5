//! `mia harness` and `mia agents new`.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{ModelServer, Outcome, Project, Say};

/// The manual's own example, so that what it shows is known to run.
fn manifest() -> &'static str {
    let page = include_str!("../../../../docs/harnesses.md");
    let (_, rest) = page.split_once("```markdown\n").unwrap();
    rest.split_once("```").unwrap().0
}

fn typed(project: &Project, arguments: &[&str], lines: &str) -> Outcome {
    let mut command = project.command(arguments);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(lines.as_bytes())
        .unwrap();
    Outcome::of(child.wait_with_output().unwrap())
}

/// Submits a plan, writes a file and notes it, whatever comes of each.
fn planner() -> ModelServer {
    ModelServer::start(|request| {
        let messages = request["messages"].as_array().unwrap();
        match messages.iter().filter(|it| it["role"] == "tool").count() {
            0 => Say::Call("submit_plan", json!({"plan": "1. Write a.txt."})),
            1 => Say::Call("write", json!({"path": "a.txt", "content": "done"})),
            2 => Say::Call("state_write", json!({"changes": {"stepsDone": 1}})),
            _ => Say::Text("Done.".into()),
        }
    })
}

fn status(outcome: &Outcome) -> Value {
    outcome.events("command.finished").pop().unwrap()["data"].take()
}

#[test]
fn a_manifest_runs_from_plan_to_execution_and_keeps_its_state_in_another_process() {
    let project = Project::on_server(&planner().url);
    project.write(".harness/ship.md", manifest());

    let first = typed(
        &project,
        &["harness", "run", "ship", "--yes", "--json"],
        "Add a.txt\n",
    )
    .exits(0);
    assert_eq!(project.read("a.txt").unwrap(), "done");
    assert_eq!(first.events("harness-mode-switch")[0]["to"], "execute");

    let id = first.events("turn.finished")[0]["sessionId"].take();
    let again = [
        "harness",
        "run",
        "ship",
        "--session",
        id.as_str().unwrap(),
        "--json",
    ];
    let status = status(&typed(&project, &again, "/harness\n").exits(0));
    assert_eq!(
        (&status["mode"], &status["state"]),
        (&json!("execute"), &json!({"stepsDone": 1}))
    );
}

#[test]
fn with_nobody_to_approve_the_plan_nothing_changes() {
    let project = Project::on_server(&planner().url);
    project.write(".harness/ship.md", manifest());

    let chat = typed(
        &project,
        &["harness", "run", "ship", "--json"],
        "Add a.txt\n/harness\n",
    )
    .exits(0);
    assert_eq!(project.read("a.txt"), None);
    assert_eq!(status(&chat)["awaitsPlan"], true);
    assert_eq!(
        project
            .mia(&["harness", "run", "shop", "--json"])
            .exits(2)
            .last()["name"],
        "harness.not_found"
    );
}

#[test]
fn a_mode_s_own_model_needs_no_other_and_the_way_back_names_the_harness() {
    let server = ModelServer::start(|request| Say::Text(format!("I am {}", request["model"])));
    let project = Project::new();
    let provider = json!({"options": {"baseURL": format!("{}/v1", server.url), "apiKey": "sk-test-0123456789"}});
    project.user_config(&json!({"provider": {"test": provider}}));
    project.write(
        ".harness/ship.md",
        manifest().replace("{$ref: mia.model}", "test/own"),
    );

    let chat = typed(&project, &["harness", "run", "ship"], "Who?\n").exits(0);
    assert!(chat.stdout.contains("I am \"own\""), "{chat:?}");
    assert!(
        chat.stderr.contains("model test/own")
            && chat.stderr.contains("mia harness run ship --session"),
        "{chat:?}"
    );
}

#[test]
fn a_new_session_says_that_it_has_left_the_harness() {
    let server = planner();
    let project = Project::on_server(&server.url);
    project.write(".harness/ship.md", manifest());
    let chat = typed(&project, &["harness", "run", "ship"], "/new\n/new\n").exits(0);
    assert_eq!(chat.stderr.matches("follows no harness").count(), 1);
}

#[test]
fn check_gives_a_verdict_with_or_without_resolving() {
    let project = Project::new();
    let check = |text: String, flags: &[&str]| {
        project.write("a.md", text);
        project.mia(&[&["harness", "check", "a.md", "--json"], flags].concat())
    };
    assert_eq!(
        check(manifest().into(), &[]).exits(0).last(),
        json!({"valid": true, "issues": [], "warnings": []})
    );

    let foreign = || manifest().replace("mia.models", "acme.models");
    assert_eq!(
        check(foreign(), &["--no-resolve"]).exits(0).last()["valid"],
        true
    );
    for (text, path) in [
        (foreign(), "models.resolver"),
        (manifest().replace("1.0.0", "one"), "version"),
        ("---\nid: [\n---".into(), ""),
    ] {
        let verdict = check(text, &[]).exits(2).last();
        assert_eq!(
            (&verdict["valid"], &verdict["issues"][0]["path"]),
            (&json!(false), &json!(path))
        );
    }
}

#[test]
fn a_drafted_agent_is_saved_only_after_a_yes_and_the_config_keeps_its_comments() {
    let proposal = json!({
        "key": "scribe", "description": "Writes the docs", "mode": "subagent", "prompt": "You write docs.",
        "permissions": [{"permission": "read"}, {"permission": "edit", "pattern": "docs/*"}],
    });
    let server = ModelServer::start(move |_| Say::Text(proposal.to_string()));
    let project = Project::on_server(&server.url);
    let before = "{\n  // A small machine.\n  \"maxParallel\": 2\n}\n";
    project.write("mia-code.jsonc", before);

    let shown = project
        .mia(&["agents", "new", "keeps the docs true"])
        .exits(3);
    assert!(shown.stdout.contains("edit(docs/*)"), "{shown:?}");
    assert_eq!(project.read("mia-code.jsonc").unwrap(), before);

    project
        .mia(&["agents", "new", "keeps the docs true", "--yes"])
        .exits(0);
    assert!(
        project
            .read("mia-code.jsonc")
            .unwrap()
            .starts_with(before.trim_end_matches("\n}\n"))
    );
    for (path, action) in [("docs/a.md", "allow"), ("src/a.rs", "deny")] {
        let decision = project.mia(&[
            "policy", "check", "edit", path, "--agent", "scribe", "--json",
        ]);
        assert_eq!(decision.last()["action"], action);
    }
}
