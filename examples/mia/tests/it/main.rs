//! Tests that run the `mia` binary as a user or a script would.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
#![allow(clippy::print_stdout, reason = "the slow tests print their figures")]

mod acp;
mod chat;
mod ci_job;
mod doctor;
mod durability;
mod failures;
mod governed;
mod harnesses;
mod interruption;
mod planners;
mod policy;
mod postgres;
mod prompts;
mod real_model;
mod runs;
mod serve;
mod support;
mod teams;
mod temporal;
