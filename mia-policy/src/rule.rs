use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use mia_errors::{NamedError, names};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

/// What a policy answers. Ordered by strictness: `Allow < Ask < Deny`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// Go ahead.
    Allow,
    /// The host's approver decides.
    Ask,
    /// Refuse.
    Deny,
}

impl Action {
    /// `allow`, `ask` or `deny`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Action {
    type Err = NamedError;

    /// Ignores letter case and surrounding space.
    fn from_str(text: &str) -> Result<Self, NamedError> {
        [Self::Allow, Self::Ask, Self::Deny]
            .into_iter()
            .find(|action| action.as_str().eq_ignore_ascii_case(text.trim()))
            .ok_or_else(|| {
                let message = format!("{text:?} is not an action; write allow, ask or deny");
                NamedError::new(names::policy::INVALID_RULE, message).with("action", text)
            })
    }
}

/// Where a rule was written. In JSON it is a string: `built-in`, `code` or `FILE:LINE`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", from = "String")]
#[non_exhaustive]
pub enum Source {
    /// It ships with mia.
    BuiltIn,
    /// The host made it.
    #[default]
    Code,
    /// It was read from a file. [`Source::file`] makes one.
    #[non_exhaustive]
    File {
        /// The file, as it should be shown.
        path: PathBuf,
        /// Counted from 1; 0 when it is not known.
        line: usize,
    },
}

impl Source {
    /// A line of a file.
    pub fn file(path: impl Into<PathBuf>, line: usize) -> Self {
        let path = path.into();
        Self::File { path, line }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BuiltIn => f.write_str("built-in"),
            Self::Code => f.write_str("code"),
            Self::File { path, line: 0 } => write!(f, "{}", path.display()),
            Self::File { path, line } => write!(f, "{}:{line}", path.display()),
        }
    }
}

impl From<Source> for String {
    fn from(source: Source) -> Self {
        source.to_string()
    }
}

impl From<String> for Source {
    fn from(text: String) -> Self {
        let located = text.rsplit_once(':');
        let located = located.and_then(|(path, line)| Some(Self::file(path, line.parse().ok()?)));
        match text.as_str() {
            "built-in" => Self::BuiltIn,
            "code" => Self::Code,
            path => located.unwrap_or_else(|| Self::file(path, 0)),
        }
    }
}

impl JsonSchema for Source {
    fn schema_name() -> Cow<'static, str> {
        "RuleSource".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}

/// Gives an action to the requests whose permission and subject match.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Rule {
    /// `read`, `edit`, `bash`, a tool's name, or a wildcard over those.
    pub permission: String,
    /// A wildcard over the subject: `*` is any run of characters, and `?` is one.
    #[serde(default = "any_subject")]
    pub pattern: String,
    /// The answer.
    pub action: Action,
    /// Why, in words that are passed on to the model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Where the rule was written.
    #[serde(default)]
    pub source: Source,
}

fn any_subject() -> String {
    "*".to_owned()
}

impl Rule {
    /// A rule made in code.
    pub fn new(permission: impl Into<String>, pattern: impl Into<String>, action: Action) -> Self {
        Self {
            permission: permission.into(),
            pattern: pattern.into(),
            action,
            reason: None,
            source: Source::Code,
        }
    }

    /// A rule that allows.
    pub fn allow(permission: impl Into<String>, pattern: impl Into<String>) -> Self {
        Self::new(permission, pattern, Action::Allow)
    }

    /// A rule that asks.
    pub fn ask(permission: impl Into<String>, pattern: impl Into<String>) -> Self {
        Self::new(permission, pattern, Action::Ask)
    }

    /// A rule that denies.
    pub fn deny(permission: impl Into<String>, pattern: impl Into<String>) -> Self {
        Self::new(permission, pattern, Action::Deny)
    }

    /// Says why.
    #[must_use]
    pub fn with_reason(mut self, reason: impl Into<String>) -> Self {
        self.reason = Some(reason.into());
        self
    }

    /// Says where the rule was written.
    #[must_use]
    pub fn with_source(mut self, source: Source) -> Self {
        self.source = source;
        self
    }

    pub(crate) fn file(&self) -> Option<&Path> {
        match &self.source {
            Source::File { path, .. } => Some(path),
            _ => None,
        }
    }

    pub(crate) fn is_catch_all(&self) -> bool {
        !self.pattern.is_empty() && self.pattern.bytes().all(|byte| byte == b'*')
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let permission = self.permission.escape_debug();
        let (action, pattern, source) = (self.action, &self.pattern, &self.source);
        write!(f, "{action} {permission} {pattern:?} ({source})")
    }
}
