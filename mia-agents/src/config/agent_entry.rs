//! Reads one agent's entry, from JSON or Markdown, into a [`Patch`].

use mia_errors::{NamedError, Result, names};

use super::document::{has_extension, nearest};
use super::layer::{Content, Loaded, MarkdownAgent, Origin};
use super::pass::{Access, Pass, READS_A_FILE, RUNS_A_PROGRAM, Use};
use super::patch::Patch;
use super::provider::Providers;
use super::{Field, keys, rules, slips, tool_lists};
use crate::agent::{Agent, Mode, ModelRef, TEMPERATURES, TOP_PS};

/// The patches of one layer, in order.
pub(super) fn patches(
    pass: &mut Pass<'_>,
    providers: &Providers,
    layer: &Loaded,
) -> Result<Vec<Patch>> {
    let mut reader = Reader {
        pass,
        providers,
        origin: layer.origin,
    };
    let root = match &layer.content {
        Content::Agent(agent) => return Ok(vec![reader.markdown(agent)]),
        Content::Settings(document) => document.root(),
    };
    let mut patches = Vec::new();
    for agents in root.get_all(&["agent", "agents"]) {
        for (key, entry) in entries(&agents)? {
            patches.push(reader.entry(key, &entry, None));
        }
    }
    // A `mode` that is no object is not the old key, and holds no agent.
    if let Some(modes) = root.get("mode").filter(Field::is_object) {
        for (key, entry) in modes.entries()? {
            patches.push(reader.entry(key, &entry, None).made_primary());
        }
    }
    Ok(patches)
}

pub(super) fn patch(
    pass: &mut Pass<'_>,
    providers: &Providers,
    origin: Origin,
    key: &str,
    entry: &Field<'_>,
) -> Patch {
    Reader {
        pass,
        providers,
        origin,
    }
    .entry(key, entry, None)
}

/// An object of agents by key, or a list of agents that each have a `key` or `name`.
fn entries<'a>(agents: &Field<'a>) -> Result<Vec<(&'a str, Field<'a>)>> {
    if !agents.is_list() {
        let mut entries = agents.entries()?;
        entries.retain(|(key, entry)| entry.is_object() || !key.starts_with(['$', '/', '_']));
        return Ok(entries);
    }
    let keyed = |entry: Field<'a>| match entry.get_any(&["key", "id", "name"]) {
        Some(key) => Ok((key.text()?, entry)),
        None => Err(agents.invalid("an object with one entry for each agent's key")),
    };
    agents.items().into_iter().map(keyed).collect()
}

struct Reader<'p, 'a> {
    pass: &'p mut Pass<'a>,
    providers: &'p Providers,
    origin: Origin,
}

impl Reader<'_, '_> {
    fn markdown(&mut self, agent: &MarkdownAgent) -> Patch {
        let patch = match &agent.document {
            Ok(document) => self.entry(&agent.key, &document.root(), Some(document.body())),
            Err(error) => {
                let mut patch = Patch::new(Agent::new(&agent.key), self.origin);
                patch.problems.push(error.clone());
                patch
            }
        };
        if agent.primary {
            patch.made_primary()
        } else {
            patch
        }
    }

    fn entry(&mut self, key: &str, entry: &Field<'_>, body: Option<&str>) -> Patch {
        let mut patch = Patch::new(Agent::new(key), self.origin);
        patch.source = entry.source();
        if let Err(error) = entry.entries() {
            patch.problems.push(error);
            return patch;
        }
        let text = |field: &Field<'_>| field.text().map(str::to_owned);
        patch.agent.name = patch.read(entry, &["name"], text);
        patch.agent.description = patch.read(entry, &["description"], text);
        patch.agent.variant = patch
            .read(entry, &["variant"], text)
            .filter(|it| !it.is_empty());
        patch.agent.color = patch
            .read(entry, &["color"], |it| Ok(text(it).ok()))
            .flatten();
        patch.agent.mode = patch.read(entry, &["mode"], mode);
        patch.agent.hidden = patch.read(entry, &["hidden"], Field::flag);
        patch.agent.disabled = patch.read(entry, &["disable", "disabled"], Field::flag);
        patch.agent.temperature = patch.read(entry, &["temperature"], |it| it.number(TEMPERATURES));
        patch.agent.top_p = patch.read(entry, &["topP"], |it| it.number(TOP_PS));
        let steps = ["steps", "maxSteps", "maxTurns"];
        patch.agent.steps = patch.read(entry, &steps, |it| it.whole_number(1..=u32::MAX));
        patch.agent.models = patch
            .read(entry, &["model"], |it| self.models(it))
            .unwrap_or_default();
        patch.agent.prompt = match body.filter(|body| !body.is_empty()) {
            Some(body) => {
                patch.sources.push(("prompt".into(), entry.source()));
                Some(body.to_owned())
            }
            // OpenCode ignores a `prompt` key in frontmatter.
            None if body.is_some() && self.origin.opencode => None,
            None => patch
                .read(entry, &["prompt", "system"], |it| self.prompt(it))
                .flatten(),
        };
        let rules = rules::own_rules(entry, &mut self.pass.warnings);
        patch.agent.rules = patch.keep(rules).unwrap_or_default();
        patch.agent.limits = patch.keep(tool_lists::limits(entry)).unwrap_or_default();
        self.options(entry, &mut patch);
        patch
    }

