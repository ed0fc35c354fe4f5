//! Profiles: named layers of defaults, under the user's config.

mod models;
mod project;
mod set_up;
mod team;

use mia_agents::config::{Document, Extension, ExtensionContext, Field, Layer};
use mia_agents::{Agent, Context, Delegation, DelegationKind, Hook, async_trait};
use mia_errors::Result;
use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::Value;

pub(crate) use models::RoleModels;

use crate::own_keys;
use crate::teams::Role;

/// Applies the profiles that the config's `profile` key names. They never touch providers or keys,
/// and any setting in a file beats them.
///
/// Add it as an [`Extension`] before governance, and as a [`Hook`], which gives subagents the
/// `small_model` under `low-cost`.
///
/// ```
/// use mia_agents::Config;
/// use mia_governance::Profiles;
/// use mia_policy::{Action, bash};
///
/// let loader = Config::loader(".").bare().extension(Profiles);
/// let config = loader.json(r#"{ "profile": "library" }"#).load()?;
/// let decision = config.policy("build")?.decide(&bash("cargo publish"), config.workspace());
/// assert_eq!(decision.action(), Action::Ask);
/// # Ok::<(), mia_errors::NamedError>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Profiles;

/// Provided under `low-cost`.
struct Thrift;

/// A profile that a layer names.
struct Chosen {
    name: String,
    layer: Layer,
    settings: Value,
}

impl Extension for Profiles {
    fn underlays(&self, context: &mut ExtensionContext<'_, '_>) -> Result<Vec<(Layer, Document)>> {
        let defined = models::definitions(context);
        let (mut teams, mut others) = (Vec::<Chosen>::new(), Vec::new());
        let mut role_models = RoleModels::default();
        for (layer, list) in own_keys::values(context, "profile") {
            let mut own_teams = Vec::new();
            for field in list.items() {
                let name = field.text().unwrap_or("?").trim().to_lowercase();
                let chosen = |layer, settings| Chosen {
                    name: name.clone(),
                    layer,
                    settings,
                };
                if let Some(settings) = team::settings(&name) {
                    own_teams.push(chosen(layer, settings));
                } else if let Some(settings) = project::settings(&name) {
                    others.push(chosen(layer, settings));
                } else if let Some(definitions) = defined.get(&name) {
                    for (defined_by, definition) in definitions {
                        let layer = if context.trusts(layer) {
                            *defined_by
                        } else {
                            layer
                        };
                        others.push(chosen(layer, role_models.add(context, layer, definition)));
                    }
                } else if !name.is_empty() {
                    refuse(context, layer, &field, defined.keys().map(String::as_str))?;
                }
            }
            if !own_teams.is_empty() && context.trusts(layer) {
                teams.retain(|earlier| !context.trusts(earlier.layer));
            }
            teams.extend(own_teams);
        }
        if teams.iter().any(|it| it.name == team::LOW_COST) {
            context.provide(Thrift);
        }
        context.provide(role_models);
        let documents = teams.into_iter().chain(others).map(|it| {
            let file = format!("<profile {}>", it.name);
            Ok((
                it.layer,
                Document::from_jsonc(&it.settings.to_string(), file)?,
            ))
        });
        documents.collect()
    }

    fn contribute(&self, context: &mut ExtensionContext<'_, '_>) -> Result<()> {
        let models = context.provided::<RoleModels>().unwrap_or_default();
        for choice in models.of(Role::Explorer) {
            let explore = choice.given_to(Agent::new("explore"));
            context.add(choice.layer, explore, choice.source.clone());
        }
        Ok(())
    }

    fn schema(&self, _: &mut SchemaGenerator) -> Vec<(&'static str, Schema)> {
        let name = json_schema!({ "type": "string", "examples": Vec::from_iter(built_in_names()) });
        let profile = json_schema!({
            "description": "Layers of defaults under this config: built-in ones, or those of `profiles`.",
            "anyOf": [name, { "type": "array", "items": name }],
        });
        vec![("profile", profile), ("profiles", models::schema())]
    }
}

#[async_trait]
impl Hook for Profiles {
    async fn before_delegation(
        &self,
        delegation: &mut Delegation,
        _: DelegationKind,
        cx: &Context,
    ) -> Result<()> {
        let config = cx.config();
        let names_no_model = || {
            config
                .agent(&delegation.agent)
                .is_ok_and(|it| it.models().is_empty())
        };
        if config.provided::<Thrift>().is_some() && delegation.model.is_none() && names_no_model() {
            delegation.model = config.small_model().cloned();
        }
        Ok(())
    }
}

fn built_in_names<'a>() -> impl Iterator<Item = &'a str> {
    team::NAMES.into_iter().chain(project::NAMES)
}

fn expected<'a>(defined: impl Iterator<Item = &'a str>) -> String {
    let names: Vec<_> = built_in_names().chain(defined.take(20)).collect();
    format!("one of the profiles: {}", names.join(", "))
}

/// A misspelt name may have been meant to restrict, so it is an error. In OpenCode's files the key
/// may belong to another program.
fn refuse<'a>(
    context: &mut ExtensionContext<'_, '_>,
    layer: Layer,
    field: &Field<'_>,
    defined: impl Iterator<Item = &'a str>,
) -> Result<()> {
    let problem = field.invalid(&expected(defined));
    if !layer.is_opencode() {
        return Err(problem);
    }
    context.warn(problem);
    Ok(())
}
