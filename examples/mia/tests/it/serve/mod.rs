//! `mia serve`.

mod browser;
mod fuzzing;

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::support::{ModelServer, Outcome, Project, Say, wait_until};

/// A `mia serve` on a free port. Dropping it kills it.
struct Served {
    child: Child,
    url: String,
    token: String,
}

impl Served {
    fn start(project: &Project, flags: &[&str]) -> Self {
        Self::of(project.command(flags))
    }

    fn of(mut command: Command) -> Self {
        command.args(["serve", "--json", "--port", "0"]);
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next();
        let said: Value = serde_json::from_str(&line.unwrap().unwrap()).unwrap();
        let text = |key| said[key].as_str().unwrap_or_default().to_owned();
        let (url, token) = (text("url"), text("token"));
        assert!(url.starts_with("http://127.0.0.1:"), "{said}");
        Self { child, url, token }
    }

    fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        client.request(method, format!("{}{path}", self.url))
    }

    fn get(&self, path: &str) -> RequestBuilder {
        self.anonymous(Method::GET, path).bearer_auth(&self.token)
    }

    fn post(&self, path: &str, body: &Value) -> RequestBuilder {
        let request = self.anonymous(Method::POST, path);
        request.bearer_auth(&self.token).json(body)
    }

    fn prompt(&self, text: &str, wait: bool) -> (String, Value) {
        let (_, created) = send(self.post("/sessions", &json!({})));
        let id = created["sessionId"].as_str().unwrap();
        let body = json!({"text": text, "wait": wait});
        let (_, answer) = send(self.post(&format!("/sessions/{id}/prompt"), &body));
        (id.to_owned(), answer)
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[tokio::main(flavor = "current_thread")]
async fn send(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    let status = response.status().as_u16();
    (status, response.json().await.unwrap_or_default())
}

fn peers() -> PathBuf {
    PathBuf::from(std::env::var_os("MIA_TEST_PEERS").expect("MIA_TEST_PEERS")).join("web")
}

#[track_caller]
fn passes(command: &mut Command) -> String {
    Outcome::of(command.output().unwrap()).exits(0).stdout
}

#[test]
fn a_missing_token_a_foreign_origin_and_an_oversized_body_get_401_403_and_413() {
    let project = Project::new();
    let served = Served::start(&project, &[]);
    let with = |name, value: &str| served.get("/health").header(name, value);
    let huge = json!({"request": "x".repeat(3 << 20)});
    let page = || served.anonymous(Method::GET, "/");
    for (request, status) in [
        (served.get("/health"), 200),
        (page(), 200),
        (with("origin", &served.url), 200),
        (with("host", "LocalHost:9000"), 200),
        (with("host", "[::1]"), 200),
        (served.anonymous(Method::GET, "/health"), 401),
        (with("origin", "https://other.example"), 403),
        (with("origin", "http://127.0.0.1:1"), 403),
        (with("origin", "null"), 403),
        (with("host", "other.example"), 403),
        (with("host", "localhost.other.example:80"), 403),
        (page().header("host", "other.example"), 403),
        (served.post("/decompose", &huge), 413),
    ] {
        let described = format!("{request:?}");
        let (got, body) = send(request);
        assert_eq!(got, status, "{described}");
        assert_eq!(body["name"].is_string(), status != 200, "{body}");
    }

    let port = served.url.rsplit(':').next().unwrap();
    let taken = project.mia(&["serve", "--port", port]).exits(1);
    assert!(taken.stderr.contains("choose another with --port"));
}

#[test]
fn decompose_can_ask_a_server_for_its_plan() {
    let steps = json!({"steps": [{"do": "Find the retry limit", "needs": []}, {"do": "Raise the retry limit", "needs": [1]}]});
    let model = ModelServer::start(move |_| Say::Text(steps.to_string()));
    let (server, client) = (Project::on_server(&model.url), Project::new());
    let served = Served::start(&server, &[]);
    let request = "Find the retry limit, then raise it";
    let arguments = ["decompose", "--json", "--planner", &served.url, request];

    let mut command = client.command(&arguments);
    let output = command.env("MIA_PLANNER_TOKEN", &served.token).output();
    let plan = Outcome::of(output.unwrap()).exits(0).last();
    let plan = mia_core::pde::Plan::parse(plan.to_string()).unwrap();
    assert_eq!((plan.task_count(), model.requests().len()), (2, 1));
    assert_eq!(mia_core::pde::PlanNotes::of(&plan).planner, "model");

    let refused = client.mia(&arguments);
    assert_eq!(refused.last()["name"], "http.unauthorized");
    assert_ne!(refused.code, Some(0));
}

#[test]
fn a_token_of_the_users_own_is_not_printed_and_no_command_can_read_it() {
    let model = ModelServer::calling("bash", json!({"command": "echo \"[${MIA_SERVE_TOKEN}]\""}));
    let project = Project::on_server(&model.url);
    let mut command = project.command(&["--approve-all"]);
    command.env("MIA_SERVE_TOKEN", "a-token-of-my-own");
    let mut served = Served::of(command);
    assert_eq!(served.token, "");
    served.token = "a-token-of-my-own".into();
    assert_eq!(served.prompt("Look", true).1["text"], "Done.");
    let messages = model.requests().pop().unwrap()["messages"].take();
    let result = &messages.as_array().unwrap().last().unwrap()["content"];
    assert!(result.as_str().unwrap().starts_with("[]"), "{result}");
}

#[test]
fn the_flags_choose_the_agent_and_a_resume_is_never_wider_than_its_run() {
    // With no model, `--approve-all` would download one.
    let model = ModelServer::start(|_| Say::Status(500));
    let project = Project::on_server(&model.url);
    project.write("ceiling.json", r#"{"bash": "deny"}"#);
    project.plan(json!([{"id": "a", "prompt": "touch made"}]));
    let served = Served::start(&project, &["--approve-all", "--agent", "plan"]);
    assert_eq!(send(served.get("/agents")).1["default"], "plan");
    let served = Served::start(&project, &["--approve-all"]);
    for flag in ["--ceiling=ceiling.json", "--governed", "--agent=plan"] {
        let stopped = project.mia(&["run", "--json", "--plan", "plan.json", flag]);
        let id = stopped.exits(3).last()["runId"].take();
        let path = format!("/runs/{}/resume", id.as_str().unwrap());
        assert_eq!(send(served.post(&path, &json!({}))).0, 403, "{flag}");
    }
}

#[cfg(unix)]
#[test]
fn a_signal_records_the_turn_in_progress_and_ends_the_server() {
    use rustix::process::{Pid, Signal, kill_process};

    let model = ModelServer::calling("bash", json!({"command": "touch began; sleep 600"}));
    let project = Project::on_server(&model.url);
    let mut served = Served::start(&project, &["--approve-all"]);
    let (id, _) = served.prompt("Wait", false);
    wait_until("the command", || project.read("began").is_some());
    kill_process(Pid::from_child(&served.child), Signal::TERM).unwrap();
    assert_eq!(served.child.wait().unwrap().code(), Some(130));

    let again = Served::start(&project, &[]);
    let history = send(again.get(&format!("/sessions/{id}"))).1["history"].take();
    assert_eq!(
        history[2]["tool"]["error"]["name"], "tool.interrupted",
        "{history}"
    );
}
