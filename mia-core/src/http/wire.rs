//! JSON in and out.

use std::borrow::Cow;
use std::time::Duration;

use axum::body::{Body, BodyDataStream};
use axum::extract::Query;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use mia_errors::{NamedError, Result, ResultExt, names, parse_or_error};
use mia_runtime::Secrets;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// How long the rest of a refused body is read and thrown away.
const TIME_TO_DRAIN: Duration = Duration::from_secs(5);

/// `error` as the router sends it: its JSON form, with the status of its name.
pub fn error_response(error: &NamedError) -> Response {
    let status =
        StatusCode::from_u16(error.http_status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let mut response = json_response(status, json!(error).to_string());
    let headers = response.headers_mut();
    if status == StatusCode::UNAUTHORIZED {
        headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    if let Some(delay) = error.retry_after() {
        headers.insert(RETRY_AFTER, (delay.as_secs_f64().ceil() as u64).into());
    }
    response
}

pub(super) fn reply(
    status: StatusCode,
    body: &impl Serialize,
    secrets: &Secrets,
) -> Result<Response> {
    Ok(json_response(status, without_secrets(body, secrets)?))
}

/// Stored events have lost their secrets already, but what is still in memory has not.
pub(super) fn without_secrets(value: &impl Serialize, secrets: &Secrets) -> Result<String> {
    let text = serde_json::to_string(value).or_named(names::bus::INVALID_PAYLOAD)?;
    if matches!(secrets.redact(&text), Cow::Borrowed(_)) {
        return Ok(text);
    }
    let mut value = serde_json::to_value(value).or_named(names::bus::INVALID_PAYLOAD)?;
    redact(&mut value, secrets);
    Ok(value.to_string())
}

fn redact(value: &mut Value, secrets: &Secrets) {
    match value {
        Value::String(text) => *text = secrets.redact(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(|item| redact(item, secrets)),
        Value::Object(members) => {
            for (key, mut member) in std::mem::take(members) {
                redact(&mut member, secrets);
                members.insert(secrets.redact(&key).into_owned(), member);
            }
        }
        _ => {}
    }
}

fn json_response(status: StatusCode, body: String) -> Response {
    let headers = [
        (CONTENT_TYPE, "application/json"),
        (CACHE_CONTROL, "no-store"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    (status, headers, body).into_response()
}

pub(super) fn invalid(message: impl Into<String>) -> NamedError {
    NamedError::new(names::http::INVALID_REQUEST, message)
}

pub(super) fn query<T: DeserializeOwned>(request: &Parts) -> Result<T> {
    let parsed = Query::try_from_uri(&request.uri);
    parsed
        .map(|Query(query)| query)
        .map_err(|rejection| invalid(rejection.body_text()))
}

/// No body reads as `{}`.
pub(super) async fn body<T: DeserializeOwned>(
    request: &Parts,
    body: Body,
    limit: usize,
) -> Result<T> {
    let bytes = read(request, body.into_data_stream(), limit).await?;
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let value = match text.trim_ascii() {
        [] => json!({}),
        // A page of another site can send a form or plain text without asking first, but not JSON.
        _ if !is_json(request) => {
            return Err(invalid(
                "the body must be JSON; send `Content-Type: application/json`",
            ));
        }
        _ => serde_json::from_slice(text)
            .map_err(|error| invalid(format!("the body is not JSON: {error}")))?,
    };
    if !value.is_object() {
        return Err(invalid("the body must be a JSON object"));
    }
    parse_or_error(names::http::INVALID_REQUEST, &value)
}

fn is_json(request: &Parts) -> bool {
    let header = request.headers.get(CONTENT_TYPE);
    let media_type = header.and_then(|header| header.to_str().ok()?.split(';').next());
    media_type.is_some_and(|it| it.trim().eq_ignore_ascii_case("application/json"))
}

async fn read(request: &Parts, mut chunks: BodyDataStream, limit: usize) -> Result<Vec<u8>> {
    let header = request.headers.get(CONTENT_LENGTH);
    let announced = header.and_then(|header| header.to_str().ok()?.parse::<u64>().ok());
    if announced.is_some_and(|length| length > limit as u64) {
        return Err(refuse(chunks, limit));
    }
    let mut bytes = Vec::new();
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|error| invalid(format!("the body broke off: {error}")))?;
        if bytes.len() + chunk.len() > limit {
            return Err(refuse(chunks, limit));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// Most clients read no answer until they have sent everything, and would only see a connection
/// that was reset.
fn refuse(mut rest: BodyDataStream, limit: usize) -> NamedError {
    tokio::spawn(tokio::time::timeout(TIME_TO_DRAIN, async move {
        while let Some(Ok(_)) = rest.next().await {}
    }));
    let message = format!("the body is over {limit} bytes; send less, or raise the server's limit");
    NamedError::new(names::http::TOO_LARGE, message).with("limit", limit)
}
