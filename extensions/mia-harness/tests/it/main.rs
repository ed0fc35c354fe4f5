//! Harnesses, through the public API.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![allow(clippy::print_stdout, reason = "the corpus tests print their figures")]

mod background;
mod commands;
mod corpus;
mod limits;
mod loading;
mod manifests;
mod modes;
mod state;
mod subagents;

use std::sync::Arc;

use mia_agents::testing::ScriptedEngine;
use mia_agents::{Agents, AgentsBuilder, Config, Consent, Message, ModelRequest, Session};
use mia_errors::{NamedError, Result};
use mia_harness::{Harness, HarnessSession, Harnesses, Manifest, Resolvers};
use serde_json::{Value, json};
use tempfile::TempDir;

/// The least that a manifest holds, with `changes` in place of its keys.
fn frontmatter(changes: Value) -> Value {
    let least = json!({
        "spec": "harness/v1", "id": "demo", "name": "Demo", "version": "1.0.0",
        "storage": {"$ref": "mia.store"}, "models": {"resolver": {"$ref": "mia.models"}},
        "modes": [mode("work", json!({}))],
    });
    with(least, changes)
}

fn mode(id: &str, changes: Value) -> Value {
    with(
        json!({"id": id, "agent": "build", "model": {"$ref": "mia.model"}}),
        changes,
    )
}

/// `think` holds until its plan is approved, and then `act` follows.
fn two_modes() -> Value {
    let think =
        json!({"agent": "plan", "builtins": {"submit_plan": "required"}, "transitionsTo": "act"});
    json!([mode("think", think), mode("act", json!({}))])
}

fn with(mut object: Value, changes: Value) -> Value {
    for (key, value) in changes.as_object().unwrap() {
        object[key] = value.clone();
    }
    object
}

fn markdown(frontmatter: &Value) -> String {
    format!("---\n{frontmatter:#}\n---\n")
}

fn manifest(changes: Value) -> Result<Manifest> {
    Manifest::parse(&markdown(&frontmatter(changes)), "demo.md")
}

fn paths(error: &NamedError) -> Vec<String> {
    let mut paths: Vec<_> = error.issues().into_iter().map(|it| it.path).collect();
    paths.sort();
    paths
}

/// One process of a host, in a scratch project.
struct Host {
    project: Arc<TempDir>,
    agents: Agents,
    harnesses: Harnesses,
}

impl Host {
    fn new(engine: &ScriptedEngine) -> Self {
        Self::with(engine, Resolvers::new(), |agents| {
            agents.approver(Consent::Once)
        })
    }

    fn with(
        engine: &ScriptedEngine,
        resolvers: Resolvers,
        change: impl FnOnce(AgentsBuilder) -> AgentsBuilder,
    ) -> Self {
        Self::at(
            Arc::new(tempfile::tempdir().unwrap()),
            engine,
            resolvers,
            change,
        )
    }

    fn at(
        project: Arc<TempDir>,
        engine: &ScriptedEngine,
        resolvers: Resolvers,
        change: impl FnOnce(AgentsBuilder) -> AgentsBuilder,
    ) -> Self {
        let harnesses = Harnesses::of_project().with_resolvers(resolvers);
        let agents = Agents::builder().engine("scripted", engine.clone());
        let agents = mia_tools::standard()
            .into_iter()
            .fold(agents, AgentsBuilder::tool);
        let config = Config::loader(project.path()).bare().load().unwrap();
        Self {
            agents: change(agents)
                .hook(harnesses.clone())
                .build(config)
                .unwrap(),
            project,
            harnesses,
        }
    }

    /// A host that shares nothing with this one but the disk.
    fn restart(self, engine: &ScriptedEngine) -> Self {
        Self::at(self.project, engine, Resolvers::new(), |agents| agents)
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.project.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    fn read(&self, path: &str) -> Option<String> {
        std::fs::read_to_string(self.project.path().join(path)).ok()
    }

    fn load(&self, changes: Value) -> Result<Harness> {
        self.harnesses.load(manifest(changes)?, &self.agents)
    }

    async fn start(&self, changes: Value) -> HarnessSession {
        self.load(changes).unwrap();
        self.harnesses.start("demo", &self.agents).await.unwrap()
    }
}

fn writing(path: &str) -> Value {
    json!({"path": path, "content": "written"})
}

fn offered(request: &ModelRequest) -> Vec<&str> {
    let mut names: Vec<_> = request.tools.iter().map(|it| it.name.as_str()).collect();
    names.sort_unstable();
    names
}

/// How each tool call ended: `ok`, or its error's name.
async fn outcomes(session: &Session) -> Vec<String> {
    let history = session.state().await.unwrap().history;
    let outcome = |message: &Message| match message {
        Message::Tool(result) => Some(
            result
                .error
                .as_ref()
                .map_or("ok", |it| it.name().as_str())
                .to_owned(),
        ),
        _ => None,
    };
    history.iter().filter_map(outcome).collect()
}

async fn harness_events(session: &Session) -> Vec<String> {
    let events = session.events().await.unwrap();
    let types = events
        .iter()
        .filter_map(|it| it.event_type().strip_prefix("harness-"));
    types.map(str::to_owned).collect()
}
