use std::error::Error;
use std::fmt;
use std::time::Duration;

use mia_errors::{NamedError, Result, names};
use mia_runtime::Secret;
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::{Code, Request, Status};
use temporalio_client::{Client, ClientOptions, Connection, ConnectionOptions, TlsOptions, Url};
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeNamespaceRequest;

const DEFAULT_PORT: u16 = 7233;
const PATIENCE: Duration = Duration::from_secs(20);

/// A connection to a Temporal server. Clones share it.
#[derive(Clone)]
pub struct Temporal {
    pub(crate) client: Client,
    pub(crate) settings: TemporalBuilder,
}

/// Where a [`Temporal`] connects to. Runs and their workers must agree on all of it.
#[derive(Clone)]
#[must_use]
pub struct TemporalBuilder {
    address: String,
    namespace: String,
    pub(crate) task_queue: String,
    pub(crate) workspace: Option<String>,
    api_key: Option<Secret>,
}

impl Temporal {
    /// The server at `address`: `HOST`, `HOST:PORT`, or `https://HOST:PORT` for TLS with the system's
    /// root certificates.
    pub fn at(address: impl Into<String>) -> TemporalBuilder {
        TemporalBuilder {
            address: address.into(),
            namespace: "default".to_owned(),
            task_queue: "mia".to_owned(),
            workspace: None,
            api_key: None,
        }
    }

    pub(crate) fn unavailable(&self, what: &str, error: &dyn Error) -> NamedError {
        self.settings.unavailable(what, &root_cause(error))
    }
}

impl TemporalBuilder {
    /// Sets the namespace, instead of `default`.
    pub fn namespace(mut self, namespace: impl Into<String>) -> Self {
        self.namespace = namespace.into();
        self
    }

    /// Sets the task queue, instead of `mia`.
    pub fn task_queue(mut self, task_queue: impl Into<String>) -> Self {
        self.task_queue = task_queue.into();
        self
    }

    /// Names the project's files. Processes that give the same name must see the same files at the
    /// same path. Without it, runs can only have, and workers only take, tasks that need no files.
    pub fn workspace(mut self, name: impl Into<String>) -> Self {
        self.workspace = Some(name.into());
        self
    }

    /// Sets the key that the server asks for. An address with no scheme then uses TLS.
    pub fn api_key(mut self, key: Secret) -> Self {
        self.api_key = Some(key);
        self
    }

    /// Connects, and checks that the namespace exists.
    pub async fn connect(self) -> Result<Temporal> {
        if self.task_queue.trim().is_empty() {
            let message = "Temporal's task queue needs a name; give one, or leave it unset";
            return Err(NamedError::new(names::config::INVALID_FIELD, message));
        }
        let connecting = tokio::time::timeout(PATIENCE, Box::pin(self.client())).await;
        let silent = |_| self.unavailable("connect", &format!("no answer in {PATIENCE:?}"));
        let client = connecting.map_err(silent)??;
        Ok(Temporal {
            client,
            settings: self,
        })
    }

    async fn client(&self) -> Result<Client> {
        let url = self.url()?;
        let refused = |error: &dyn Error| self.unavailable("connect", &root_cause(error));
        let tls = (url.scheme() == "https").then(TlsOptions::default);
        let options = ConnectionOptions::new(url)
            .maybe_tls_options(tls)
            .maybe_api_key(self.api_key.as_ref().map(|it| it.expose().to_owned()))
            // With it, a name such as `localhost` that has an address nobody listens on fails at random.
            .dns_load_balancing(None);
        let connection = Connection::connect(options.build()).await;
        let connection = connection.map_err(|error| refused(&error))?;
        let options = ClientOptions::new(self.namespace.clone()).build();
        let mut client = Client::new(connection, options).map_err(|error| refused(&error))?;
        // In a namespace that does not exist, every run would seem to have lost its workflow.
        let request = Request::new(DescribeNamespaceRequest {
            namespace: self.namespace.clone(),
            ..Default::default()
        });
        match WorkflowService::describe_namespace(&mut client, request).await {
            Ok(_) => Ok(client),
            Err(status) if status.code() == Code::NotFound => {
                let (namespace, address) = (&self.namespace, &self.address);
                let message = format!(
                    "Temporal at {address} has no namespace `{namespace}`; check its spelling, or create it"
                );
                Err(NamedError::new(names::config::INVALID_FIELD, message))
            }
            Err(status) => Err(refused(&status)),
        }
    }

    fn url(&self) -> Result<Url> {
        let address = self.address.trim();
        let has_port = |it: &str| it.rsplit_once(':').is_some_and(|it| !it.1.contains(']'));
        let scheme = if self.api_key.is_some() {
            "https"
        } else {
            "http"
        };
        let text = match address {
            _ if address.contains("://") => address.to_owned(),
            _ if has_port(address) => format!("{scheme}://{address}"),
            _ => format!("{scheme}://{address}:{DEFAULT_PORT}"),
        };
        let is_server = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && (url.username(), url.password()) == ("", None)
                && (url.path(), url.query(), url.fragment()) == ("/", None, None)
        };
        // The text is not repeated, since it may hold a password.
        Url::parse(&text).ok().filter(is_server).ok_or_else(|| {
            let message = "Temporal's address must be HOST, HOST:PORT or https://HOST:PORT, as in localhost:7233";
            NamedError::new(names::config::INVALID_FIELD, message)
        })
    }

    fn unavailable(&self, what: &str, why: &str) -> NamedError {
        let address = &self.address;
        let message = format!(
            "cannot {what} ({why}); check that Temporal serves at {address}, and accepts this client"
        );
        NamedError::new(names::temporal::UNAVAILABLE, message).with("address", address)
    }
}

/// The innermost cause in words. The SDK's outer errors repeat it, with gRPC's details.
pub(crate) fn root_cause(error: &dyn Error) -> String {
    let innermost = std::iter::successors(error.source(), |it| (*it).source()).last();
    match innermost {
        Some(cause) => match cause.downcast_ref::<Status>() {
            Some(status) => status.message().to_owned(),
            None => cause.to_string(),
        },
        None => error.to_string(),
    }
}

impl fmt::Debug for TemporalBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TemporalBuilder")
            .field("address", &self.url().ok().map(String::from))
            .field("namespace", &self.namespace)
            .field("task_queue", &self.task_queue)
            .field("workspace", &self.workspace)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Temporal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Temporal").field(&self.settings).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_read_as_people_write_them() {
        let cases = [
            ("localhost", Some("http://localhost:7233/")),
            (" 127.0.0.1:80 ", Some("http://127.0.0.1/")),
            ("[::1]", Some("http://[::1]:7233/")),
            ("[::1]:9", Some("http://[::1]:9/")),
            (
                "HTTPS://Temporal.test:7233/",
                Some("https://temporal.test:7233/"),
            ),
            ("", None),
            ("localhost:port", None),
            ("localhost:7233/default", None),
            ("grpc://localhost:7233", None),
            ("https://user:hunter2@localhost:7233", None),
        ];
        for (address, expected) in cases {
            let builder = Temporal::at(address);
            assert_eq!(
                builder.url().ok().as_ref().map(Url::as_str),
                expected,
                "{address}"
            );
            assert!(!format!("{builder:?} {:?}", builder.url()).contains("hunter2"));
        }
        let with_key = Temporal::at("temporal.test").api_key(Secret::new("key"));
        let url = with_key.url().ok().map(String::from);
        assert_eq!(url.as_deref(), Some("https://temporal.test:7233/"));
    }
}
