//! Whole turns, against servers on loopback.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[cfg(feature = "genai")]
mod bridge;
mod errors;
mod host;
mod llama;
mod requests;
mod server;
mod streams;
mod wire;
