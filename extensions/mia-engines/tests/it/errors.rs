//! Each failure has the name that fits, says what to do, and holds no key.

use std::time::{Duration, SystemTime};

use mia_agents::events::ModelRetrying;
use mia_agents::{Engine, ModelRef, ModelRequest, ReplyWriter, TurnOptions};
use mia_engines::{ConfiguredProviders, HttpEngine};
use mia_errors::NamedError;
use serde_json::json;

use crate::host::{Host, KEY, builder, provider, watch};
use crate::server::{Ending, Response, Server};
use crate::wire::{WIRES, Wire, events};

const PAGE: &str =
    "<!DOCTYPE html>\n<html><head><TITLE>Bad gateway</TITLE></head>\n\n<body>nginx</body></html>";

/// The error of one attempt, before any retry or redaction from outside the engine.
async fn failure(engine: impl Engine, host: &Host, model: &str) -> NamedError {
    let cx = host.agents.context("build", TurnOptions::new()).unwrap();
    let request = ModelRequest::new("", "Hi.").with_model(model.parse::<ModelRef>().unwrap());
    engine
        .generate(&request, &mut ReplyWriter::new(), &cx)
        .await
        .unwrap_err()
}

async fn answered(wire: Wire, response: Response) -> NamedError {
    let server = Server::playing([response]).await;
    let error = failure(
        ConfiguredProviders::new(),
        &Host::on(wire, &server),
        "first/m",
    )
    .await;
    assert!(error.message().contains(&server.url), "{error}");
    assert_eq!(server.requests().len(), 1, "{error}");
    error
}

#[track_caller]
fn check(error: &NamedError, name: &str, is_retryable: bool, words: &str) {
    assert_eq!(
        (error.name().as_str(), error.is_retryable()),
        (name, is_retryable),
        "{error:?}"
    );
    assert!(error.message().contains(words), "{error:?}");
    assert!(!format!("{error:?}").contains(&KEY[..12]), "{error:?}");
}

#[tokio::test]
async fn each_refusal_has_its_name() {
    let says =
        |status, message: &str| Response::new(status, json!({"error": {"message": message}}));
    let in_stream = |error| Response::stream(events([json!({"error": error})]));
    let gemini_key = json!({"error": {"code": 400, "message": "Expired", "details": [{"reason": "API_KEY_INVALID"}]}});
    let llama_overflow =
        json!({"error": {"code": 400, "message": "Too long", "type": "exceed_context_size_error"}});
    #[rustfmt::skip]
    let cases = [
        (says(401, &format!("Incorrect API key provided: {KEY}")), "api.unauthorized", false, "provider.first.options.apiKey"),
        (says(401, &format!("{}{KEY}", "x".repeat(585))), "api.unauthorized", false, "xxx"),
        (Response::new(400, gemini_key), "api.unauthorized", false, "Expired"),
        (says(400, "Unknown parameter"), "api.invalid_request", false, "Unknown parameter"),
        (Response::new(404, json!({"error": "model 'm' not found"})), "api.invalid_request", false, "has the model `m`"),
        (Response::new(422, json!({"detail": "Extra inputs"})), "api.invalid_request", false, "Extra inputs"),
        (says(402, "Insufficient Balance"), "api.rate_limited", false, "add credit"),
        (says(429, "Request too large for this tier"), "api.rate_limited", true, "quota"),
        (says(529, "Overloaded \u{1b}[2J"), "api.unavailable", true, "Overloaded \\u{1b}"),
        (Response::new(503, "").ending(Ending::Drop), "api.unavailable", true, "an empty body"),
        (Response::new(400, llama_overflow), "api.context_overflow", false, "limit.context"),
        (says(400, "prompt is too long: 213462 tokens > 200000 maximum"), "api.context_overflow", false, "213462"),
        (says(400, "The input token count (9) exceeds the maximum number of tokens allowed (8)"), "api.context_overflow", false, "(9)"),
        (Response::new(413, PAGE), "api.context_overflow", false, "a web page"),
        (Response::new(502, PAGE), "api.unavailable", true, "a web page (Bad gateway)"),
        (Response::new(404, PAGE), "api.invalid_request", false, "base URL"),
        (Response::new(200, PAGE), "agent.invalid_response", false, "a web page (Bad gateway); check that the base URL"),
        (Response::new(200, "Ollama is running"), "agent.invalid_response", false, "Ollama is running"),
        (Response::new(200, json!({"error": "Unexpected endpoint"})), "api.invalid_request", false, "ends in /v1"),
        (in_stream(json!({"type": "rate_limit_error", "message": "Slow down"})), "api.rate_limited", true, "Slow down"),
        (in_stream(json!({"code": 400, "message": "Bad tool"})), "api.invalid_request", false, "Bad tool"),
        (Response::stream("error: {\"code\":500,\"message\":\"Slot died\"}\n\n"), "api.unavailable", true, "Slot died"),
        (Response::stream("data: {broken\n\n"), "agent.invalid_response", true, "not JSON"),
    ];
    for (response, name, is_retryable, words) in cases {
        for wire in WIRES {
            check(
                &answered(wire, response.clone()).await,
                name,
                is_retryable,
                words,
            );
        }
    }
}

