//! The JSON Schema of the `council` block, for editors.

use schemars::{Schema, json_schema};

use super::settings::{
    DEFAULT_COUNCILLORS, DEFAULT_PRESET, DEFAULT_RETRIES, DEFAULT_TIMEOUT_IN_MILLIS,
    MOST_COUNCILLORS, MOST_RETRIES,
};
use crate::own_keys;

pub(super) fn block() -> Schema {
    let seat = json_schema!({
        "type": "object",
        "properties": {
            "model": own_keys::models_schema("Its model, or several in fallback order."),
            "variant": { "type": "string" },
            "prompt": { "type": "string", "description": "What it should look at most." },
        },
    });
    json_schema!({
        "description": "Several read-only models that answer one question independently.",
        "type": ["object", "boolean"],
        "properties": {
            "enabled": { "type": "boolean", "default": true },
            "eligibility": {
                "description": "Under governance, `guarded` keeps it for high-risk, ambiguous and debug work.",
                "enum": ["guarded", "always"],
                "default": "guarded",
            },
            "presets": {
                "description": "Sets of seats, by name.",
                "type": "object",
                "additionalProperties": { "type": "object", "additionalProperties": seat },
            },
            "default_preset": { "type": "string", "default": DEFAULT_PRESET },
            "timeout": {
                "description": "Milliseconds for the whole meeting, its synthesis included.",
                "type": "integer", "minimum": 1, "default": DEFAULT_TIMEOUT_IN_MILLIS,
            },
            "execution_mode": { "enum": ["parallel", "serial"], "default": "parallel" },
            "retries": {
                "description": "Further tries of a model after an empty answer or a passing failure.",
                "type": "integer", "minimum": 0, "maximum": MOST_RETRIES, "default": DEFAULT_RETRIES,
            },
            "maxCouncillors": {
                "description": "The most seats of a preset that are asked.",
                "type": "integer", "minimum": 1, "maximum": MOST_COUNCILLORS, "default": DEFAULT_COUNCILLORS,
            },
        },
    })
}
