use std::time::{Duration, SystemTime};

use mia_agents::{ReplyWriter, StopReason};
use reqwest::header::{HeaderMap, LOCATION};
use reqwest::{Client, Response};
use serde_json::Value;
use tokio::time::timeout;

use super::destination::shown;
use super::fault::{Report, root_cause, seconds};
use super::{Destination, Fault, Reading};

const LONGEST_ERROR_BODY: usize = 64 * 1024;
/// How long to wait for what trails a finished reply, or for the body of an error.
const PATIENCE_FOR_DETAILS: Duration = Duration::from_secs(3);
/// How long to wait for the body's end after the end marker, which frees the connection for reuse.
const PATIENCE_FOR_END: Duration = Duration::from_millis(50);

/// A request that the server has accepted.
pub(crate) struct Exchange {
    response: Response,
    silence: Duration,
}

impl Exchange {
    pub(crate) async fn open(
        client: &Client,
        to: &Destination,
        body: String,
        silence: Duration,
    ) -> Result<Self, Fault> {
        let request = client
            .post(to.url.clone())
            .headers(to.headers.clone())
            .body(body);
        let sent = timeout(silence, request.send()).await;
        let response = sent.map_err(|_| Fault::Silent(silence))?.map_err(broken)?;
        let status = response.status();
        if status.is_success() {
            return Ok(Self { response, silence });
        }
        if status.is_redirection() {
            let location = header(response.headers(), LOCATION.as_str());
            let target = location.and_then(|location| to.url.join(location).ok());
            return Err(Fault::Redirected(target.as_ref().map(shown)));
        }
        Err(Fault::Reported(Box::new(report(response, silence).await)))
    }

    pub(crate) async fn read(
        mut self,
        mut reading: Reading,
        reply: &mut ReplyWriter,
    ) -> Result<(StopReason, Option<Value>), Fault> {
        while !reading.is_closed() {
            let is_whole = reading.has_stop_reason();
            let limit = if is_whole {
                self.silence.min(PATIENCE_FOR_DETAILS)
            } else {
                self.silence
            };
            match timeout(limit, self.response.chunk()).await {
                Ok(Ok(Some(bytes))) => reading.push(&bytes, reply)?,
                Ok(Err(error)) if !is_whole => return Err(broken(error)),
                Err(_) if !is_whole => return Err(Fault::Silent(limit)),
                _ => return reading.finish(reply),
            }
        }
        drop(timeout(PATIENCE_FOR_END, self.response.chunk()).await);
        reading.finish(reply)
    }
}

fn broken(error: reqwest::Error) -> Fault {
    let error = error.without_url();
    match (error.is_connect(), error.is_timeout()) {
        (true, true) => Fault::Unreachable("the attempt timed out".to_owned()),
        (true, false) => Fault::Unreachable(root_cause(&error)),
        (false, _) => Fault::Dropped(root_cause(&error)),
    }
}

async fn report(mut response: Response, silence: Duration) -> Report {
    let mut body = Vec::new();
    let reading = async {
        while body.len() < LONGEST_ERROR_BODY
            && let Ok(Some(bytes)) = response.chunk().await
        {
            body.extend_from_slice(&bytes);
        }
    };
    // The status says enough, if the body does not come.
    timeout(silence.min(PATIENCE_FOR_DETAILS), reading)
        .await
        .ok();
    let mut report = Report::from_body(&String::from_utf8_lossy(&body));
    let headers = response.headers();
    report.status = Some(response.status().as_u16());
    report.retry_after = retry_after(headers).or(report.retry_after);
    let id = header(headers, "request-id").or(header(headers, "x-request-id"));
    report.request_id = id.map(str::to_owned);
    report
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
