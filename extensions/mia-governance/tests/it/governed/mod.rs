//! A governed host with real tools, a real store, and a model that does what the test says.
#![allow(
    clippy::print_stdout,
    reason = "the classifier's tests print their figures"
)]

mod classifier;
mod commands;
mod gate;
mod isolation;
mod report;
mod settings;

use std::collections::VecDeque;
use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use mia_agents::testing::ScriptedEngine;
use mia_agents::{Agents, AgentsBuilder, CommandOutput, Config, Reply, Session, ToolCall};
use mia_governance::{GateDecision, Governance, Governor, Profiles, events::GateDecided};
use mia_runtime::{Event, EventType};
use serde_json::{Value, json};

struct Host {
    folder: tempfile::TempDir,
    config: Value,
    /// What the model calls next, one call a reply. With none left, it answers.
    calls: Arc<Mutex<VecDeque<ToolCall>>>,
    engine: ScriptedEngine,
}

impl Host {
    fn new(governance: Value) -> Self {
        let calls = Arc::<Mutex<VecDeque<ToolCall>>>::default();
        let queue = Arc::clone(&calls);
        let engine = ScriptedEngine::new().otherwise(move |_| {
            Ok(match queue.lock().unwrap().pop_front() {
                Some(call) => Reply::new("").with_call(call),
                None => Reply::new("Done."),
            })
        });
        let host = Self {
            folder: tempfile::tempdir().unwrap(),
            config: json!({ "governance": governance, "sandbox": "off", "permission": { "bash": "allow" } }),
            calls,
            engine,
        };
        fs::create_dir(host.root()).unwrap();
        host.write("users.txt", "ann");
        host
    }

    fn in_git(governance: Value) -> Self {
        let host = Self::new(governance);
        let mut git = std::process::Command::new("git");
        assert!(
            git.args(["init", "-q"])
                .current_dir(host.root())
                .status()
                .unwrap()
                .success()
        );
        host
    }

    fn root(&self) -> PathBuf {
        self.folder.path().join("project")
    }

    fn write(&self, path: &str, content: &str) {
        fs::write(self.root().join(path), content).unwrap();
    }

    fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.root().join(path)).ok()
    }

    /// Each call stands for a new process.
    fn start(&self) -> Agents {
        self.start_with(|builder| builder)
    }

    fn start_with(&self, change: impl FnOnce(AgentsBuilder) -> AgentsBuilder) -> Agents {
        let loader = Config::loader(self.root())
            .bare()
            .extension(Profiles)
            .extension(Governance::new());
        let config = loader.json(self.config.to_string()).load().unwrap();
        assert_eq!(config.warnings(), []);
        let store = mia_sqlite::SqliteStore::new(self.folder.path().join("store.db"));
        let builder = Agents::builder()
            .hook(Governance::new())
            .store(Arc::new(store));
        let builder = builder.engine("scripted", self.engine.clone());
        let builder = mia_tools::standard()
            .into_iter()
            .fold(builder, AgentsBuilder::tool);
        change(builder).build(config).unwrap()
    }

    async fn session(&self) -> Session {
        self.start().new_session().await.unwrap()
    }

    fn will_call(&self, calls: impl IntoIterator<Item = ToolCall>) {
        self.calls.lock().unwrap().extend(calls);
    }

    /// Takes a turn in which the model makes `calls`, and gives the gate's decision.
    async fn say(
        &self,
        session: &Session,
        text: &str,
        calls: impl IntoIterator<Item = ToolCall>,
    ) -> GateDecision {
        self.will_call(calls);
        session.prompt(text).await.unwrap();
        recorded::<GateDecided>(session)
            .await
            .pop()
            .unwrap()
            .decision
    }

    fn system_prompt(&self) -> String {
        self.engine.requests().pop().unwrap().system.to_string()
    }
}

fn bash(command: &str) -> ToolCall {
    ToolCall::new("bash", json!({ "command": command }))
}

fn write(path: &str) -> ToolCall {
    ToolCall::new("write", json!({ "path": path, "content": "new" }))
}

fn governor(session: &Session) -> Governor {
    Governor::new(session.agents().clone())
}

async fn lazy(session: &Session, arguments: &str) -> CommandOutput {
    let line = format!("/lazy {arguments}");
    session.command(&line).await.unwrap().unwrap()
}

async fn recorded<T: EventType>(session: &Session) -> Vec<T> {
    let events = session.events().await.unwrap();
    events.iter().filter_map(Event::get).collect()
}
