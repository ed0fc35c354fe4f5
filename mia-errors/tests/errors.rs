//! The behaviour of `NamedError`, through the public API.

use std::error::Error;
use std::io;
use std::time::Duration;

use mia_errors::{ErrorCounter, ErrorName, NamedError, ResultExt, names, parse_or_error};
use serde::Deserialize;
use serde_json::json;

#[test]
fn the_json_form_round_trips_with_an_unknown_name() {
    let wire = json!({"name": "future.thing", "message": "m", "metadata": {"sessionId": "s"}});
    let error: NamedError = serde_json::from_value(wire.clone()).unwrap();
    assert_eq!(error.name(), "future.thing");
    assert_eq!(error.http_status(), 500);
    assert_eq!(serde_json::to_value(&error).unwrap(), wire);
}

#[test]
fn an_error_is_one_pointer_wide_and_crosses_threads() {
    fn width<T: Send + Sync + Clone + Error + 'static>() -> usize {
        size_of::<T>()
    }
    assert_eq!(width::<NamedError>(), size_of::<usize>());
}

#[test]
fn only_lower_snake_case_with_one_dot_is_a_name() {
    for good in ["a.b", "http2.bad_frame"] {
        assert!(ErrorName::parse(good).is_some(), "{good}");
    }
    for bad in ["", "a", "a.", ".b", "a.b.c", "A.b", "a.b-c", "a._b", "1.b"] {
        assert!(ErrorName::parse(bad).is_none(), "{bad}");
    }
}

#[test]
fn wrapping_keeps_the_message_the_type_and_the_source() {
    let failed: Result<(), _> = Err(io::Error::other("disk on fire"));
    let error = failed.or_named(names::fs::READ_FAILED).unwrap_err();
    assert_eq!(error.message(), "disk on fire");
    assert_eq!(error.metadata()["originalName"], "std::io::error::Error");
    assert!(error.source().unwrap().is::<io::Error>());
    assert_eq!(
        NamedError::wrap(names::agent::TIMEOUT, error.clone()),
        error
    );
}

#[test]
fn a_failed_parse_gives_the_path() {
    #[derive(Debug, Deserialize, PartialEq)]
    struct Ports {
        ports: Vec<u16>,
    }
    let name = names::config::INVALID_FIELD;
    let parsed = parse_or_error(name, &json!({"ports": [1]}));
    assert_eq!(parsed, Ok(Ports { ports: vec![1] }));

    let error = parse_or_error::<Ports>(name, &json!({"ports": [1, "x"]})).unwrap_err();
    assert_eq!(error.name(), name);
    assert_eq!(error.issues()[0].path, "ports[1]");
    assert!(error.message().starts_with("ports[1]: invalid type"));
}

#[test]
fn retry_advice_follows_the_name_and_survives_json() {
    let limited = NamedError::new(names::api::RATE_LIMITED, "slow down");
    assert!(limited.is_retryable());
    assert!(!limited.clone().with_retryable(false).is_retryable());
    assert!(!NamedError::new(names::api::UNAUTHORIZED, "no").is_retryable());

    let text = serde_json::to_string(&limited.with_retry_after(Duration::from_secs(2))).unwrap();
    let read: NamedError = serde_json::from_str(&text).unwrap();
    assert_eq!(read.retry_after(), Some(Duration::from_secs(2)));
}

#[test]
fn names_map_to_http_statuses() {
    for (name, status) in [
        (names::session::NOT_FOUND, 404),
        (names::session::CORRUPTED, 500),
        (names::config::INVALID_FIELD, 400),
        (names::agent::TIMEOUT, 504),
        (names::tool::PERMISSION_DENIED, 403),
        (names::api::UNAUTHORIZED, 401),
        (names::api::INVALID_REQUEST, 400),
        (names::api::RATE_LIMITED, 429),
        (names::session::CANCELLED, 409),
        (names::run::CANCELLED, 409),
        (names::budget::EXCEEDED, 402),
        (names::task::CHECK_FAILED, 422),
        (names::agent::STUCK, 502),
        (names::agent::MODEL_UNAVAILABLE, 503),
    ] {
        assert_eq!(NamedError::new(name, "").http_status(), status, "{name}");
    }
}

#[test]
fn the_counter_totals_by_name() {
    let counter = ErrorCounter::new();
    for name in [
        names::agent::TIMEOUT,
        names::tool::NOT_FOUND,
        names::agent::TIMEOUT,
    ] {
        counter.clone().record(&NamedError::new(name, ""));
    }
    assert_eq!(counter.count(names::agent::TIMEOUT), 2);
    assert_eq!(counter.count(names::fs::READ_FAILED), 0);
    assert_eq!(counter.totals().len(), 2);
}
