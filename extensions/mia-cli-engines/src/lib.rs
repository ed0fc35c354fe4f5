//! The user's own `claude` and `gemini` programs as engines.
//!
//! - [`ClaudeCli`] and [`GeminiCli`] start their program for each step, under the user's login.
//! - The program runs its own tools, and the agent's policy judges each call first.
//! - A call that no permission of mia describes needs [`CLI_TOOL`], which asks.
//!
//! ```
//! use mia_agents::{Agents, Config};
//! use mia_cli_engines::{ClaudeCli, GeminiCli};
//!
//! # fn main() -> mia_errors::Result<()> {
//! let agents = Agents::builder()
//!     .engine_on_request(ClaudeCli::PROVIDER, ClaudeCli::new())
//!     .engine_on_request(GeminiCli::PROVIDER, GeminiCli::new().with_program("/opt/bin/gemini"))
//!     .build(Config::loader(".").bare().load()?)?;
//! # Ok(()) }
//! ```

mod access;
mod calls;
mod claude;
mod conversation;
mod gemini;
mod launch;
mod narration;
mod process;
mod program;

pub use access::CLI_TOOL;
pub use claude::ClaudeCli;
pub use gemini::GeminiCli;

/// The text of a JSON string, or nothing: a field that a program leaves out is not an error.
fn text_of(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}
