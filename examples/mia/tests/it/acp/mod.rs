//! `mia acp`.
#![cfg(unix)]

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::{ModelServer, Project, Say};

/// `mia acp`, started outside the project, as editors do.
struct Agent {
    process: Child,
    output: BufReader<ChildStdout>,
}

impl Agent {
    fn start(project: &Project, flags: &[&str]) -> Self {
        let mut command = project.command(&["acp"]);
        command.args(flags).current_dir(project.home());
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        let mut agent = Self { process, output };
        agent.call("initialize", json!({"protocolVersion": 1}));
        agent
    }

    /// The next message that is no notification.
    fn call(&mut self, method: &str, params: Value) -> Value {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        writeln!(self.process.stdin.as_ref().unwrap(), "{request}").unwrap();
        let lines = (&mut self.output).lines();
        let mut messages = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        messages.find(|it| it.get("id").is_some()).unwrap()
    }

    fn open(&mut self, project: &Project) -> Value {
        self.call(
            "session/new",
            json!({"cwd": project.root(), "mcpServers": []}),
        )
    }

    fn prompt(&mut self, project: &Project, text: &str) -> Value {
        let session = self.open(project)["result"]["sessionId"].take();
        let blocks = json!([{"type": "text", "text": text}]);
        self.call(
            "session/prompt",
            json!({"sessionId": session, "prompt": blocks}),
        )
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        let status = self.process.wait().unwrap();
        assert!(status.success() || std::thread::panicking());
    }
}

#[test]
fn another_crates_warnings_are_logged_only_on_request() {
    let project = Project::new();
    let log = project.home().join("stderr");
    for filter in [None, Some("warn")] {
        let mut command = project.command(&["acp"]);
        command.envs(filter.map(|filter| ("MIA_LOG", filter)));
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        command.stderr(std::fs::File::create(&log).unwrap());
        let mut process = command.spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        let mut agent = Agent { process, output };
        agent.call("initialize", json!({"protocolVersion": 1}));
        let stray = json!({"jsonrpc": "2.0", "id": 99, "result": {}});
        writeln!(agent.process.stdin.as_ref().unwrap(), "{stray}").unwrap();
        let refused = agent.call("session/prompt", json!({"sessionId": "none", "prompt": []}));
        assert!(refused["error"].is_object(), "{refused}");
        drop(agent);
        let logged = std::fs::read_to_string(&log).unwrap();
        assert_eq!(logged.is_empty(), filter.is_none(), "{logged}");
    }
}

#[test]
fn the_editor_is_told_how_to_get_a_model() {
    let project = Project::new();
    let error = Agent::start(&project, &[]).open(&project)["error"].take();
    assert_eq!(error["data"]["name"], "agent.no_model");
    assert!(error["message"].to_string().contains("--model claude"));
}

