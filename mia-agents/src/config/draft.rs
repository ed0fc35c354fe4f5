//! Folds every layer's word on an agent into one definition.

use std::collections::BTreeMap;

use mia_errors::{Issue, NamedError, Result, names};
use mia_policy::{Rule, Source};
use serde_json::Value;

use super::document::{nearest, same_key};
use super::layer::Origin;
use super::patch::{Patch, invalid, located};
use super::provider::Providers;
use super::rules::{MAX_RULES, too_many};
use super::settings::Settings;
use crate::agent::builtin::{self, BUILD, EXPLORE, PLAN};
use crate::agent::{Agent, Mode};

const MAX_AGENTS: usize = 1000;
const MAX_LIMIT_CASES: usize = 256;

/// OpenCode's own helpers. Entries that tune them must not turn into agents that people see.
const OPENCODE_HELPERS: [&str; 3] = ["compaction", "summary", "title"];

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
    is_in_charge: bool,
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
            is_in_charge: false,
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
        set(&mut old.retries, new.retries);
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
        self.is_in_charge |= patch.is_in_charge;
    }

    /// Why the agent's policy would be too large, if it would.
    fn excess(&self, shared_rules: usize) -> Option<String> {
        let limits = self
            .agent
            .limits
            .iter()
            .filter(|it| it.source != Source::BuiltIn);
        let count = shared_rules + self.agent.rules.len() + limits.count();
        // A policy weighs each pattern of one layer's limits against each of every other's.
        let patterns =
            |layer: &RuleLayer| layer.limits.iter().filter(|it| it.pattern != "*").count();
        let cases = self.layers.iter().fold(1_usize, |cases, layer| {
            cases.saturating_mul(patterns(layer) + 1)
        });
        match (count > MAX_RULES, cases > MAX_LIMIT_CASES) {
            (true, _) => Some(format!("it {}", too_many(count))),
            (_, true) => {
                Some("its tool lists hold too many patterns: write them under `permission`".into())
            }
            _ => None,
        }
    }

    fn finish(&mut self, shared_rules: usize) {
        let excess = self
            .excess(shared_rules)
            .map(|it| NamedError::new(names::config::INVALID_FIELD, it));
        self.problems
            .extend(excess.map(|error| located(error, &self.source)));
        let key = self.agent.key();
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
    ) -> Result<Self> {
        let built_in =
            builtin::all().map(|it| Patch::from_code(it, Origin::HOST, Source::BuiltIn, providers));
        let mut drafts = BTreeMap::new();
        for patch in built_in.into_iter().chain(patches) {
            if drafts.len() == MAX_AGENTS && !drafts.contains_key(patch.agent.key()) {
                let message = "this is one agent more than the limit of 1,000";
                return Err(located(
                    NamedError::new(names::config::INVALID_FIELD, message),
                    &patch.source,
                ));
            }
            let draft = drafts.entry(patch.agent.key().to_owned());
            draft.or_insert_with(|| Draft::new(&patch)).apply(patch);
        }
        drafts
            .values_mut()
            .for_each(|draft| draft.finish(shared_rules));
        Ok(Self(drafts))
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
        self.implicit_default()
    }

    /// The default agent where no setting names one.
    pub(super) fn implicit_default(&self) -> Result<&str> {
        let mut in_charge = self.0.iter().filter(|(_, draft)| {
            draft.is_in_charge && (draft.can_be_default() || draft.skipped.is_some())
        });
        let meant = in_charge.next().map_or(BUILD, |(key, _)| key.as_str());
        // An invalid agent must not hand the session to some other one.
        if self.0.get(meant).is_some_and(|it| it.skipped.is_some()) {
            return Err(self.not_found(meant));
        }
        let candidates = self.usable().filter(|(_, draft)| draft.can_be_default());
        let first = candidates.min_by_key(|(key, draft)| {
            (
                *key != meant,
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
