use std::time::Duration;

use mia_agents::{ReplyWriter, StopReason};
use reqwest::{Client, Response};
use serde_json::Value;
use tokio::time::timeout;

use super::{Destination, Fault, Reading};

const LONGEST_ERROR_BODY: usize = 64 * 1024;
/// How long to wait for what trails a finished reply, or for the body of an error.
const PATIENCE_FOR_DETAILS: Duration = Duration::from_secs(10);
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
        let response = sent
            .map_err(|_| Fault::Silent(silence))?
            .map_err(|error| Fault::of_transport(&error))?;
        if !response.status().is_success() {
            return Err(refusal(response, silence).await);
        }
        Ok(Self { response, silence })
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
                Ok(Err(error)) if !is_whole => return Err(Fault::of_transport(&error)),
                Err(_) if !is_whole => return Err(Fault::Silent(limit)),
                _ => return reading.finish(reply),
            }
        }
        drop(timeout(PATIENCE_FOR_END, self.response.chunk()).await);
        reading.finish(reply)
    }
}

async fn refusal(mut response: Response, silence: Duration) -> Fault {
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
    Fault::of_response(
        response.status(),
        response.headers(),
        &String::from_utf8_lossy(&body),
    )
}
