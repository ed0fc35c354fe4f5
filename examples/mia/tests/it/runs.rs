//! Runs that go well, or stop where they should.

use serde_json::json;

use crate::support::{ModelServer, Project};

#[test]
fn a_plan_of_shell_tasks_runs_with_no_model() {
    let project = Project::new();
    project.plan(json!([
        {"id": "make", "prompt": "echo hello > a.txt"},
        {"id": "copy", "prompt": "cp a.txt b.txt", "dependencies": ["make"], "verify": ["grep -q hello b.txt"]},
    ]));

    let run = project
        .mia(&["run", "--plan", "plan.json", "--yes", "--json"])
        .exits(0);

    assert_eq!(project.read("b.txt").unwrap(), "hello\n");
    let (first, last) = (run.lines().remove(0), run.last());
    assert_eq!(
        (&first["type"], &last["type"]),
        (&json!("run.started"), &json!("run.finished"))
    );
    assert_eq!(
        (&last["runId"], &last["status"]),
        (&first["runId"], &json!("succeeded"))
    );
    let finished: Vec<_> = run
        .events("task.finished")
        .iter()
        .map(|task| json!([task["taskId"], task["status"]]))
        .collect();
    assert_eq!(
        json!(finished),
        json!([["make", "succeeded"], ["copy", "succeeded"]])
    );
    assert_eq!(
        project.mia(&["runs", "--json"]).exits(0).last()[0]["runId"],
        first["runId"]
    );
}

#[test]
fn a_request_is_planned_shown_carried_out_and_summed_up() {
    let server = ModelServer::calling("write", json!({"path": "notes.txt", "content": "hi\n"}));
    let project = Project::on_server(&server.url);

    let run = project
        .mia(&[
            "run",
            "Create notes.txt saying hi",
            "--planner",
            "rules",
            "--yes",
            "--verify",
            "grep -q hi notes.txt",
        ])
        .exits(0);

    assert_eq!(project.read("notes.txt").unwrap(), "hi\n");
    for expected in [
        "SOUTH",
        "$ grep -q hi notes.txt",
        "Run succeeded, verified",
        "220 tokens",
    ] {
        assert!(
            run.stdout.contains(expected),
            "no {expected:?} in:\n{}",
            run.stdout
        );
    }
    assert!(
        run.stderr.contains("model test/model") && run.stderr.contains("write notes.txt"),
        "{}",
        run.stderr
    );
}

#[test]
fn with_no_terminal_an_unapproved_plan_waits_for_a_resume() {
    let project = Project::new();
    project.plan(json!([{"id": "make", "prompt": "echo once >> a.txt"}]));

    let stopped = project
        .mia(&["run", "--plan", "plan.json", "--json"])
        .exits(3)
        .last();
    assert_eq!(project.read("a.txt"), None);

    let id = stopped["runId"].as_str().unwrap();
    project.mia(&["resume", id, "--yes"]).exits(0);
    project.mia(&["resume", id]).exits(0);
    assert_eq!(project.read("a.txt").unwrap(), "once\n");
}

#[test]
fn yes_approves_no_ask_and_approve_all_lifts_no_deny() {
    for (action, flag, runs) in [
        ("ask", "--yes", false),
        ("ask", "--approve-all", true),
        ("deny", "--approve-all", false),
    ] {
        let project = Project::new();
        project.write(
            "mia-code.json",
            json!({"permission": {"bash": {"touch *": action}}}).to_string(),
        );
        project.plan(json!([{"id": "make", "prompt": "touch a.txt"}]));
        let run = project.mia(&["run", "--plan", "plan.json", flag]);
        assert_eq!(
            (run.code == Some(0), project.read("a.txt").is_some()),
            (runs, runs),
            "{action} {flag}: {run:?}"
        );
    }
}

