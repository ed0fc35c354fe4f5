use std::sync::Arc;
use std::time::Duration;

use mia_errors::{NamedError, Result, ResultExt, names};
use reqwest::{Client, ClientBuilder, redirect};
use tokio::sync::OnceCell;

use super::Destination;
use super::fault::root_cause;

const DEFAULT_CONNECT_LIMIT: Duration = Duration::from_secs(10);

/// HTTP clients, each built on first use. Clones share them.
#[derive(Clone, Debug)]
pub(crate) struct Clients {
    /// By whether the server is on this machine, and whether it speaks TLS.
    built: Arc<[[OnceCell<Client>; 2]; 2]>,
    connect_limit: Duration,
}

impl Default for Clients {
    fn default() -> Self {
        Self::new(DEFAULT_CONNECT_LIMIT)
    }
}

impl Clients {
    pub(crate) fn new(connect_limit: Duration) -> Self {
        Self {
            built: Arc::default(),
            connect_limit,
        }
    }

    pub(crate) async fn reaching(&self, to: &Destination) -> Result<Client> {
        let (is_local, is_tls, limit) = (to.is_loopback(), to.is_tls(), self.connect_limit);
        let slot = &self.built[usize::from(is_local)][usize::from(is_tls)];
        // Building one reads the system's certificates from disk.
        let building = || async move {
            let built = tokio::task::spawn_blocking(move || build(is_local, is_tls, limit)).await;
            built.or_named(names::api::UNREACHABLE)?
        };
        slot.get_or_try_init(building).await.cloned()
    }
}

fn build(is_local: bool, is_tls: bool, connect_limit: Duration) -> Result<Client> {
    let builder = || {
        // A redirect could carry the key, and would carry the prompt, to another host.
        let builder = ClientBuilder::new()
            .redirect(redirect::Policy::none())
            .connect_timeout(connect_limit)
            .user_agent(concat!("mia/", env!("CARGO_PKG_VERSION")));
        // llama.cpp closes a connection after a stream without saying so, and a request that reuses
        // it in that moment fails. With no handshake to save, a new one costs next to nothing.
        let builder = builder.pool_max_idle_per_host(if is_tls { usize::MAX } else { 0 });
        if is_local {
            builder.no_proxy()
        } else {
            builder
        }
    };
    let without_certificates = || builder().tls_certs_only([]).build();
    let built = match (is_tls, is_local) {
        (true, _) => builder().build(),
        (false, true) => without_certificates(),
        // Only a proxy on the way could need them.
        (false, false) => builder().build().or_else(|_| without_certificates()),
    };
    built.map_err(|error| {
        let message = format!(
            "cannot set up HTTPS ({}); install the system's CA certificates, or name a bundle in SSL_CERT_FILE",
            root_cause(&error)
        );
        NamedError::new(names::api::UNREACHABLE, message).with_retryable(false)
    })
}
