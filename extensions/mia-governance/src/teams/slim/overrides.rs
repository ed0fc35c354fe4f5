//! Applies the file's entries to one agent.

use std::collections::BTreeSet;

use mia_agents::config::{ExtensionContext, Field, Layer};
use mia_errors::{NamedError, Result, names};
use mia_policy::{Rule, Source};

use super::prompt_files::{PromptFiles, PromptPart};
use super::settings::Settings;
use crate::teams::access::{Access, Selection, tools_of};
use crate::teams::{Member, Role};

/// The fields that mean what they do under the main config's `agent`. The first goes with the model.
const COMMON_FIELDS: [&str; 6] = [
    "variant",
    "model",
    "temperature",
    "options",
    "description",
    "permission",
];
const OWN_FIELDS: [&str; 5] = [
    "prompt",
    "orchestratorPrompt",
    "displayName",
    "skills",
    "mcps",
];

/// What one preset, or `agents`, says of one agent in one file.
pub(super) struct Entry<'f> {
    pub(super) layer: Layer,
    pub(super) field: Field<'f>,
    /// A preset chosen while running names another model, which this entry's variant may not fit.
    pub(super) is_model_replaced: bool,
}

impl Entry<'_> {
    fn apply(&self, context: &mut ExtensionContext<'_, '_>, layer: Layer, key: &str) {
        let known = [COMMON_FIELDS.as_slice(), &OWN_FIELDS].concat();
        for slip in self.field.near_misses(&known) {
            context.warn(slip);
        }
        let fields = &COMMON_FIELDS[usize::from(self.is_model_replaced)..];
        context.add_fields(layer, key, &self.field, fields);
    }

    pub(super) fn apply_to_built_in(&self, context: &mut ExtensionContext<'_, '_>, key: &str) {
        self.apply(context, self.layer, key);
        context.add_fields(self.layer, key, &self.field, &["prompt"]);
    }
}

pub(super) struct Overrides<'a> {
    pub(super) member: &'a Member,
    /// Weakest first.
    pub(super) entries: &'a [Entry<'a>],
    pub(super) settings: &'a Settings,
}

impl<'a> Overrides<'a> {
    /// `taken` holds the names, in lower case, that a display name must differ from.
    pub(super) fn enrol(
        &self,
        context: &mut ExtensionContext<'_, '_>,
        prompt_files: &PromptFiles,
        taken: &mut BTreeSet<String>,
    ) {
        let member = self.member;
        // The limits come first: only an agent's later rules can lift them.
        let (access, problems) = self.access(context);
        member.enrol(context, &access);
        for (layer, problem) in problems {
            self.skip(context, layer, problem);
        }
        for entry in self.entries {
            entry.apply(context, member.layer_for(context, entry.layer), &member.key);
        }
        self.require_a_model(context);
        self.set_fallback(context);
        self.set_prompt(context, prompt_files);
        self.set_display_name(context, taken);
        self.disable(context);
    }

    pub(super) fn routing_line(&self, context: &mut ExtensionContext<'_, '_>) -> Option<String> {
        let (_, _, text) = self.text(context, "orchestratorPrompt")?;
        Some(text.to_owned())
    }

    /// Each entry's value for `key`, weakest first.
    fn values(&self, key: &str) -> impl DoubleEndedIterator<Item = (Layer, Field<'a>)> {
        (self.entries.iter()).filter_map(move |entry| Some((entry.layer, entry.field.get(key)?)))
    }

    /// The strongest value for `key`, unless it is blank.
    fn text(
        &self,
        context: &mut ExtensionContext<'_, '_>,
        key: &str,
    ) -> Option<(Layer, Field<'a>, &'a str)> {
        let (layer, field) = self.values(key).next_back()?;
        let text = field.text().map_err(|it| self.skip(context, layer, it));
        let text = text.ok().filter(|text| !text.trim().is_empty())?;
        Some((layer, field, text))
    }

    fn skip(&self, context: &mut ExtensionContext<'_, '_>, layer: Layer, problem: NamedError) {
        let layer = self.member.layer_for(context, layer);
        context.skip(layer, &self.member.key, problem);
    }

