//! Resolving the modes and the subagents.

use mia_agents::ModelRef;
use mia_errors::{Result, names, parse_or_error};
use serde::Deserialize;
use serde_json::Value;

use super::lookup::{Literal, Lookup, mismatch, unusable};
use super::resource::{Kind, ModelResolver, Toolset};
use super::take;
use crate::ModeInfo;
use crate::harness::{Mode, Subagent};
use crate::manifest::A_REFERENCE;
use crate::manifest::format::{self, Definition, Planning, Reference};
use crate::manifest::problems::suggestion;
use crate::turn::{BUILTINS, Builtin, ModelChoice, SUBMIT_PLAN, matches_name};

pub(super) fn resolve(
    definition: &Definition,
    find_model: Option<&ModelResolver>,
    lookup: &mut Lookup<'_>,
) -> (Vec<Mode>, Vec<Subagent>) {
    let mut reader = Reader { find_model, lookup };
    let modes = (definition.modes.iter().enumerate())
        .filter_map(|(index, mode)| reader.mode(&format!("/modes/{index}"), mode))
        .collect();
    let subagents = (definition.subagents.iter().enumerate())
        .filter_map(|(index, it)| reader.subagent(&format!("/subagents/{index}"), it))
        .collect();
    (modes, subagents)
}

/// A model as a resolver may describe it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct ModelIds {
    model_id: Option<String>,
    default_model_id: Option<String>,
    allowed: Option<Vec<String>>,
}

struct Reader<'r, 'a> {
    /// `None` if it could not be resolved, which is noted already.
    find_model: Option<&'r ModelResolver>,
    lookup: &'r mut Lookup<'a>,
}

impl Reader<'_, '_> {
    fn mode(&mut self, place: &str, mode: &format::Mode) -> Option<Mode> {
        let at = |key: &str| format!("{place}/{key}");
        let agent = self.agent(&at("agent"), &mode.agent);
        let default_id = mode.default_model_id.as_deref();
        let model = self.model(&at("model"), &mode.model, default_id);
        let tools = (mode.tools.as_ref()).and_then(|it| self.tools(&at("tools"), it));
        let additional_tools = (mode.additional_tools.as_ref())
            .and_then(|it| self.additional_tools(&at("additionalTools"), it));
        let ceiling = (mode.permissions.as_ref())
            .and_then(|it| take!(self.lookup, &at("permissions"), it, Policy, "a policy"));
        let prompt = self.prompt(place, &mode.prompt);
        let (agent, model) = (agent?, model?);

        let planning = mode.builtins.submit_plan;
        let config = self.lookup.agents.config();
        let mut policies = config.policy(&agent).ok().into_iter().chain(&ceiling);
        if planning == Planning::Required && policies.any(|it| it.always_denies(SUBMIT_PLAN)) {
            let message = format!(
                "is required, but the rules of `{agent}` or of this mode deny it; allow `submit_plan` there"
            );
            self.lookup
                .problems
                .add(&at("builtins/submit_plan"), message);
        }
        Some(Mode {
            info: ModeInfo {
                id: mode.id.clone(),
                name: mode.name.0.clone().unwrap_or_else(|| mode.id.clone()),
                description: mode.description.trim().to_owned(),
                color: mode.color.0.clone(),
                agent,
                model: model.own.clone(),
                default_model: model.default.clone(),
            },
            next: mode.transitions_to.0.clone(),
            planning,
            builtins: builtins(&mode.builtins),
            model,
            tools,
            additional_tools,
            ceiling,
            prompt,
        })
    }

    fn subagent(&mut self, place: &str, subagent: &format::Subagent) -> Option<Subagent> {
        let at = |key: &str| format!("{place}/{key}");
        let agent = self.agent(&at("agent"), &subagent.agent);
        let model = (subagent.model.as_ref()).and_then(|it| self.model(&at("model"), it, None));
        let tools = (subagent.tools.as_ref()).and_then(|it| self.tools(&at("tools"), it));
        let prompt = self.prompt(place, &subagent.prompt);
        let mut builtins = Vec::new();
        for name in &subagent.allowed_harness_tools {
            match Builtin::named(name).filter(|it| *it != Builtin::SubmitPlan) {
                Some(builtin) => builtins.push(builtin),
                None => {
                    let message = format!("`{name}` is no built-in that a subagent can have");
                    self.lookup.doubts.add(&at("allowedHarnessTools"), message);
                }
            }
        }
        let allowed = subagent.allowed_workspace_tools.0.clone();
        if let (Some(names), None | Some(Toolset::Named(_))) = (&allowed, &tools) {
            self.doubt_unknown(&at("allowedWorkspaceTools"), names);
        }
        Some(Subagent {
            id: subagent.id.clone(),
            name: subagent.name.clone(),
            description: subagent.description.trim().to_owned(),
            agent: agent?,
            model: model.unwrap_or_default(),
            is_forked: subagent.forked,
            max_steps: subagent.max_steps.0.map(|steps| steps as usize),
            builtins,
            allowed_tools: allowed.map(Toolset::Named),
            tools,
            prompt,
        })
    }

