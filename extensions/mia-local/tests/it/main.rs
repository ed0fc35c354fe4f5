//! Tests of the embedded model.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod download;
mod host;
mod live;
mod loading;
mod replies;
mod slow;
mod tiny;
