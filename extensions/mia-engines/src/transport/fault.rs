use std::error::Error;
use std::time::Duration;

use serde_json::Value;

use crate::json::Lenient;

/// What went wrong in an exchange. [`Destination::explain`](super::Destination::explain) adds
/// where, and what to do about it.
#[derive(Debug, PartialEq)]
pub(crate) enum Fault {
    Unreachable(String),
    Dropped(String),
    Silent(Duration),
    Redirected(Option<String>),
    /// The server said that it failed.
    Reported(Box<Report>),
    /// The stream ended before the reply did.
    EndedEarly,
    /// The server claimed success, and sent something else than a reply.
    NotAReply(Box<Report>),
    /// The reply cannot be used, though another try may be.
    Garbled(String),
    TooLarge(String),
}

impl Fault {
    /// The server's words, if it may have refused one part of the request.
    pub(crate) fn complaint(&self) -> Option<String> {
        let Self::Reported(report) = self else {
            return None;
        };
        let is_about_request = match report.status? {
            400 | 404 | 415 | 422 => true,
            // llama.cpp and Ollama answer so when the model has no vision.
            500 => report.mentions(&["not support", "unsupported", "missing data required"]),
            _ => false,
        };
        (is_about_request && !report.is_page)
            .then(|| format!("{} {}", report.message, report.codes))
    }
}

/// An error as a server words it.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Report {
    pub(super) status: Option<u16>,
    pub(super) message: String,
    /// Its machine-readable labels, such as `overloaded_error`.
    pub(super) codes: String,
    /// Whether it was HTML, whose title is the message.
    pub(super) is_page: bool,
    pub(super) retry_after: Option<Duration>,
    pub(super) request_id: Option<String>,
}

impl Report {
    pub(super) fn from_body(body: &str) -> Self {
        let body = body.trim_start_matches('\u{feff}').trim();
        if let Ok(json) = serde_json::from_str(body.strip_prefix("data:").unwrap_or(body)) {
            return Self::from_json(&json);
        }
        let is_page = body.starts_with('<');
        Self {
            message: if is_page {
                title(body).unwrap_or("no title")
            } else {
                body
            }
            .to_owned(),
            is_page,
            ..Self::default()
        }
    }

    /// Reads `{"error": {"message"}}`, and the forms that stray from it.
    pub(super) fn from_json(body: &Value) -> Self {
        let body = body.list().first().unwrap_or(body);
        let error = Some(&body["error"])
            .filter(|error| error.is_object())
            .unwrap_or(body);
        let wordings = [&error["message"], &body["error"], &body["detail"], body];
        let message = wordings.into_iter().find_map(Value::as_str);
        let mut message = message.map_or_else(|| error.to_string(), str::to_owned);
        // OpenRouter wraps the words of the provider behind it.
        if let Some(upstream) = error["metadata"]["raw"].as_str() {
            message = format!("{message}: {upstream}");
        }
        let details = error["details"].list();
        let labels = ["type", "code", "status", "param"].map(|key| &error[key]);
        let labels = labels
            .into_iter()
            .chain(details.iter().map(|detail| &detail["reason"]));
        let delay = |detail: &Value| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?);
        Self {
            status: u16::try_from(error["code"].count())
                .ok()
                .filter(|code| (400..600).contains(code)),
            message,
            codes: labels
                .filter_map(Value::as_str)
                .collect::<Vec<_>>()
                .join(" "),
            retry_after: details.iter().find_map(delay),
            ..Self::default()
        }
    }

    /// Whether the message or a label holds one of these lower-case phrases.
    pub(super) fn mentions(&self, phrases: &[&str]) -> bool {
        let text = format!("{} {}", self.message, self.codes)
            .to_lowercase()
            .replace('_', " ");
        phrases.iter().any(|phrase| text.contains(phrase))
    }
}

fn title(page: &str) -> Option<&str> {
    let tag = page.to_ascii_lowercase().find("<title")?;
    let (_, rest) = page[tag..].split_once('>')?;
    rest.split('<').next()
}

pub(super) fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

pub(super) fn root_cause(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    causes.last().unwrap_or(error).to_string()
}
