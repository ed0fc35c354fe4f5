//! The integration tests.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod governed;
mod images;
mod jobs;
mod teams;
