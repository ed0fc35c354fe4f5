//! Folds every layer's word on an agent into one definition.

use std::collections::BTreeMap;

use mia_errors::{Issue, NamedError, Result, names};
use mia_policy::{Rule, Source};
use serde_json::Value;

use super::Field;
use super::document::{nearest, same_key};
use super::layer::Origin;
use super::provider::Providers;
use super::rules::{MAX_RULES, too_many};
use super::settings::Settings;
use crate::agent::builtin::{self, BUILD, EXPLORE, PLAN};
use crate::agent::{Agent, Mode, TEMPERATURES, TOP_PS};

/// OpenCode's own helpers. Entries that tune them must not turn into agents that people see.
const OPENCODE_HELPERS: [&str; 3] = ["compaction", "summary", "title"];

/// What one layer says about one agent.
#[derive(Clone)]
pub(super) struct Patch {
    pub agent: Agent,
    pub origin: Origin,
    pub source: Source,
    pub sources: Vec<(String, Source)>,
    pub problems: Vec<NamedError>,
}

impl Patch {
    pub(super) fn new(agent: Agent, origin: Origin) -> Self {
        Self {
            agent,
            origin,
            source: Source::Code,
            sources: Vec::new(),
            problems: Vec::new(),
        }
    }

    /// An agent made in code, checked as one from a file is.
    pub(super) fn from_code(
        agent: Agent,
        origin: Origin,
        source: Source,
        providers: &Providers,
    ) -> Self {
        let unknown = agent
            .models
            .iter()
            .find(|it| !origin.opencode && !providers.knows(it.provider()));
        let out_of = |range: std::ops::RangeInclusive<f64>, value: Option<f64>| {
            value
                .filter(|value| !range.contains(value))
                .map(|value| value.to_string())
        };
        let unnamed = agent
            .rules
            .iter()
            .chain(&agent.limits)
            .find(|it| it.permission.trim().is_empty());
        let faults = [
            (
                "temperature",
                out_of(TEMPERATURES, agent.temperature),
                "a number from 0 to 2",
            ),
            ("topP", out_of(TOP_PS, agent.top_p), "a number from 0 to 1"),
            (
                "steps",
                (agent.steps == Some(0)).then(|| "0".into()),
                "1 or more",
            ),
            (
                "model",
                unknown.map(ToString::to_string),
                "a model of a provider that is known, configured or served by the host",
            ),
            (
                "permission",
                unnamed.map(ToString::to_string),
                "a rule that names a permission",
            ),
        ];
        let problems = faults.into_iter().filter_map(|(field, value, expected)| {
            Some(invalid(&source, field, &value?, expected))
        });
        let set = [
            ("name", agent.name.is_some()),
            ("description", agent.description.is_some()),
            ("mode", agent.mode.is_some()),
            ("prompt", agent.prompt.is_some()),
            ("model", !agent.models.is_empty()),
            ("temperature", agent.temperature.is_some()),
            ("topP", agent.top_p.is_some()),
            ("variant", agent.variant.is_some()),
            ("steps", agent.steps.is_some()),
            ("hidden", agent.hidden.is_some()),
            ("disable", agent.disabled.is_some()),
        ];
        let set = set
            .into_iter()
            .filter(|(_, set)| *set)
            .map(|(field, _)| field.to_owned());
        let set = set.chain(agent.options.keys().map(|key| format!("options.{key}")));
        Self {
            problems: problems.collect(),
            sources: set.map(|field| (field, source.clone())).collect(),
            agent,
            origin,
            source,
        }
    }

    /// Reads the first of `keys` that is set, and notes its source or its problem.
    pub(super) fn read<'a, T>(
        &mut self,
        entry: &Field<'a>,
        keys: &[&str],
        read: impl FnOnce(&Field<'a>) -> Result<T>,
    ) -> Option<T> {
        let field = entry.get_any(keys)?;
        self.sources
            .push(((*keys.first()?).to_owned(), field.source()));
        self.keep(read(&field))
    }

    pub(super) fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|problem| self.problems.push(problem)).ok()
    }

    pub(super) fn made_primary(mut self) -> Self {
        self.agent.mode = Some(Mode::Primary);
        self.sources.push(("mode".into(), self.source.clone()));
        self
    }
}

/// An error for a value that is known by its source alone.
pub(super) fn invalid(source: &Source, field: &str, value: &str, expected: &str) -> NamedError {
    let message = format!("`{field}` is {value:?}, but should be {expected}");
    located(
        NamedError::new(names::config::INVALID_FIELD, message),
        source,
    )
    .with("field", field)
    .with("value", value)
    .with("expected", expected)
}

