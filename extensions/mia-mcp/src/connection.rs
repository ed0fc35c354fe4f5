//! A session with a running server.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mia_errors::{NamedError, Result, names};
use mia_runtime::support::lock;
use rmcp::model::{CallToolRequestParams, CallToolResult, ClientConfig, Implementation, Tool};
use rmcp::service::{NotificationContext, Peer, RunningService};
use rmcp::{ClientHandler, RoleClient, ServiceError};

use crate::transport::{Launch, Process};

const TIME_TO_START: Duration = Duration::from_secs(30);
const TIME_FOR_A_CALL: Duration = Duration::from_secs(300);
const TIME_TO_SAY_GOODBYE: Duration = Duration::from_secs(1);

/// Our side of the protocol. It forgets the tools when the server says that they have changed.
#[derive(Clone, Default)]
pub(crate) struct Client {
    tools: Arc<Mutex<Option<Arc<[Tool]>>>>,
}

impl Client {
    fn tools(&self) -> std::sync::MutexGuard<'_, Option<Arc<[Tool]>>> {
        lock(&self.tools)
    }
}

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.client_info = Implementation::new("mia", env!("CARGO_PKG_VERSION"));
        info
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools().take();
    }
}

pub(crate) type Service = RunningService<RoleClient, Client>;

pub(crate) struct Connection {
    launch: Arc<Launch>,
    client: Client,
    peer: Peer<RoleClient>,
    service: tokio::sync::Mutex<Service>,
    process: Option<Process>,
    /// Set once a caller has been told that the server is gone.
    has_failed: AtomicBool,
}

impl Connection {
    pub(crate) async fn open(launch: Arc<Launch>) -> Result<Self> {
        let client = Client::default();
        let limit = launch.settings.timeout.unwrap_or(TIME_TO_START);
        let (service, process) = launch.connect(client.clone(), limit).await?;
        Ok(Self {
            launch,
            client,
            peer: service.peer().clone(),
            service: service.into(),
            process,
            has_failed: AtomicBool::new(false),
        })
    }

    pub(crate) async fn close(&self) -> Result<()> {
        // Polite, and not needed: the process is ended either way.
        let _ = tokio::time::timeout(TIME_TO_SAY_GOODBYE, self.service.lock().await.close()).await;
        if let Some(process) = &self.process {
            process.end().await;
        }
        Ok(())
    }

    pub(crate) fn is_dead(&self) -> bool {
        self.has_failed.load(Ordering::Acquire) || self.peer.is_transport_closed()
    }

    /// The error that tells of the server's death, unless a call has already returned one.
    pub(crate) fn unreported_death(&self) -> Option<NamedError> {
        (!self.has_failed.load(Ordering::Acquire))
            .then(|| self.gone("has stopped, and is started again"))
    }

    /// Every page of the server's tools.
    pub(crate) async fn tools(&self) -> Result<Arc<[Tool]>> {
        let known = self.client.tools().clone();
        if let Some(tools) = known {
            return Ok(tools);
        }
        let listed: Arc<[Tool]> = self
            .within(TIME_TO_START, self.peer.list_all_tools())
            .await?
            .into();
        *self.client.tools() = Some(Arc::clone(&listed));
        Ok(listed)
    }

    /// Dropping the future tells the server that the call is cancelled.
    pub(crate) async fn call(&self, call: CallToolRequestParams) -> Result<CallToolResult> {
        self.within(TIME_FOR_A_CALL, self.peer.call_tool(call))
            .await
    }

    async fn within<T>(
        &self,
        default_limit: Duration,
        request: impl Future<Output = Result<T, ServiceError>>,
    ) -> Result<T> {
        let limit = self.launch.settings.timeout.unwrap_or(default_limit);
        let name = &self.launch.settings.name;
        let failure = |kind, message: String| NamedError::new(kind, message).with("server", name);
        match tokio::time::timeout(limit, request).await {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(ServiceError::TransportClosed | ServiceError::TransportSend(_))) => {
                Err(self.gone("stopped before it answered, so the outcome is unknown. It is started again on next use"))
            }
            Ok(Err(refusal)) => Err(failure(names::tool::EXECUTION_FAILED, format!("the MCP server `{name}` says: {refusal}"))),
            Err(_) => Err(failure(
                names::tool::TIMEOUT,
                format!("the MCP server `{name}` did not answer within {limit:?}; raise its `timeout` if it needs longer"),
            )),
        }
    }

    fn gone(&self, what: &str) -> NamedError {
        self.has_failed.store(true, Ordering::Release);
        self.launch.failure(what, self.process.as_ref())
    }
}