#[test]
fn the_flags_hold_in_the_editors_project_which_cannot_bring_its_own_ceiling() {
    let server = ModelServer::calling("bash", json!({"command": "touch made"}));
    let project = Project::on_server(&server.url);
    std::fs::write(project.home().join("ceiling.json"), r#"{"bash": "deny"}"#).unwrap();
    project.write("ceiling.json", r#"{"bash": "allow"}"#);

    let opened = Agent::start(&project, &["--agent", "plan"]).open(&project);
    assert_eq!(opened["result"]["modes"]["currentModeId"], "plan");
    let bounded = ["--approve-all", "--ceiling", "ceiling.json"];
    for (flags, is_made) in [(&bounded[..], false), (&bounded[..1], true)] {
        let answer = Agent::start(&project, flags).prompt(&project, "Make it");
        assert_eq!(answer["result"]["stopReason"], "end_turn", "{answer}");
        assert_eq!(project.read("made").is_some(), is_made);
    }
}

#[test]
fn a_run_is_not_resumed_without_the_bounds_that_it_had() {
    let server = ModelServer::start(|_| Say::Status(400));
    let project = Project::on_server(&server.url);
    project.write("ceiling.json", r#"{"edit": "deny"}"#);
    project.plan(json!([{"id": "a", "prompt": "touch made"}]));
    for bound in [&["--ceiling", "ceiling.json"][..], &["--governed"]] {
        let run = project.mia(&[&["--json", "run", "--plan", "plan.json"][..], bound].concat());
        let resume = format!("/resume {}", run.exits(3).last()["runId"].as_str().unwrap());

        let answer = Agent::start(&project, &["--approve-all"]).prompt(&project, &resume);
        let refusal = answer["error"]["message"].to_string();
        assert!(refusal.contains("`mia resume"), "{answer}");
        assert_eq!(project.read("made"), None);
    }
}

mod live {
    use std::path::PathBuf;
    use std::process::Command;

    use super::*;
    use crate::support::Outcome;

    /// What the model does for each prompt of `editor.mjs`.
    fn respond(request: &Value) -> Say {
        let messages = request["messages"].as_array().unwrap();
        let asked = messages
            .iter()
            .rposition(|it| it["role"] == "user")
            .unwrap();
        let steps = messages[asked..]
            .iter()
            .filter(|it| it["role"] == "tool")
            .count();
        // After a cancelled turn, an adapter may join two messages of the user's.
        let prompt = messages[asked]["content"]
            .as_str()
            .unwrap()
            .lines()
            .last()
            .unwrap();
        let edit = json!({"path": "notes.txt", "old_string": "two", "new_string": "2"});
        match (prompt, steps) {
            ("greet", _) => Say::Pieces(vec!["Hello", ", ", "editor."]),
            ("recall", _) => Say::Text(format!(
                "You began with: {}",
                messages[1]["content"].as_str().unwrap()
            )),
            ("edit", 1) => Say::Call("edit", edit),
            ("environment", 0) => Say::Call("demo_get-env", json!({})),
            ("wait", 0) => Say::Call(
                "bash",
                json!({"command": "echo ready; sleep 100; touch finished"}),
            ),
            ("write", 0) => Say::Call("write", json!({"path": "new.txt", "content": ""})),
            _ if request["tools"].is_null() => Say::Text(PLAN.into()),
            (_, 0) => Say::Call("read", json!({"path": "notes.txt"})),
            _ => Say::Text("Done.".into()),
        }
    }

    const PLAN: &str = r#"{"steps": [
        {"do": "Read notes.txt", "needs": []}, {"do": "Explain the notes", "needs": [1]}
    ]}"#;

    /// The client passes over what it cannot read, so the protocol's own schema has the last word.
    fn check_against_schema(mut schema: Value, traffic: &str) {
        schema.as_object_mut().unwrap().remove("anyOf");
        let validator = |name: &str| {
            let mut part = schema.clone();
            part["$ref"] = format!("#/$defs/{name}").into();
            jsonschema::validator_for(&part).unwrap()
        };
        let kinds = [
            ("/params/update", "SessionNotification"),
            ("/params/options", "RequestPermissionRequest"),
            ("/result/protocolVersion", "InitializeResponse"),
            ("/result/sessionId", "NewSessionResponse"),
            ("/result/modes", "LoadSessionResponse"),
            ("/result/sessions", "ListSessionsResponse"),
            ("/result/stopReason", "PromptResponse"),
        ];
        let messages: Vec<Value> = traffic
            .lines()
            .map(|it| serde_json::from_str(it).unwrap())
            .collect();
        for (mark, name) in kinds {
            let (validator, mut checked) = (validator(name), 0);
            for message in messages.iter().filter(|it| it.pointer(mark).is_some()) {
                let body = message.get("params").unwrap_or(&message["result"]);
                assert!(validator.is_valid(body), "not a {name}: {body}");
                checked += 1;
            }
            assert!(checked > 0 && !validator.is_valid(&json!([])), "{name}");
        }
    }

    #[test]
    #[ignore = "needs the official client and an MCP server"]
    fn the_official_client_drives_a_session_and_loads_it_in_a_new_process() {
        let peers = PathBuf::from(std::env::var_os("MIA_TEST_PEERS").unwrap());
        let server = ModelServer::start(respond);
        let project = Project::on_server(&server.url);
        project.write(
            "mia-code.json",
            r#"{"agent": {"build": {"permission": {"edit": "ask"}}}}"#,
        );
        project.write("notes.txt", "one\ntwo\n");
        let traffic = project.home().join("traffic");
        let mut editor = Command::new("timeout");
        editor
            .args(["300", "node"])
            .arg(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/tests/it/acp/editor.mjs"
            ))
            .args([
                peers.join("acp"),
                env!("CARGO_BIN_EXE_mia").into(),
                project.root(),
            ])
            .args([
                &peers.join("mcp/node_modules/.bin/mcp-server-everything"),
                &traffic,
            ])
            .env_clear()
            .env("HOME", project.home())
            .env("PATH", "/usr/local/bin:/usr/bin:/bin");
        Outcome::of(editor.output().unwrap()).exits(0);

        let traffic = project.read(traffic).unwrap();
        assert!(!traffic.contains("the-editors-secret"));
        let schema = peers.join("acp/node_modules/@agentclientprotocol/sdk/schema/v1/schema.json");
        check_against_schema(
            serde_json::from_str(&project.read(schema).unwrap()).unwrap(),
            &traffic,
        );
    }
}
