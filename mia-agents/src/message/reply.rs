use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ToolCall, Usage};
use crate::ModelRef;

/// One whole reply of a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Reply {
    /// What the model said.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// The reasoning that the provider disclosed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    /// The tools that it wants called.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// Why it stopped.
    pub stop: StopReason,
    /// The model that replied, which after a fallback is not the first one asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelRef>,
    /// What the reply cost, failed attempts included. It is stored in `usage.recorded`.
    #[serde(skip)]
    pub usage: Usage,
    /// Opaque state (signatures, a CLI's session id) by provider. An engine reads only its own.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub provider_state: BTreeMap<String, Value>,
}

impl Reply {
    /// A complete reply of plain text.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    /// Adds a tool call.
    #[must_use]
    pub fn with_call(mut self, call: ToolCall) -> Self {
        self.tool_calls.push(call);
        self
    }

    /// Sets what the reply cost.
    #[must_use]
    pub fn with_usage(mut self, usage: Usage) -> Self {
        self.usage = usage;
        self
    }

    /// Sets why the model stopped.
    #[must_use]
    pub fn with_stop(mut self, stop: StopReason) -> Self {
        self.stop = stop;
        self
    }
}

/// Why a model stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// It said all that it meant to. Any tool calls in the reply are run.
    #[default]
    Complete,
    /// The token limit cut it off. No tool call in the reply is run.
    Length,
    /// The provider refused or filtered it. No tool call in the reply is run.
    Refused,
}
