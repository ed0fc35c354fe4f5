//! A small language model that runs in-process on the CPU, so that an agent works on a machine
//! with no account and no server.
//!
//! - [`LocalEngine`] serves the provider `local`. It loads a model on first use, and holds its
//!   replies to the schemas of the tools and of the answer.
//! - A [`Download`] is a model that is not on disk yet. The engine never fetches one itself: the
//!   host shows its size, gets a yes, and runs it.
//! - A [`Hub`] says where models come from and where they are kept.
//!
//! ```no_run
//! use mia_agents::{Agents, Config};
//! use mia_local::LocalEngine;
//!
//! # fn user_agrees(_: u64) -> bool { true }
//! # async fn host() -> mia_errors::Result<()> {
//! let (engine, model) = (LocalEngine::new(), LocalEngine::default_model());
//! if let Some(download) = engine.missing(&model).await?
//!     && user_agrees(download.remaining_bytes())
//! {
//!     download.run(|progress| eprint!("\r{} MB", progress.done_bytes >> 20)).await?;
//! }
//! let config = Config::loader(".").model(model).load()?;
//! let agents = Agents::builder().engine(LocalEngine::PROVIDER, engine).build(config)?;
//! # Ok(())
//! # }
//! ```

mod chat;
mod engine;
mod failure;
mod hub;
mod model;
mod source;

pub use engine::LocalEngine;
pub use hub::{Download, Hub, Progress};

static LOG: mia_log::Log = mia_log::Log::new("local");