#[tokio::test]
async fn an_endless_event_is_refused() {
    let response = Response::stream(format!("data: {}", "x".repeat(17 << 20))).ending(Ending::Hang);
    check(
        &answered(Wire::OpenAi, response).await,
        "agent.invalid_response",
        false,
        "16 MiB",
    );
}

#[tokio::test]
async fn the_wait_that_a_server_asks_for_is_read() {
    let limited = |name, value| Response::new(429, "").with_header(name, value);
    let in_body = json!({"error": {"code": 429, "details": [{"retryDelay": "2.5s"}]}});
    let cases = [
        (limited("retry-after", "7"), Some(7000)),
        (limited("retry-after-ms", "250"), Some(250)),
        (limited("retry-after", "-1"), None),
        (limited("retry-after", "1e999"), None),
        (Response::new(429, in_body), Some(2500)),
    ];
    for (response, millis) in cases {
        assert_eq!(
            answered(Wire::Gemini, response).await.retry_after(),
            millis.map(Duration::from_millis)
        );
    }
    let in_an_hour = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3600));
    let wait = answered(Wire::OpenAi, limited("retry-after", &in_an_hour))
        .await
        .retry_after();
    assert!((3000..=3600).contains(&wait.unwrap().as_secs()));
}

#[tokio::test]
async fn a_missing_key_names_its_variable() {
    let server = Server::playing([Response::new(401, "No key.")]).await;
    let at = json!({"options": {"baseURL": server.url}});
    let host = Host::new(json!({"provider": {"openai": at, "anthropic": at, "google": at}}));
    for (model, variable) in [
        ("openai/m", "OPENAI_API_KEY"),
        ("anthropic/m", "ANTHROPIC_API_KEY"),
        ("google/m", "GEMINI_API_KEY"),
    ] {
        check(
            &failure(ConfiguredProviders::new(), &host, model).await,
            "api.unauthorized",
            false,
            variable,
        );
    }
}

#[tokio::test]
async fn a_missing_key_is_told_from_a_wrong_one() {
    for (key, is_missing) in [("{env:MIA_UNSET_KEY}", true), (KEY, false)] {
        let server = Server::playing([Response::new(401, "No.")]).await;
        let entry = json!({"options": {"baseURL": server.url, "apiKey": key}});
        let host = Host::new(json!({"provider": {"first": entry}}));
        let error = failure(ConfiguredProviders::new(), &host, "first/m").await;
        let says_so = error.message().contains("no key was sent");
        assert_eq!(says_so, is_missing, "{error}");
    }
}

#[tokio::test]
async fn a_bad_setup_is_named_before_anything_is_sent() {
    let server = Server::playing([Wire::OpenAi.says("Hi.")]).await;
    let host = Host::on(Wire::OpenAi, &server);
    let engine = HttpEngine::openai(&server.url);
    let cases = [
        (
            HttpEngine::openai("localhost:8080"),
            "config.invalid_field",
            "http://",
        ),
        (
            engine.clone().with_api_key(format!("{KEY}\r\nx: y")),
            "api.unauthorized",
            "line break",
        ),
        (
            engine.with_header("x-team", "a\nb"),
            "config.invalid_field",
            "x-team",
        ),
    ];
    for (engine, name, words) in cases {
        check(&failure(engine, &host, "own/m").await, name, false, words);
    }
    for (model, words) in [
        ("nobody/m", "provider.nobody.options.baseURL"),
        ("claude", "mia-cli-engines"),
    ] {
        check(
            &failure(ConfiguredProviders::new(), &host, model).await,
            "agent.no_model",
            false,
            words,
        );
    }
    assert!(server.requests().is_empty());
}

