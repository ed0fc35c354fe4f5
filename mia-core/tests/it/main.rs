//! `mia-core`, as a host uses it.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod acp;
mod host;
#[cfg(feature = "http")]
mod http;
#[cfg(all(feature = "engines", feature = "sqlite", feature = "tools"))]
mod sessions;
#[cfg(all(unix, feature = "sqlite"))]
mod stored;
