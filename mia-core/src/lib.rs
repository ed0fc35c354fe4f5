//! An embeddable SDK for agent programs. This crate is all that a host needs.
//!
//! - [`Mia`] holds a project's agents, each bound by a permission [`policy`], with the host's
//!   [`Engine`]s (models), [`Tool`]s and [`Hook`]s.
//! - A [`Session`] is a stored conversation with those agents.
//! - The Prompt Decomposition Engine ([`pde`]) turns a request into a plan, and runs it in parallel,
//!   surviving crashes.
//!
//! ```no_run
//! use mia_core::Mia;
//!
//! #[tokio::main]
//! async fn main() -> mia_core::Result<()> {
//!     let mia = Mia::builder(".").build()?;
//!     let plan = mia.decompose("add a --json flag and document it").await?;
//!     let mut run = mia.execute(plan);
//!     while let Some(event) = run.next().await {
//!         println!("{}", event.event_type());
//!     }
//!     println!("{}", run.finish().await?.status);
//!     mia.dispose().await
//! }
//! ```
//!
//! The default features give a working runner: the HTTP engines, the built-in tools and SQLite.
//! With `default-features = false` there is no network stack, database or C code.
#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(feature = "acp")]
pub mod acp;
mod builder;
mod doctor;
mod event_schema;
mod extensions;
#[cfg(feature = "governance")]
mod governed;
#[cfg(feature = "http")]
pub mod http;
mod mia;
mod policy_test;
mod run_note;

pub use builder::MiaBuilder;
pub use doctor::{Diagnosis, Health};
pub use event_schema::{event_schema, event_schemas};
pub use mia::Mia;
pub use mia_agents::*;
#[cfg(feature = "cli-engines")]
pub use mia_cli_engines as cli_engines;
#[cfg(feature = "engines")]
pub use mia_engines as engines;
pub use mia_errors::*;
#[cfg(feature = "governance")]
pub use mia_governance as governance;
#[cfg(feature = "harness")]
pub use mia_harness as harness;
#[cfg(feature = "local")]
pub use mia_local as local;
pub use mia_log::{self as log, Log};
#[cfg(feature = "mcp")]
pub use mia_mcp as mcp;
pub use mia_pde as pde;
pub use mia_policy as policy;
#[cfg(feature = "postgres")]
pub use mia_postgres as postgres;
pub use mia_runtime::{
    self as runtime, Bus, Event, EventType, Instance, Lazy, LazySync, Registry, Scope, Secret,
    Store, StreamId,
};
#[cfg(feature = "sqlite")]
pub use mia_sqlite as sqlite;
#[cfg(feature = "temporal")]
pub use mia_temporal as temporal;
#[cfg(feature = "tools")]
pub use mia_tools as tools;
pub use policy_test::PolicyTest;
// The crates whose types are part of the API, so that a host gets the same versions.
pub use {schemars, serde, serde_json, tokio};

// So are the router and the requests of `http`.
#[cfg(feature = "http")]
pub use axum;
