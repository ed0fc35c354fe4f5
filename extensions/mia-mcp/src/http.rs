//! The HTTP client, with one correction for servers that have restarted.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::stream::BoxStream;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
    StreamableHttpResponseLimits,
};

type Headers = HashMap<HeaderName, HeaderValue>;
type Outcome<T> = Result<T, StreamableHttpError<reqwest::Error>>;
type Events = BoxStream<'static, Result<sse_stream::Sse, sse_stream::Error>>;

#[derive(Clone)]
pub(crate) struct HttpClient(pub(crate) reqwest::Client);

/// The protocol wants a 404 for a session that the server has forgotten. The reference server, and
/// the many modelled on it, send an error that names no request, so the call would wait for its
/// answer until its time limit. The server has not read such a request, so it is safe to send again.
fn notice_lost_session(
    outcome: Outcome<StreamableHttpPostResponse>,
    has_session: bool,
) -> Outcome<StreamableHttpPostResponse> {
    match outcome? {
        StreamableHttpPostResponse::Json(JsonRpcMessage::Error(error), _)
            if has_session && error.id.is_none() =>
        {
            Err(StreamableHttpError::SessionExpired)
        }
        response => Ok(response),
    }
}

impl StreamableHttpClient for HttpClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        auth: Option<String>,
        headers: Headers,
    ) -> Outcome<StreamableHttpPostResponse> {
        let has_session = session.is_some();
        notice_lost_session(
            self.0
                .post_message(uri, message, session, auth, headers)
                .await,
            has_session,
        )
    }

    async fn post_message_with_response_limits(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        auth: Option<String>,
        headers: Headers,
        limits: StreamableHttpResponseLimits,
    ) -> Outcome<StreamableHttpPostResponse> {
        let has_session = session.is_some();
        let posting = self
            .0
            .post_message_with_response_limits(uri, message, session, auth, headers, limits);
        notice_lost_session(posting.await, has_session)
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        auth: Option<String>,
        headers: Headers,
    ) -> Outcome<()> {
        self.0.delete_session(uri, session, auth, headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        auth: Option<String>,
        headers: Headers,
    ) -> Outcome<Events> {
        self.0
            .get_stream(uri, session, last_event, auth, headers)
            .await
    }

    async fn get_stream_with_max_sse_event_size(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        auth: Option<String>,
        headers: Headers,
        most_bytes: usize,
    ) -> Outcome<Events> {
        self.0
            .get_stream_with_max_sse_event_size(uri, session, last_event, auth, headers, most_bytes)
            .await
    }
}
