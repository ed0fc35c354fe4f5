//! The tools, called the way that a model calls them.

#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod files;
mod project;
mod search;
mod shell;
