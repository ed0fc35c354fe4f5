//! The JSON Schema of the block, for editors.

use schemars::{Schema, json_schema};
use serde_json::{Value, json};

use super::KEYS;
use crate::GateMode;

pub(crate) fn schemas() -> Vec<(&'static str, Schema)> {
    KEYS.map(|key| (key, block())).into()
}

fn block() -> Schema {
    json_schema!({
        "description": "Turns governance on: the gate, the job board and the close report.",
        "type": ["object", "boolean"],
        "properties": {
            "mode": {
                "description": "What the gate does with medium, high-risk and ambiguous requests.",
                "enum": GateMode::ALL,
                "default": "governor",
            },
            "workflowGate": flag("Whether the gate nudges and blocks.", true),
            "words": group(json!({
                "highRisk": words("Words that make a change high-risk."),
                "ambiguous": words("Words that make a request without a target ambiguous."),
                "medium": words("Words that make a change medium."),
                "harmless": words("Words that carry no risk in this project."),
            })),
            "ponytailMode": flag("Whether agents are told to build only what is needed.", true),
            "maxSessionsPerAgent": count("The most background jobs of one agent at once.", 2),
            "maxActiveTaskDepth": count("The longest chain of delegation.", 4),
            "maxMessages": count("The top-level `maxMessages`, unless that is set.", 80),
            "permissionGuard": flag("The top-level `permissionGuard`, unless that is set.", true),
            "requireReview": flag("Whether work closes only after `/lazy review`.", false),
            "persistence": {
                "description": "Where the state is kept: in the store, in memory if false, or in a file.",
                "type": ["boolean", "object"],
                "properties": { "enabled": { "type": "boolean" }, "path": { "type": "string" } },
                "default": true,
            },
            "commands": group(json!({
                "lazy": flag("Whether `/lazy` is offered.", true),
                "deepworkAlias": flag("Whether `/deepwork` is offered.", true),
            })),
            "closeReport": group(json!({
                "autoCollect": flag("Whether the report collects files, checks and risks.", true),
                "maxItems": count("The most collected items that a section lists.", 5),
            })),
            "opencode": group(json!({
                "worktreeIsolation": {
                    "description": "Which work is done in a copy of the project.",
                    "enum": ["off", "risky-only", "always"],
                    "default": "risky-only",
                },
                "vcsDiff": flag("Whether git is asked which files changed.", true),
                "todos": flag("Whether open to-do items are reported.", true),
                "permissions": flag("Whether calls that wait for approval are reported.", true),
                "sessionStatus": flag("Whether the snapshot says if a turn is running.", true),
                "revertCheckpoints": flag("Whether `/lazy revert` can take back risky work.", true),
            })),
        },
    })
}

fn flag(description: &str, default: bool) -> Value {
    json!({ "description": description, "type": "boolean", "default": default })
}

fn count(description: &str, default: u32) -> Value {
    json!({ "description": description, "type": "integer", "minimum": 1, "default": default })
}

fn words(description: &str) -> Value {
    json!({ "description": description, "type": ["array", "string"], "items": { "type": "string" } })
}

fn group(properties: Value) -> Value {
    json!({ "type": "object", "properties": properties })
}
