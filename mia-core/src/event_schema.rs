//! The JSON Schemas of the built-in events.

use mia_runtime::{ErrorOccurred, EventType, FeedLagged};
use serde_json::{Map, Value, json};

/// The type of each built-in event, with the JSON Schema of its data.
pub fn event_schemas() -> Vec<(&'static str, Value)> {
    fn of<T: EventType>() -> (&'static str, Value) {
        (T::TYPE, schemars::schema_for!(T).to_value())
    }
    let mut schemas = mia_pde::events::schemas();
    schemas.extend(mia_agents::events::schemas());
    #[cfg(feature = "governance")]
    schemas.extend(mia_governance::events::schemas());
    #[cfg(feature = "harness")]
    schemas.extend(mia_harness::events::schemas());
    schemas.extend([of::<ErrorOccurred>(), of::<FeedLagged>()]);
    #[cfg(feature = "http")]
    schemas.push(of::<crate::http::ApprovalsChanged>());
    schemas
}

/// One JSON Schema for any built-in event in its [flat](mia_runtime::Event::flat) form.
pub fn event_schema() -> Value {
    let mut definitions = Map::new();
    let mut kinds = Vec::new();
    for (event_type, mut schema) in event_schemas() {
        if let Some(keywords) = schema.as_object_mut() {
            keywords.remove("$schema");
            if let Some(Value::Object(own)) = keywords.remove("$defs") {
                definitions.extend(own);
            }
        }
        schema["properties"]["type"] = json!({ "const": event_type });
        kinds.push(schema);
    }
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Event",
        "type": "object",
        "properties": {
            "stream": { "type": "string", "description": "The session or run that it belongs to." },
            "seq": { "type": "integer", "description": "Its position there, if it is stored." },
        },
        "required": ["type", "stream"],
        "oneOf": kinds,
        "$defs": definitions,
    })
}
