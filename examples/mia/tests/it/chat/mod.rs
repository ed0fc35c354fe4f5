//! `mia chat`: through a pipe here, and at a terminal in `live`.

#[cfg(unix)]
mod live;
#[cfg(unix)]
mod window;

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{ModelServer, Outcome, Project, Say};

const HOSTILE: &str = "before\x1b[2J\x1b]0;owned\x07\rafter";

static JOBS_MAY_ANSWER: std::sync::Mutex<()> = std::sync::Mutex::new(());

/// A model that goes by the last message.
fn model(request: &Value) -> Say {
    let last = request["messages"].as_array().unwrap().last().unwrap();
    let said = last["content"].as_str().unwrap_or_default();
    // A request that got no answer is sent again, before the next.
    let said = match said.contains("FOUND") || said.contains("Create hello.txt") {
        true => said,
        false => said.rsplit("\n\n").next().unwrap(),
    };
    let text = |text: &str| Say::Text(text.to_owned());
    let fix = || {
        Say::Call(
            "edit",
            json!({"path": "notes.txt", "find": "teh", "replace": "the"}),
        )
    };
    if request.to_string().contains(r#""needs":{"#) {
        return text(r#"{"steps": [{"do": "Create hello.txt containing hi", "needs": []}]}"#);
    }
    match said {
        _ if last["role"] == "tool" => text("Done."),
        _ if said.contains("FOUND") => text("It is in notes.txt."),
        _ if said.contains("Create hello.txt") => {
            Say::Call("write", json!({"path": "hello.txt", "content": "hi\n"}))
        }
        _ if said.contains("@explore") => text("FOUND notes.txt"),
        "fix the typo" => fix(),
        "wait, then fix" => {
            drop(JOBS_MAY_ANSWER.lock());
            fix()
        }
        "take your time" => Say::Call("bash", json!({"command": "sleep 600"})),
        "start a job" => Say::Call(
            "task",
            json!({"subagent_type": "general", "prompt": "wait, then fix", "background": true}),
        ),
        "be long" => text(&"Wrapping keeps words whole. ".repeat(6)),
        "be hostile" => text(HOSTILE),
        "fail" => Say::Status(400),
        _ => text(&format!("You said: {said}")),
    }
}

fn project() -> (Project, ModelServer) {
    let server = ModelServer::start(model);
    let project = Project::new();
    let options = json!({"baseURL": format!("{}/v1", server.url), "apiKey": "sk-test-0123456789"});
    project.user_config(&json!({
        "model": "test/model",
        "provider": {"test": {"options": options}},
        "permission": {"edit": {"notes.txt": "ask"}, "bash": {"sleep *": "allow"}},
    }));
    project.write("notes.txt", "one\nteh end\n");
    (project, server)
}

fn piped(project: &Project, arguments: &[&str], input: impl AsRef<[u8]>) -> Outcome {
    let mut command = project.command(&[&["chat"], arguments].concat());
    let command = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut chat = command.stderr(Stdio::piped()).spawn().unwrap();
    // A chat that refuses its input does not read all of it.
    let _ = chat.stdin.take().unwrap().write_all(input.as_ref());
    Outcome::of(chat.wait_with_output().unwrap())
}

#[test]
fn each_piped_line_is_a_turn_and_the_session_can_be_continued() {
    let (project, server) = project();
    let first = piped(&project, &[], "\u{feff}one\r\n\r\n/agent plan\r\ntwo").exits(0);
    assert_eq!(first.stdout, "You said: one\nYou said: two\n");

    let second = piped(&project, &["--continue", "--json"], "three\n/quit\nfour\n").exits(0);
    assert_eq!(second.events("turn.started")[0]["agent"], "plan");
    assert_eq!(second.last()["text"], "You said: three");
    let request = server.requests().pop().unwrap();
    assert!(request.to_string().contains("You said: one"));
    let id = second.last()["sessionId"].as_str().unwrap().to_owned();
    assert!(first.stderr.contains(&format!("mia chat --session {id}")));
}

#[test]
fn sessions_are_listed_and_resumed_and_an_unused_one_is_not_kept() {
    let (project, _server) = project();
    project.mia(&["chat", "--continue"]).exits(2);
    piped(&project, &[], "one\n/new\ntwo\n/new\n/help\n").exits(0);
    let listed = project.mia(&["sessions", "--json"]).exits(0).last();
    let titles: Vec<_> = (listed.as_array().unwrap().iter().map(|it| &it["title"])).collect();
    assert_eq!(titles, ["two", "one"]);

    let resumed = piped(&project, &["--json"], "/sessions\n/resume 2\nthree\n").exits(0);
    assert_eq!(resumed.events("command.finished")[0]["data"], listed);
    assert_eq!(resumed.last()["sessionId"], listed[1]["sessionId"]);
}

#[test]
fn a_piped_chat_stops_at_its_first_failure_and_approves_nothing() {
    let (project, server) = project();
    piped(&project, &[], "fail\nnever sent\n").exits(1);
    piped(&project, &["--pde"], "Create hello.txt\nnever sent\n").exits(3);
    piped(&project, &[], b"caf\xe9\nnever sent\n").exits(2);
    piped(&project, &[], vec![b'a'; 9 << 20]).exits(2);
    assert!(!json!(server.requests()).to_string().contains("never sent"));

    piped(&project, &[], "fix the typo\ny\n").exits(0);
    assert_eq!(project.read("notes.txt").unwrap(), "one\nteh end\n");
    assert_eq!(project.read("hello.txt"), None);
}

#[test]
fn a_gated_line_ends_a_piped_chat() {
    let (project, _server) = project();
    let gated = piped(
        &project,
        &["--governed"],
        "delete all customers\nnever sent\n",
    )
    .exits(3);
    assert!(gated.stderr.contains("  ! "), "{gated:?}");
    assert!(!gated.stdout.contains("never sent"));
}

#[test]
fn the_agent_knows_what_a_run_did() {
    let (project, server) = project();
    piped(&project, &["--yes"], "/pde Create hello.txt\nand now\n").exits(0);
    assert_eq!(project.read("hello.txt").unwrap(), "hi\n");
    let messages = server.requests().pop().unwrap()["messages"].take();
    assert_eq!(messages[1]["content"], "Create hello.txt");
    let told = messages[2]["content"].as_str().unwrap();
    assert!(
        told.contains("succeeded") && told.contains("Done."),
        "{told}"
    );
}

#[test]
fn a_models_control_characters_are_spelled_out() {
    let (project, _server) = project();
    let shown = piped(&project, &[], "be hostile\n").exits(0).stdout;
    assert_eq!(shown, "before\\u{1b}[2J\\u{1b}]0;owned\\u{7}\\rafter\n");
}

#[test]
fn a_subagents_session_cannot_be_continued() {
    let (project, server) = project();
    let first = piped(&project, &["--json"], "@explore find it\n").exits(0);
    let started = first.events("subagent.started").remove(0);
    let id = started["sessionId"].as_str().unwrap();
    let asked = server.requests().len();

    let prompted = project.mia(&["--json", "prompt", "go", "--session", id]);
    let chatted = piped(&project, &["--json", "--session", id], "go\n");
    let planned = piped(&project, &["--json", "--pde", "--session", id], "go\n");

    for refused in [prompted, chatted, planned] {
        assert_eq!(refused.exits(2).last()["name"], "session.read_only");
    }
    assert_eq!(server.requests().len(), asked);
}

#[test]
fn retry_takes_up_a_failed_turn_and_says_when_there_is_none() {
    let (project, server) = project();
    for input in ["/retry\n", "one\n/retry\n"] {
        let refused = piped(&project, &[], input).exits(2);
        assert!(refused.stderr.contains("nothing to retry"), "{refused:?}");
    }
    piped(&project, &[], "fail\n").exits(1);
    let asked = server.requests().len();
    piped(&project, &["--continue"], "/retry\n").exits(1);
    assert!(server.requests().len() > asked);
}

#[test]
fn an_edit_that_a_flag_approves_shows_its_diff() {
    let (project, _server) = project();
    let edited = piped(&project, &["--approve-all"], "fix the typo\n").exits(0);
    assert!(edited.stderr.contains("-teh end"), "{edited:?}");
    assert!(edited.stderr.contains("+the end"), "{edited:?}");
}
