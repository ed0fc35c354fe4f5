//! Model profiles, which the config defines under `profiles`.

use std::collections::BTreeMap;

use mia_agents::config::{ExtensionContext, Field, Layer};
use mia_agents::{Agent, ModelRef};
use mia_policy::Source;
use schemars::{Schema, json_schema};
use serde_json::{Value, json};

use crate::own_keys::{self, models_schema, optional};
use crate::teams::Role;

const ROLES: [(&str, Role); 3] = [
    ("explorer", Role::Explorer),
    ("reviewer", Role::Oracle),
    ("designer", Role::Designer),
];

/// The models that the chosen profiles give to roles, weakest first.
#[derive(Default)]
pub(crate) struct RoleModels(Vec<RoleChoice>);

pub(crate) struct RoleChoice {
    role: Role,
    models: Vec<ModelRef>,
    pub(crate) layer: Layer,
    pub(crate) source: Source,
}

impl RoleChoice {
    pub(crate) fn given_to(&self, agent: Agent) -> Agent {
        self.models.iter().cloned().fold(agent, Agent::with_model)
    }
}

impl RoleModels {
    pub(crate) fn of(&self, role: Role) -> impl Iterator<Item = &RoleChoice> {
        self.0.iter().filter(move |choice| choice.role == role)
    }

    /// Takes in a profile's roles, and returns the rest of it as top-level settings.
    pub(super) fn add(
        &mut self,
        context: &mut ExtensionContext<'_, '_>,
        layer: Layer,
        profile: &Field<'_>,
    ) -> Value {
        let known = [
            "primary",
            "explorer",
            "reviewer",
            "designer",
            "councilPreset",
        ];
        own_keys::check(context, profile, &known);
        for (key, role) in ROLES {
            self.0.extend(profile.get(key).map(|field| RoleChoice {
                role,
                models: own_keys::models(context, layer, &field),
                layer,
                source: field.source(),
            }));
        }
        let mut settings = json!({});
        let primary = profile.get("primary");
        let primary = primary.map(|field| own_keys::models(context, layer, &field));
        if let Some(models) = primary.filter(|models| !models.is_empty()) {
            settings["model"] = json!(models);
        }
        if let Some((_, preset)) = optional(context, profile, &["councilPreset"], Field::text) {
            settings["council"] = json!({ "default_preset": preset });
        }
        settings
    }
}

/// What each layer says under each name, which is in lower case.
pub(super) fn definitions<'p>(
    context: &mut ExtensionContext<'p, '_>,
) -> BTreeMap<String, Vec<(Layer, Field<'p>)>> {
    let mut defined = BTreeMap::<_, Vec<_>>::new();
    for (layer, profiles) in own_keys::values(context, "profiles") {
        let entries = profiles.entries().map_err(|problem| context.warn(problem));
        for (name, profile) in entries.unwrap_or_default() {
            let name = name.trim().to_lowercase();
            if super::built_in_names().any(|built_in| built_in == name) {
                context.warn(profile.invalid("under a name that no built-in profile has"));
            }
            defined.entry(name).or_default().push((layer, profile));
        }
    }
    defined
}

pub(super) fn schema() -> Schema {
    json_schema!({
        "description": "Model profiles by name, for `profile` to choose from.",
        "type": "object",
        "additionalProperties": {
            "type": "object",
            "properties": {
                "primary": models_schema("The top-level `model`."),
                "explorer": models_schema("The model of `explore`, and of a team's explorer."),
                "reviewer": models_schema("The model of a team's oracle."),
                "designer": models_schema("The model of a team's designer."),
                "councilPreset": { "type": "string", "description": "The council's `default_preset`." },
            },
        },
    })
}
