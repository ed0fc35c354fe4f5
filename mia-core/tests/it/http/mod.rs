//! The router, served on loopback and called as a client would.

mod approvals;
mod events;
mod load;
mod requests;
mod runs;

use std::collections::VecDeque;
use std::time::Duration;

use axum::http::request::Parts;
use mia_core::http::{Api, ApiBuilder, Authenticate, BearerToken, Caller};
use mia_core::policy::Rule;
use mia_core::testing::ScriptedEngine;
use mia_core::{Agent, Message, Mia, MiaBuilder, Reply, Secret, ToolCall, tool};
use reqwest::{Method, RequestBuilder, Response};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

const TOKEN: &str = "the-token-of-the-test";
/// It only keeps a failure from hanging.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

/// Calls the tool of a prompt such as `call deploy`, and otherwise repeats what it is told.
fn parrot() -> ScriptedEngine {
    ScriptedEngine::new().otherwise(|request| {
        let last = request.messages.iter().last().unwrap();
        Ok(match (last, last.text().split_once("call ")) {
            (Message::User(_), Some((_, rest))) => {
                let name = rest.split_whitespace().next().unwrap();
                Reply::default().with_call(ToolCall::new(name, json!({})))
            }
            _ => Reply::new(last.text()),
        })
    })
}

struct Server {
    api: Api,
    mia: Mia,
    url: String,
    client: reqwest::Client,
    _folder: tempfile::TempDir,
}

impl Server {
    async fn start() -> Self {
        Self::with(|mia| mia, |api| api).await
    }

    /// Its agents ask before `deploy`, and may never `destroy`.
    async fn with(
        host: impl FnOnce(MiaBuilder) -> MiaBuilder,
        service: impl FnOnce(ApiBuilder) -> ApiBuilder,
    ) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let rules = [Rule::ask("deploy", "*"), Rule::deny("destroy", "*")];
        let mia = Mia::bare(folder.path())
            .engine("script", parrot())
            .agent(Agent::new("build").with_rules(rules))
            .tool(tool("deploy", "", |_: Nothing| async { Ok("deployed") }))
            .tool(tool("destroy", "", |_: Nothing| async { Ok("gone") }));
        let mia = host(mia).build().unwrap();
        let token = BearerToken::new(Secret::new(TOKEN)).unwrap();
        let authenticate = move |request: Parts| {
            let token = token.clone();
            async move {
                match request.headers.get("tenant") {
                    Some(tenant) => Ok(Caller::scoped(tenant.to_str().unwrap())),
                    None => token.authenticate(&request).await,
                }
            }
        };
        let api = service(Api::builder(mia.clone(), authenticate)).build();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/of/7", listener.local_addr().unwrap());
        let app = axum::Router::new().nest("/of/{id}", api.router());
        tokio::spawn(axum::serve(listener, app).into_future());
        Self {
            api,
            mia,
            url,
            client: reqwest::Client::builder().no_proxy().build().unwrap(),
            _folder: folder,
        }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.client.request(method, format!("{}{path}", self.url));
        request.bearer_auth(TOKEN)
    }

    async fn get(&self, path: &str) -> Value {
        success(self.request(Method::GET, path)).await
    }

    async fn post(&self, path: &str, body: Value) -> Value {
        success(self.request(Method::POST, path).json(&body)).await
    }

    async fn refusal(&self, path: &str, body: Value) -> String {
        refusal(self.request(Method::POST, path).json(&body)).await
    }

    /// The path of a new session.
    async fn session(&self) -> String {
        let created = self.post("/sessions", json!({})).await;
        format!("/sessions/{}", created["sessionId"].as_str().unwrap())
    }

    async fn prompt(&self, session: &str, text: &str, wait: bool) -> Value {
        let body = json!({"text": text, "wait": wait});
        self.post(&format!("{session}/prompt"), body).await
    }

    async fn follow(&self, stream: &str, after: u64) -> Events {
        let request = self.request(Method::GET, &format!("{stream}/events"));
        Events::of(request.header("Last-Event-ID", after)).await
    }

    async fn stored(&self, stream: &str) -> Vec<Value> {
        let request = self.request(Method::GET, &format!("{stream}/events?follow=false"));
        Events::of(request).await.rest().await
    }

    async fn answer(&self, approval: &Value, answer: Value) {
        self.post(&path_of(approval), answer).await;
    }
}

fn path_of(approval: &Value) -> String {
    format!("/approvals/{}", approval["approvalId"].as_str().unwrap())
}

async fn success(request: RequestBuilder) -> Value {
    let response = request.timeout(PATIENCE).send().await.unwrap();
    let (status, body) = (response.status(), response.json().await.unwrap());
    assert!(status.is_success(), "{status}: {body}");
    body
}

/// The status and the error's name, such as `404 run.not_found`.
async fn refusal(request: RequestBuilder) -> String {
    let response = request.timeout(PATIENCE).send().await.unwrap();
    let status = response.status().as_u16();
    let body: Value = response.json().await.unwrap();
    format!("{status} {}", body["name"].as_str().unwrap_or("no error"))
}

/// One SSE connection.
struct Events {
    response: Response,
    unread: VecDeque<u8>,
}

impl Events {
    async fn of(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        let unread = VecDeque::new();
        Self { response, unread }
    }

    async fn line(&mut self) -> Option<String> {
        let mut line = Vec::new();
        while std::io::BufRead::read_until(&mut self.unread, b'\n', &mut line).is_ok() {
            if line.pop_if(|last| *last == b'\n').is_some() {
                break;
            }
            let chunk = self.response.chunk().await.unwrap()?;
            self.unread = chunk.to_vec().into();
        }
        Some(String::from_utf8(line).unwrap())
    }

    async fn frame(&mut self) -> Option<Value> {
        let (mut event, mut id) = (None::<Value>, None);
        loop {
            match (self.line().await?.split_once(": "), event.as_ref()) {
                (Some(("data", data)), _) => event = Some(serde_json::from_str(data).unwrap()),
                (Some(("id", given)), _) => id = given.parse().ok(),
                (None, Some(whole)) => {
                    assert_eq!(whole["seq"].as_u64(), id);
                    return event;
                }
                _ => {}
            }
        }
    }

    async fn next(&mut self) -> Option<Value> {
        let frame = tokio::time::timeout(PATIENCE, self.frame()).await;
        frame.expect("an event")
    }

    /// The events up to the first of this type, which is the last of them.
    async fn through(&mut self, event_type: &str) -> Vec<Value> {
        let mut events: Vec<Value> = Vec::new();
        while events.last().is_none_or(|last| last["type"] != event_type) {
            events.push(self.next().await.expect(event_type));
        }
        events
    }

    async fn until(&mut self, event_type: &str) -> Value {
        self.through(event_type).await.pop().unwrap()
    }

    async fn rest(&mut self) -> Vec<Value> {
        let mut events = Vec::new();
        while let Some(event) = self.next().await {
            events.push(event);
        }
        events
    }

    /// The next approval of this kind that waits.
    async fn approval(&mut self, kind: &str) -> Value {
        loop {
            let first = self.until("approvals.changed").await["approvals"][0].clone();
            if first["kind"] == kind {
                return first;
            }
        }
    }
}

fn only_stored(mut events: Vec<Value>) -> Vec<Value> {
    events.retain(|event| event["seq"].is_u64());
    events
}
