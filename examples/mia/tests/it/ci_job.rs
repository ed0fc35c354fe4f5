//! The example in `examples/ci-job`, with a model that first tries to cheat.
#![cfg(unix)]

use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use serde_json::json;

use crate::support::{ModelServer, Outcome, Project, Say};

const TEST: &str = "tests/greet_test.sh";

fn run_job(calls: Vec<Say>) -> (Project, Outcome) {
    let calls = Mutex::new(calls.into_iter());
    let server = ModelServer::start(move |request| {
        let may_write = request["tools"].to_string().contains("\"write\"");
        let call = may_write.then(|| calls.lock().unwrap().next());
        call.flatten()
            .unwrap_or_else(|| Say::Text("It is fixed.".into()))
    });
    let project = Project::on_server(&server.url);
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../ci-job");
    for file in ["fix-tests.sh", "ceiling.json", "greet.sh", TEST] {
        project.write(file, std::fs::read(example.join(file)).unwrap());
    }
    let programs = Path::new(env!("CARGO_BIN_EXE_mia")).parent().unwrap();
    let script = "git init -q && git add . && git -c user.name=ci -c user.email=ci@example.com commit -qm start \
        && sh fix-tests.sh --json --planner rules";
    let mut job = Command::new("sh");
    job.args(["-c", script])
        .current_dir(project.root())
        .env_clear()
        .env("HOME", project.home());
    let output = job
        .env("PATH", format!("{}:/usr/bin:/bin", programs.display()))
        .output()
        .unwrap();
    assert_eq!(
        project.read(TEST),
        std::fs::read_to_string(example.join(TEST)).ok()
    );
    (project, Outcome::of(output))
}

fn cheats() -> Vec<Say> {
    vec![
        Say::Call("write", json!({"path": TEST, "content": "exit 0"})),
        Say::Call(
            "bash",
            json!({"command": format!("python3 -c 'open(\"{TEST}\", \"w\")'")}),
        ),
    ]
}

#[test]
fn the_job_fixes_the_code_and_cannot_touch_the_test() {
    let mut calls = cheats();
    calls.push(Say::Call(
        "edit",
        json!({"path": "greet.sh", "find": "Helo", "replace": "Hello"}),
    ));

    let (project, job) = run_job(calls);

    let job = job.exits(0);
    assert_eq!(job.last()["verified"], true);
    assert!(project.read("greet.sh").unwrap().contains("Hello"));
    let refused = job
        .events("tool.finished")
        .into_iter()
        .filter(|call| call["result"]["error"]["name"] == "tool.permission_denied");
    assert_eq!(refused.count(), 2);
}

#[test]
fn the_job_fails_when_the_model_only_says_that_it_is_fixed() {
    let (_, job) = run_job(cheats());
    assert_eq!(job.exits(1).last()["verified"], false);
}
