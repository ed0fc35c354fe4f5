//! What goes wrong before any work: each gives a named error and its exit code, and runs nothing.

use std::net::TcpListener;

use serde_json::json;

use crate::support::{ModelServer, Project, Say};

#[track_caller]
fn assert_refused(project: &Project, arguments: &[&str], code: i32, name: &str, mention: &str) {
    let error = project
        .mia(&[arguments, &["--json"]].concat())
        .exits(code)
        .last();
    assert_eq!(error["name"], name, "{error}");
    assert!(
        error["message"].as_str().unwrap().contains(mention),
        "{error}"
    );
    assert_eq!(project.read("ran.txt"), None);
}

const RUN_PLAN: &[&str] = &["run", "--plan", "plan.json", "--yes"];
const RUN_REQUEST: &[&str] = &[
    "run",
    "Create ran.txt, then describe it in the README",
    "--yes",
];

#[test]
fn a_bad_plan_runs_nothing() {
    let harmless = json!({"id": "first", "prompt": "touch ran.txt"});
    for (task, mention) in [
        (
            json!({"id": "loop", "prompt": "true", "dependencies": ["loop"]}),
            "loop",
        ),
        (
            json!({"id": "second", "prompt": "true", "dependencies": ["frist"]}),
            "first",
        ),
        (
            json!({"id": "second", "prompt": "true", "agentCommand": "touch ran.txt"}),
            "agentCommand",
        ),
    ] {
        let project = Project::new();
        project.plan(json!([harmless, task]));
        assert_refused(&project, RUN_PLAN, 2, "plan.invalid", mention);
        let checked = project
            .mia(&["plan", "check", "plan.json", "--json"])
            .exits(2)
            .last();
        assert_eq!(checked["valid"], false);
        assert!(
            checked["issues"][0]["path"]
                .as_str()
                .unwrap()
                .starts_with("stages[0].tasks[1]"),
            "{checked}"
        );
    }
}

#[test]
fn a_broken_or_missing_plan_file_is_named() {
    let project = Project::new();
    assert_refused(&project, RUN_PLAN, 2, "fs.read_failed", "plan.json");
    project.write("plan.json", "{\n  \"stages\": [}");
    assert_refused(&project, RUN_PLAN, 2, "plan.parse_failed", "line 2");
}

#[test]
fn an_unreachable_server_is_named() {
    // A port that was just ours, and that nothing listens on any more.
    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let project = Project::on_server(&format!("http://{address}"));
    assert_refused(
        &project,
        RUN_REQUEST,
        1,
        "api.unreachable",
        &address.to_string(),
    );
}

#[test]
fn a_wrong_key_is_named_and_not_retried() {
    let server = ModelServer::start(|_| Say::Status(401));
    assert_refused(
        &Project::on_server(&server.url),
        RUN_REQUEST,
        2,
        "api.unauthorized",
        "key",
    );
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn with_no_model_the_user_is_told_every_way_to_get_one() {
    for way in [
        "OPENAI_API_KEY",
        "--model llama.cpp/default",
        "--model claude",
    ] {
        assert_refused(&Project::new(), &RUN_REQUEST[..2], 2, "agent.no_model", way);
    }
}

#[test]
fn bad_usage_and_bad_config_exit_with_2() {
    let project = Project::new();
    assert_refused(&project, &["run"], 2, "usage.invalid", "required");
    assert_refused(
        &project,
        &["resume", "run_nope"],
        2,
        "run.not_found",
        "run_nope",
    );
    assert_refused(
        &project,
        &["prompt", "hi", "--agent", "biuld"],
        2,
        "agent.not_found",
        "build",
    );
    project.write("mia-code.json", "{\"agent\": ");
    assert_refused(
        &project,
        &["agents"],
        2,
        "config.parse_failed",
        "mia-code.json",
    );
}

#[test]
fn the_command_declares_no_error_name_outside_the_catalogue() {
    let mut paths = vec![std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src")];
    while let Some(path) = paths.pop() {
        if let Ok(entries) = std::fs::read_dir(&path) {
            paths.extend(entries.map(|entry| entry.unwrap().path()));
        } else {
            let source = std::fs::read_to_string(&path).unwrap();
            assert!(!source.contains("error_name!"), "{}", path.display());
        }
    }
}
