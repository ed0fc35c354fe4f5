//! Tools: what an agent can do.

mod clip;
mod function;
mod spec;

use std::sync::Arc;

use async_trait::async_trait;
use mia_errors::{NamedError, Result};
use mia_policy::Request;
use serde::Serialize;
use serde_json::{Map, Value};

pub use clip::Clip;
pub use function::{FunctionTool, tool, tool_with_context};
pub use spec::ToolSpec;
pub(crate) use spec::schema_of;

use crate::{Attachment, Context};

/// Something that an agent can call. [`tool`] makes one from a closure.
///
/// A tool never checks permissions. It states what a call [`needs`](Tool::needs), and is only
/// called once the policy, and if need be the approver, has agreed.
#[async_trait]
pub trait Tool: Send + Sync + 'static {
    /// How the tool is described to the model and the policy.
    fn spec(&self) -> &ToolSpec;

    /// Does the work. An error goes back to the model, and the turn goes on.
    ///
    /// Long work should watch [`Context::cancelled`]: a few seconds after a cancellation, the
    /// future is dropped.
    async fn call(&self, arguments: &Value, cx: &Context) -> Result<ToolOutput>;

    /// The permissions that this call needs. By default, the tool's own, with the subject `*`.
    /// That is also added to a list which lacks the tool's own [permission](ToolSpec::permission).
    fn needs(&self, arguments: &Value, cx: &Context) -> Result<Vec<Request>> {
        let _ = (arguments, cx);
        Ok(vec![Request::new(self.spec().permission.as_str(), "*")])
    }

    /// What the call would do, such as a diff, for the person who is asked to approve it.
    async fn preview(&self, arguments: &Value, cx: &Context) -> Option<String> {
        let _ = (arguments, cx);
        None
    }
}

#[async_trait]
impl<T: Tool + ?Sized> Tool for Arc<T> {
    fn spec(&self) -> &ToolSpec {
        T::spec(self)
    }

    async fn call(&self, arguments: &Value, cx: &Context) -> Result<ToolOutput> {
        T::call(self, arguments, cx).await
    }

    fn needs(&self, arguments: &Value, cx: &Context) -> Result<Vec<Request>> {
        T::needs(self, arguments, cx)
    }

    async fn preview(&self, arguments: &Value, cx: &Context) -> Option<String> {
        T::preview(self, arguments, cx).await
    }
}

impl std::fmt::Debug for dyn Tool {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Tool({})", self.spec().name)
    }
}

/// What a tool returns. Strings, JSON values and errors convert into one.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ToolOutput {
    /// What the model is told.
    pub text: String,
    /// Images and documents for the model.
    pub attachments: Vec<Attachment>,
    /// Details for the host. The model does not see them.
    pub metadata: Map<String, Value>,
    /// Set when the call failed.
    pub error: Option<NamedError>,
}

impl ToolOutput {
    /// An output of plain text.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    /// Adds an image or a document.
    #[must_use]
    pub fn with_attachment(mut self, attachment: Attachment) -> Self {
        self.attachments.push(attachment);
        self
    }

    /// Adds a detail for the host. Keys are camelCase.
    #[must_use]
    pub fn with(mut self, key: impl Into<String>, value: impl Serialize) -> Self {
        let value = serde_json::to_value(value).unwrap_or_default();
        self.metadata.insert(key.into(), value);
        self
    }

    /// Marks the call as failed, and keeps its text: for a command that exits with a failure.
    #[must_use]
    pub fn with_error(mut self, error: NamedError) -> Self {
        self.error = Some(error);
        self
    }
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

impl From<&str> for ToolOutput {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<Value> for ToolOutput {
    fn from(value: Value) -> Self {
        match value {
            Value::String(text) => Self::new(text),
            other => Self::new(other.to_string()),
        }
    }
}

impl From<NamedError> for ToolOutput {
    fn from(error: NamedError) -> Self {
        Self::new(format!("Error: {}", error.message())).with_error(error)
    }
}
