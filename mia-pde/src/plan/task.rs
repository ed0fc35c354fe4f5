use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::lenient;

/// One piece of work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Task {
    /// Unique in the plan. It can be any text.
    #[serde(default, deserialize_with = "lenient::or_default")]
    pub id: String,
    /// One line for people.
    #[serde(default, deserialize_with = "lenient::or_default")]
    pub description: String,
    /// Who does it: `shell`, a host's runner, an agent or an engine. It is looked up, never
    /// executed. Without it, the executor agent does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_command: Option<String>,
    /// What the agent is told, or a `shell` task's command.
    #[serde(default, deserialize_with = "lenient::or_default")]
    pub prompt: String,
    /// What should come of it. Those that are file paths must exist afterwards.
    #[serde(default, deserialize_with = "lenient::list")]
    pub expected_outputs: Vec<String>,
    /// The ids of the tasks that must succeed first. It receives their results.
    #[serde(default, deserialize_with = "lenient::list")]
    pub dependencies: Vec<String>,
    /// Shell commands that must exit 0 afterwards.
    #[serde(default, deserialize_with = "lenient::list")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub verify: Vec<String>,
    /// Path patterns of the files that it will change. An agent is held to them.
    #[serde(default, deserialize_with = "lenient::list")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub writes: Vec<String>,
    /// How many more attempts it gets after a failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retries: Option<u32>,
    /// The time limit of each attempt with its checks, in milliseconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
    /// Whether to pause for approval before it starts.
    #[serde(default, deserialize_with = "lenient::or_default")]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub checkpoint: bool,
    /// A JSON Schema that its output must fit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
    /// Fields that this version does not know. They survive a round trip.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl Task {
    /// The `agentCommand` of a task whose prompt is a shell command.
    pub const SHELL: &'static str = "shell";

    /// A task for the executor agent.
    pub fn new(id: impl Into<String>, prompt: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            prompt: prompt.into(),
            ..Self::default()
        }
    }

    /// A task that runs a shell command, with no model.
    pub fn shell(id: impl Into<String>, command: impl Into<String>) -> Self {
        Self::new(id, command).with_agent_command(Self::SHELL)
    }

    /// The `agentCommand`, trimmed. A blank one counts as none.
    pub fn command(&self) -> Option<&str> {
        let command = self.agent_command.as_deref()?.trim();
        (!command.is_empty()).then_some(command)
    }

    /// Whether the prompt is a shell command.
    pub fn is_shell(&self) -> bool {
        self.command() == Some(Self::SHELL)
    }

    /// Sets the line for people.
    #[must_use]
    pub fn with_description(mut self, description: impl Into<String>) -> Self {
        self.description = description.into();
        self
    }

    /// Says who does it.
    #[must_use]
    pub fn with_agent_command(mut self, command: impl Into<String>) -> Self {
        self.agent_command = Some(command.into());
        self
    }

    /// Appends an expected output.
    #[must_use]
    pub fn with_expected_output(mut self, output: impl Into<String>) -> Self {
        self.expected_outputs.push(output.into());
        self
    }

    /// Appends a dependency.
    #[must_use]
    pub fn with_dependency(mut self, id: impl Into<String>) -> Self {
        self.dependencies.push(id.into());
        self
    }

    /// Appends a command that must exit 0.
    #[must_use]
    pub fn with_verify(mut self, command: impl Into<String>) -> Self {
        self.verify.push(command.into());
        self
    }

    /// Appends a pattern of files that it will change.
    #[must_use]
    pub fn with_writes(mut self, pattern: impl Into<String>) -> Self {
        self.writes.push(pattern.into());
        self
    }

    /// Sets how many more attempts it gets after a failure.
    #[must_use]
    pub fn with_retries(mut self, retries: u32) -> Self {
        self.retries = Some(retries);
        self
    }

    /// Sets the time limit of each attempt.
    #[must_use]
    pub fn with_timeout(mut self, limit: Duration) -> Self {
        self.timeout_ms = Some(u64::try_from(limit.as_millis()).unwrap_or(u64::MAX));
        self
    }

    /// Makes the run pause for approval before it starts.
    #[must_use]
    pub fn with_checkpoint(mut self) -> Self {
        self.checkpoint = true;
        self
    }

    /// Sets the JSON Schema that its output must fit.
    #[must_use]
    pub fn with_output_schema(mut self, schema: Value) -> Self {
        self.output_schema = Some(schema);
        self
    }
}
