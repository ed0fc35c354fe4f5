//! Tests of the public API.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod agents;
mod approval;
mod doubles;
mod execute;
mod git;
mod import;
mod plan;
mod planner;
mod refusals;
mod render;
mod resume;
mod schedule;
