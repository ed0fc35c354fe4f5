//! Agents, configuration, sessions and the engine, tool and hook traits of mia.

mod agent;
pub mod config;
mod prompt;

pub use agent::{Agent, Mode, ModelRef};
pub use config::{Config, ConfigLoader, Trust};
pub use prompt::PromptVariables;
