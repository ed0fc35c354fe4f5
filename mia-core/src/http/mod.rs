//! A host's sessions and runs over HTTP.
//!
//! - An [`Api`] gives an axum router to mount, which describes itself at `/openapi.json`.
//! - It cannot be made without an [`Authenticate`] hook. That names each request's [`Caller`]: the
//!   scope that it sees, and the context that its tools get.
//! - Work goes on in the background. Clients follow its events over SSE, and answer its approvals.
//!
//! ```no_run
//! use mia_core::http::{Api, BearerToken};
//! use mia_core::{Mia, Secret};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let token = BearerToken::new(Secret::new(std::env::var("MY_TOKEN")?))?;
//! let api = Api::builder(Mia::builder(".").build()?, token).build();
//! let app = axum::Router::new().nest("/mia", api.router());
//! axum::serve(tokio::net::TcpListener::bind("127.0.0.1:4646").await?, app).await?;
//! # Ok(()) }
//! ```

mod auth;
mod call;
mod live;
mod openapi;
mod route;
mod routes;
mod wire;

use std::fmt;
use std::sync::Arc;

use axum::Router;
use mia_errors::Result;
use mia_pde::{RunOptions, RunReport};

pub use auth::{Authenticate, BearerToken, Caller, bearer};
pub(crate) use live::ApprovalsChanged;
pub use wire::error_response;

use crate::Mia;
use live::{Live, Unasked};

const DEFAULT_BODY_LIMIT: usize = 2 << 20;

type BeforeRun =
    dyn Fn(RunOptions, &Caller, Option<&RunReport>) -> Result<RunOptions> + Send + Sync;

/// A [`Mia`] as a service. Clones are the same service.
///
/// What a policy or a plan leaves to a person is put to the clients, in place of the approvers that
/// the `Mia` has. Dropping it and its routers cancels the work that it started.
#[derive(Clone)]
pub struct Api(Arc<Service>);

struct Service {
    mia: Mia,
    authenticate: Box<dyn Authenticate>,
    body_limit: usize,
    before_run: Option<Box<BeforeRun>>,
    unasked: Unasked,
    live: Arc<Live>,
}

impl Drop for Service {
    fn drop(&mut self) {
        self.live.works.cancel_all();
    }
}

impl Api {
    /// Starts a service on which every request has to pass `authenticate`.
    pub fn builder(mia: Mia, authenticate: impl Authenticate) -> ApiBuilder {
        ApiBuilder(Service {
            mia,
            authenticate: Box::new(authenticate),
            body_limit: DEFAULT_BODY_LIMIT,
            before_run: None,
            unasked: Unasked::default(),
            live: Arc::default(),
        })
    }

    /// The routes. It has a fallback, so `nest` it in a router that has one of its own.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        route::router(&self.0, routes::table())
    }

    /// Cancels every turn and run, waits until each has recorded where it stopped, and then ends the
    /// event streams. Give it to axum's `with_graceful_shutdown`, after the signal.
    pub async fn shutdown(&self) {
        self.0.live.works.stop().await;
        self.0.live.closed.cancel();
    }
}

impl fmt::Debug for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Api").field(&self.0.mia).finish()
    }
}

/// Puts an [`Api`] together.
#[must_use]
pub struct ApiBuilder(Service);

impl ApiBuilder {
    /// Sets the largest body that a request can have. The default is 2 MiB.
    pub fn body_limit(mut self, bytes: usize) -> Self {
        self.0.body_limit = bytes;
        self
    }

    /// Approves plans, checkpoints and re-runs without asking a client.
    pub fn approve_plans(mut self, approves: bool) -> Self {
        self.0.unasked.plans = approves;
        self
    }

    /// Allows every call that a policy asks about, without asking a client. A `deny` still holds.
    pub fn approve_calls(mut self, approves: bool) -> Self {
        self.0.unasked.calls = approves;
        self
    }

    /// Has the last word on each run's options, such as its budget, or refuses the run. For a resume,
    /// `settle` also gets the run so far. The turn options are always the [`Caller`]'s.
    pub fn before_run(
        mut self,
        settle: impl Fn(RunOptions, &Caller, Option<&RunReport>) -> Result<RunOptions>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        self.0.before_run = Some(Box::new(settle));
        self
    }

    /// The service. It listens on nothing until its router is served.
    pub fn build(self) -> Api {
        Api(Arc::new(self.0))
    }
}

impl fmt::Debug for ApiBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ApiBuilder").field(&self.0.mia).finish()
    }
}
