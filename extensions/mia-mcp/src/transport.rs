//! Reaching a server: a child process on its standard streams, or streamable HTTP.

use std::collections::HashMap;
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mia_agents::config::{McpServer, McpTransport};
use mia_agents::{CancellationToken, Context};
use mia_errors::{NamedError, Result, names};
use mia_runtime::process::ChildGroup;
use mia_runtime::support::lock;
use mia_runtime::{Registry, Secret, Secrets};
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport};
use rmcp::{RoleClient, ServiceExt};
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

use crate::connection::{Client, Service};
use crate::http::HttpClient;

const STDERR_BYTES_KEPT: usize = 2000;

/// All that it takes to start a server, now or again later.
pub(crate) struct Launch {
    pub(crate) settings: McpServer,
    hidden_variables: Vec<String>,
    registry: Registry,
    secrets: Secrets,
}

impl Launch {
    pub(crate) fn new(settings: McpServer, cx: &Context) -> Self {
        // The config's are known already, but not those of a server from elsewhere.
        for secret in settings.secrets() {
            cx.agents().log().secrets().add(&secret);
        }
        Self {
            settings,
            hidden_variables: cx.config().secret_variables().map(str::to_owned).collect(),
            registry: cx.agents().instance().registry().clone(),
            secrets: cx.agents().log().secrets().clone(),
        }
    }

    pub(crate) async fn connect(
        &self,
        client: Client,
        limit: Duration,
    ) -> Result<(Service, Option<Process>)> {
        let (greeted, process) = match &self.settings.transport {
            McpTransport::Local {
                command,
                environment,
                cwd,
            } => {
                let (process, streams) = self.spawn(command, environment, cwd)?;
                (greet(client, streams, limit).await, Some(process))
            }
            McpTransport::Remote { url, headers } => (
                greet(client, self.over_http(url, headers)?, limit).await,
                None,
            ),
            _ => {
                let what = "has a transport that is not supported; use stdio or streamable HTTP";
                return Err(self.failure(what, None));
            }
        };
        match greeted {
            Ok(service) => Ok((service, process)),
            Err(problem) => {
                if let Some(process) = &process {
                    process.end().await;
                }
                Err(self.failure(
                    &format!("did not start ({problem}); check its entry under `mcp`"),
                    process.as_ref(),
                ))
            }
        }
    }

    pub(crate) fn failure(&self, what: &str, process: Option<&Process>) -> NamedError {
        let name = &self.settings.name;
        let mut message = format!("the MCP server `{name}` {what}");
        if let McpTransport::Remote { url, .. } = &self.settings.transport {
            // Some services take their key in the address.
            message = message.replace(url.as_str(), "its address");
        }
        if let Some(words) = process
            .map(Process::last_words)
            .filter(|words| !words.is_empty())
        {
            message += &format!(". Its last output: {words}");
        }
        self.secrets
            .redact_error(NamedError::new(names::tool::SERVER_FAILED, message).with("server", name))
    }

    fn spawn(
        &self,
        words: &[String],
        environment: &[(String, Secret)],
        cwd: &Path,
    ) -> Result<(Process, (ChildStdout, ChildStdin))> {
        let Some((program, arguments)) = words.split_first() else {
            return Err(self.failure("has an empty `command`", None));
        };
        let mut command = Command::new(program);
        for name in &self.hidden_variables {
            command.env_remove(name);
        }
        command.args(arguments).current_dir(cwd);
        command.envs(
            environment
                .iter()
                .map(|(name, value)| (name, value.expose())),
        );
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let spawned = ChildGroup::spawn(command, &self.registry);
        let mut child = spawned
            .map_err(|error| self.failure(&format!("did not start: {}", error.message()), None))?;
        let streams = child.take_stdout().zip(child.take_stdin());
        let streams = streams.ok_or_else(|| self.failure("has no standard streams", None))?;
        Ok((Process::watch(child), streams))
    }

    fn over_http(
        &self,
        url: &str,
        headers: &[(String, Secret)],
    ) -> Result<StreamableHttpClientTransport<HttpClient>> {
        let mut sent = HashMap::new();
        for (name, value) in headers {
            let parsed = HeaderName::try_from(name)
                .ok()
                .zip(HeaderValue::try_from(value.expose()).ok());
            let (name, mut value) = parsed
                .ok_or_else(|| self.failure(&format!("has a malformed header `{name}`"), None))?;
            value.set_sensitive(true);
            sent.insert(name, value);
        }
        // A redirect would take the headers to another host.
        let mut client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        let host = reqwest::Url::parse(url)
            .ok()
            .and_then(|url| url.host_str().map(str::to_owned));
        if matches!(host.as_deref(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            client = client.no_proxy();
        }
        let client = client
            .build()
            .map_err(|error| self.failure(&format!("cannot be reached: {error}"), None))?;
        let settings = StreamableHttpClientTransportConfig::with_uri(url).custom_headers(sent);
        Ok(StreamableHttpClientTransport::with_client(
            HttpClient(client),
            settings,
        ))
    }
}

async fn greet<E, A>(
    client: Client,
    transport: impl IntoTransport<RoleClient, E, A>,
    limit: Duration,
) -> Result<Service, String>
where
    E: std::error::Error + Send + Sync + 'static,
{
    match tokio::time::timeout(limit, client.serve(transport)).await {
        Ok(greeted) => greeted.map_err(|error| error.to_string()),
        Err(_) => Err(format!("no answer within {limit:?}")),
    }
}

/// A server's process. When it exits, whatever it started is ended too.
pub(crate) struct Process {
    stop: CancellationToken,
    ended: CancellationToken,
    stderr: Arc<Mutex<Vec<u8>>>,
}

impl Process {
    fn watch(mut child: ChildGroup) -> Self {
        let process = Self {
            stop: CancellationToken::new(),
            ended: CancellationToken::new(),
            stderr: Arc::default(),
        };
        let mut reading = tokio::spawn(keep_tail(child.take_stderr(), Arc::clone(&process.stderr)));
        let (stop, ended) = (process.stop.clone(), process.ended.clone().drop_guard());
        tokio::spawn(async move {
            stop.run_until_cancelled(child.wait()).await;
            // An error here means that the process is already gone.
            let _ = child.terminate().await;
            let _ = tokio::time::timeout(Duration::from_secs(1), &mut reading).await;
            reading.abort();
            drop(ended);
        });
        process
    }

    pub(crate) async fn end(&self) {
        self.stop.cancel();
        self.ended.cancelled().await;
    }

    fn last_words(&self) -> String {
        let tail = lock(&self.stderr);
        let text = String::from_utf8_lossy(&tail);
        // The cut may have fallen inside a secret, whose remainder would not be recognised.
        let was_cut = tail.len() == STDERR_BYTES_KEPT;
        let whole_words = if was_cut {
            text.split_once(char::is_whitespace).unwrap_or_default().1
        } else {
            &text
        };
        whole_words.trim().to_owned()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

async fn keep_tail(stderr: Option<ChildStderr>, tail: Arc<Mutex<Vec<u8>>>) {
    let Some(mut stderr) = stderr else { return };
    let mut chunk = [0; 4096];
    while let Ok(count @ 1..) = stderr.read(&mut chunk).await {
        let mut tail = lock(&tail);
        tail.extend_from_slice(&chunk[..count]);
        let excess = tail.len().saturating_sub(STDERR_BYTES_KEPT);
        tail.drain(..excess);
    }
}
