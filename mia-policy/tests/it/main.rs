//! Tests of the public API.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod approvals;
mod corpus;
mod layers;
mod paths;
mod proofs;
mod properties;
mod shell;
#[cfg(unix)]
mod slow;
mod support;
mod tester;
