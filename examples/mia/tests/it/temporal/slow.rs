//! Workers are `mia` processes, on a real Temporal server and a real PostgreSQL.

#[path = "../../../../../extensions/mia-temporal/tests/it/server.rs"]
mod server;

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use mia_postgres::testing::Cluster;
use serde_json::{Value, json};
use server::{Process, Server};

use crate::support::{ModelServer, Outcome, Project, Say, wait_until};

struct Site {
    project: Project,
    server: Server,
    cluster: Cluster,
}

impl Site {
    fn new(project: Project) -> Self {
        let (server, cluster) = (Server::start(), Cluster::start().unwrap());
        Self {
            project,
            server,
            cluster,
        }
    }

    fn command(&self, line: &str) -> Command {
        // With a key, an address that has no scheme would mean TLS.
        let address = format!("http://{}", self.server.address);
        let arguments = line.split(' ').chain(["--temporal", &address]);
        let mut command = self.project.command(&arguments.collect::<Vec<_>>());
        command.env("MIA_STORE", self.cluster.url());
        command.env("TEMPORAL_API_KEY", "not-for-commands");
        command
    }

    fn mia(&self, line: &str) -> Outcome {
        Outcome::of(self.command(line).output().unwrap())
    }

    /// Its commands see `name` as `$WORKER`.
    fn worker(&self, name: &str) -> Process {
        let mut command = self.command("worker --approve-all --slots 1");
        Process(command.env("WORKER", name).spawn().unwrap())
    }

    fn wait_for_question(&self, run: &str, kind: &str) {
        wait_until(kind, || {
            let status = self.mia(&format!("workflow status {run} --json")).exits(0);
            status.last()["pause"].to_string().contains(kind)
        });
    }
}

/// All that a run reports but its id and its times.
fn report_of(outcome: &Outcome) -> Vec<Value> {
    let mut ends = outcome.events("task.finished");
    ends.sort_by_key(|it| it["taskId"].to_string());
    ends.push(outcome.last());
    for end in &mut ends {
        let varies = |key: &str| matches!(key, "at" | "runId" | "seq" | "stream");
        end.as_object_mut().unwrap().retain(|key, _| !varies(key));
    }
    ends
}

#[test]
#[ignore = "needs Temporal and PostgreSQL"]
fn a_worker_killed_in_an_agents_task_changes_nothing_in_the_report() {
    let (is_armed, is_held) = (
        Arc::new(AtomicBool::new(false)),
        Arc::new(AtomicBool::new(false)),
    );
    let (armed, held) = (is_armed.clone(), is_held.clone());
    let model = ModelServer::start(move |request| {
        let messages = request["messages"].as_array().unwrap();
        let step = messages.iter().filter(|it| it["role"] == "tool").count();
        if step == 2 && armed.swap(false, Ordering::SeqCst) {
            held.store(true, Ordering::SeqCst);
            wait_until("the kill", || !held.load(Ordering::SeqCst));
        }
        let command = format!("echo step{step} >> calls; echo $WORKER >> takers");
        match step {
            0..3 => Say::Call("bash", json!({ "command": command })),
            _ => Say::Text("Done.".into()),
        }
    });
    let project = || {
        let project = Project::on_server(&model.url);
        project.plan(json!([
            {"id": "agent", "agentCommand": "build", "prompt": "Work.", "verify": ["grep -q step2 calls"]},
            {"id": "count", "prompt": "wc -l < calls", "dependencies": ["agent"]},
            {"id": "sum", "prompt": "sort -r calls", "dependencies": ["agent"]},
        ]));
        project
    };
    let local = project()
        .mia(&["run", "--plan", "plan.json", "--approve-all", "--json"])
        .exits(0);
    let local_requests = model.requests().len();

    is_armed.store(true, Ordering::SeqCst);
    let site = Site::new(project());
    let mut workers = vec![site.worker("0"), site.worker("1")];
    let mut run = site.command("run --plan plan.json --yes --json");
    let run = std::thread::spawn(move || Outcome::of(run.output().unwrap()));
    wait_until("the third request", || is_held.load(Ordering::SeqCst));
    let victim: usize = site.project.read("takers").unwrap()[..1].parse().unwrap();
    drop(workers.remove(victim));
    is_held.store(false, Ordering::SeqCst);

    let remote = run.join().unwrap().exits(0);
    assert_eq!(report_of(&remote), report_of(&local));
    assert_eq!(report_of(&remote).len(), 4);
    assert_eq!(site.project.read("calls").unwrap(), "step0\nstep1\nstep2\n");
    let takers = format!("{victim}\n{victim}\n{}\n", 1 - victim);
    assert_eq!(site.project.read("takers").unwrap(), takers);
    // Only the request that had no reply was made again, and the starter saw every call once.
    assert_eq!(model.requests().len(), 2 * local_requests + 1);
    let calls = remote.events("tool.finished").into_iter();
    assert_eq!(
        calls.filter(|it| it["seq"].is_u64()).count(),
        3,
        "{remote:?}"
    );
}

#[test]
#[ignore = "needs Temporal and PostgreSQL"]
fn other_processes_approve_cancel_resume_and_undo_a_run() {
    let site = Site::new(Project::new());
    let project = &site.project;
    let mut git = Command::new("git");
    let git = git
        .args(["init", "--quiet"])
        .current_dir(project.root())
        .stdout(Stdio::null());
    assert!(git.status().unwrap().success());
    project.write("ceiling.json", r#"{"bash": "deny"}"#);
    project.plan(json!([
        {"id": "gated", "prompt": "echo gated$TEMPORAL_API_KEY >> log", "checkpoint": true},
        {"id": "long", "prompt": "echo long >> log; test -e go || exec sleep 600", "dependencies": ["gated"]},
    ]));
    let bounded = site
        .mia("run --plan plan.json --yes --ceiling ceiling.json")
        .exits(2);
    assert!(bounded.stderr.contains("workers keep their own policies"));

    let first = site.worker("first");
    let started = site.mia("run --plan plan.json --yes --detach").exits(0);
    let run = started.stdout.lines().last().unwrap();
    let logs = |text: &str| wait_until(text, || project.read("log").as_deref() == Some(text));
    site.wait_for_question(run, "before_task");
    assert_eq!(project.read("log"), None);
    site.mia(&format!("workflow approve {run}")).exits(0);
    logs("gated\nlong\n");

    // A command that its worker's death cut short is not repeated without a yes.
    drop(first);
    let _second = site.worker("second");
    site.wait_for_question(run, "rerun");
    logs("gated\nlong\n");
    site.mia(&format!("workflow approve {run}")).exits(0);
    logs("gated\nlong\nlong\n");

    site.mia(&format!("workflow approve {run}")).exits(1);
    site.mia(&format!("workflow cancel {run}")).exits(0);
    let followed = site
        .mia(&format!("workflow follow {run} --json"))
        .exits(130);
    assert_eq!(followed.last()["status"], "cancelled");

    project.write("go", "");
    site.mia(&format!("resume {run} --yes")).exits(0);
    logs("gated\nlong\nlong\nlong\n");
    let mut undo = project.command(&["undo", run]);
    Outcome::of(undo.env("MIA_STORE", site.cluster.url()).output().unwrap()).exits(0);
    assert_eq!(
        (project.read("log"), project.read("go")),
        (None, Some(String::new()))
    );
}
