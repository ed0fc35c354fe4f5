use std::sync::{Arc, Mutex};

use futures_util::future::join_all;
use mia_agents::config::McpServer;
use mia_agents::{Context, Hook, Tool, TurnSetup, async_trait};
use mia_errors::{NamedError, Result, names};
use mia_runtime::ErrorOccurred;
use mia_runtime::support::lock;

use crate::naming::may_use;
use crate::server::Server;

/// The hook that gives agents the tools of MCP servers.
///
/// A server starts when an agent that may use it first takes a turn, and ends with the instance.
/// One that cannot start, or has died, is reported as `error.occurred`, and tried again on next use.
#[derive(Debug, Default)]
pub struct Mcp {
    /// `None` means those of the config.
    chosen: Option<Vec<McpServer>>,
    known: Mutex<Vec<Arc<Server>>>,
}

impl Mcp {
    /// Serves the servers under the config's `mcp` key.
    pub fn new() -> Self {
        Self::default()
    }

    /// Serves these servers instead, such as the ones that an editor brings to a session.
    pub fn of(servers: impl IntoIterator<Item = McpServer>) -> Self {
        Self {
            chosen: Some(servers.into_iter().collect()),
            known: Mutex::default(),
        }
    }

    /// One server's tools. This starts it, whatever the policy says.
    pub async fn tools(&self, server: &McpServer, cx: &Context) -> Result<Vec<Arc<dyn Tool>>> {
        self.server(server, cx).tools(cx).await
    }

    fn server(&self, settings: &McpServer, cx: &Context) -> Arc<Server> {
        let mut known = lock(&self.known);
        if let Some(server) = known.iter().find(|server| server.settings() == settings) {
            return Arc::clone(server);
        }
        // After a reload that changed its settings, the old process ends with its last turn.
        known.retain(|server| server.settings().name != settings.name);
        let server = Arc::new(Server::new(settings.clone(), cx));
        known.push(Arc::clone(&server));
        server
    }
}

#[async_trait]
impl Hook for Mcp {
    async fn before_turn(&self, turn: &mut TurnSetup, cx: &Context) -> Result<()> {
        let servers = self.chosen.as_deref().unwrap_or(cx.config().mcp_servers());
        let policy = cx.policy();
        let usable = servers
            .iter()
            .filter(|server| may_use(&policy, &server.name));
        let listings: Vec<_> = usable.map(|server| self.tools(server, cx)).collect();
        for listing in join_all(listings).await {
            match listing {
                Ok(tools) => tools.into_iter().for_each(|tool| add(turn, tool, cx)),
                Err(error) => cx.record(&ErrorOccurred::new(error)),
            }
        }
        Ok(())
    }
}

/// A server cannot stand in for a tool that is already there.
fn add(turn: &mut TurnSetup, tool: Arc<dyn Tool>, cx: &Context) {
    let name = &tool.spec().name;
    if turn.tools.iter().all(|other| other.spec().name != *name) {
        return turn.tools.push(tool);
    }
    let message =
        format!("an MCP tool is left out, as there is another `{name}`; rename its server");
    cx.record(&ErrorOccurred::new(
        NamedError::new(names::tool::SERVER_FAILED, message).with("tool", name),
    ));
}
