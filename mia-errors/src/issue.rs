//! Errors that list problems in a document.

use std::fmt;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{ErrorName, NamedError, Result};

/// One problem in a document, and where it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Issue {
    /// The place, such as `stages[0].tasks[2].id`. Empty for the whole document.
    pub path: String,
    /// What is wrong there.
    pub message: String,
}

impl Issue {
    /// A problem at `path`.
    pub fn new(path: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            message: message.into(),
        }
    }
}

impl fmt::Display for Issue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path)?;
        }
        f.write_str(&self.message)
    }
}

impl NamedError {
    /// An error whose message is the first issue, and whose `issues` metadata lists them all.
    pub fn from_issues(name: ErrorName<'static>, issues: &[Issue]) -> Self {
        let message = match issues {
            [] => "the input is not valid".to_owned(),
            [only] => only.to_string(),
            [first, rest @ ..] => format!("{first} (and {} more)", rest.len()),
        };
        Self::new(name, message).with("issues", issues)
    }

    /// The problems that this error lists, if any.
    pub fn issues(&self) -> Vec<Issue> {
        let listed = self.metadata().get("issues");
        listed
            .and_then(|issues| Vec::deserialize(issues).ok())
            .unwrap_or_default()
    }
}

/// Decodes `value` as a `T`. A mismatch is an error called `name`, with the problem's path.
pub fn parse_or_error<T: DeserializeOwned>(name: ErrorName<'static>, value: &Value) -> Result<T> {
    // Tracking the path costs allocations, so it is only done once the plain attempt has failed.
    T::deserialize(value).or_else(|_| {
        serde_path_to_error::deserialize(value).map_err(|error| {
            let path = match error.path().iter().next() {
                Some(_) => error.path().to_string(),
                None => String::new(),
            };
            NamedError::from_issues(name, &[Issue::new(path, error.inner().to_string())])
        })
    })
}
