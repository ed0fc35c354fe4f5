//! MCP servers as mia tools.
//!
//! [`Mcp`] is a hook. Before a turn it starts those of the config's servers that the agent may use,
//! and adds their tools as `server_tool`. The calls then pass the policy like any other.
//!
//! ```
//! use mia_agents::{Agents, Config};
//!
//! # fn main() -> mia_errors::Result<()> {
//! let config = Config::loader(".")
//!     .bare()
//!     .json(r#"{"mcp": {"docs": {"type": "local", "command": ["docs-server", "--stdio"]}}}"#)
//!     .load()?;
//! // Nothing is started here.
//! let agents = Agents::builder().hook(mia_mcp::Mcp::new()).build(config)?;
//! # Ok(()) }
//! ```

mod connection;
mod hook;
mod http;
mod naming;
mod server;
mod tool;
mod transport;

pub use hook::Mcp;