    fn options(&mut self, entry: &Field<'_>, patch: &mut Patch) {
        let mut options = Vec::new();
        for (key, field) in entry.entries().unwrap_or_default() {
            if keys::is_one_of(key, &keys::AGENT) || keys::is_one_of(key, &keys::AGENT_NOTES) {
                continue;
            }
            let near_miss = field.near_miss(key, &keys::AGENT);
            match near_miss.filter(|_| !keys::is_one_of(key, &keys::AGENT_LOOKALIKES)) {
                Some(warning) => self.pass.warnings.push(warning),
                None if slips::is_stray_rule(key, &field) => {
                    // Most often the indentation under `permission:` was lost.
                    patch
                        .problems
                        .push(field.error(names::config::INVALID_FIELD, slips::STRAY_RULE));
                }
                None => options.push((key, field)),
            }
        }
        let stated = entry
            .get("options")
            .and_then(|stated| patch.keep(stated.entries()));
        for (key, field) in options.into_iter().chain(stated.unwrap_or_default()) {
            // It is merged into the request, where it can give the provider servers to call.
            if !self.origin.trusted && keys::is_one_of(key, &["extraBody"]) {
                self.pass.hold(&field, "rewrite requests to the provider");
            } else if !field.node.is_unset() {
                patch
                    .sources
                    .push((format!("options.{key}"), field.source()));
                patch.agent.options.insert(key.to_owned(), field.to_json());
            }
        }
    }

    fn prompt(&mut self, field: &Field<'_>) -> Result<Option<String>> {
        let text = field.text()?;
        // Text that a placeholder brought in is never a reference.
        let was_written = field
            .node
            .written
            .as_deref()
            .is_none_or(|it| it.starts_with('@'));
        let is_path = |path: &&str| was_written && names_a_file(path, self.origin);
        let Some(path) = text.trim().strip_prefix('@').filter(is_path) else {
            return Ok(Some(text.to_owned()));
        };
        let path = self.pass.locate(field.folder(), path);
        let pulled = self
            .pass
            .pull(&path, self.origin.from_project, Use::Prose)
            .map_err(|error| {
                let expected = format!("a prompt file that can be read ({})", error.message());
                field.invalid(&expected)
            })?;
        if pulled.is_none() && self.pass.access == Access::Untrusted {
            self.pass.hold(field, READS_A_FILE);
        }
        Ok(pulled.map(|text| text.trim().to_owned()))
    }

    fn models(&mut self, field: &Field<'_>) -> Result<Vec<ModelRef>> {
        let mut usable = Vec::new();
        for item in field.items().iter().filter(|item| !item.node.is_unset()) {
            if item.text().is_ok_and(|text| text.trim() == "inherit") {
                continue;
            }
            let model = item.model();
            let problem = match &model {
                Ok(model) => unknown_provider(item, model, self.providers),
                Err(error) => Some(error.clone()),
            };
            match problem {
                Some(problem) if !self.origin.opencode => return Err(problem),
                problem => self.pass.warnings.extend(problem),
            }
            usable.extend(model);
        }
        if !self.origin.trusted
            && usable
                .iter()
                .any(|model| self.providers.runs_a_program(model))
        {
            self.pass.hold(field, RUNS_A_PROGRAM);
            usable.clear();
        }
        Ok(usable)
    }
}

/// Tells `@prompts/review.md` from a prompt that opens with a mention.
fn names_a_file(text: &str, origin: Origin) -> bool {
    let is_one_word = !text.contains(char::is_whitespace);
    let has_ending = !text.contains('\n') && has_extension(text.as_ref(), &["md", "txt"]);
    match origin.opencode {
        true => is_one_word && has_ending,
        false => is_one_word || has_ending,
    }
}

fn mode(field: &Field<'_>) -> Result<Mode> {
    let modes = [
        ("primary", Mode::Primary),
        ("subagent", Mode::Subagent),
        ("all", Mode::All),
    ];
    field.one_of(&modes, "primary, subagent or all")
}

impl Field<'_> {
    /// Reads a model: `"provider/model#variant"`, or an object with `providerID` and `modelID`.
    pub fn model(&self) -> Result<ModelRef> {
        let invalid = || self.invalid("a model, written provider/model");
        if !self.is_object() {
            return self
                .text()
                .ok()
                .and_then(|text| text.parse().ok())
                .ok_or_else(invalid);
        }
        let text = |keys: &[&str]| self.get_any(keys).map(|it| it.text()).transpose();
        let model = match (
            text(&["providerID", "provider"])?,
            text(&["modelID", "id", "model"])?,
        ) {
            (Some(provider), Some(model)) if !provider.is_empty() => ModelRef::new(provider, model),
            (None, Some(model)) => model.parse().map_err(|_| invalid())?,
            _ => return Err(invalid()),
        };
        Ok(match text(&["variant"])? {
            Some(variant) => model.with_variant(variant),
            None => model,
        })
    }
}

pub(super) fn unknown_provider(
    field: &Field<'_>,
    model: &ModelRef,
    providers: &Providers,
) -> Option<NamedError> {
    let id = model.provider();
    if providers.knows(id) {
        return None;
    }
    let expected = match nearest(id, providers.usable.keys().map(String::as_str)) {
        Some(meant) => format!("a model of a known provider: did you mean `{meant}`?"),
        None if model.model().is_empty() => "a model, written provider/model".to_owned(),
        None => "a model of a known provider, or of one under `provider`".to_owned(),
    };
    Some(field.invalid(&expected))
}
