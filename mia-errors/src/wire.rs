//! The JSON form of an error.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

use crate::NamedError;

/// An error with a name, a message and metadata.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Wire<'a> {
    /// `module.error_type`, in lower snake case.
    name: Cow<'a, str>,
    /// What went wrong and how to fix it, for people.
    message: Cow<'a, str>,
    /// The details, for programs.
    #[serde(default)]
    metadata: Cow<'a, Map<String, Value>>,
}

impl Serialize for NamedError {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let wire = Wire {
            name: self.name().as_str().into(),
            message: self.message().into(),
            metadata: Cow::Borrowed(self.metadata()),
        };
        wire.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for NamedError {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let wire = Wire::deserialize(deserializer)?;
        Ok(Self::from_parts(
            wire.name,
            wire.message.into_owned(),
            wire.metadata.into_owned(),
        ))
    }
}

impl JsonSchema for NamedError {
    fn schema_name() -> Cow<'static, str> {
        "NamedError".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Wire::json_schema(generator)
    }
}
