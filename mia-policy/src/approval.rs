use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A remembered "always". It turns a matching `ask` into an `allow`, and never lifts a `deny`.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[non_exhaustive]
pub struct Approval {
    /// One permission; not a wildcard.
    pub permission: String,
    /// A wildcard over the subject, as in a rule.
    pub pattern: String,
}

impl Approval {
    /// An approval of the subjects that match `pattern`.
    pub fn new(permission: impl Into<String>, pattern: impl Into<String>) -> Self {
        Self {
            permission: permission.into(),
            pattern: pattern.into(),
        }
    }
}

impl fmt::Display for Approval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:?}", self.permission.escape_debug(), self.pattern)
    }
}

/// The narrowest pattern that matches `subject`. Patterns have no escapes, so `?` stands for `*`.
pub(crate) fn exactly(subject: &str) -> String {
    subject.replace('*', "?")
}