pub(crate) fn located(error: NamedError, source: &Source) -> NamedError {
    let Source::File { path, line } = source else {
        return error;
    };
    let message = format!("{source}: {}", error.message());
    let error = error
        .with_message(message)
        .with("file", path.display().to_string());
    error.with("line", line)
}

pub(super) fn is_plain_key(key: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    !key.is_empty() && key.bytes().all(is_plain)
}

/// One layer's rules for an agent.
#[derive(Clone)]
pub(super) struct RuleLayer {
    pub limits: Vec<Rule>,
    pub rules: Vec<Rule>,
}

#[derive(Clone)]
pub(super) struct Draft {
    pub agent: Agent,
    pub layers: Vec<RuleLayer>,
    pub source: Source,
    sources: BTreeMap<String, Source>,
    problems: Vec<NamedError>,
    /// The warning that says why the agent is left out.
    skipped: Option<NamedError>,
}

impl Draft {
    fn new(patch: &Patch) -> Self {
        let key = patch.agent.key();
        let mut agent = Agent::new(key);
        if patch.origin.opencode && OPENCODE_HELPERS.contains(&key) {
            agent = agent.with_mode(Mode::Primary).with_hidden(true);
        }
        let (is_valid, expected) = match patch.origin.opencode {
            true => (
                !key.trim().is_empty() && !key.contains(char::is_control),
                "printable text",
            ),
            false => (
                is_plain_key(key),
                "made of lower-case letters, digits and hyphens",
            ),
        };
        Self {
            agent,
            layers: Vec::new(),
            source: patch.source.clone(),
            sources: BTreeMap::new(),
            problems: Vec::from_iter(
                (!is_valid).then(|| invalid(&patch.source, "key", key, expected)),
            ),
            skipped: None,
        }
    }

    fn apply(&mut self, patch: Patch) {
        fn set<T>(old: &mut Option<T>, new: Option<T>) {
            *old = new.or(old.take());
        }
        let (old, new) = (&mut self.agent, patch.agent);
        set(&mut old.name, new.name);
        set(&mut old.description, new.description);
        set(&mut old.mode, new.mode);
        set(&mut old.prompt, new.prompt);
        set(&mut old.temperature, new.temperature);
        set(&mut old.top_p, new.top_p);
        set(&mut old.variant, new.variant);
        set(&mut old.steps, new.steps);
        set(&mut old.hidden, new.hidden);
        set(&mut old.disabled, new.disabled);
        set(&mut old.color, new.color);
        if !new.models.is_empty() {
            old.models = new.models;
        }
        for (key, value) in new.options {
            merge_json(old.options.entry(key).or_insert(Value::Null), value);
        }
        old.limits.extend_from_slice(&new.limits);
        old.rules.extend_from_slice(&new.rules);
        if !new.limits.is_empty() || !new.rules.is_empty() {
            self.layers.push(RuleLayer {
                limits: new.limits,
                rules: new.rules,
            });
        }
        self.sources.extend(patch.sources);
        self.problems.extend(patch.problems);
    }

    fn finish(&mut self, shared_rules: usize) {
        let key = self.agent.key();
        let count = shared_rules + self.agent.rules.len() + self.agent.limits.len();
        if count > MAX_RULES && self.source != Source::BuiltIn || count > MAX_RULES + 20 {
            let error = NamedError::new(
                names::config::INVALID_FIELD,
                format!("it {}", too_many(count)),
            );
            self.problems.push(located(error, &self.source));
        }
        let Some(first) = self.problems.first().filter(|_| !self.is_disabled()) else {
            return;
        };
        let issue = |problem: &NamedError| {
            let field = problem.metadata().get("field").and_then(Value::as_str);
            Issue::new(field.unwrap_or_default(), problem.message())
        };
        let issues: Vec<_> = self.problems.iter().map(issue).collect();
        let causes: Vec<_> = self
            .problems
            .iter()
            .take(5)
            .map(NamedError::message)
            .collect();
        let message = format!("agent {key:?} is skipped: {}", causes.join("; "));
        let warning = first.clone().with_message(message);
        self.skipped = Some(warning.with("agent", key).with("issues", issues));
    }

    pub(super) fn is_disabled(&self) -> bool {
        self.agent.disabled == Some(true)
    }

    pub(super) fn is_usable(&self) -> bool {
        !self.is_disabled() && self.skipped.is_none()
    }

    fn can_be_default(&self) -> bool {
        self.is_usable() && self.agent.mode().is_primary() && !self.agent.is_hidden()
    }
}

fn merge_json(old: &mut Value, new: Value) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (key, value) in new {
                merge_json(old.entry(key).or_insert(Value::Null), value);
            }
        }
        (old, new) => *old = new,
    }
}

/// Every agent that some layer names, the disabled and the skipped included.
pub(super) struct Drafts(pub BTreeMap<String, Draft>);

