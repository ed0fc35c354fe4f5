//! The integration tests.
#![allow(clippy::unwrap_used)]

mod governed;
mod images;
mod jobs;
