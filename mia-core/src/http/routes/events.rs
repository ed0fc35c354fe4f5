//! A stream's events over SSE.

use std::sync::Arc;

use axum::http::request::Parts;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use mia_errors::Result;
use mia_runtime::{ErrorOccurred, Event};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{runs, sessions};
use crate::http::call::Call;
use crate::http::live::Follower;
use crate::http::wire::invalid;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Position {
    /// Start after the stored event with this `seq`, instead of at the first.
    after: Option<u64>,
    /// `false` ends the response after the last stored event.
    follow: Option<bool>,
}

pub(super) async fn of_session(call: Call, position: Position, request: Parts) -> Result<Response> {
    sessions::find(&call, &call.id).await?;
    respond(call, position, request).await
}

pub(super) async fn of_run(call: Call, position: Position, request: Parts) -> Result<Response> {
    runs::find(&call).await?;
    respond(call, position, request).await
}

async fn respond(call: Call, position: Position, request: Parts) -> Result<Response> {
    let after = last_event_id(&request)?.or(position.after).unwrap_or(0);
    check_exists(&call, after).await?;
    let follower = Follower::new(
        Arc::clone(call.live()),
        call.log().clone(),
        call.id.clone(),
        after,
        position.follow.unwrap_or(true),
    );
    // Nothing is read until the connection takes more, so a stalled client costs one bounded feed.
    let events = stream::unfold(Some((follower, call)), |state| async move {
        let (mut follower, call) = state?;
        match follower.next().await {
            Ok(event) => Some((frame(&event?), Some((follower, call)))),
            Err(error) => {
                let failure = ErrorOccurred::new(call.mia.agents().report(error));
                Some((frame(&Event::new(&call.id, &failure).ok()?), None))
            }
        }
    });
    let unbuffered = [("x-accel-buffering", "no")];
    Ok((unbuffered, Sse::new(events).keep_alive(KeepAlive::new())).into_response())
}

fn frame(event: &Event) -> Result<sse::Event, axum::Error> {
    let frame = sse::Event::default().json_data(event.flat())?;
    Ok(match event.seq() {
        Some(seq) => frame.id(seq.to_string()),
        None => frame,
    })
}

fn last_event_id(request: &Parts) -> Result<Option<u64>> {
    let header = request.headers.get("last-event-id");
    let Some(header) = header.filter(|header| !header.is_empty()) else {
        return Ok(None);
    };
    let seq = header.to_str().ok().and_then(|text| text.parse().ok());
    seq.map(Some)
        .ok_or_else(|| invalid("`Last-Event-ID` must be the id of an event: a whole number"))
}

/// A client that is ahead of the stream would miss what comes next, and never know.
async fn check_exists(call: &Call, seq: u64) -> Result<()> {
    let (store, scope) = (call.log().store(), call.log().scope());
    let is_storable = i64::try_from(seq).is_ok();
    if seq == 0 || is_storable && !store.read(scope, &call.id, seq - 1, 1).await?.is_empty() {
        return Ok(());
    }
    let message = format!("this stream has no event {seq}; follow it from its start");
    Err(invalid(message).with("seq", seq))
}
