use std::path::Path;

use mia_errors::{NamedError, Result, names};

use crate::rules::{LayerKind, RuleSet};
use crate::{Policy, Rule, Workspace, defaults};

/// Room for 10,000 rules of an agent's, and those that are built in.
const MAX_RULES: usize = 10_200;

/// Collects rules, weakest first. See [`Policy::builder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct PolicyBuilder {
    layers: Vec<(LayerKind, Vec<Rule>)>,
    protected: Vec<String>,
    guard: bool,
}

impl PolicyBuilder {
    pub(crate) fn new() -> Self {
        Self {
            layers: Vec::new(),
            protected: Vec::new(),
            guard: true,
        }
    }

    /// Adds the built-in defaults: allow everything, but ask before leaving the project, reading a
    /// likely secret, or changing mia's config or git's hooks and config.
    pub fn defaults(self) -> Self {
        self.add(LayerKind::Defaults, [])
    }

    /// Makes the [defaults](Self::defaults) ask before this file, or anything in this folder, is
    /// changed. A relative path starts at the project's root.
    pub fn protect(mut self, path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        let name = match path.is_absolute() {
            true => Workspace::real_name(path),
            false => path.to_string_lossy().trim_end_matches('/').to_owned(),
        };
        self.protected.extend([format!("{name}/*"), name]);
        self
    }

    /// Adds one file's rules. A catch-all (`*`) among them does not lift what an earlier layer
    /// restricted by a narrower pattern, unless both rules come from the same file.
    pub fn layer(self, rules: impl IntoIterator<Item = Rule>) -> Self {
        self.add(LayerKind::File, rules)
    }

    /// Adds limits, which can only tighten what came before. What comes after can lift them.
    pub fn limits(self, rules: impl IntoIterator<Item = Rule>) -> Self {
        self.add(LayerKind::Limits, rules)
    }

    /// Appends rules. The last match wins, with no exception.
    pub fn rules(self, rules: impl IntoIterator<Item = Rule>) -> Self {
        self.add(LayerKind::Plain, rules)
    }

    /// Switches the destructive guard, which is on by default.
    pub fn guard(mut self, on: bool) -> Self {
        self.guard = on;
        self
    }

    /// Fails with `policy.invalid_rule` if a rule has no permission, or there are too many.
    pub fn build(self) -> Result<Policy> {
        let rules = || self.layers.iter().flat_map(|(_, rules)| rules);
        let invalid = |message| Err(NamedError::new(names::policy::INVALID_RULE, message));
        if let Some(rule) = rules().find(|rule| rule.permission.trim().is_empty()) {
            return invalid(format!(
                "the rule for {:?} ({}) has no permission; name one, or write `*` for all",
                rule.pattern, rule.source
            ));
        }
        match rules().count() {
            0..=MAX_RULES => Ok(self.finish()),
            count => invalid(format!(
                "{count} rules are more than the 10,000 that a policy holds; merge some with wildcards"
            )),
        }
    }

    pub(crate) fn finish(self) -> Policy {
        let layers = self.layers.into_iter().map(|(kind, rules)| match kind {
            LayerKind::Defaults => (kind, defaults::rules(&self.protected)),
            _ => (kind, rules),
        });
        Policy::of(RuleSet::new(layers, self.guard))
    }

    fn add(mut self, kind: LayerKind, rules: impl IntoIterator<Item = Rule>) -> Self {
        self.layers.push((kind, rules.into_iter().collect()));
        self
    }
}
