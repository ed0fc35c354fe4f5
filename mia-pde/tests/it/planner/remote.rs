use std::io::{Read, Write};
use std::net::TcpListener;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use mia_errors::names;
use mia_pde::RemotePlanner;
use mia_runtime::Secret;
use serde_json::json;

use super::{bare_plan, decompose};

const TOKEN: &str = "a-token-of-the-test";

/// Serves one answer, or with `None` keeps silent until the client leaves. Yields the request.
fn serve(answer: Option<(u16, String)>) -> (RemotePlanner, JoinHandle<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let planner = RemotePlanner::new(&format!("http://{}/pde/", listener.local_addr().unwrap()));
    let server = thread::spawn(move || {
        let (mut socket, _) = listener.accept().unwrap();
        let (mut request, mut byte) = (Vec::new(), [0]);
        while (answer.is_none() || !request.ends_with(b"}"))
            && socket.read(&mut byte).is_ok_and(|n| n == 1)
        {
            request.push(byte[0]);
        }
        if let Some((status, body)) = answer {
            let head = format!(
                "HTTP/1.1 {status} X\r\nlocation: /elsewhere\r\ncontent-length: {}",
                body.len()
            );
            let _ = write!(socket, "{head}\r\n\r\n{body}");
        }
        String::from_utf8(request).unwrap()
    });
    (
        planner.unwrap().with_token(Secret::new(TOKEN.to_owned())),
        server,
    )
}

#[test]
fn the_request_is_posted_and_the_plan_returned() {
    let plan = bare_plan("Add a map, then add a pin");
    let (planner, server) = serve(Some((200, json!(plan).to_string())));
    assert_eq!(decompose(&planner, "Add things").unwrap(), plan);
    let request = server.join().unwrap();
    assert!(request.starts_with("POST /pde/decompose "), "{request}");
    assert!(request.contains(&format!("authorization: Bearer {TOKEN}\r\n")));
    assert!(request.ends_with(r#"{"request":"Add things"}"#));
    assert!(!format!("{planner:?}").contains(TOKEN));
}

#[test]
fn every_bad_answer_has_its_name_and_no_token() {
    let named =
        json!({"name": "agent.no_model", "message": format!("none for {TOKEN}"), "metadata": {}});
    let cycle = json!({"stages": [{"stageId": "s", "direction": "EAST", "tasks": [{"id": "a", "prompt": "a", "dependencies": ["a"]}]}]});
    for (status, body, name) in [
        (400, named.to_string(), names::agent::NO_MODEL),
        (401, format!("bad token {TOKEN}"), names::api::UNAUTHORIZED),
        (307, String::new(), names::api::INVALID_REQUEST),
        (429, String::new(), names::api::RATE_LIMITED),
        (502, "<html>".to_owned(), names::api::UNAVAILABLE),
        (200, "<html>".to_owned(), names::plan::PARSE_FAILED),
        (200, cycle.to_string(), names::plan::INVALID),
        (
            200,
            json!(bare_plan("Add a map")).to_string() + &" ".repeat(2000),
            names::plan::PARSE_FAILED,
        ),
    ] {
        let (planner, _server) = serve(Some((status, body)));
        let error = decompose(&planner.with_max_bytes(1000), "Add a map").unwrap_err();
        assert_eq!(error.name(), name, "{error}");
        assert!(!format!("{error:?}").contains(TOKEN));
    }
}

#[test]
fn silence_and_absence_have_their_names() {
    let (planner, server) = serve(None);
    let error = decompose(
        &planner.clone().with_timeout(Duration::from_millis(300)),
        "Add a map",
    )
    .unwrap_err();
    assert_eq!(error.name(), names::agent::TIMEOUT);
    server.join().unwrap();
    assert_eq!(
        decompose(&planner, "Add a map").unwrap_err().name(),
        names::api::UNREACHABLE
    );
    assert!(RemotePlanner::new("localhost:4096").is_err());
}
