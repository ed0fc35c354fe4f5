//! Whole turns, against servers on loopback.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod errors;
mod host;
mod server;
mod streams;
mod wire;
