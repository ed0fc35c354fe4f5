//! Ctrl-C and SIGTERM in mid-run.
#![cfg(target_os = "linux")]

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::{Outcome, Project, wait_until};

/// A child, a grandchild that ignores SIGTERM, and one that leaves the process group.
const FAMILY: &str = r#"echo $$ >> pids
sh -c 'trap "" TERM; echo $$ >> pids; while :; do sleep 1; done' &
setsid sh -c 'echo $$ >> pids; exec sleep 600' &
wait"#;

fn is_running(pid: &str) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status"));
    status.is_ok_and(|status| !status.contains("State:\tZ"))
}

#[test]
fn a_signal_cancels_the_run_and_leaves_no_process() {
    for signal in [Signal::INT, Signal::TERM] {
        let project = Project::new();
        project.plan(json!([{"id": "family", "prompt": FAMILY}]));
        let mut command =
            project.command(&["run", "--plan", "plan.json", "--approve-all", "--json"]);
        let mia = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let pids = || project.read("pids").unwrap_or_default();
        wait_until("the family has started", || pids().lines().count() == 3);

        kill_process(Pid::from_child(&mia), signal).unwrap();

        let run = Outcome::of(mia.wait_with_output().unwrap()).exits(130);
        assert_eq!(run.events("task.finished")[0]["status"], "cancelled");
        assert_eq!(run.last()["status"], "cancelled");
        assert_eq!(pids().lines().filter(|pid| is_running(pid)).count(), 0);
    }
}

#[test]
fn an_mcp_server_and_its_child_end_with_the_host() {
    // It never answers, so the turn is still waiting for it when the signal comes.
    let server = json!({"type": "local", "command": ["sh", "-c", "sleep 600 & printf '%s\\n' $$ $! > pids; wait"]});
    for signal in [Signal::INT, Signal::KILL] {
        let project = Project::new();
        project.user_config(&json!({"model": "llama.cpp/unused", "mcp": {"slow": server}}));
        project.mia(&["agents"]).exits(0);
        assert_eq!(project.read("pids"), None);

        let mut mia = project
            .command(&["prompt", "hi"])
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let pids = || project.read("pids").unwrap_or_default();
        wait_until("the server has started", || pids().lines().count() == 2);
        kill_process(Pid::from_child(&mia), signal).unwrap();
        mia.wait().unwrap();

        wait_until("the server has ended", || !pids().lines().any(is_running));
    }
}