#[tokio::test]
async fn an_unreachable_server_is_named_without_its_password() {
    // Bound but not listening, so that the port stays ours and refuses connections.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    let engine = HttpEngine::openai(format!("http://me:{KEY}@{address}/v1?key={KEY}"));
    assert!(!format!("{engine:?}").contains(KEY));
    let error = failure(engine, &Host::new(json!({})), "own/m").await;
    check(
        &error,
        "api.unreachable",
        true,
        &format!("http://{address}/v1/chat/completions"),
    );
    assert!(error.message().contains("start the server"));
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Server::playing([Wire::OpenAi.says("Hi.")]).await;
    for wire in WIRES {
        let redirect = Response::new(307, "")
            .with_header("location", &format!("{}/x?key={KEY}", elsewhere.url));
        check(
            &answered(wire, redirect).await,
            "api.invalid_request",
            false,
            &elsewhere.url,
        );
    }
    assert!(elsewhere.requests().is_empty());
}

#[tokio::test]
async fn silence_has_a_time_limit() {
    let server =
        Server::playing([Response::stream(Wire::OpenAi.begins("Hm")).ending(Ending::Hang)]).await;
    let mut entry = provider(Wire::OpenAi, &server);
    entry["options"]["timeout"] = 100.into();
    let host = Host::new(json!({"provider": {"first": entry}}));
    let error = failure(ConfiguredProviders::new(), &host, "first/m").await;
    check(
        &error,
        "agent.timeout",
        true,
        "provider.first.options.timeout",
    );
}

#[tokio::test]
async fn a_wrong_key_is_not_retried() {
    let server = Server::playing([Response::new(401, "No.")]).await;
    let turn = Host::on(Wire::OpenAi, &server).turn().await;
    assert!(turn.all::<ModelRetrying>().is_empty());
    assert_eq!(
        (
            turn.outcome.unwrap_err().name().as_str(),
            server.requests().len()
        ),
        ("api.unauthorized", 1)
    );
}

#[tokio::test]
async fn a_key_given_in_code_reaches_its_header_and_no_event() {
    let bearer = format!("Bearer {KEY}");
    type At = fn(String) -> HttpEngine;
    let formats: [(_, At, _, _, _); 3] = [
        (
            Wire::OpenAi,
            HttpEngine::openai,
            "/chat/completions",
            "authorization",
            bearer.as_str(),
        ),
        (
            Wire::Anthropic,
            HttpEngine::anthropic,
            "/v1/messages",
            "x-api-key",
            KEY,
        ),
        (
            Wire::Gemini,
            HttpEngine::gemini,
            "/v1beta/models/a%2Fb%3Fc:streamGenerateContent?alt=sse",
            "x-goog-api-key",
            KEY,
        ),
    ];
    for (wire, at, target, header, value) in formats {
        let server =
            Server::playing([Response::new(500, KEY), wire.says(&format!("It is {KEY}."))]).await;
        let engine = at(server.url.clone())
            .with_api_key(format!("{KEY}\n"))
            .with_default_model("a/b?c");
        let turn = Host::built(builder().engine("own", engine), json!({}))
            .turn()
            .await;
        let request = &server.requests()[1];
        assert_eq!(
            (request.target.as_str(), request.headers[header].as_str()),
            (target, value)
        );
        assert!(turn.events.iter().all(|event| !event.data().contains(KEY)));
    }
}

#[tokio::test]
async fn a_turns_own_key_goes_before_every_other() {
    let server = Server::playing([Wire::OpenAi.says("Hi.")]).await;
    let mut entry = provider(Wire::OpenAi, &server);
    entry["options"]["headers"] =
        json!({"Authorization": "Bearer of-the-header", "X-Team": "blue"});
    let host = Host::new(json!({"model": "first/m", "provider": {"first": entry}}));
    let session = host.agents.new_session().await.unwrap();
    watch(
        session
            .prompt("Hi.")
            .options(TurnOptions::new().with_api_key("first", "of-the-tenant".into())),
    )
    .await;
    watch(session.prompt("Hi.")).await;
    let sent = |name| {
        server
            .requests()
            .iter()
            .map(|request| request.headers[name].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        sent("authorization"),
        ["Bearer of-the-tenant", "Bearer of-the-header"]
    );
    assert_eq!(sent("x-team"), ["blue", "blue"]);
}

/// Runs another test in a process of its own, since a proxy is read from the environment.
#[tokio::test]
async fn loopback_is_reached_without_the_proxy() {
    let proxy = Server::playing([Response::new(502, "")]).await;
    let mut child = tokio::process::Command::new(std::env::current_exe().unwrap());
    child
        .args(["--exact", "errors::a_wrong_key_is_not_retried"])
        .env_clear();
    let output = child
        .envs([("HTTP_PROXY", &proxy.url), ("ALL_PROXY", &proxy.url)])
        .output()
        .await
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(
        report.contains("ok. 1 passed") && proxy.requests().is_empty(),
        "{report}"
    );
}
