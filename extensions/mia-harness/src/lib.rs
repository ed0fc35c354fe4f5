//! Harness manifests: conversations with several modes, run by mia agents.
//!
//! - A [`Manifest`] is a Markdown file whose frontmatter declares the modes, in the format
//!   `harness/v1` of AIP-52.
//! - [`Harnesses`] loads manifests against the host's [`Resolvers`]. It is also the hook that holds
//!   each turn to its mode.
//! - A [`HarnessSession`] is an ordinary session that has a mode and a [state](HarnessState).
//!
//! ```
//! use mia_agents::testing::ScriptedEngine;
//! use mia_agents::{Agents, Config, Consent};
//! use mia_harness::{Harnesses, Manifest};
//!
//! const MANIFEST: &str = "---
//! spec: harness/v1
//! id: careful
//! name: Careful
//! version: 1.0.0
//! storage: memory
//! models: {resolver: mia.models}
//! modes:
//!   - {id: think, agent: plan, model: mia.model, builtins: {submit_plan: required}, transitionsTo: act}
//!   - {id: act, agent: build, model: mia.model}
//! ---";
//!
//! # #[tokio::main(flavor = "current_thread")] async fn main() -> mia_errors::Result<()> {
//! let engine = ScriptedEngine::new()
//!     .calls("submit_plan", serde_json::json!({"plan": "1. Tidy up."}))
//!     .says("Done.");
//! let harnesses = Harnesses::new();
//! let agents = Agents::builder()
//!     .engine("scripted", engine)
//!     .approver(Consent::Once)
//!     .hook(harnesses.clone())
//!     .build(Config::loader(".").bare().load()?)?;
//! harnesses.load(Manifest::parse(MANIFEST, "careful.md")?, &agents)?;
//!
//! let running = harnesses.start("careful", &agents).await?;
//! running.session().prompt("Tidy up").await?;
//! assert_eq!(running.status().await?.mode, "act");
//! running.end().await
//! # }
//! ```

mod command;
pub mod events;
mod folder;
mod harness;
mod harnesses;
mod manifest;
mod resolve;
mod session;
mod turn;

pub use harness::{Harness, ModeInfo};
pub use harnesses::Harnesses;
pub use manifest::Manifest;
pub use resolve::{Resolvers, Resource};
pub use session::{HarnessSession, HarnessState, HarnessStatus};
pub use turn::SUBMIT_PLAN;
