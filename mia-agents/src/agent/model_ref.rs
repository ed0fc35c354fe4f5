use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use mia_errors::{NamedError, names};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A model at a provider, written `provider/model` or `provider/model#variant`.
///
/// The text is split at the first slash, so a model's id may hold more. A bare `claude` names a
/// provider and leaves the choice of model to it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModelRef {
    provider: String,
    model: String,
    variant: Option<String>,
}

impl ModelRef {
    /// The model `model` at `provider`.
    pub fn new(provider: impl Into<String>, model: impl Into<String>) -> Self {
        Self {
            provider: provider.into(),
            model: model.into(),
            variant: None,
        }
    }

    /// Sets the variant, such as a reasoning effort.
    #[must_use]
    pub fn with_variant(mut self, variant: impl Into<String>) -> Self {
        self.variant = Some(variant.into()).filter(|variant| !variant.is_empty());
        self
    }

    /// The provider's id.
    pub fn provider(&self) -> &str {
        &self.provider
    }

    /// The model's id. Empty when the provider chooses.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// The variant, if one was named.
    pub fn variant(&self) -> Option<&str> {
        self.variant.as_deref()
    }
}

impl FromStr for ModelRef {
    type Err = NamedError;

    fn from_str(text: &str) -> Result<Self, NamedError> {
        let trimmed = text.trim();
        let (name, variant) = trimmed.rsplit_once('#').unwrap_or((trimmed, ""));
        let (provider, model) = name.split_once('/').unwrap_or((name, ""));
        if provider.is_empty() {
            let message = format!("{text:?} names no provider: write it as provider/model");
            return Err(NamedError::new(names::config::INVALID_FIELD, message).with("value", text));
        }
        Ok(Self::new(provider, model).with_variant(variant))
    }
}

impl fmt::Display for ModelRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.provider)?;
        if !self.model.is_empty() {
            write!(f, "/{}", self.model)?;
        }
        match &self.variant {
            Some(variant) => write!(f, "#{variant}"),
            None => Ok(()),
        }
    }
}

impl Serialize for ModelRef {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for ModelRef {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        text.parse()
            .map_err(|error: NamedError| de::Error::custom(error.message()))
    }
}

impl JsonSchema for ModelRef {
    fn schema_name() -> Cow<'static, str> {
        "ModelRef".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "string",
            "description": "A model, as provider/model or provider/model#variant.",
        })
    }
}
