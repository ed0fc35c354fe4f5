//! Tests that run the `mia` binary as a user or a script would.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod durability;
mod failures;
mod interruption;
mod planners;
mod policy;
mod prompts;
mod runs;
mod support;
