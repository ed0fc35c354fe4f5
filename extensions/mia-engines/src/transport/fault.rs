use std::error::Error;
use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::json::Lenient;

/// What went wrong in an exchange. [`Destination::explain`](super::Destination::explain) adds
/// where, and what to do about it.
#[derive(Debug, PartialEq)]
pub(crate) enum Fault {
    Unreachable(String),
    Dropped(String),
    Silent(Duration),
    Redirected {
        location: Option<String>,
    },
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
    pub(crate) fn of_transport(error: &reqwest::Error) -> Self {
        match (error.is_connect(), error.is_timeout()) {
            (true, true) => Self::Unreachable("the attempt timed out".to_owned()),
            (true, false) => Self::Unreachable(root_cause(error)),
            (false, _) => Self::Dropped(root_cause(error)),
        }
    }

    /// For a response whose status is not a success.
    pub(crate) fn of_response(status: StatusCode, headers: &HeaderMap, body: &str) -> Self {
        if status.is_redirection() {
            return Self::Redirected {
                location: header(headers, "location").map(str::to_owned),
            };
        }
        let mut report = Report::from_body(body);
        report.status = Some(status.as_u16());
        report.retry_after = retry_after(headers).or(report.retry_after);
        let id = header(headers, "request-id").or(header(headers, "x-request-id"));
        report.request_id = id.map(str::to_owned);
        Self::Reported(Box::new(report))
    }

    /// For an error in mid-stream.
    pub(crate) fn of_event(event: &Value) -> Self {
        Self::Reported(Box::new(Report::from_json(event)))
    }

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
    fn from_json(body: &Value) -> Self {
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

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let in_millis = header(headers, "retry-after-ms").and_then(seconds);
    in_millis.map(|wait| wait / 1000).or_else(|| {
        let value = header(headers, "retry-after")?;
        seconds(value).or_else(|| {
            let date = httpdate::parse_http_date(value).ok()?;
            date.duration_since(SystemTime::now()).ok()
        })
    })
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

pub(super) fn root_cause(error: &(dyn Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |&error| error.source());
    causes.last().unwrap_or(error).to_string()
}
