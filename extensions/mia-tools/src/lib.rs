//! The built-in tools of mia.
//!
//! - [`standard`] gives the tools that a coding agent needs: [`read`], [`write()`], [`edit`],
//!   [`glob`], [`grep`], [`list`] and [`bash`].
//! - A host adds the others as it likes: [`ask_user`], [`task_write`], [`task_check`], the
//!   [`Skills`] hook, and behind features `webfetch` and `ast_grep_search`.
//! - A tool never checks permissions. It states what a call needs, and the agent's policy decides.
//! - On Linux, commands run in a sandbox that follows from that policy: see [`SandboxSupport`].
//!
//! ```
//! use mia_agents::{Agents, Config, TurnOptions};
//! use serde_json::json;
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> mia_errors::Result<()> {
//! # let project = tempfile::tempdir().unwrap();
//! let agents = mia_tools::standard()
//!     .into_iter()
//!     .fold(Agents::builder(), |agents, tool| agents.tool(tool))
//!     .build(Config::loader(project.path()).bare().load()?)?;
//!
//! let cx = agents.context("build", TurnOptions::new())?;
//! cx.call_tool("write", json!({"path": "notes.txt", "content": "hello"})).await?;
//! let result = cx.call_tool("read", json!({"path": "notes.txt"})).await?;
//! assert_eq!(result.text, "hello");
//! # Ok(()) }
//! ```
#![cfg_attr(docsrs, feature(doc_cfg))]

mod ask;
mod builtin;
mod files;
mod notice;
mod sandbox;
mod search;
mod shell;
mod skills;
mod todo;
#[cfg(feature = "webfetch")]
mod web;

use std::sync::Arc;

use mia_agents::Tool;

pub use ask::ask_user;
pub use files::{edit, read, write};
pub use sandbox::SandboxSupport;
#[cfg(feature = "ast-grep")]
pub use search::ast_grep_search;
pub use search::{glob, grep, list};
pub use shell::bash;
pub use skills::{Skill, Skills};
pub use todo::{task_check, task_write};
#[cfg(feature = "webfetch")]
pub use web::webfetch;

/// The file, search and shell tools.
pub fn standard() -> Vec<Arc<dyn Tool>> {
    vec![read(), write(), edit(), glob(), grep(), list(), bash()]
}
