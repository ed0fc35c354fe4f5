//! Tests through the public API.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod config;
mod conformance;
mod replay;
mod turns;
