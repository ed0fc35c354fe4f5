use mia_errors::{Result, ResultExt, names};
use serde::ser::Error as _;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::EventType;

/// Well-formed JSON text. A `RawValue` would parse once more what a serializer has just written.
#[derive(Clone, Deserialize)]
#[serde(from = "Box<RawValue>")]
pub(crate) struct Json(Box<str>);

impl Json {
    pub(crate) fn of<T: EventType>(payload: &T) -> Result<Self> {
        let text = serde_json::to_string(payload)
            .or_named_with(names::bus::INVALID_PAYLOAD, || {
                format!("a `{}` event cannot be written as JSON", T::TYPE)
            })?;
        Ok(Self(text.into()))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<Box<RawValue>> for Json {
    fn from(raw: Box<RawValue>) -> Self {
        Self(raw.into())
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let raw: &RawValue = serde_json::from_str(&self.0).map_err(S::Error::custom)?;
        raw.serialize(serializer)
    }
}