#[test]
fn a_failed_check_fails_the_run_and_skips_what_waits() {
    let project = Project::new();
    project.plan(json!([
        {"id": "claim", "prompt": "true", "verify": ["test -e missing.txt"]},
        {"id": "after", "prompt": "touch after.txt", "dependencies": ["claim"]},
    ]));
    let run = project
        .mia(&["run", "--plan", "plan.json", "--yes", "--json"])
        .exits(1);
    let statuses: Vec<_> = run
        .events("task.finished")
        .iter()
        .map(|task| task["status"].clone())
        .collect();
    assert_eq!(json!(statuses), json!(["failed", "skipped"]));
    assert_eq!(
        (&run.last()["status"], &run.last()["verified"]),
        (&json!("failed"), &json!(false))
    );
}

#[test]
fn a_budget_stops_the_run_and_can_be_raised() {
    let server = ModelServer::calling("write", json!({"path": "a.txt", "content": "a"}));
    let project = Project::on_server(&server.url);
    project.plan(json!([{"id": "write", "prompt": "Write a.txt", "agentCommand": "build"}]));

    let stopped = project
        .mia(&[
            "run",
            "--plan",
            "plan.json",
            "--yes",
            "--json",
            "--max-tokens",
            "50",
        ])
        .exits(4)
        .last();
    project
        .mia(&[
            "resume",
            stopped["runId"].as_str().unwrap(),
            "--max-tokens",
            "5000",
        ])
        .exits(0);

    assert_eq!(project.read("a.txt").unwrap(), "a");
    let priceless = project
        .mia(&[
            "run",
            "--plan",
            "plan.json",
            "--yes",
            "--json",
            "--max-cost",
            "1",
        ])
        .exits(2);
    assert_eq!(priceless.last()["name"], "budget.unknown_price");
}

#[test]
fn hostile_text_does_not_reach_the_terminal() {
    let project = Project::new();
    let hostile = "x\u{1b}[2J\u{1b}]0;title\u{7}\r\u{202e}";
    project.plan(json!([{"id": hostile, "description": hostile, "prompt": format!("echo '{hostile}'; exit 1")}]));

    let run = project
        .mia(&["run", "--plan", "plan.json", "--yes"])
        .exits(1);
    let listed = project.mia(&["runs"]).exits(0);

    for text in [run.stdout, run.stderr, listed.stdout] {
        assert!(
            !text.contains(['\u{1b}', '\u{7}', '\r', '\u{202e}']),
            "{text:?}"
        );
    }
}

#[test]
fn a_report_is_written_and_every_event_fits_the_schema() {
    let project = Project::new();
    project.plan(json!([{"id": "say", "prompt": "echo '<b>hi</b>'"}]));
    let run = project
        .mia(&["run", "--plan", "plan.json", "--yes", "--json"])
        .exits(0);

    project
        .mia(&[
            "report",
            run.last()["runId"].as_str().unwrap(),
            "-o",
            "report.html",
        ])
        .exits(0);
    assert!(project.read("report.html").unwrap().contains("&lt;b&gt;hi"));

    let schema = serde_json::from_str(&project.mia(&["schema", "event"]).exits(0).stdout).unwrap();
    let validator = jsonschema::validator_for(&schema).unwrap();
    for event in run.lines() {
        assert!(validator.is_valid(&event), "{event}");
    }
    assert!(!validator.is_valid(&json!({"type": "task.finished", "stream": "s"})));
}

#[test]
fn a_resume_keeps_the_runs_ceiling_and_agent() {
    for flags in [["--ceiling", "ceiling.json"], ["--agent", "plan"]] {
        let project = Project::new();
        project.write("ceiling.json", r#"{"edit": {"kept.txt": "deny"}}"#);
        project.plan(json!([{"id": "overwrite", "prompt": "echo changed > kept.txt"}]));

        let stopped = project
            .mia(&[&["run", "--plan", "plan.json", "--json"], &flags[..]].concat())
            .exits(3)
            .last();
        project
            .mia(&[
                "resume",
                stopped["runId"].as_str().unwrap(),
                "--approve-all",
            ])
            .exits(1);

        assert_eq!(project.read("kept.txt"), None, "{flags:?}");
    }
}
