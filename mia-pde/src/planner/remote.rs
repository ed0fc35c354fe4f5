//! The planner that asks a PDE service over HTTP.

use std::time::Duration;

use async_trait::async_trait;
use mia_errors::{NamedError, Result, names};
use mia_runtime::{Secret, Secrets};
use reqwest::header::{AUTHORIZATION, HeaderValue, RETRY_AFTER};
use reqwest::{Client, Response, Url};

use super::{Decomposer, PlanRequest};
use crate::Plan;
use crate::render::cut;

/// Plans by `POST URL/decompose`, with a [`PlanRequest`] as the body and a [`Plan`] as the answer.
///
/// The plan is validated before it is returned. An error that the service sends as `NamedError`
/// JSON is passed on as it is. Redirects are not followed, so the token goes to `URL` alone.
#[derive(Clone, Debug)]
pub struct RemotePlanner {
    client: Client,
    endpoint: Secret,
    /// The endpoint without its credentials and query, for messages.
    shown: String,
    token: Option<Secret>,
    timeout: Duration,
    max_bytes: usize,
}

impl RemotePlanner {
    /// A client of the service at `url`, which may already end in `/decompose`.
    pub fn new(url: &str) -> Result<Self> {
        let parsed = Url::parse(url)
            .ok()
            .filter(|it| matches!(it.scheme(), "http" | "https"));
        let mut endpoint = parsed.ok_or_else(|| {
            let message =
                "the planner's address must be a URL that starts with http:// or https://";
            NamedError::new(names::api::INVALID_REQUEST, message)
        })?;
        let base = endpoint
            .path()
            .trim_end_matches('/')
            .trim_end_matches("/decompose");
        endpoint.set_path(&format!("{base}/decompose"));
        let shown = format!(
            "{}{}",
            endpoint.origin().ascii_serialization(),
            endpoint.path()
        );
        let mut client = Client::builder().redirect(reqwest::redirect::Policy::none());
        if matches!(
            endpoint.host_str(),
            Some("localhost" | "127.0.0.1" | "[::1]")
        ) {
            client = client.no_proxy();
        }
        let client = client
            .connect_timeout(Duration::from_secs(15))
            .build()
            .map_err(|error| {
                NamedError::new(
                    names::api::UNREACHABLE,
                    format!("no HTTP client can be set up: {}", root_cause(&error)),
                )
            })?;
        Ok(Self {
            client,
            endpoint: Secret::new(String::from(endpoint)),
            shown,
            token: None,
            timeout: Duration::from_secs(300),
            max_bytes: 16 << 20,
        })
    }

    /// Sends a bearer token.
    #[must_use]
    pub fn with_token(mut self, token: Secret) -> Self {
        self.token = Some(token);
        self
    }

    /// Sets the time limit of the whole exchange. The default is five minutes.
    #[must_use]
    pub fn with_timeout(mut self, limit: Duration) -> Self {
        self.timeout = limit;
        self
    }

    /// Sets the largest answer. The default is 16 MiB.
    #[must_use]
    pub fn with_max_bytes(mut self, limit: usize) -> Self {
        self.max_bytes = limit;
        self
    }

    async fn exchange(&self, request: &PlanRequest) -> Result<Plan> {
        let mut post = self
            .client
            .post(self.endpoint.expose())
            .timeout(self.timeout)
            .json(request);
        if let Some(token) = &self.token {
            let mut value = HeaderValue::from_str(&format!("Bearer {}", token.expose().trim()))
                .map_err(|_| {
                    NamedError::new(
                        names::api::UNAUTHORIZED,
                        "the planner's token has characters that no header can carry",
                    )
                })?;
            value.set_sensitive(true);
            post = post.header(AUTHORIZATION, value);
        }
        let mut response = post.send().await.map_err(|error| self.broken(&error))?;
        let body = self.body(&mut response).await?;
        if !response.status().is_success() {
            return Err(
                serde_json::from_slice(&body).unwrap_or_else(|_| self.refusal(&response, &body))
            );
        }
        let plan = Plan::parse(body).and_then(|plan| plan.validate(|_| true).map(|()| plan));
        plan.map_err(|error| {
            let message = format!(
                "the planner at {} sent an unusable plan: {}",
                self.shown,
                error.message()
            );
            error.with_message(message)
        })
    }

    async fn body(&self, response: &mut Response) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        while let Some(chunk) = response
            .chunk()
            .await
            .map_err(|error| self.broken(&error))?
        {
            if body.len() + chunk.len() > self.max_bytes {
                let message = format!(
                    "the planner at {} sent more than {} bytes; raise the limit if that is right",
                    self.shown, self.max_bytes
                );
                return Err(NamedError::new(names::plan::PARSE_FAILED, message));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }

    fn broken(&self, error: &reqwest::Error) -> NamedError {
        let (name, what) = if error.is_connect() {
            (
                names::api::UNREACHABLE,
                format!(
                    "cannot be reached ({}); check the address, and that it is running",
                    root_cause(error)
                ),
            )
        } else if error.is_timeout() {
            (
                names::agent::TIMEOUT,
                format!(
                    "did not answer within {:?}; try again, or raise the limit",
                    self.timeout
                ),
            )
        } else {
            (
                names::api::UNAVAILABLE,
                format!("broke off ({}); try again", root_cause(error)),
            )
        };
        NamedError::new(name, format!("the planner at {} {what}", self.shown))
    }

    fn refusal(&self, response: &Response, body: &[u8]) -> NamedError {
        let status = response.status();
        let (name, advice) = match status.as_u16() {
            401 | 403 => (names::api::UNAUTHORIZED, "check the token"),
            429 => (names::api::RATE_LIMITED, "try again later"),
            408 | 500.. => (names::api::UNAVAILABLE, "try again later"),
            _ => (
                names::api::INVALID_REQUEST,
                "check that this is the address of a PDE service",
            ),
        };
        // Redacted before it is cut, or half of a token could be left.
        let body = String::from_utf8_lossy(body);
        let error = NamedError::new(
            name,
            format!("the planner at {} answered {status}; {advice}", self.shown),
        )
        .with("status", status.as_u16())
        .with("body", cut(&self.secrets().redact(&body), 300));
        let seconds = response
            .headers()
            .get(RETRY_AFTER)
            .and_then(|it| it.to_str().ok()?.parse().ok());
        match seconds {
            Some(seconds) => error.with_retry_after(Duration::from_secs(seconds)),
            None => error,
        }
    }

    fn secrets(&self) -> Secrets {
        self.token.iter().cloned().collect()
    }
}

/// The innermost error. The outer ones only repeat the URL, credentials and all.
fn root_cause(error: &reqwest::Error) -> String {
    let causes = std::iter::successors(std::error::Error::source(error), |it| it.source());
    causes
        .last()
        .map_or_else(|| "no cause given".to_owned(), ToString::to_string)
}

#[async_trait]
impl Decomposer for RemotePlanner {
    async fn decompose(&self, request: &PlanRequest) -> Result<Plan> {
        request.validate()?;
        self.exchange(request)
            .await
            .map_err(|error| self.secrets().redact_error(error))
    }
}
