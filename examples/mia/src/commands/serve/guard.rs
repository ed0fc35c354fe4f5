//! Keeps out what a page of another site makes the user's browser send.

use axum::extract::Request;
use axum::http::HeaderMap;
use axum::http::header::{HOST, ORIGIN};
use axum::middleware::Next;
use axum::response::Response;
use mia_core::http::error_response;
use mia_core::{NamedError, names};

pub(super) async fn only_from_here(request: Request, next: Next) -> Response {
    match objection(request.headers()) {
        Some(message) => error_response(&NamedError::new(names::http::FORBIDDEN, message)),
        None => next.run(request).await,
    }
}

fn objection(headers: &HeaderMap) -> Option<&'static str> {
    // Another site's name can be made to resolve to this machine.
    let host = headers.get(HOST).and_then(|host| host.to_str().ok());
    let Some(host) = host.filter(|host| is_loopback(host)) else {
        return Some("the `Host` is not this machine; use 127.0.0.1 or localhost");
    };
    let own = format!("http://{host}");
    let mut origins = headers.get_all(ORIGIN).iter();
    origins
        .any(|origin| !origin.as_bytes().eq_ignore_ascii_case(own.as_bytes()))
        .then_some("the `Origin` is another site; only this server's own page may call it")
}

/// Any port will do, since a tunnel may have another.
fn is_loopback(host: &str) -> bool {
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => host,
    };
    ["127.0.0.1", "localhost", "[::1]"]
        .iter()
        .any(|known| name.eq_ignore_ascii_case(known))
}
