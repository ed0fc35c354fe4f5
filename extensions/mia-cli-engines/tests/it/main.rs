//! The engines against scripted programs, captured output and the real programs.
#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod claude;
mod corpus;
mod gemini;
mod live;
mod model;
mod process;
mod slow;
mod support;
