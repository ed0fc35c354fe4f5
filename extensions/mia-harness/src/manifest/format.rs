//! The frontmatter as types. The JSON Schema that judges a manifest is derived from them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

/// The keys that the format allows and gives no meaning.
pub(crate) type OtherKeys = BTreeMap<String, Value>;

/// A conversation with several modes.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "Harness manifest")]
pub(crate) struct Definition {
    #[serde(rename = "spec")]
    #[schemars(extend("const" = "harness/v1"))]
    _spec: String,
    /// The name to start it by.
    #[schemars(regex(pattern = r"^[a-z][a-z0-9-]*$"))]
    pub id: String,
    /// The name to show.
    #[schemars(length(min = 1, max = 80))]
    pub name: String,
    #[serde(default)]
    pub description: String,
    /// Three numbers, such as 1.0.0.
    #[schemars(regex(pattern = r"^[0-9]+\.[0-9]+\.[0-9]+$"))]
    pub version: String,
    /// Where its sessions are kept.
    pub storage: Reference,
    /// The JSON Schema that the state must always fit.
    #[serde(default)]
    pub state_schema: Optional<Reference>,
    /// The state of a new session.
    #[serde(default)]
    pub initial_state: Optional<Value>,
    #[schemars(length(min = 1))]
    pub modes: Vec<Mode>,
    /// A hook that adds context to each turn.
    #[serde(default)]
    pub memory: Optional<Reference>,
    /// The folder that its sessions work in.
    #[serde(default)]
    pub workspace: Optional<Reference>,
    pub models: Models,
    #[serde(default)]
    pub subagents: Vec<Subagent>,
    #[serde(default, rename = "extensions")]
    _extensions: Optional<Extensions>,
    /// Work that repeats while a session is open.
    #[serde(default)]
    pub heartbeats: Vec<Reference>,
    /// What hears of each event of a session.
    #[serde(default)]
    pub observability: Optional<Reference>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Models {
    /// What turns a model's id into a model.
    pub resolver: Reference,
    /// What says whether a model may be used.
    #[serde(default)]
    pub access: Optional<Reference>,
}

/// Labels for the host to read.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Extensions {
    #[serde(default, rename = "consumes")]
    _consumes: Vec<String>,
    #[serde(default, rename = "exposes")]
    _exposes: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Mode {
    #[schemars(length(min = 1))]
    pub id: String,
    #[serde(default)]
    pub name: Optional<String>,
    #[serde(default)]
    pub description: String,
    /// Whether a new session starts here.
    #[serde(default)]
    pub default: bool,
    #[serde(default)]
    pub color: Optional<String>,
    /// The mode that follows an approved plan.
    #[serde(default)]
    pub transitions_to: Optional<String>,
    /// The model to use when the session has none.
    #[serde(default)]
    pub default_model_id: Optional<String>,
    pub agent: Reference,
    pub model: Reference,
    /// The tools to use in place of the host's.
    #[serde(default)]
    pub tools: Optional<Reference>,
    /// Tools to use beside the host's.
    #[serde(default)]
    pub additional_tools: Optional<Value>,
    #[serde(default)]
    pub prompt: Prompt,
    #[serde(default)]
    pub builtins: Builtins,
    /// Rules that narrow the agent's.
    #[serde(default)]
    pub permissions: Optional<Reference>,
    #[serde(flatten)]
    pub other: OtherKeys,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
pub(crate) struct Prompt {
    /// Texts that follow the agent's own prompt.
    #[serde(default)]
    pub blocks: Vec<Reference>,
    #[serde(flatten)]
    pub other: OtherKeys,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Builtins {
    pub ask_user: Optional<bool>,
    pub submit_plan: Planning,
    pub task_write: Optional<bool>,
    pub task_check: Optional<bool>,
    pub subagent: bool,
    /// `false` takes the tool away.
    pub state_write: Optional<Value>,
    #[serde(flatten)]
    pub other: OtherKeys,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Subagent {
    #[schemars(length(min = 1))]
    pub id: String,
    pub name: String,
    pub description: String,
    pub agent: Reference,
    #[serde(default)]
    pub model: Optional<Reference>,
    #[serde(default)]
    pub tools: Optional<Reference>,
    /// Whether it starts with the session's history.
    #[serde(default)]
    pub forked: bool,
    /// The most model calls for one piece of work.
    // JSON Schema's integers include `5.0`, and have no upper end.
    #[serde(default)]
    #[schemars(with = "Optional<u64>", range(min = 1))]
    pub max_steps: Optional<f64>,
    /// The mode's built-in tools that it gets too.
    #[serde(default)]
    pub allowed_harness_tools: Vec<String>,
    /// The only other tools that it gets.
    #[serde(default)]
    pub allowed_workspace_tools: Optional<Vec<String>>,
    #[serde(default)]
    pub prompt: Prompt,
    #[serde(flatten)]
    pub other: OtherKeys,
}

/// Whether a mode has `submit_plan`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Value")]
pub(crate) enum Planning {
    #[default]
    Off,
    Offered,
    Required,
}

impl From<Value> for Planning {
    fn from(value: Value) -> Self {
        match value {
            Value::Bool(false) => Self::Off,
            Value::Bool(true) => Self::Offered,
            _ => Self::Required,
        }
    }
}

impl JsonSchema for Planning {
    fn schema_name() -> Cow<'static, str> {
        "Planning".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"enum": [true, false, "required"]})
    }
}

/// A literal text, or the name of something in the host's registry.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub(crate) enum Reference {
    Literal(#[schemars(length(min = 1))] String),
    Named {
        #[serde(rename = "$ref")]
        #[schemars(length(min = 1))]
        name: String,
    },
    Resolved {
        #[serde(rename = "$resolver")]
        #[schemars(length(min = 1))]
        name: String,
        #[serde(default)]
        input: Optional<Value>,
    },
}

/// A field that may be left out. Unlike an `Option`, it may not be null in its place.
#[derive(Debug)]
pub(crate) struct Optional<T>(pub Option<T>);

impl<T> Default for Optional<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> std::ops::Deref for Optional<T> {
    type Target = Option<T>;

    fn deref(&self) -> &Option<T> {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Optional<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer).map(|value| Self(Some(value)))
    }
}

impl<T: JsonSchema> JsonSchema for Optional<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Optional_{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}
