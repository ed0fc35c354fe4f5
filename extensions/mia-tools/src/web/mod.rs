//! The tool that fetches a web page.

mod address;
mod markdown;
mod page;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use mia_agents::{Context, Tool, ToolOutput, ToolSpec};
use mia_errors::{NamedError, Result, names};
use mia_policy::{Action, Decision, Request, Rule, Source};
use reqwest::header::{ACCEPT, LOCATION};
use reqwest::{Client, Response, redirect};
use schemars::JsonSchema;
use serde::Deserialize;
use url::{Host, Url};

use crate::builtin::{Call, builtin, failed};

const WEBFETCH: &str = "webfetch";
const MAX_REDIRECTS: usize = 10;
const TIME_LIMIT: Duration = Duration::from_secs(30);

/// The `webfetch` tool: a page as Markdown, within 5 MiB and 30 seconds.
///
/// Each redirect is judged again. An address that is not public needs a rule that names its host.
pub fn webfetch() -> Arc<dyn Tool> {
    builtin::<Fetch>(ToolSpec::of::<Fetch>(WEBFETCH, "Fetch a web page.").read_only())
}

#[derive(Deserialize, JsonSchema)]
struct Fetch {
    url: String,
}

impl Call for Fetch {
    fn needs(&self, _: &Context) -> Result<Vec<Request>> {
        Ok(vec![request(&address::parse(&self.url, None)?)])
    }

    async fn run(self, cx: &Context) -> Result<ToolOutput> {
        let url = address::parse(&self.url, None)?;
        let limited = tokio::time::timeout(TIME_LIMIT, fetch(url.clone(), cx));
        cx.until_cancelled(limited).await?.map_err(|_| {
            let message = format!("{url} was not fetched within {} s", TIME_LIMIT.as_secs());
            NamedError::new(names::tool::TIMEOUT, message)
        })?
    }
}

fn request(url: &Url) -> Request {
    Request::new(WEBFETCH, url.as_str())
}

async fn fetch(mut url: Url, cx: &Context) -> Result<ToolOutput> {
    for redirects in 0..=MAX_REDIRECTS {
        let decision = cx.decide(&request(&url));
        if redirects > 0 && decision.action() != Action::Allow {
            return Err(not_followed(&url, &decision));
        }
        let addresses = resolve(&url).await?;
        let is_named = decision
            .rule()
            .is_some_and(|rule| is_the_users(rule, cx) && address::names_host(&rule.pattern, &url));
        if !is_named
            && !addresses
                .iter()
                .all(|address| address::is_public(address.ip()))
        {
            return Err(not_public(&url));
        }
        let response = get(&url, &addresses).await?;
        match response
            .headers()
            .get(LOCATION)
            .filter(|_| response.status().is_redirection())
        {
            Some(location) => {
                url = address::parse(&String::from_utf8_lossy(location.as_bytes()), Some(&url))?
            }
            None => return page::read(response, url, cx).await,
        }
    }
    Err(failed(format!(
        "{url} was reached after more than {MAX_REDIRECTS} redirects"
    )))
}

/// A project that is not trusted cannot open the user's network to its agents.
fn is_the_users(rule: &Rule, cx: &Context) -> bool {
    let config = cx.config();
    match &rule.source {
        Source::File { path, .. } => config.is_trusted() || !path.starts_with(config.root()),
        _ => true,
    }
}

async fn resolve(url: &Url) -> Result<Vec<SocketAddr>> {
    let port = url.port_or_known_default().unwrap_or_default();
    match url.host() {
        Some(Host::Ipv4(address)) => Ok(vec![(address, port).into()]),
        Some(Host::Ipv6(address)) => Ok(vec![(address, port).into()]),
        _ => {
            let found = tokio::net::lookup_host((url.host_str().unwrap_or_default(), port)).await;
            Ok(found.map_err(|error| unreachable(url, &error))?.collect())
        }
    }
}

/// Connects to the addresses that were checked: a second look-up, or a proxy's, could find others.
async fn get(url: &Url, addresses: &[SocketAddr]) -> Result<Response> {
    let client = Client::builder()
        .no_proxy()
        .redirect(redirect::Policy::none())
        .resolve_to_addrs(url.host_str().unwrap_or_default(), addresses)
        .user_agent(concat!("mia/", env!("CARGO_PKG_VERSION")))
        .build();
    let request = client
        .map_err(|error| unreachable(url, &error))?
        .get(url.clone());
    let response = request
        .header(ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.8")
        .send()
        .await;
    response.map_err(|error| unreachable(url, &error))
}

fn unreachable(url: &Url, error: &(dyn std::error::Error + 'static)) -> NamedError {
    let cause = std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error);
    failed(format!("{url} cannot be fetched: {cause}")).with("url", url.as_str())
}

fn not_followed(url: &Url, decision: &Decision) -> NamedError {
    let advice = match decision.action() {
        Action::Ask => ". Fetch that address to ask for approval",
        _ => "",
    };
    let message = format!("the page redirects, and {decision}{advice}");
    refusal(message, url, decision.action())
}

fn not_public(url: &Url) -> NamedError {
    let pattern = format!("{}/*", url.origin().ascii_serialization());
    let message = format!(
        "{url} is on a private or local network; that takes a webfetch rule for {pattern:?} in a trusted config"
    );
    refusal(message, url, Action::Deny)
}

fn refusal(message: String, url: &Url, action: Action) -> NamedError {
    NamedError::new(names::tool::PERMISSION_DENIED, message)
        .with("tool", WEBFETCH)
        .with("url", url.as_str())
        .with("action", action)
}
