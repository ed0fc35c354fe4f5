//! Model APIs as mia engines.
//!
//! - An [`HttpEngine`] talks to one server, in one of three wire formats: OpenAI's chat
//!   completions (which llama.cpp, Ollama, vLLM, OpenRouter and many others speak too), Anthropic's
//!   messages, or Gemini's `streamGenerateContent`.
//! - [`ConfiguredProviders`] serves every provider of the config, well-known ones included, by
//!   choosing the format, address and key for each request.
//! - `GenaiEngine`, behind the feature `genai`, reaches Bedrock, Vertex and the other providers of
//!   that crate.
//!
//! None does any work, or needs a key, before its first request.
//!
//! ```
//! use mia_agents::{Agents, Config};
//! use mia_engines::{ConfiguredProviders, HttpEngine};
//!
//! let gateway = HttpEngine::openai("https://llm.example.com/v1")
//!     .with_api_key("the gateway's key")
//!     .with_default_model("qwen3-coder");
//!
//! let agents = Agents::builder()
//!     .engine("gateway", gateway)
//!     .engine_for_other_providers(ConfiguredProviders::new())
//!     .build(Config::loader(".").bare().load()?)?;
//! # Ok::<(), mia_errors::NamedError>(())
//! ```
#![cfg_attr(docsrs, feature(doc_cfg))]

mod anthropic;
#[cfg(feature = "genai")]
mod bridge;
mod call;
mod configured;
mod conversation;
mod engine;
mod extra;
mod format;
mod gemini;
mod json;
mod openai;
mod options;
mod schema;
mod transport;

#[cfg(feature = "genai")]
pub use bridge::GenaiEngine;
pub use configured::ConfiguredProviders;
pub use engine::HttpEngine;

const LOG: mia_log::Log = mia_log::Log::new("engines");
