//! Two tenants use the service over loopback, with a model server that notes whose key it is given.
#![allow(clippy::unwrap_used, clippy::panic)]

use std::time::Duration;

use axum::Json;
use axum::http::HeaderMap;
use reqwest::Method;

use super::*;

/// The `Authorization` of each model call.
type Calls = Arc<Mutex<Vec<String>>>;

async fn serve(app: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());
    url
}

/// Calls the tool that the user names, and then repeats its result.
fn reply(request: &Value) -> String {
    let last = request["messages"].as_array().unwrap().last().unwrap();
    let call = |name, arguments| json!({"tool_calls": [{"index": 0, "function": {"name": name, "arguments": arguments}}]});
    let delta = if last["role"] == "tool" {
        json!({"content": last["content"]})
    } else if request["tools"].is_null() {
        json!({"content": r#"{"steps": [{"do": "Refund the first order", "needs": []}]}"#})
    } else if last.to_string().contains("Refund") {
        call("refund", r#"{"id": 1}"#)
    } else {
        call("list_orders", "{}")
    };
    let chunk = json!({"choices": [{"index": 0, "delta": delta, "finish_reason": "stop"}]});
    format!("data: {chunk}\n\ndata: [DONE]\n\n")
}

struct Client {
    http: reqwest::Client,
    url: String,
    token: String,
}

async fn start() -> (Client, Client, Calls, tempfile::TempDir) {
    let calls = Calls::default();
    let noted = Arc::clone(&calls);
    let model = move |headers: HeaderMap, Json(request): Json<Value>| async move {
        let key = headers["authorization"].to_str().unwrap().to_owned();
        lock(&noted).push(key);
        ([("content-type", "text/event-stream")], reply(&request))
    };
    let model = serve(Router::new().fallback(model)).await;
    let mut settings: Settings = serde_json::from_str(include_str!("settings.json")).unwrap();
    settings.config["provider"] = json!({"llama.cpp": {"options": {"baseURL": model}}});
    let folder = tempfile::tempdir().unwrap();
    let url = serve(app(&service(settings, folder.path()).unwrap())).await;
    let [north, south] = ["north", "south"].map(|name| Client {
        http: reqwest::Client::builder().no_proxy().build().unwrap(),
        url: url.clone(),
        token: format!("token-of-{name}"),
    });
    (north, south, calls, folder)
}

impl Client {
    async fn send(&self, method: Method, path: &str, body: Value) -> (u16, Value) {
        let request = self.http.request(method, format!("{}{path}", self.url));
        let response = request.bearer_auth(&self.token).json(&body).send();
        let response = response.await.unwrap();
        let status = response.status().as_u16();
        let text = response.text().await.unwrap();
        (status, serde_json::from_str(&text).unwrap_or(text.into()))
    }

    async fn get(&self, path: &str) -> Value {
        let (status, body) = self.send(Method::GET, path, json!({})).await;
        assert_eq!(status, 200, "{body}");
        body
    }

    async fn post(&self, path: &str, body: Value) -> Value {
        let (status, body) = self.send(Method::POST, path, body).await;
        assert!(status < 300, "{body}");
        body
    }

    async fn create(&self, path: &str, body: Value, id: &str) -> String {
        let created = self.post(path, body).await;
        format!("{path}/{}", created[id].as_str().unwrap())
    }

    async fn until(&self, path: &str, holds: impl Fn(&Value) -> bool) -> Value {
        for _ in 0..6000 {
            let body = self.get(path).await;
            if holds(&body) {
                return body;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        panic!("{path} stayed {}", self.get(path).await)
    }

    /// The path of the one approval that waits.
    async fn approval(&self, kind: &str) -> String {
        let list = self.until("/approvals", |it| it["approvals"][0]["kind"] == kind);
        let id = &list.await["approvals"][0]["approvalId"];
        format!("/approvals/{}", id.as_str().unwrap())
    }

    /// Tries every route of the OpenAPI document that takes an id, with each of `paths`' ids. Each
    /// must answer as it does for an id that nobody has.
    async fn finds_nothing_at(&self, paths: &[&str]) {
        let document = self.get("/openapi.json").await;
        let mut tried = 0;
        for (template, operations) in document["paths"].as_object().unwrap() {
            for (method, operation) in operations.as_object().unwrap() {
                let body = match operation["operationId"].as_str().unwrap() {
                    "prompt" => json!({"text": "List the orders"}),
                    "command" => json!({"line": "/jobs"}),
                    "answerApproval" => json!({"answer": "yes"}),
                    _ => json!({}),
                };
                let method: Method = method.to_uppercase().parse().unwrap();
                for path in paths.iter().filter(|_| template.contains("{id}")) {
                    let id = path.rsplit('/').next().unwrap();
                    let ask = |id: &str| {
                        let (path, method) = (template.replace("{id}", id), method.clone());
                        let body = body.clone();
                        async move { self.send(method, &path, body).await }
                    };
                    let (theirs, nobodys) = (ask(id).await, ask("nobodys").await);
                    assert_eq!(theirs.0, 404, "{method} {template}: {}", theirs.1);
                    assert_eq!(theirs.1["message"], nobodys.1["message"]);
                    tried += 1;
                }
            }
        }
        assert!(tried >= 13 * paths.len());
        for list in ["sessions", "runs", "approvals"] {
            assert_eq!(self.get(&format!("/{list}")).await[list], json!([]));
        }
        let health = self.get("/health").await;
        assert_eq!(
            (&health["working"], &health["approvals"]),
            (&json!([]), &json!(0))
        );
    }
}

#[tokio::test]
async fn each_tenant_spends_its_own_key_and_its_tools_see_its_own_orders() {
    let (north, south, calls, _folder) = start().await;
    for (client, name, item) in [(&north, "north", "lamp"), (&south, "south", "kettle")] {
        let session = client.create("/sessions", json!({}), "sessionId").await;
        let prompt = json!({"text": "List the orders", "wait": true});
        let answer = client.post(&format!("{session}/prompt"), prompt).await;
        let text = answer["text"].as_str().unwrap();
        assert!(text.contains(name) && text.contains(item), "{text}");
        let request = json!({"request": "Refund the first order"});
        client.post("/decompose", request).await;

        let keys: Vec<_> = lock(&calls).drain(..).collect();
        assert_eq!(keys, vec![format!("Bearer key-of-{name}"); 3]);
        let events = client.get(&format!("{session}/events?follow=false")).await;
        let events = events.as_str().unwrap();
        assert!(events.contains(item) && !events.contains("key-of-"));
    }
    let stranger = Client {
        token: "token-of-nobody".into(),
        ..north
    };
    assert_eq!(stranger.send(Method::GET, "/runs", json!({})).await.0, 401);
}

#[tokio::test]
async fn no_tenant_can_list_read_approve_or_resume_the_session_of_another() {
    let (north, south, _, _folder) = start().await;
    let session = north.create("/sessions", json!({}), "sessionId").await;
    let prompt = json!({"text": "Refund the first order"});
    north
        .post(&format!("{session}/prompt"), prompt.clone())
        .await;
    let approval = north.approval("permission").await;

    south.finds_nothing_at(&[&session, &approval]).await;
    let id = session.rsplit('/').next().unwrap();
    let focus = format!("/health?session={id}");
    assert_eq!(south.send(Method::GET, &focus, json!({})).await.0, 404);

    north
        .post(&approval, json!({"answer": "always_in_project"}))
        .await;
    let refunded = |it: &Value| it.to_string().contains("Refunded: a lamp");
    north.until(&session, refunded).await;

    // What one tenant allows for good, another is still asked about.
    let own = south.create("/sessions", json!({}), "sessionId").await;
    south.post(&format!("{own}/prompt"), prompt).await;
    south.approval("permission").await;
}

#[tokio::test]
async fn no_tenant_can_list_read_approve_or_resume_the_run_of_another() {
    let (north, south, calls, _folder) = start().await;
    let request = json!({"request": "Refund the first order", "settings": {"maxParallel": 50}});
    let run = north.create("/runs", request, "runId").await;
    let plan = north.approval("plan").await;
    south.finds_nothing_at(&[&run, &plan]).await;

    north.post(&format!("{run}/cancel"), json!({})).await;
    south.finds_nothing_at(&[&run]).await;

    north.post(&format!("{run}/resume"), json!({})).await;
    let yes = json!({"answer": "yes"});
    north.post(&north.approval("plan").await, yes.clone()).await;
    let call = north.approval("permission").await;
    let report = north.get(&run).await;
    let worker = report["tasks"][0]["assignment"]["sessionId"]
        .as_str()
        .unwrap();
    south.finds_nothing_at(&[&run, &call, worker]).await;

    north.post(&call, yes).await;
    let report = north.until(&run, |it| it["status"] != "running").await;
    assert_eq!(report["tasks"][0]["output"], "Refunded: a lamp", "{report}");
    assert_eq!(report["settings"]["maxParallel"], 2);
    assert!(lock(&calls).iter().all(|key| key == "Bearer key-of-north"));
}
