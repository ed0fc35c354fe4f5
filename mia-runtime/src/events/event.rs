use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use mia_errors::{NamedError, Result, names};
use schemars::JsonSchema;
use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use super::Json;
use crate::StreamId;

/// The payload of one type of event. A host implements it for types of its own.
pub trait EventType: Serialize + DeserializeOwned + JsonSchema + Send + 'static {
    /// The dotted tag, such as `task.finished`.
    const TYPE: &'static str;
}

/// Something that happened. It is cheap to clone.
///
/// Its JSON form is `{"stream", "seq", "type", "data"}`. The data stays JSON text until someone
/// decodes it, so a type that this version does not know survives unchanged.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Event(Arc<Parts>);

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
struct Parts {
    /// The session or run that the event belongs to.
    stream: StreamId,
    /// The position in the stream, from 1. An event that is shown but never stored has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    seq: Option<u64>,
    /// The dotted tag that says what `data` is.
    #[serde(rename = "type")]
    event_type: Cow<'static, str>,
    /// The payload.
    #[schemars(with = "serde_json::Value")]
    data: Json,
}

impl Event {
    /// An event that is not stored. It fails with `bus.invalid_payload` if `payload` has no JSON form.
    pub fn new<T: EventType>(stream: &StreamId, payload: &T) -> Result<Self> {
        Ok(Self::from_json(
            stream.clone(),
            None,
            T::TYPE,
            Json::of(payload)?,
        ))
    }

    /// An event as a [`Store`](crate::Store) keeps it.
    pub fn from_parts(
        stream: StreamId,
        seq: Option<u64>,
        event_type: impl Into<Cow<'static, str>>,
        data: Box<RawValue>,
    ) -> Self {
        Self::from_json(stream, seq, event_type, data.into())
    }

    pub(super) fn from_json(
        stream: StreamId,
        seq: Option<u64>,
        event_type: impl Into<Cow<'static, str>>,
        data: Json,
    ) -> Self {
        Self(Arc::new(Parts {
            stream,
            seq,
            event_type: event_type.into(),
            data,
        }))
    }

    /// The same event at another position in its stream.
    #[must_use]
    pub fn with_seq(mut self, seq: u64) -> Self {
        Arc::make_mut(&mut self.0).seq = Some(seq);
        self
    }

    /// The session or run that it belongs to.
    pub fn stream(&self) -> &StreamId {
        &self.0.stream
    }

    /// Its position in the stream, from 1. `None` means shown but never stored.
    pub fn seq(&self) -> Option<u64> {
        self.0.seq
    }

    /// The dotted tag.
    pub fn event_type(&self) -> &str {
        &self.0.event_type
    }

    /// The payload as JSON text.
    pub fn data(&self) -> &str {
        self.0.data.as_str()
    }

    /// Whether it has the tag of `T`.
    pub fn is<T: EventType>(&self) -> bool {
        self.event_type() == T::TYPE
    }

    /// The payload, if it is a well-formed `T`.
    pub fn get<T: EventType>(&self) -> Option<T> {
        self.is::<T>().then(|| self.decode().ok()).flatten()
    }

    /// The payload, or `bus.invalid_payload` if the tag or the data does not fit `T`.
    pub fn decode<T: EventType>(&self) -> Result<T> {
        let invalid = |why: &dyn fmt::Display| {
            let message = format!(
                "an event of `{}` is not a valid `{}`: {why}",
                self.stream(),
                T::TYPE
            );
            NamedError::new(names::bus::INVALID_PAYLOAD, message)
                .with("type", self.event_type())
                .with("stream", self.stream())
                .with("seq", self.seq())
        };
        if !self.is::<T>() {
            return Err(invalid(&format_args!("it is a `{}`", self.event_type())));
        }
        serde_json::from_str(self.data()).map_err(|error| invalid(&error))
    }

    /// The form for JSON lines: `{"type", ...data, "stream", "seq"}`.
    ///
    /// Data that is not an object, or that uses one of those three keys, stays under `data`.
    pub fn flat(&self) -> impl Serialize + '_ {
        Flat(self)
    }
}

impl PartialEq for Event {
    fn eq(&self, other: &Self) -> bool {
        self.stream() == other.stream()
            && self.seq() == other.seq()
            && self.event_type() == other.event_type()
            && self.data() == other.data()
    }
}

impl Eq for Event {}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.stream())?;
        if let Some(seq) = self.seq() {
            write!(f, "#{seq}")?;
        }
        write!(f, " {} {}", self.event_type(), self.data())
    }
}

struct Flat<'a>(&'a Event);

impl Serialize for Flat<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let event = self.0;
        let text = event.data();
        let members = serde_json::Deserializer::from_str(text).deserialize_map(Members);
        let is_free = |(key, _): &(String, _)| !matches!(key.as_str(), "type" | "stream" | "seq");

        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("type", event.event_type())?;
        match members {
            Ok(members) if members.iter().all(is_free) => {
                for (key, value) in &members {
                    map.serialize_entry(key, value)?;
                }
            }
            _ if text == "null" => {}
            _ => map.serialize_entry("data", &event.0.data)?,
        }
        map.serialize_entry("stream", event.stream())?;
        if let Some(seq) = event.seq() {
            map.serialize_entry("seq", &seq)?;
        }
        map.end()
    }
}

/// Reads an object's members in their order.
struct Members;

impl<'de> Visitor<'de> for Members {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

/// An error reached the host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ErrorOccurred {
    /// The error.
    pub error: NamedError,
}

impl ErrorOccurred {
    /// The event for `error`.
    pub fn new(error: NamedError) -> Self {
        Self { error }
    }
}

impl EventType for ErrorOccurred {
    const TYPE: &'static str = "error.occurred";
}
