//! Runs of the real binary that are killed, starved of disk, or resumed twice at once.
#![cfg(unix)]

mod kills;

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::json;

use crate::support::{Outcome, Project, wait_until};

const RUN: [&str; 5] = ["run", "--plan", "plan.json", "--yes", "--json"];
/// Waits for the file `go`, and for no more than two minutes.
const WAIT: &str = "for i in $(seq 2400); do test -e go && break; sleep 0.05; done";

fn spawn(mut command: Command) -> Child {
    command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

/// The id and status of the project's one run.
fn only_run(project: &Project) -> Option<(String, String)> {
    let listed = project.mia(&["runs", "--json"]).exits(0).last();
    let text = |key: &str| Some(listed.get(0)?[key].as_str()?.to_owned());
    text("runId").zip(text("status"))
}

fn store(project: &Project) -> PathBuf {
    project.home().join(".local/share/mia-code/store.db")
}

fn git_init(project: &Project) {
    let status = Command::new("git")
        .args(["init", "-q"])
        .current_dir(project.root())
        .status();
    assert!(status.unwrap().success());
}

/// Kills a run once its tasks have made the file `began`, and returns its id.
fn kill_midway(project: &Project) -> String {
    let mut child = spawn(project.command(&RUN));
    wait_until("the task begins", || project.read("began").is_some());
    assert_eq!(only_run(project).unwrap().1, "running");
    child.kill().unwrap();
    child.wait().unwrap();
    let (id, status) = only_run(project).unwrap();
    assert_eq!(status, "interrupted");
    id
}

#[test]
fn an_interrupted_command_is_ended_and_runs_again_only_with_approval() {
    let project = Project::new();
    let stubborn = "trap '' TERM; echo begin >> log; if test ! -e go; then touch began; \
        for i in $(seq 6000); do echo tick >> log; sleep 0.02; done; fi";
    project.write("stubborn.sh", stubborn);
    project.plan(json!([{"id": "a", "prompt": "sh stubborn.sh"}]));
    let id = kill_midway(&project);
    project.write("go", "");

    let refused = project.mia(&["resume", &id, "--json"]).exits(3);
    assert_eq!(
        refused.events("approval.requested")[0]["pause"],
        json!({"kind": "rerun", "taskId": "a"})
    );
    let log = project.read("log").unwrap();
    project.mia(&["resume", &id, "--yes"]).exits(0);
    project.mia(&["resume", &id]).exits(0);
    assert_eq!(project.read("log").unwrap(), log + "begin\n");
}

#[test]
fn of_two_resumes_at_once_one_runs_and_one_is_refused() {
    let project = Project::new();
    project.plan(json!([{"id": "a", "prompt": format!("echo x >> log; {WAIT}")}]));
    project.mia(&["run", "--plan", "plan.json"]).exits(3);
    let (id, _) = only_run(&project).unwrap();

    let mut rivals = [(), ()].map(|()| spawn(project.command(&["resume", &id, "--yes", "--json"])));
    wait_until("one gives up", || {
        rivals.iter_mut().any(|it| it.try_wait().unwrap().is_some())
    });
    project.write("go", "");
    let mut outcomes = rivals.map(|it| Outcome::of(it.wait_with_output().unwrap()));
    outcomes.sort_by_key(|it| it.code);
    let [winner, loser] = outcomes;
    assert_eq!(winner.exits(0).last()["status"], "succeeded");
    assert_eq!(loser.exits(1).last()["name"], "run.busy");
    assert_eq!(project.read("log").unwrap(), "x\n");
}

/// A limit on the size of files stands in for the disk, as mounting a small one needs privileges.
#[test]
fn a_full_disk_is_named_and_loses_nothing() {
    for blocks in [300, 500, 900] {
        let project = Project::new();
        let task = |n: u32| {
            let after = Vec::from_iter(n.checked_sub(1).map(|n| n.to_string()));
            json!({"id": n.to_string(), "prompt": format!("echo {n} >> log; seq 3000"), "dependencies": after})
        };
        project.plan((0..40).map(task).collect());
        let mut starved = Command::new("sh");
        starved.args([
            "-c",
            &format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$@\""),
            "sh",
            env!("CARGO_BIN_EXE_mia"),
        ]);
        starved
            .args(RUN)
            .current_dir(project.root())
            .stdin(Stdio::null())
            .env("HOME", project.home());
        let stopped = Outcome::of(starved.output().unwrap()).exits(1);
        assert_eq!(stopped.last()["name"], "store.full");
        let finished = stopped.events("task.finished").len();
        assert!(
            (1..39).contains(&finished),
            "{finished} tasks within {blocks} blocks"
        );

        project
            .mia(&["resume", &only_run(&project).unwrap().0, "--yes"])
            .exits(0);
        // The one task whose result found no room runs again, with the approval that --yes gives.
        let expected: String = (0..=finished)
            .chain(finished..40)
            .map(|n| format!("{n}\n"))
            .collect();
        assert_eq!(project.read("log").unwrap(), expected);
    }
}

#[test]
fn a_truncated_store_is_named_and_left_as_it_is() {
    let project = Project::new();
    project.plan(json!([
        {"id": "a", "prompt": "echo a >> log; seq 9000"},
        {"id": "b", "prompt": "test -e go", "dependencies": ["a"]},
    ]));
    project.mia(&RUN).exits(1);
    project.write("go", "");
    let (id, _) = only_run(&project).unwrap();
    let whole = fs::read(store(&project)).unwrap();
    for length in [
        50,
        4096,
        whole.len() / 2,
        whole.len() - 4096,
        whole.len() - 1,
    ] {
        fs::write(store(&project), &whole[..length]).unwrap();
        let refused = project.mia(&["resume", &id, "--yes", "--json"]).exits(1);
        assert_eq!(refused.last()["name"], "store.corrupted", "{length} bytes");
        assert!(
            fs::read(store(&project)).unwrap() == whole[..length],
            "{length} bytes"
        );
    }
    fs::write(store(&project), whole).unwrap();
    project.mia(&["resume", &id]).exits(0);
    assert_eq!(project.read("log").unwrap(), "a\n");
}

#[test]
fn undo_after_a_kill_keeps_what_the_user_did_since() {
    let project = Project::new();
    git_init(&project);
    for file in ["changed", "both", "mine"] {
        project.write(file, "before");
    }
    project.plan(json!([
        {"id": "a", "prompt": "echo run | tee changed both made; sleep 0.1"},
        {"id": "b", "prompt": format!("touch began; {WAIT}"), "dependencies": ["a"]},
    ]));
    let id = kill_midway(&project);
    for file in ["both", "mine", "new"] {
        project.write(file, "user");
    }
    let undone = project.mia(&["undo", &id, "--json"]).exits(0).last();
    assert!(
        undone["leftAlone"]
            .as_array()
            .unwrap()
            .contains(&json!("both")),
        "{undone}"
    );
    let files = ["changed", "made", "both", "mine", "new"]
        .map(|file| project.read(file).unwrap_or_default());
    assert_eq!(files, ["before", "", "user", "user", "user"]);
}
