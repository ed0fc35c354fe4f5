//! What is refused, and sessions between their turns.

use super::*;

#[tokio::test]
async fn every_route_wants_the_token() {
    let server = Server::start().await;
    let document = server.get("/openapi.json").await;
    let paths = document["paths"].as_object().unwrap();
    assert!(paths.len() > 15);
    for (path, operations) in paths {
        for method in operations.as_object().unwrap().keys() {
            let method: Method = method.to_uppercase().parse().unwrap();
            let url = format!("{}{}", server.url, path.replace("{id}", "x"));
            let request = || server.client.request(method.clone(), &url);
            for request in [
                request(),
                request().bearer_auth(&TOKEN[1..]),
                request().basic_auth(TOKEN, Some(TOKEN)),
            ] {
                assert_eq!(refusal(request).await, "401 http.unauthorized", "{path}");
            }
        }
    }
}

#[test]
fn a_weak_or_unsendable_token_is_refused() {
    for token in ["", "short", "with a space", "ünïcödé-token"] {
        assert!(BearerToken::new(Secret::new(token)).is_err(), "{token}");
    }
}

#[tokio::test]
async fn a_body_over_the_limit_is_refused_whether_or_not_its_length_is_announced() {
    let server = Server::with(|mia| mia, |api| api.body_limit(100)).await;
    let body = |length: usize| format!("{:length$}", "{}");
    let post = |body: reqwest::Body| {
        let request = server.request(Method::POST, "/sessions");
        request
            .header("content-type", "application/json")
            .body(body)
    };
    success(post(body(100).into())).await;
    assert_eq!(refusal(post(body(101).into())).await, "413 http.too_large");
    let chunks = futures_util::stream::iter([body(60), body(60)].map(std::io::Result::Ok));
    let chunked = post(reqwest::Body::wrap_stream(chunks));
    assert_eq!(refusal(chunked).await, "413 http.too_large");
}

#[tokio::test]
async fn bad_requests_get_named_errors() {
    let server = Server::start().await;
    let session = server.session().await;
    let prompt = format!("{session}/prompt");
    let invalid = "400 http.invalid_request";
    for (path, body, expected) in [
        ("/nowhere", json!({}), "404 http.not_found"),
        ("/health", json!({}), "405 http.method_not_allowed"),
        ("/sessions", json!([]), invalid),
        ("/sessions", json!({"agnet": "plan"}), invalid),
        (
            "/sessions",
            json!({"agent": "general"}),
            "404 agent.not_found",
        ),
        ("/sessions/a%00b/cancel", json!({}), "404 session.not_found"),
        ("/sessions/%ff/cancel", json!({}), invalid),
        (&prompt, json!({"text": " "}), invalid),
        (&prompt, json!({"text": 1}), invalid),
        ("/runs", json!({}), invalid),
        ("/runs", json!({"request": ""}), "400 plan.invalid"),
        ("/runs/none/resume", json!({}), "404 run.not_found"),
        (
            "/approvals/none",
            json!({"answer": "yes"}),
            "404 http.not_found",
        ),
    ] {
        assert_eq!(server.refusal(path, body).await, expected, "{path}");
    }
    let resume = format!("{session}/resume");
    let resumed = server.refusal(&resume, json!({"wait": true})).await;
    assert_eq!(resumed, "409 session.nothing_to_resume");
    let post = |media_type, body: &'static str| {
        let request = server.request(Method::POST, "/sessions");
        request.header("content-type", media_type).body(body)
    };
    assert_eq!(refusal(post("text/plain", "{}")).await, invalid);
    assert_eq!(refusal(post("application/json", "{")).await, invalid);
    success(post("Application/JSON; charset=utf-8", "\u{feff}{}\r\n")).await;
}

#[tokio::test]
async fn a_session_is_created_prompted_switched_listed_and_deleted() {
    let server = Server::start().await;
    assert_eq!(server.get("/agents").await["default"], "build");
    let session = server.session().await;
    assert_eq!(
        server.prompt(&session, "Hello", true).await["text"],
        "Hello"
    );
    let switch = server.request(Method::PATCH, &session);
    success(switch.json(&json!({"agent": "plan"}))).await;
    let read = server.get(&session).await;
    assert_eq!(read["agent"], "plan");
    assert_eq!(read["history"].as_array().unwrap().len(), 2);
    assert_eq!(
        server.get("/sessions").await["sessions"][0]["title"],
        "Hello"
    );
    let line = json!({"line": "no command"});
    let ran = server.post(&format!("{session}/command"), line).await;
    assert_eq!(ran, json!({"output": null}));

    let mut events = server.follow(&session, 0).await;
    events.until("approvals.changed").await;
    success(server.request(Method::DELETE, &session)).await;
    assert_eq!(events.next().await, None);
    let gone = refusal(server.request(Method::GET, &session)).await;
    assert_eq!(gone, "404 session.not_found");
}

#[tokio::test]
async fn every_reference_in_the_openapi_document_leads_somewhere() {
    let document = Server::start().await.get("/openapi.json").await;
    assert_eq!(document["servers"][0]["url"], "/of/7");
    let text = document.to_string();
    let references: Vec<_> = text.split("\"$ref\":\"").skip(1).collect();
    assert!(references.len() > 50);
    for rest in references {
        let target = rest.split('"').next().unwrap();
        assert!(document.pointer(&target[1..]).is_some(), "{target}");
    }
}

#[cfg(feature = "governance")]
#[tokio::test]
async fn the_health_snapshot_shows_a_block_and_a_slash_command_changes_the_mode() {
    let server = Server::with(MiaBuilder::governed, |api| api).await;
    let session = server.session().await;
    let health = format!("/health?session={}", &session["/sessions/".len()..]);
    let line = json!({"line": "/lazy mode governor"});
    server.post(&format!("{session}/command"), line).await;
    server.prompt(&session, "Drop the users table", true).await;
    let snapshot = &server.get(&health).await["governance"];
    assert_eq!(snapshot["mode"], "governor");
    assert_eq!(snapshot["health"], "blocked");
    assert_eq!(snapshot["session"]["gateEvents"][0]["level"], "high_risk");
}

#[cfg(feature = "governance")]
#[tokio::test]
async fn a_tenant_cannot_switch_the_gate_off() {
    let server = Server::with(MiaBuilder::governed, |api| api).await;
    let ask = |method, path: &str, body: Value| {
        success(
            server
                .request(method, path)
                .header("tenant", "a")
                .json(&body),
        )
    };
    let created = ask(Method::POST, "/sessions", json!({})).await;
    let path = format!(
        "/sessions/{}/command",
        created["sessionId"].as_str().unwrap()
    );

    let ran = ask(Method::POST, &path, json!({"line": "/lazy mode off"})).await;

    assert_eq!(ran, json!({"output": null}));
    let health = ask(Method::GET, "/health", json!({})).await;
    assert_eq!(health["governance"]["mode"], "governor");
    let listed = ask(Method::GET, "/commands", json!({})).await;
    assert_eq!(listed["commands"], json!([]));
    assert_ne!(server.get("/commands").await["commands"], json!([]));
}
