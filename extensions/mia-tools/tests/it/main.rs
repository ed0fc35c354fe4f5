//! The tools, called the way that a model calls them.

#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[cfg(feature = "ast-grep")]
mod ast;
mod conversation;
mod files;
#[cfg(target_os = "linux")]
mod host;
#[cfg(target_os = "linux")]
mod live;
mod project;
#[cfg(target_os = "linux")]
mod sandbox;
mod search;
mod shell;
mod skills;
#[cfg(feature = "webfetch")]
mod web;