impl Drafts {
    /// `shared_rules` counts the top-level rules, which every agent has too.
    pub(super) fn fold(
        patches: impl IntoIterator<Item = Patch>,
        providers: &Providers,
        shared_rules: usize,
    ) -> Self {
        let built_in =
            builtin::all().map(|it| Patch::from_code(it, Origin::HOST, Source::BuiltIn, providers));
        let mut drafts = BTreeMap::new();
        for patch in built_in.into_iter().chain(patches) {
            let draft = drafts.entry(patch.agent.key().to_owned());
            draft.or_insert_with(|| Draft::new(&patch)).apply(patch);
        }
        drafts
            .values_mut()
            .for_each(|draft| draft.finish(shared_rules));
        Self(drafts)
    }

    pub(super) fn usable(&self) -> impl Iterator<Item = (&str, &Draft)> {
        let usable = self.0.iter().filter(|(_, draft)| draft.is_usable());
        usable.map(|(key, draft)| (key.as_str(), draft))
    }

    pub(super) fn get(&self, key: &str) -> Result<&Draft> {
        let draft = self.0.get(key).filter(|draft| draft.is_usable());
        draft.ok_or_else(|| self.not_found(key))
    }

    pub(super) fn skipped(&self) -> impl Iterator<Item = (&str, &NamedError)> {
        (self.0.iter()).filter_map(|(key, draft)| Some((key.as_str(), draft.skipped.as_ref()?)))
    }

    pub(super) fn source(&self, key: &str, field: &[&str]) -> Option<Source> {
        let (draft, field) = (self.0.get(key)?, field.join("."));
        let set = draft
            .sources
            .iter()
            .find(|(name, _)| same_key(name, &field));
        let source = set
            .map(|(_, source)| source)
            .or(field.is_empty().then_some(&draft.source));
        source.cloned()
    }

    pub(super) fn not_found(&self, key: &str) -> NamedError {
        let keys = || self.usable().map(|(key, _)| key);
        let suggestion = nearest(key, keys());
        let message = match (self.0.get(key), suggestion) {
            (
                Some(Draft {
                    skipped: Some(why), ..
                }),
                _,
            ) => why.message().to_owned(),
            (Some(_), _) => {
                let source = self.source(key, &["disable"]).unwrap_or_default();
                format!("agent {key:?} is disabled ({source})")
            }
            (None, Some(meant)) => format!("there is no agent {key:?}: did you mean {meant:?}?"),
            (None, None) => {
                let keys: Vec<_> = keys().take(20).collect();
                format!(
                    "there is no agent {key:?}; the agents are: {}",
                    keys.join(", ")
                )
            }
        };
        let error = NamedError::new(names::agent::NOT_FOUND, message).with("agent", key);
        suggestion
            .into_iter()
            .fold(error, |error, meant| error.with("suggestion", meant))
    }

    pub(super) fn default_agent<'a>(&'a self, settings: &'a Settings) -> Result<&'a str> {
        if let Some((key, source)) = &settings.default_agent {
            return match self.chosen("default_agent", key, source)?.can_be_default() {
                true => Ok(key),
                false => Err(invalid(
                    source,
                    "default_agent",
                    key,
                    "a primary agent that is not hidden",
                )),
            };
        }
        // An invalid `build` must not hand the session to some other agent.
        if self
            .0
            .get(BUILD)
            .is_some_and(|build| build.skipped.is_some())
        {
            return Err(self.not_found(BUILD));
        }
        let candidates = self.usable().filter(|(_, draft)| draft.can_be_default());
        let first = candidates.min_by_key(|(key, draft)| {
            (
                *key != BUILD,
                *key != PLAN,
                *key == EXPLORE,
                draft.agent.mode() != Mode::Primary,
            )
        });
        first.map(|(key, _)| key).ok_or_else(|| {
            let message = "no primary agent is enabled: enable `build`, or define one";
            NamedError::new(names::agent::NOT_FOUND, message)
        })
    }

    pub(super) fn executor<'a>(&'a self, settings: &'a Settings) -> Result<&'a str> {
        match &settings.executor {
            Some((key, source)) => self.chosen("executor", key, source).map(|_| key.as_str()),
            None if self.0.get(BUILD).is_some_and(Draft::is_disabled) => {
                self.default_agent(settings)
            }
            None => self.get(BUILD).map(|_| BUILD),
        }
    }

    fn chosen(&self, setting: &str, key: &str, source: &Source) -> Result<&Draft> {
        self.get(key).map_err(|error| {
            let message = format!("`{setting}` cannot be used: {}", error.message());
            located(error.with_message(message).with("field", setting), source)
        })
    }
}
