//! Tests of the public API, against a real Temporal server.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![allow(clippy::print_stdout, reason = "the slow tests print their figures")]

mod live;
mod server;
mod slow;
mod support;

use mia_errors::names;
use mia_temporal::Temporal;

#[tokio::test]
async fn a_server_that_hangs_up_is_named() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    let error = Temporal::at(&address).connect().await.unwrap_err();
    assert_eq!(error.name(), names::temporal::UNAVAILABLE);
    assert!(error.message().contains(&address), "{error}");
}
