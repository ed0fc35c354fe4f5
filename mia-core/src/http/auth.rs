//! Who is calling.

use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use mia_agents::{TurnOptions, async_trait};
use mia_errors::{NamedError, Result, names};
use mia_runtime::{Scope, Secret};
use subtle::ConstantTimeEq;

/// Says who made a request, before its body is read. An error is the response: usually
/// `http.unauthorized`.
///
/// An async closure of the request's [`Parts`] is one, and so is a [`BearerToken`].
#[async_trait]
pub trait Authenticate: Send + Sync + 'static {
    /// The caller of `request`.
    async fn authenticate(&self, request: &Parts) -> Result<Caller>;
}

#[async_trait]
impl<F, Fut> Authenticate for F
where
    F: Fn(Parts) -> Fut + Send + Sync + 'static,
    Fut: Future<Output = Result<Caller>> + Send,
{
    async fn authenticate(&self, request: &Parts) -> Result<Caller> {
        self(request.clone()).await
    }
}

/// What one request may see, and what its work is given.
#[derive(Clone, Debug)]
pub struct Caller {
    scope: Option<Scope>,
    options: TurnOptions,
    pub(super) has_commands: bool,
}

impl Caller {
    /// A caller who sees the sessions, runs and approvals of `scope`, and no others.
    pub fn scoped(scope: impl Into<Scope>) -> Self {
        Self {
            scope: Some(scope.into()),
            options: TurnOptions::new(),
            has_commands: false,
        }
    }

    /// The host's own user, who sees what the [`Mia`](crate::Mia) itself does.
    pub fn owner() -> Self {
        Self {
            scope: None,
            options: TurnOptions::new(),
            has_commands: true,
        }
    }

    /// Sets what the request's turns, runs and planning get: typed values, keys, a ceiling, hooks.
    #[must_use]
    pub fn with_options(mut self, options: TurnOptions) -> Self {
        self.options = options;
        self
    }

    /// Sets whether the caller gets the slash commands, as by default only the owner does. They act
    /// with the host's rights, outside any ceiling: `/lazy mode off` switches the gate off.
    #[must_use]
    pub fn with_commands(mut self, has_commands: bool) -> Self {
        self.has_commands = has_commands;
        self
    }

    /// The caller's scope. The [owner](Self::owner) has none.
    pub fn scope(&self) -> Option<&Scope> {
        self.scope.as_ref()
    }

    /// What [`with_options`](Self::with_options) set.
    pub fn options(&self) -> &TurnOptions {
        &self.options
    }
}

/// Admits, as the [owner](Caller::owner), the requests that carry one token.
#[derive(Clone, Debug)]
pub struct BearerToken(Secret);

impl BearerToken {
    /// It fails with `config.invalid_field` if the token is under 8 characters long, or if no
    /// header can carry it.
    pub fn new(token: Secret) -> Result<Self> {
        let text = token.expose().trim();
        if text.len() < 8 || !text.bytes().all(|byte| byte.is_ascii_graphic()) {
            let message =
                "a bearer token needs at least 8 characters, all of them ASCII and none a space";
            return Err(NamedError::new(names::config::INVALID_FIELD, message));
        }
        Ok(Self(Secret::new(text)))
    }

    /// Whether `given` is the token. The time that it takes tells nothing of how near a guess was.
    pub fn matches(&self, given: &str) -> bool {
        given.as_bytes().ct_eq(self.0.expose().as_bytes()).into()
    }
}

#[async_trait]
impl Authenticate for BearerToken {
    async fn authenticate(&self, request: &Parts) -> Result<Caller> {
        if self.matches(bearer(request)?) {
            return Ok(Caller::owner());
        }
        let message = "the bearer token is wrong; use the one that the server was started with";
        Err(NamedError::new(names::http::UNAUTHORIZED, message))
    }
}

/// The token of a request's `Authorization: Bearer` header, or `http.unauthorized`.
pub fn bearer(request: &Parts) -> Result<&str> {
    let header = request.headers.get(AUTHORIZATION);
    header
        .and_then(|header| header.to_str().ok()?.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim())
        .filter(|token| !token.is_empty())
        .ok_or_else(|| {
            let message = "the request has no token; send `Authorization: Bearer TOKEN`";
            NamedError::new(names::http::UNAUTHORIZED, message)
        })
}
