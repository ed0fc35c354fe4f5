//! Faults as errors that name the cause and the fix.

use mia_errors::{ErrorName, NamedError, names};
use mia_runtime::text::one_line;

use super::destination::shown;
use super::fault::Report;
use super::{Destination, Fault};

const LONGEST_QUOTE: usize = 600;

/// How providers say that a request does not fit. Most have no code for it.
const OVERFLOW: &[&str] = &[
    "context length",
    "context size",
    "context window",
    "context limit",
    "prompt is too long",
    "prompt too long",
    "input is too long",
    "input token count",
    "maximum prompt length",
    "reduce the length of the messages",
    "exceed the configured limit",
    "exceeded model token limit",
    "request too large",
];

impl Destination {
    pub(crate) fn explain(&self, fault: Fault) -> NamedError {
        let (provider, url) = (&self.provider, shown(&self.url));
        let server = format!("`{provider}` at {url}");
        let error = match fault {
            Fault::Unreachable(cause) => self.unreachable(&server, &cause),
            Fault::Dropped(cause) => NamedError::new(
                names::api::UNAVAILABLE,
                format!("the connection to {server} broke ({cause}); try again"),
            ),
            Fault::EndedEarly => NamedError::new(
                names::api::UNAVAILABLE,
                format!("the stream from {server} ended before the reply did; try again"),
            ),
            Fault::Silent(limit) => NamedError::new(
                names::agent::TIMEOUT,
                format!(
                    "{server} sent nothing for {limit:?}; if the model is just slow, raise \
                     `provider.{provider}.options.timeout`"
                ),
            ),
            Fault::Redirected { location } => self.redirected(&server, location.as_deref()),
            Fault::NotAReply(report) => NamedError::new(
                names::agent::INVALID_RESPONSE,
                format!(
                    "{server} sent no model reply, but {}; {URL_ADVICE}",
                    self.quote(&report)
                ),
            ),
            Fault::Garbled(what) => NamedError::new(
                names::agent::INVALID_RESPONSE,
                format!(
                    "{server} sent {}; try again, or use another model",
                    self.clip(&what)
                ),
            )
            .with_retryable(true),
            Fault::TooLarge(what) => NamedError::new(
                names::agent::INVALID_RESPONSE,
                format!(
                    "{server} sent {what}; set the model's `limit.output`, or use another model"
                ),
            ),
            Fault::Reported(report) => self.reported(&server, &report),
        };
        self.secrets
            .redact_error(error.with("provider", provider).with("url", url))
    }

    fn unreachable(&self, server: &str, cause: &str) -> NamedError {
        let is_certificate = cause.contains("certificate");
        let advice = match (is_certificate, self.is_loopback()) {
            (true, _) => "if you trust its issuer, name that certificate in SSL_CERT_FILE",
            (false, true) => "start the server, or correct the base URL",
            (false, false) => "check the network, HTTPS_PROXY and the base URL",
        };
        let message = format!("cannot connect to {server} ({cause}); {advice}");
        NamedError::new(names::api::UNREACHABLE, message).with_retryable(!is_certificate)
    }

    fn redirected(&self, server: &str, location: Option<&str>) -> NamedError {
        let target = location.and_then(|location| self.url.join(location).ok());
        let target = target.map_or("another address".to_owned(), |target| {
            self.clip(&shown(&target))
        });
        let message = format!(
            "{server} redirects to {target}, and keys never follow a redirect; if you trust that \
             address, put it in the base URL"
        );
        NamedError::new(names::api::INVALID_REQUEST, message)
    }

    fn reported(&self, server: &str, report: &Report) -> NamedError {
        let (name, advice) = self.diagnose(report);
        let status = report
            .status
            .map_or("an error".to_owned(), |status| format!("HTTP {status}"));
        let message = format!(
            "{server} answered {status}: {}; {advice}",
            self.quote(report)
        );
        let mut error = NamedError::new(name, message);
        if let Some(status) = report.status {
            error = error.with("status", status);
        }
        if let Some(id) = &report.request_id {
            error = error.with("requestId", self.clip(id));
        }
        match report.retry_after {
            _ if report.status == Some(402) => error.with_retryable(false),
            Some(wait) if error.is_retryable() => error.with_retry_after(wait),
            _ => error,
        }
    }

    fn diagnose(&self, report: &Report) -> (ErrorName<'static>, String) {
        use names::api::{
            CONTEXT_OVERFLOW, INVALID_REQUEST, RATE_LIMITED, UNAUTHORIZED, UNAVAILABLE,
        };
        let status = report.status.unwrap_or_else(|| implied_status(report));
        let (name, advice) = match status {
            403 if report.is_page => (UNAUTHORIZED, "a proxy or firewall may be in the way"),
            401 if !self.has_credentials => {
                let advice = format!(
                    "no key was sent, as when its variable is unset; {}",
                    self.key_advice()
                );
                return (UNAUTHORIZED, advice);
            }
            401 | 403 => return (UNAUTHORIZED, self.key_advice()),
            // Gemini answers a wrong key so.
            400 if report.mentions(&[
                "api key invalid",
                "api key not valid",
                "incorrect api key",
            ]) =>
            {
                return (UNAUTHORIZED, self.key_advice());
            }
            407 => (
                UNAUTHORIZED,
                "put the proxy's user and password in HTTPS_PROXY",
            ),
            402 => (
                RATE_LIMITED,
                "add credit to the account, or use another model",
            ),
            429 => (
                RATE_LIMITED,
                "wait, check the account's quota, or list a second model",
            ),
            _ if status == 413 || report.mentions(OVERFLOW) => (
                CONTEXT_OVERFLOW,
                "shorten the request, or state the model's `limit.context` so that it is pruned in time",
            ),
            408 | 409 | 425 | 498 | 500.. => {
                (UNAVAILABLE, "try again later, or list a second model")
            }
            404 if !report.is_page => {
                let advice = format!(
                    "check that it has the model `{}`, and {URL_ADVICE}",
                    self.model
                );
                return (INVALID_REQUEST, advice);
            }
            _ if report.is_page || status == 405 => (INVALID_REQUEST, URL_ADVICE),
            _ => (
                INVALID_REQUEST,
                "check the model's name and the agent's options",
            ),
        };
        (name, advice.to_owned())
    }

    fn quote(&self, report: &Report) -> String {
        match self.clip(&report.message) {
            title if report.is_page => format!("a web page ({title})"),
            nothing if nothing.is_empty() => "an empty body".to_owned(),
            words => format!("\"{words}\""),
        }
    }

    /// A server's words, made fit to show. Redacting comes first, as half a key would be missed.
    fn clip(&self, text: &str) -> String {
        let text = self.secrets.redact(text);
        let words = text
            .split_whitespace()
            .flat_map(|word| word.chars().chain([' ']));
        let start: String = words.take(LONGEST_QUOTE).collect();
        one_line(start.trim_end()).into_owned()
    }
}

const URL_ADVICE: &str = "check that the base URL is the API's own, which often ends in /v1";

/// The status that an error in mid-stream would have had at the start.
fn implied_status(report: &Report) -> u16 {
    const BY_LABEL: [(&[&str], u16); 4] = [
        // LM Studio, with status 200.
        (&["unexpected endpoint"], 405),
        (&["rate limit", "resource exhausted", "quota"], 429),
        (
            &[
                "authentication error",
                "permission error",
                "invalid api key",
            ],
            401,
        ),
        (
            &["invalid request", "invalid argument", "not found error"],
            400,
        ),
    ];
    let found = BY_LABEL.iter().find(|(labels, _)| report.mentions(labels));
    found.map_or(500, |&(_, status)| status)
}
