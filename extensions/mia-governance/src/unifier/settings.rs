//! The config's `unifier` key.

use std::time::Duration;

use mia_agents::ModelRef;
use mia_agents::config::{ExtensionContext, Field};
use schemars::{Schema, json_schema};

use crate::own_keys::{self, optional};

const DEFAULT_TIMEOUT_IN_MILLIS: u32 = 30_000;

pub(super) struct Settings {
    pub(super) models: Vec<ModelRef>,
    pub(super) prompt: Option<String>,
    pub(super) timeout: Duration,
}

impl Settings {
    /// `None` if the unifier is off.
    pub(super) fn read(context: &mut ExtensionContext<'_, '_>) -> Option<Self> {
        let mut blocks = context.sections(&["unifier"]);
        blocks.sort_by_key(|(layer, _)| !context.trusts(*layer));
        let mut is_on = None;
        let mut settings = Self {
            models: Vec::new(),
            prompt: None,
            timeout: Duration::from_millis(DEFAULT_TIMEOUT_IN_MILLIS.into()),
        };
        for (layer, block) in blocks {
            let wanted = match block.flag() {
                Ok(flag) => flag,
                Err(_) if block.is_object() => {
                    own_keys::check(context, &block, &["enabled", "model", "prompt", "timeout"]);
                    optional(context, &block, &["enabled"], Field::flag).is_none_or(|it| it.1)
                }
                Err(_) => {
                    context.warn(block.invalid("true, false or an object"));
                    continue;
                }
            };
            if wanted && is_on == Some(false) && !context.trusts(layer) {
                context.hold(&block, "enable something that is disabled");
                continue;
            }
            is_on = Some(wanted);
            if let Some(models) = block.get("model") {
                settings.models = own_keys::models(context, layer, &models);
            }
            if let Some((_, prompt)) = optional(context, &block, &["prompt"], Field::text) {
                settings.prompt = Some(prompt.to_owned()).filter(|it| !it.trim().is_empty());
            }
            let millis = |field: &Field<'_>| field.whole_number(1..=u32::MAX);
            if let Some((field, millis)) = optional(context, &block, &["timeout"], millis) {
                match Duration::from_millis(millis.into()) {
                    longer if longer > settings.timeout && !context.trusts(layer) => {
                        context.hold(&field, "raise your limit");
                    }
                    timeout => settings.timeout = timeout,
                }
            }
        }
        is_on?.then_some(settings)
    }
}

pub(super) fn schema() -> Schema {
    json_schema!({
        "description": "Follows each answer with Mia's and Miette's readings of it.",
        "type": ["object", "boolean"],
        "properties": {
            "enabled": { "type": "boolean", "default": true },
            "model": own_keys::models_schema("Who writes them. Unset: `small_model`, else the agent's."),
            "prompt": { "type": "string", "description": "Replaces the description of the two voices." },
            "timeout": {
                "description": "Milliseconds that a turn waits for them.",
                "type": "integer", "minimum": 1, "default": DEFAULT_TIMEOUT_IN_MILLIS,
            },
        },
    })
}
