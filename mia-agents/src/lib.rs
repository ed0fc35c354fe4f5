//! Agents that are bound by permission policies, and the loop that lets them work.
//!
//! - An [`Agent`] is a prompt, a model and a policy. It comes from code or from a [`Config`].
//! - [`Agents`] brings a config to life with the host's [`Engine`]s (models), [`Tool`]s and
//!   [`Hook`]s. Every tool call passes one door, where the policy decides and an [`Approver`]
//!   settles an `ask`.
//! - A [`Session`] is a stored conversation. Each turn streams [`events`].
//!
//! ```
//! use mia_agents::testing::ScriptedEngine;
//! use mia_agents::{Agents, Config, tool};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Ticket {
//!     id: u32,
//! }
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> mia_errors::Result<()> {
//! let engine = ScriptedEngine::new()
//!     .calls("lookup_ticket", serde_json::json!({"id": 7}))
//!     .says("Ticket 7 is open.");
//! let agents = Agents::builder()
//!     .engine("scripted", engine)
//!     .tool(tool("lookup_ticket", "Fetch one ticket", |ticket: Ticket| async move {
//!         Ok(format!("ticket {} is open", ticket.id))
//!     }))
//!     .build(Config::loader(".").bare().load()?)?;
//!
//! let session = agents.new_session().await?;
//! let answer = session.prompt("Is ticket 7 open?").await?;
//! assert_eq!(answer.text, "Ticket 7 is open.");
//! # Ok(()) }
//! ```
#![cfg_attr(docsrs, feature(doc_cfg))]

mod agent;
mod agents;
mod approval;
mod command;
pub mod config;
mod context;
mod engine;
pub mod events;
#[doc(hidden)]
pub mod files;
mod generation;
mod hook;
mod message;
mod options;
mod policy_test;
mod programs;
mod prompt;
mod pruning;
mod session;
mod subagents;
mod telemetry;
pub mod testing;
mod tool;
mod typed;
mod values;

pub use agent::{Agent, Mode, ModelRef};
pub use agents::{Agents, AgentsBuilder};
pub use approval::{Approver, Consent, Question, RememberedApproval};
/// The attribute that implementations of this crate's traits need.
pub use async_trait::async_trait;
pub use command::{Command, CommandOutput, CommandSpec};
pub use config::{Config, ConfigLoader, Trust};
pub use context::Context;
pub use engine::{Engine, Fallback, ModelInfo, ModelRequest, ReplyWriter, RetryPolicy};
pub use generation::AgentDraft;
pub use hook::{Hook, TurnSetup};
pub use message::{
    Attachment, CallLabel, Diff, History, Hunk, Message, Price, Reply, StopReason, ToolCall,
    ToolKind, ToolResult, Usage, UserMessage,
};
pub use options::TurnOptions;
pub use policy_test::{CaseFailure, CaseReport, PolicyTest};
pub use prompt::PromptVariables;
pub use pruning::Pruning;
pub use session::{Answer, NewSession, Prompt, Session, SessionState, SessionSummary, Turn};
pub use subagents::{Delegation, DelegationKind, Job, JobState, TaskTool};
pub use tokio_util::sync::CancellationToken;
pub use tool::{Clip, FunctionTool, Tool, ToolOutput, ToolSpec, tool, tool_with_context};
pub use typed::OutputSchema;
