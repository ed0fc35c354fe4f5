//! One configured server: started lazily, and again after it has died.

use std::sync::Arc;

use mia_agents::config::McpServer;
use mia_agents::{Context, Tool};
use mia_errors::Result;
use mia_runtime::{ErrorOccurred, Lazy};

use crate::connection::Connection;
use crate::tool::McpTool;
use crate::transport::Launch;

pub(crate) struct Server {
    launch: Arc<Launch>,
    connection: Lazy<Connection>,
    /// Held while a dead connection is replaced, so that no one disposes its successor.
    replacing: tokio::sync::Mutex<()>,
}

impl Server {
    pub(crate) fn new(settings: McpServer, cx: &Context) -> Self {
        let launch = Arc::new(Launch::new(settings, cx));
        let for_factory = Arc::clone(&launch);
        let connection = Lazy::new("MCP server", move || {
            Connection::open(Arc::clone(&for_factory))
        })
        .with_disposer(|connection: Arc<Connection>| async move { connection.close().await })
        .with_registry(cx.agents().instance().registry());
        Self {
            launch,
            connection,
            replacing: tokio::sync::Mutex::new(()),
        }
    }

    pub(crate) fn settings(&self) -> &McpServer {
        &self.launch.settings
    }

    /// A connection that was alive a moment ago.
    pub(crate) async fn connection(&self, cx: &Context) -> Result<Arc<Connection>> {
        let _replacing = self.replacing.lock().await;
        let connection = self.connection.get().await?;
        if !connection.is_dead() {
            return Ok(connection);
        }
        if let Some(death) = connection.unreported_death() {
            cx.record(&ErrorOccurred::new(death));
        }
        self.connection.dispose().await?;
        self.connection.get().await
    }

    pub(crate) async fn tools(self: Arc<Self>, cx: &Context) -> Result<Vec<Arc<dyn Tool>>> {
        let listed = self.connection(cx).await?.tools().await?;
        let adapt = |tool| Arc::new(McpTool::new(Arc::clone(&self), tool)) as Arc<dyn Tool>;
        Ok(listed.iter().map(adapt).collect())
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.settings().fmt(f)
    }
}
