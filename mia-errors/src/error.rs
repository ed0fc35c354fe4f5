use std::borrow::Cow;
use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::{ErrorName, names};

const RETRYABLE: &str = "retryable";
const RETRY_AFTER_MS: &str = "retryAfterMs";

/// An error with a name, a message and metadata. It is cheap to clone, and one pointer wide.
///
/// Its JSON form is `{"name", "message", "metadata"}`. Two errors are equal when that form is.
#[derive(Clone)]
pub struct NamedError(Arc<Parts>);

#[derive(Clone)]
struct Parts {
    name: Cow<'static, str>,
    message: String,
    metadata: Map<String, Value>,
    source: Option<Arc<dyn Error + Send + Sync>>,
}

impl NamedError {
    /// An error with no metadata. The message should name the cause and the fix.
    pub fn new(name: ErrorName<'static>, message: impl Into<String>) -> Self {
        Self::from_parts(Cow::Borrowed(name.as_str()), message.into(), Map::new())
    }

    pub(crate) fn from_parts(
        name: Cow<'static, str>,
        message: String,
        metadata: Map<String, Value>,
    ) -> Self {
        Self(Arc::new(Parts {
            name,
            message,
            metadata,
            source: None,
        }))
    }

    /// Adds one metadata entry. Keys are camelCase.
    #[must_use]
    pub fn with(mut self, key: impl Into<String>, value: impl Serialize) -> Self {
        let value = serde_json::to_value(value)
            .unwrap_or_else(|error| Value::String(format!("(not representable: {error})")));
        Arc::make_mut(&mut self.0)
            .metadata
            .insert(key.into(), value);
        self
    }

    /// Replaces the message, and keeps the name, metadata and source.
    #[must_use]
    pub fn with_message(mut self, message: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.0).message = message.into();
        self
    }

    /// Sets the error that caused this one.
    #[must_use]
    pub fn with_source(mut self, source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Arc::make_mut(&mut self.0).source = Some(Arc::from(source.into()));
        self
    }

    /// Says whether a retry can help, whatever is usual for the name.
    #[must_use]
    pub fn with_retryable(self, retryable: bool) -> Self {
        self.with(RETRYABLE, retryable)
    }

    /// Says that a retry can help after `delay`.
    #[must_use]
    pub fn with_retry_after(self, delay: Duration) -> Self {
        let millis = u64::try_from(delay.as_millis()).unwrap_or(u64::MAX);
        self.with_retryable(true).with(RETRY_AFTER_MS, millis)
    }

    /// The name to match on.
    pub fn name(&self) -> ErrorName<'_> {
        ErrorName(&self.0.name)
    }

    /// The message for people. Its wording may change between releases.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The details for programs.
    pub fn metadata(&self) -> &Map<String, Value> {
        &self.0.metadata
    }

    /// Whether trying the same thing again can help.
    pub fn is_retryable(&self) -> bool {
        let stated = self.0.metadata.get(RETRYABLE).and_then(Value::as_bool);
        stated.unwrap_or_else(|| names::describe(self.name()).is_some_and(|info| info.retryable))
    }

    /// How long the other side asked to wait before a retry.
    pub fn retry_after(&self) -> Option<Duration> {
        let millis = self.0.metadata.get(RETRY_AFTER_MS)?.as_u64()?;
        Some(Duration::from_millis(millis))
    }

    /// The HTTP status that fits the name: 500 for one that has none.
    pub fn http_status(&self) -> u16 {
        names::describe(self.name()).map_or(500, |info| info.http_status)
    }
}

impl Error for NamedError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        let source = self.0.source.as_deref()?;
        Some(source)
    }
}

impl fmt::Display for NamedError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.0.name, self.0.message)
    }
}

// `main` and `unwrap` print this form, so it leads with what a person needs.
impl fmt::Debug for NamedError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")?;
        if !self.0.metadata.is_empty() {
            write!(f, " {}", Value::Object(self.0.metadata.clone()))?;
        }
        Ok(())
    }
}

impl PartialEq for NamedError {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
            && self.message() == other.message()
            && self.metadata() == other.metadata()
    }
}

impl Eq for NamedError {}
