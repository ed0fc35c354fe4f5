//! The ACP agent, spoken to in plain JSON lines.
#![cfg(feature = "acp")]

mod approvals;
mod connection;
mod runs;
mod turns;

use std::time::Duration;

use mia_core::acp::Acp;
use mia_core::testing::ScriptedEngine;
use mia_core::{Mia, MiaBuilder, Result};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines};
use tokio::task::JoinHandle;

/// It only keeps a failure from hanging.
const PATIENCE: Duration = Duration::from_secs(120);

/// A project with a `deploy` tool that needs approval, and a `ping` tool that does not.
fn host(folder: &TempDir, engine: &ScriptedEngine) -> MiaBuilder {
    let answer = |_: serde_json::Map<String, Value>| async { Ok("it ran") };
    Mia::bare(folder.path())
        .config(|loader| loader.json(r#"{"permission": {"deploy": "ask", "ping": "allow"}}"#))
        .engine("scripted", engine.clone())
        .tool(mia_core::tool("deploy", "Deploy", answer))
        .tool(mia_core::tool("ping", "Ping", answer))
}

struct Editor {
    input: DuplexStream,
    output: Lines<BufReader<DuplexStream>>,
    agent: JoinHandle<Result<()>>,
    last_id: u64,
    session: Value,
    /// The updates since they were last taken.
    updates: Vec<Value>,
}

impl Editor {
    fn connect(mia: &Mia, adjust: impl FnOnce(Acp) -> Acp) -> Self {
        let ((input, its_input), (output, its_output)) =
            (tokio::io::duplex(1 << 16), tokio::io::duplex(1 << 16));
        let mia = mia.clone();
        let serving = adjust(Acp::new(its_input, its_output))
            .serve(move |_| std::future::ready(Ok(mia.clone())));
        Self {
            input,
            output: BufReader::new(output).lines(),
            agent: tokio::spawn(serving),
            last_id: 0,
            session: Value::Null,
            updates: Vec::new(),
        }
    }

    /// An editor with a new session.
    async fn on(mia: &Mia) -> Self {
        Self::connect(mia, |acp| acp).begin(mia, json!({})).await
    }

    async fn begin(mut self, mia: &Mia, capabilities: Value) -> Self {
        let greeting = json!({"protocolVersion": 1, "clientCapabilities": capabilities});
        self.call("initialize", greeting).await;
        let new = json!({"cwd": mia.config().cwd(), "mcpServers": []});
        self.session = self.call("session/new", new).await["result"]["sessionId"].take();
        self
    }

    async fn write(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let line = format!("{message}\n");
        self.input.write_all(line.as_bytes()).await.unwrap();
    }

    async fn send(&mut self, method: &str, mut params: Value) {
        self.last_id += 1;
        if params.get("sessionId").is_none() && !self.session.is_null() {
            params["sessionId"] = self.session.clone();
        }
        let request = json!({"id": self.last_id, "method": method, "params": params});
        self.write(request).await;
    }

    async fn read(&mut self) -> Value {
        let line = tokio::time::timeout(PATIENCE, self.output.next_line()).await;
        let message: Value = serde_json::from_str(&line.unwrap().unwrap().unwrap()).unwrap();
        if message["method"] == "session/update" {
            self.updates.push(message["params"]["update"].clone());
        }
        message
    }

    /// The next request or response.
    async fn next(&mut self) -> Value {
        loop {
            let message = self.read().await;
            if message.get("id").is_some() {
                return message;
            }
        }
    }

    async fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params).await;
        self.next().await
    }

    /// The prompt's answer, or the first question on the way to it.
    async fn prompt(&mut self, text: &str) -> Value {
        self.call("session/prompt", words(text)).await
    }

    async fn reply(&mut self, question: &Value, result: Value) -> Value {
        assert!(question["method"].is_string(), "{question}");
        self.write(json!({"id": question["id"], "result": result}))
            .await;
        self.next().await
    }

    async fn choose(&mut self, question: &Value, option: &str) -> Value {
        let outcome = json!({"outcome": {"outcome": "selected", "optionId": option}});
        self.reply(question, outcome).await
    }

    async fn cancel(&mut self) {
        let params = json!({"sessionId": self.session});
        self.write(json!({"method": "session/cancel", "params": params}))
            .await;
    }

    async fn load(&mut self, mia: &Mia) -> Value {
        self.updates.clear();
        let params = json!({"cwd": mia.config().cwd(), "mcpServers": []});
        self.call("session/load", params).await
    }

    fn of_kind(&self, kind: &str) -> Vec<&Value> {
        let updates = self.updates.iter();
        updates.filter(|it| it["sessionUpdate"] == kind).collect()
    }

    fn said(&self) -> String {
        let chunks = self.of_kind("agent_message_chunk").into_iter();
        chunks
            .map(|it| it["content"]["text"].as_str().unwrap())
            .collect()
    }

    /// Each call's title and last status.
    fn calls(&self) -> Vec<String> {
        let last_status = |call: &Value| {
            let own = self
                .updates
                .iter()
                .filter(|it| it["toolCallId"] == call["toolCallId"]);
            let mut statuses = own.filter_map(|it| it["status"].as_str());
            statuses.next_back().unwrap_or("pending")
        };
        let calls = self.of_kind("tool_call").into_iter();
        calls
            .map(|it| format!("{} = {}", it["title"].as_str().unwrap(), last_status(it)))
            .collect()
    }

    /// Ends the input, and returns how the agent ended.
    async fn hang_up(mut self) -> Result<()> {
        drop(self.input);
        let ending = async {
            while self.output.next_line().await.unwrap().is_some() {}
            self.agent.await.unwrap()
        };
        tokio::time::timeout(PATIENCE, ending).await.unwrap()
    }
}

fn words(text: &str) -> Value {
    json!({"prompt": [{"type": "text", "text": text}]})
}

#[track_caller]
fn stop_reason(answer: &Value) -> &str {
    let reason = answer["result"]["stopReason"].as_str();
    reason.unwrap_or_else(|| panic!("{answer}"))
}

#[track_caller]
fn error_name(answer: &Value) -> &str {
    let name = answer["error"]["data"]["name"].as_str();
    name.unwrap_or_else(|| panic!("{answer}"))
}
