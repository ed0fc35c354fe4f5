//! The integration tests.
#![allow(clippy::unwrap_used)]

mod images;
mod jobs;