    fn agent(&mut self, place: &str, reference: &Reference) -> Option<String> {
        let config = self.lookup.agents.config();
        self.lookup
            .take(place, reference, Literal::Text, |found| match found {
                Kind::Text(key) => Ok(config.find_agent(&key)?.key().to_owned()),
                other => Err(mismatch(&other, "an agent's key")),
            })
    }

    fn model(
        &mut self,
        place: &str,
        reference: &Reference,
        default_id: Option<&str>,
    ) -> Option<ModelChoice> {
        let ids = self
            .lookup
            .take(place, reference, Literal::NameOrText, |found| match found {
                Kind::ModelOfSession => Ok(ModelIds::default()),
                Kind::Text(id) => Ok(ModelIds {
                    model_id: Some(id),
                    ..ModelIds::default()
                }),
                Kind::Json(ids) => parse_or_error(names::harness::UNRESOLVED, &ids),
                other => Err(mismatch(&other, "a model")),
            })?;
        let choice = choice(&ids, default_id, self.find_model?.as_ref());
        self.lookup.noted(place, choice)
    }

    fn tools(&mut self, place: &str, reference: &Reference) -> Option<Toolset> {
        let tools =
            self.lookup
                .take(place, reference, Literal::NameOrText, |found| match found {
                    Kind::Tools(tools) => Ok(tools),
                    Kind::Text(names) => Ok(Toolset::of_names([names.as_str()])),
                    other => Err(mismatch(&other, "a set of tools")),
                })?;
        if let Toolset::Named(names) = &tools {
            self.doubt_unknown(place, names);
        }
        Some(tools)
    }

    /// The format's schema lets this key hold anything.
    fn additional_tools(&mut self, place: &str, written: &Value) -> Option<Toolset> {
        let reference = Reference::deserialize(written);
        let reference = reference.map_err(|_| unusable(format!("should be {A_REFERENCE}")));
        let reference = self.lookup.noted(place, reference)?;
        self.tools(place, &reference)
    }

    /// Only a warning, since a hook may add the tool to a turn.
    fn doubt_unknown(&mut self, place: &str, names: &[String]) {
        let agents = self.lookup.agents;
        let known = || {
            let of_host = agents.tools().iter().map(|tool| tool.spec().name.as_str());
            of_host.chain(BUILTINS.map(Builtin::name))
        };
        let is_unknown = |name: &&String| !known().any(|tool| matches_name(name, tool));
        for name in names.iter().filter(is_unknown) {
            let hint = suggestion(name, known());
            let message =
                format!("there is no tool `{name}`, unless a hook or an MCP server adds it{hint}");
            self.lookup.doubts.add(place, message);
        }
    }

    fn prompt(&mut self, owner: &str, prompt: &format::Prompt) -> Vec<String> {
        let block = |(index, reference)| {
            let place = format!("{owner}/prompt/blocks/{index}");
            self.lookup
                .take(&place, reference, Literal::Text, |found| match found {
                    Kind::Text(text) => Ok(text),
                    other => Err(mismatch(&other, "a text")),
                })
        };
        prompt.blocks.iter().enumerate().filter_map(block).collect()
    }
}

fn choice(
    ids: &ModelIds,
    default_id: Option<&str>,
    find: impl Fn(&str) -> Result<ModelRef>,
) -> Result<ModelChoice> {
    let default_id = ids.default_model_id.as_deref().or(default_id);
    let all = |ids: &Vec<String>| ids.iter().map(|id| find(id)).collect::<Result<Vec<_>>>();
    Ok(ModelChoice {
        own: ids.model_id.as_deref().map(&find).transpose()?,
        default: default_id.map(&find).transpose()?,
        allowed: ids.allowed.as_ref().map(all).transpose()?,
    })
}

fn builtins(written: &format::Builtins) -> Vec<Builtin> {
    let is_on = |builtin: &Builtin| match builtin {
        Builtin::AskUser => written.ask_user.0.unwrap_or(true),
        Builtin::TaskWrite => written.task_write.0.unwrap_or(true),
        Builtin::TaskCheck => written.task_check.0.unwrap_or(true),
        Builtin::SubmitPlan => written.submit_plan != Planning::Off,
        Builtin::Subagent => written.subagent,
        Builtin::StateWrite => written.state_write.as_ref().is_none_or(|on| *on == true),
    };
    BUILTINS.into_iter().filter(is_on).collect()
}
