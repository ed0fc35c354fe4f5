//! Errors as data.
//!
//! A [`NamedError`] has three parts:
//!
//! - a **name** (`module.error_type`), which callers match on. The built-in ones are in [`names`],
//!   and [`error_name!`] declares a host's own;
//! - a **message** for people, which says what went wrong and how to fix it;
//! - **metadata**, a JSON object for programs.
//!
//! ```
//! use mia_errors::{NamedError, names};
//!
//! let error = NamedError::new(names::session::NOT_FOUND, "there is no session `abc`")
//!     .with("sessionId", "abc");
//!
//! let advice = match error.name() {
//!     names::session::NOT_FOUND => "start a new session",
//!     _ => "give up",
//! };
//! assert_eq!(advice, "start a new session");
//! assert_eq!(error.http_status(), 404);
//! ```

mod counter;
mod error;
mod issue;
mod name;
pub mod names;
mod wire;
mod wrap;

pub use counter::ErrorCounter;
pub use error::NamedError;
pub use issue::{Issue, parse_or_error};
pub use name::ErrorName;
pub use wrap::ResultExt;

/// A result whose error is a [`NamedError`].
pub type Result<T, E = NamedError> = std::result::Result<T, E>;
