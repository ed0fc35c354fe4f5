//! Teams, the unifier and `mia setup`.

use serde_json::json;

use crate::support::{ModelServer, Project, Say};

#[test]
fn setup_brings_a_team_whose_policies_can_be_proven() {
    let project = Project::new();
    let added = project
        .mia(&["setup", "--profile", "library", "--json"])
        .exits(0);
    assert_eq!(added.last()["added"], json!(["team", "profile"]));

    assert!(
        project
            .mia(&["agents"])
            .exits(0)
            .stdout
            .contains("lazy-oracle")
    );
    project
        .mia(&["policy", "never", "edit", "*", "--agent", "lazy-oracle"])
        .exits(0);
    project
        .mia(&["policy", "never", "edit", "*", "--agent", "lazy-fixer"])
        .exits(1);
    project.mia(&["policy", "lint"]).exits(0);
    project.mia(&["setup", "--profile", "nope"]).exits(2);
}

#[test]
fn the_orchestrator_delegates_by_display_name_and_the_unifier_follows_its_answer() {
    let server = ModelServer::start(|request| {
        let messages = request["messages"].as_array().unwrap();
        let (system, last) = (messages[0].to_string(), messages.last().unwrap());
        if system.contains("Miette") {
            Say::Text(json!({"mia": "It holds.", "miette": "It matters."}).to_string())
        } else if request["model"] == "wise" {
            Say::Text("Use tabs.".to_owned())
        } else if last["role"] == "tool" {
            Say::Text(last["content"].to_string())
        } else {
            Say::Call("task", json!({"subagent_type": "Sage", "prompt": "Tabs?"}))
        }
    });
    let project = Project::on_server(&server.url);
    project.write("mia-code.json", r#"{"unifier": true}"#);
    let slim = json!({"agents": {"oracle": {"displayName": "Sage", "model": "test/wise"}}});
    project.write(".opencode/oh-my-opencode-slim.json", slim.to_string());

    let turn = project.mia(&["prompt", "Tabs or spaces?"]).exits(0);
    assert!(
        turn.stdout.contains("Use tabs.") && !turn.stdout.contains("Miette"),
        "{turn:?}"
    );
    assert!(turn.stderr.contains("🌸 Miette: It matters."), "{turn:?}");
}
