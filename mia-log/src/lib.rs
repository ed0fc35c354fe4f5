//! Structured logs, tagged by service.
//!
//! - A [`Log`] names a **service**. [`debug!`], [`info!`], [`warn!`] and [`error!`] write records
//!   with it, and [`Log::child`] binds fields to every record.
//! - Records are `tracing` events, so a host's own subscriber receives them.
//! - [`init`] installs a subscriber that writes them, and every other crate's events, as JSON or
//!   pretty lines. [`LogSettings`] says where, how and which.
//!
//! ```
//! use mia_log::{Log, info};
//!
//! static LOG: Log = Log::new("session");
//!
//! mia_log::init();
//! info!(LOG, "created", sessionId = "abc-123", turns = 0);
//! ```

mod capture;
mod filter;
mod layer;
mod line;
mod log;
mod macros;
mod output;
mod settings;

pub use layer::LogLayer;
pub use log::Log;
pub use settings::{LogFormat, LogSettings, init};

/// What the macros expand to. It is not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use tracing;

    pub use crate::capture::{AsError, AsJson, AsNamed, AsNative, Capture, RuntimeFields};
    pub use crate::log::Callsite;
}
