//! `mia classify`, `--governed`, and `/lazy` from a script.

use serde_json::json;

use crate::support::{ModelServer, Project};

fn with_an_eager_model() -> (Project, ModelServer) {
    let server = ModelServer::calling("write", json!({"path": "a.txt", "content": "new"}));
    (Project::on_server(&server.url), server)
}

#[test]
fn classify_needs_no_config_and_follows_the_mode_of_one() {
    let project = Project::new();
    let classify = || {
        project
            .mia(&["classify", "drop the orders table", "--json"])
            .exits(0)
            .last()
    };
    let decision = classify();
    assert_eq!(
        (&decision["level"], &decision["action"]),
        (&json!("high_risk"), &json!("block"))
    );
    assert!(decision["reason"].as_str().unwrap().contains("drop"));

    project.user_config(&json!({"governance": {"mode": "coach"}}));
    assert_eq!(classify()["action"], "nudge");
    project.mia(&["classify", " "]).exits(2);
}

#[test]
fn a_blocked_prompt_exits_with_3_and_changes_nothing_until_the_user_insists() {
    let (project, _server) = with_an_eager_model();
    let flags = ["--governed", "--approve-all", "--json"];
    let blocked = project
        .mia(&[&["prompt", "delete all customers"][..], &flags].concat())
        .exits(3);
    assert_eq!(blocked.events("gate.decided")[0]["action"], "block");
    assert_eq!(project.read("a.txt"), None);

    let session = blocked.last()["sessionId"].as_str().unwrap().to_owned();
    let say = |text| project.mia(&[&["prompt", text, "--session", &session][..], &flags].concat());
    say("yes").exits(3);
    assert_eq!(
        say("/lazy status").exits(0).last()["data"]["health"],
        "blocked"
    );
    say("just do it").exits(0);
    assert_eq!(project.read("a.txt").unwrap(), "new");
    let report = say("/lazy close").exits(0).last();
    assert!(
        report["text"]
            .as_str()
            .unwrap()
            .contains("Tests: none recorded"),
        "{report}"
    );
}

#[test]
fn a_blocked_run_exits_with_3_before_any_model_is_asked() {
    let (project, server) = with_an_eager_model();
    let run = project.mia(&[
        "run",
        "wipe the database",
        "--governed",
        "--approve-all",
        "--json",
    ]);
    assert_eq!(run.exits(3).last()["name"], "gate.blocked");
    assert!(server.requests().is_empty());
    assert_eq!(project.mia(&["runs", "--json"]).exits(0).last(), json!([]));
}

#[test]
fn a_governed_host_offers_the_skills_and_its_own_doctor() {
    let server = ModelServer::calling("skill", json!({"name": "lazy/security"}));
    let project = Project::on_server(&server.url);
    let turn = project
        .mia(&["prompt", "is this safe?", "--governed", "--json"])
        .exits(0);
    assert!(
        turn.events("tool.finished")[0]["result"]["text"]
            .as_str()
            .unwrap()
            .contains("OWASP")
    );

    let doctor = project
        .mia(&["prompt", "/lazy doctor", "--governed"])
        .exits(0);
    assert!(
        doctor.stdout.contains("skills: found: 9"),
        "{}",
        doctor.stdout
    );
}
