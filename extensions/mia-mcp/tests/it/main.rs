//! MCP servers through whole turns.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod lifecycle;
mod live;

use std::path::Path;
use std::time::{Duration, Instant};

use mia_agents::events::ToolFinished;
use mia_agents::testing::ScriptedEngine;
use mia_agents::{Agents, Config, Reply, ToolResult};
use mia_errors::NamedError;
use mia_mcp::Mcp;
use mia_runtime::ErrorOccurred;
use serde_json::Value;

struct Host {
    agents: Agents,
    engine: ScriptedEngine,
}

/// What a turn's calls returned, and the errors that were reported beside them.
struct Seen {
    results: Vec<ToolResult>,
    reported: Vec<NamedError>,
}

impl Host {
    fn new(folder: &Path, config: &Value) -> Self {
        let engine = ScriptedEngine::new().otherwise(|_| Ok(Reply::new("done")));
        let config = Config::loader(folder)
            .bare()
            .json(config.to_string())
            .load()
            .unwrap();
        let agents = Agents::builder()
            .engine("script", engine.clone())
            .hook(Mcp::new());
        Self {
            agents: agents.build(config).unwrap(),
            engine,
        }
    }

    async fn turn(&self, agent: &str, calls: &[(&str, Value)]) -> Seen {
        for (tool, arguments) in calls {
            drop(self.engine.clone().calls(*tool, arguments.clone()));
        }
        let session = self.agents.new_session().agent(agent).await.unwrap();
        session.prompt("go").await.unwrap();
        let events = self.agents.log().read(session.id(), 0).await.unwrap();
        Seen {
            results: events
                .iter()
                .filter_map(|event| Some(event.get::<ToolFinished>()?.result))
                .collect(),
            reported: events
                .iter()
                .filter_map(|event| Some(event.get::<ErrorOccurred>()?.error))
                .collect(),
        }
    }

    fn offered(&self) -> Vec<String> {
        let request = self.engine.requests().pop().unwrap();
        request.tools.iter().map(|tool| tool.name.clone()).collect()
    }
}

impl Seen {
    /// Each result's text, or its error's name.
    fn outcomes(&self) -> Vec<String> {
        let outcome = |result: &ToolResult| {
            result
                .error
                .as_ref()
                .map_or(result.text.clone(), |error| error.name().to_string())
        };
        self.results.iter().map(outcome).collect()
    }
}

/// How many processes work in `folder`, which is where a test's servers are started.
fn processes_in(folder: &Path) -> usize {
    let folder = folder.canonicalize().unwrap();
    let all = std::fs::read_dir("/proc").unwrap().flatten();
    all.filter(|process| {
        std::fs::read_link(process.path().join("cwd")).is_ok_and(|cwd| cwd == folder)
    })
    .count()
}

/// The limit only keeps a failure from hanging.
async fn wait_until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(
            start.elapsed() < Duration::from_secs(120),
            "it never happened"
        );
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
