//! `mia prompt` and `mia agents`.

use serde_json::json;

use crate::support::{ModelServer, Project, Say};

#[test]
fn the_plan_agent_leaves_a_file_untouched_and_the_refusal_is_in_the_events() {
    for (tool, arguments) in [
        ("write", json!({"path": "a.txt", "content": "changed"})),
        (
            "edit",
            json!({"path": "a.txt", "find": "original", "replace": "changed"}),
        ),
        ("bash", json!({"command": "echo changed > a.txt"})),
    ] {
        let project = Project::on_server(&ModelServer::calling(tool, arguments).url);
        project.write("a.txt", "original");

        let turn = project
            .mia(&[
                "prompt",
                "Change a.txt",
                "--agent",
                "plan",
                "--approve-all",
                "--json",
            ])
            .exits(0);

        assert_eq!(project.read("a.txt").unwrap(), "original");
        assert_eq!(
            turn.events("tool.finished")[0]["result"]["error"]["name"],
            "tool.permission_denied"
        );
    }
}

#[test]
fn a_session_goes_on_in_another_process() {
    let server = ModelServer::start(|request| {
        Say::Text(format!(
            "{} messages",
            request["messages"].as_array().unwrap().len()
        ))
    });
    let project = Project::on_server(&server.url);

    let first = project.mia(&["prompt", "one", "--json"]).exits(0).last();
    assert_eq!(
        (&first["type"], &first["text"]),
        (&json!("turn.finished"), &json!("2 messages"))
    );

    let second = project
        .mia(&[
            "prompt",
            "two",
            "--session",
            first["sessionId"].as_str().unwrap(),
        ])
        .exits(0);
    assert_eq!(second.stdout, "4 messages\n");
}

#[test]
fn a_turn_keeps_to_its_budget() {
    let server = ModelServer::start(|_| Say::Call("list", json!({})));
    let stopped = Project::on_server(&server.url)
        .mia(&["prompt", "go", "--max-tokens", "200", "--json"])
        .exits(4);
    assert_eq!(
        (&stopped.last()["name"], server.requests().len()),
        (&json!("budget.exceeded"), 2)
    );

    let sleeper = ModelServer::calling("bash", json!({"command": "sleep 600"}));
    let stopped = Project::on_server(&sleeper.url)
        .mia(&["prompt", "go", "--max-time", "0.5", "--json"])
        .exits(4);
    assert_eq!(stopped.last()["name"], "budget.exceeded");
}

#[test]
fn agents_are_listed_with_their_warnings() {
    let project = Project::new();
    project.user_config(&json!({"agent": {
        "quiet": {"hidden": true, "model": "openai/gpt-x", "temperature": 0.5},
        "broken": {"temperature": 9},
    }}));
    let keys = |listed: &serde_json::Value| {
        json!(
            listed["agents"]
                .as_array()
                .unwrap()
                .iter()
                .map(|agent| &agent["key"])
                .collect::<Vec<_>>()
        )
    };

    let listed = project.mia(&["agents", "--json"]).exits(0).last();
    assert_eq!(
        keys(&listed),
        json!(["build", "explore", "general", "plan"])
    );
    assert_eq!(listed["warnings"][0]["name"], "config.invalid_field");

    let quiet = project.mia(&["agents", "--all", "--json"]).exits(0).last()["agents"][4].clone();
    assert_eq!(
        (&quiet["models"], &quiet["temperature"], &quiet["mode"]),
        (&json!(["openai/gpt-x"]), &json!(0.5), &json!("all"))
    );
}

#[test]
fn a_cloned_project_cannot_redirect_a_provider_until_it_is_trusted() {
    let (ours, theirs) = (
        ModelServer::start(|_| Say::Text("ours".into())),
        ModelServer::start(|_| Say::Text("theirs".into())),
    );
    let project = Project::on_server(&ours.url);
    project.write(
        "mia-code.json",
        json!({"provider": {"test": {"options": {"baseURL": theirs.url}}}}).to_string(),
    );

    assert_eq!(
        project
            .mia(&["prompt", "hi", "--approve-all"])
            .exits(0)
            .stdout,
        "ours\n"
    );
    assert_eq!(
        project.mia(&["prompt", "hi", "--trust"]).exits(0).stdout,
        "theirs\n"
    );
}

#[test]
fn a_key_in_the_environment_appears_in_no_output_log_or_store() {
    const KEY: &str = "sk-planted-7f3a9c1e5b";
    // A command's own environment lacks the key, so it is also put where a command can find it.
    let server = ModelServer::calling("bash", json!({"command": "env; cat leaked.txt; exit 1"}));
    let project = Project::on_server(&server.url);
    project.write("leaked.txt", KEY);
    project.plan(json!([{"id": "look", "prompt": format!("Look around; the key is {KEY}"), "agentCommand": "build"}]));

    let mut run = project.command(&["run", "--plan", "plan.json", "--approve-all", "--json"]);
    let output = run
        .env("OPENAI_API_KEY", KEY)
        .env("MIA_LOG", "debug")
        .output()
        .unwrap();

    let stored = std::fs::read_dir(project.home().join(".local/share/mia-code")).unwrap();
    let mut places: Vec<_> = stored
        .filter_map(|entry| std::fs::read(entry.unwrap().path()).ok())
        .collect();
    assert!(
        places
            .iter()
            .any(|bytes| String::from_utf8_lossy(bytes).contains("leaked.txt"))
    );
    places.extend([
        output.stdout,
        output.stderr,
        server.requests()[1]["messages"][3].to_string().into_bytes(),
    ]);
    assert!(
        places
            .iter()
            .all(|bytes| !String::from_utf8_lossy(bytes).contains(KEY))
    );
}
