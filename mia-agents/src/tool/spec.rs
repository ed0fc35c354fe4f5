use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How a tool is described to the model and the policy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolSpec {
    /// The name that the model calls it by.
    pub name: String,
    /// What it does, for the model.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub schema: std::sync::Arc<Value>,
    /// The permission that it falls under: by default, its name. An agent whose policy always
    /// denies that permission is not offered the tool.
    pub permission: String,
    /// Whether it changes nothing.
    pub read_only: bool,
    /// Whether it may run at the same time as other such calls of a reply.
    pub concurrent: bool,
}

impl ToolSpec {
    /// A tool whose arguments are an `A`.
    pub fn of<A: JsonSchema>(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self::new(name, description, schema_of::<A>())
    }

    /// A tool whose schema is only known at run time.
    pub fn new(name: impl Into<String>, description: impl Into<String>, schema: Value) -> Self {
        let name = name.into();
        Self {
            permission: name.clone(),
            name,
            description: description.into(),
            schema: schema.into(),
            read_only: false,
            concurrent: false,
        }
    }

    /// Puts the tool under another permission than its name, as `write` is under `edit`.
    #[must_use]
    pub fn with_permission(mut self, permission: impl Into<String>) -> Self {
        self.permission = permission.into();
        self
    }

    /// Says that the tool changes nothing, so that its calls can also run concurrently.
    #[must_use]
    pub fn read_only(mut self) -> Self {
        self.read_only = true;
        self.concurrent()
    }

    /// Lets calls run concurrently although they may change things.
    #[must_use]
    pub fn concurrent(mut self) -> Self {
        self.concurrent = true;
        self
    }
}

/// The schema of `T` as models take it best: inline, and with no title or meta-schema.
pub(crate) fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}
