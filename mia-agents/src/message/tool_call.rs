use mia_errors::NamedError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Attachment;
use crate::ToolOutput;

/// A model's request to run a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ToolCall {
    /// Pairs the call with its result. An empty or repeated id is replaced when the reply ends.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// An object; or, when the model wrote broken JSON, that text as a string.
    pub arguments: Value,
}

impl ToolCall {
    /// A call that has no id yet.
    pub fn new(name: impl Into<String>, arguments: Value) -> Self {
        Self {
            id: String::new(),
            name: name.into(),
            arguments,
        }
    }

    /// A call whose arguments are JSON text. No text, or `null`, means no arguments.
    pub fn parse(name: impl Into<String>, arguments: &str) -> Self {
        let arguments = match arguments.trim() {
            "" | "null" => Value::Object(Map::new()),
            text => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
        };
        Self::new(name, arguments)
    }

    /// Sets the id that the provider gave.
    #[must_use]
    pub fn with_id(mut self, id: impl Into<String>) -> Self {
        self.id = id.into();
        self
    }
}

/// How a tool call ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolResult {
    /// The call's id.
    pub call_id: String,
    /// The tool's name.
    pub name: String,
    /// What the model is told. For a failure, that includes the reason.
    pub text: String,
    /// Images and documents for the model.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// Details for the host, such as `diff` or `exitCode`. The model does not see them.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub metadata: Map<String, Value>,
    /// Set when the call was refused or failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<NamedError>,
}

impl ToolResult {
    /// The result of `call`. A `NamedError` converts into an output too.
    pub fn new(call: &ToolCall, output: impl Into<ToolOutput>) -> Self {
        let output = output.into();
        Self {
            call_id: call.id.clone(),
            name: call.name.clone(),
            text: output.text,
            attachments: output.attachments,
            metadata: output.metadata,
            error: output.error,
        }
    }
}
