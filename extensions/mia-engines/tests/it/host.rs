//! A host with a few tools, whose providers come from a config.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use mia_agents::events::{TextDelta, TextWithdrawn};
use mia_agents::{
    Agents, AgentsBuilder, Answer, Config, ModelRequest, Prompt, Reply, RetryPolicy, TurnOptions,
    tool,
};
use mia_engines::ConfiguredProviders;
use mia_errors::Result;
use mia_runtime::{Event, EventType};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::server::Server;
use crate::wire::Wire;

pub(crate) const KEY: &str = "planted-key-0123456789";

#[derive(Deserialize, JsonSchema)]
struct Note {
    path: String,
    content: String,
}

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

pub(crate) struct Host {
    pub(crate) agents: Agents,
    runs: Arc<Mutex<Vec<String>>>,
}

/// The config entry of a provider that `server` plays.
pub(crate) fn provider(wire: Wire, server: &Server) -> Value {
    json!({"npm": wire.package(), "options": {"baseURL": format!("{}/v1", server.url), "apiKey": KEY}})
}

pub(crate) fn builder() -> AgentsBuilder {
    Agents::builder()
        .engine_for_other_providers(ConfiguredProviders::new())
        .retry(RetryPolicy::new(3, Duration::from_millis(1)))
}

impl Host {
    pub(crate) fn on(wire: Wire, server: &Server) -> Self {
        Self::new(json!({"model": "first/m", "provider": {"first": provider(wire, server)}}))
    }

    pub(crate) fn with_fallback(first: (Wire, &Server), second: (Wire, &Server)) -> Self {
        Self::new(json!({
            "model": ["first/m", "second/m"],
            "provider": {"first": provider(first.0, first.1), "second": provider(second.0, second.1)},
        }))
    }

    pub(crate) fn new(config: Value) -> Self {
        Self::built(builder(), config)
    }

    pub(crate) fn built(builder: AgentsBuilder, mut config: Value) -> Self {
        let runs = Arc::<Mutex<Vec<String>>>::default();
        let (notes, ticks) = (Arc::clone(&runs), Arc::clone(&runs));
        let note = tool("note", "Save a note", move |note: Note| {
            notes
                .lock()
                .unwrap()
                .push(format!("{}={}", note.path, note.content));
            async { Ok("saved") }
        });
        let tick = tool("tick", "Count one", move |_: Nothing| {
            ticks.lock().unwrap().push("tick".into());
            async { Ok("") }
        });
        let wait = tool("wait", "Never end", |_: Nothing| {
            std::future::pending::<Result<String>>()
        });
        config["permission"] = "allow".into();
        let config = Config::loader(std::env::temp_dir())
            .bare()
            .json(config.to_string())
            .load()
            .unwrap();
        assert_eq!(config.warnings(), []);
        let agents = builder
            .tool(note)
            .tool(tick)
            .tool(wait)
            .build(config)
            .unwrap();
        Self { agents, runs }
    }

    /// What the tools were called with.
    pub(crate) fn runs(&self) -> Vec<String> {
        self.runs.lock().unwrap().clone()
    }

    pub(crate) async fn turn(&self) -> Watched {
        watch(self.agents.new_session().await.unwrap().prompt("Go on.")).await
    }

    pub(crate) async fn generate(&self, request: ModelRequest) -> Result<Reply> {
        self.agents
            .context("build", TurnOptions::new())?
            .generate(request)
            .await
    }
}

pub(crate) struct Watched {
    pub(crate) events: Vec<Event>,
    pub(crate) outcome: Result<Answer>,
}

pub(crate) async fn watch(prompt: Prompt) -> Watched {
    let mut turn = prompt.start();
    let mut events = Vec::new();
    while let Some(event) = turn.next().await {
        events.push(event);
    }
    Watched {
        events,
        outcome: turn.finish().await,
    }
}

impl Watched {
    pub(crate) fn all<T: EventType>(&self) -> Vec<T> {
        self.events.iter().filter_map(Event::get).collect()
    }

    #[track_caller]
    pub(crate) fn answer(&self) -> &str {
        &self.outcome.as_ref().unwrap().text
    }

    /// What a frontend that follows the events is left showing.
    pub(crate) fn screen(&self) -> String {
        let mut screen = String::new();
        for event in &self.events {
            screen.extend(event.get::<TextDelta>().map(|delta| delta.text));
            if let Some(withdrawn) = event.get::<TextWithdrawn>() {
                screen = screen.strip_suffix(&withdrawn.text).unwrap().to_owned();
            }
        }
        screen
    }
}