    fn access(&self, context: &mut ExtensionContext<'_, '_>) -> (Access, Vec<(Layer, NamedError)>) {
        let (mut access, mut problems) = (self.member.default_access(), Vec::new());
        for (key, selection) in [
            ("skills", &mut access.skills),
            ("mcps", &mut access.servers),
        ] {
            // An agent that the project brings is bounded by the user's default agent instead.
            let may_widen = |layer| context.trusts(layer) || !context.trusts(self.member.home);
            let (replacing, narrowing): (Vec<_>, Vec<_>) =
                self.values(key).partition(|(layer, _)| may_widen(*layer));
            let mut read = |layer: Layer, field: &Field<'_>| {
                let texts = field.texts().map_err(|it| problems.push((layer, it)));
                Selection::of(texts.unwrap_or_default())
            };
            if let Some((layer, field)) = replacing.last() {
                *selection = read(*layer, field);
            }
            if let Some((layer, field)) = narrowing.last()
                && selection.narrow_to(&read(*layer, field))
            {
                context.hold(field, "give the agent more than you did");
            }
        }
        let disabled = self.settings.disabled_skills.keys();
        disabled.for_each(|skill| access.skills.exclude(skill));
        (access, problems)
    }

    fn require_a_model(&self, context: &mut ExtensionContext<'_, '_>) {
        let has_model = self.values("model").next().is_some();
        let Some(entry) = self.entries.last() else {
            return;
        };
        if self.member.role == Role::Custom && !has_model {
            let (path, source) = (entry.field.path(), entry.field.source());
            let message = format!(
                "{source}: `{path}` is not one of the specialists, and so needs a `model` of its own"
            );
            let problem = NamedError::new(names::config::INVALID_FIELD, message);
            self.skip(context, entry.layer, problem.with("field", path));
        }
    }

    fn set_fallback(&self, context: &mut ExtensionContext<'_, '_>) {
        let member = self.member;
        if let Some(retries) = self.settings.retries {
            member.change(context, member.home, Source::BuiltIn, |it| {
                it.with_retries(retries)
            });
        }
        for (layer, models) in self.values("model").filter(|_| !self.settings.falls_back) {
            if let Some(first) = models.items().iter().find_map(|it| it.model().ok()) {
                member.change(context, layer, models.source(), |it| it.with_model(first));
            }
        }
    }

    fn set_prompt(&self, context: &mut ExtensionContext<'_, '_>, files: &PromptFiles) {
        let key = &self.member.key;
        let inline = self.text(context, "prompt");
        let inline = inline.map(|(layer, field, text)| PromptPart {
            layer,
            source: field.source(),
            text: text.to_owned(),
        });
        let mut readable = |(layer, part): &'_ (Layer, Result<PromptPart>)| {
            let part = part.clone().map_err(|it| self.skip(context, *layer, it));
            part.ok().filter(|part| !part.text.is_empty())
        };
        let replacing = inline.or_else(|| files.replacing.get(key).and_then(&mut readable));
        let appending = files.appending.get(key).and_then(&mut readable);

        let parts = || replacing.iter().chain(&appending);
        let Some(least_trusted) = parts().max_by_key(|part| part.layer.is_project()) else {
            return;
        };
        let built_in = self.member.agent();
        let base = replacing.as_ref().map_or(built_in.prompt(), |it| &it.text);
        let more = appending.as_ref().map_or("", |it| &it.text);
        let prompt = format!("{base}\n\n{more}");
        let (layer, source) = (least_trusted.layer, least_trusted.source.clone());
        (self.member).change(context, layer, source, |it| it.with_prompt(prompt.trim()));
    }

    fn set_display_name(
        &self,
        context: &mut ExtensionContext<'_, '_>,
        taken: &mut BTreeSet<String>,
    ) {
        let Some((layer, field, text)) = self.text(context, "displayName") else {
            return;
        };
        let name = text.trim().trim_start_matches('@');
        let lower = name.to_lowercase();
        if name.is_empty() || name.contains(char::is_control) {
            self.skip(context, layer, field.invalid("a name on one line"));
        } else if lower == self.member.key.to_lowercase() || taken.insert(lower) {
            (self.member).change(context, layer, field.source(), |it| it.with_name(name));
        } else {
            let expected = "a name that is no other agent's key or display name";
            self.skip(context, layer, field.invalid(expected));
        }
    }

    /// These limits come after the entries' rules, which therefore cannot lift them.
    fn disable(&self, context: &mut ExtensionContext<'_, '_>) {
        let (member, settings) = (self.member, self.settings);
        let tools = (settings.disabled_tools.iter()).map(|(tool, by)| (tool.clone(), by));
        let servers = (settings.disabled_mcps.iter()).map(|(server, by)| (tools_of(server), by));
        let limits: Vec<_> = (tools.chain(servers))
            .map(|(name, (_, source))| Rule::deny(name, "*").with_source(source.clone()))
            .collect();
        if !limits.is_empty() {
            member.change(context, member.home, Source::BuiltIn, |it| {
                it.with_limits(limits)
            });
        }
        let is_essential = matches!(member.role, Role::Coordinator | Role::Councillor);
        let disabled = settings.disabled_agents.get(&member.key);
        if let Some((layer, source)) = disabled.filter(|_| !is_essential) {
            member.change(context, *layer, source.clone(), |it| it.with_disabled(true));
        }
    }
}
