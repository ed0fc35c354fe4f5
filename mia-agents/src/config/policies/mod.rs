//! Builds each agent's policy, on first use.

mod read_only;
mod untrusted;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use mia_errors::Result;
use mia_policy::{Policy, Rule, Workspace};

use super::draft::Drafts;
use super::settings::Settings;
use crate::agent::builtin::{PLAN, built_in};

/// What one stack of layers says about permissions.
#[derive(Clone)]
pub(super) struct Stack {
    /// Each file's top-level rules.
    shared: Vec<Vec<Rule>>,
    pub drafts: Arc<Drafts>,
    settings: Settings,
    /// The folders that hold the user's config and the store.
    protected: Vec<PathBuf>,
    workspace: Workspace,
    read_only: OnceLock<Vec<String>>,
}

impl Stack {
    pub(super) fn new(
        shared: Vec<Vec<Rule>>,
        drafts: Drafts,
        settings: Settings,
        protected: Vec<PathBuf>,
        workspace: Workspace,
    ) -> Self {
        Self {
            shared,
            drafts: Arc::new(drafts),
            settings,
            protected,
            workspace,
            read_only: OnceLock::new(),
        }
    }

    /// The policy of an agent, or with no key that of one that has no rules of its own.
    fn policy(&self, key: Option<&str>) -> Result<Policy> {
        match key {
            Some(PLAN) => self.build(key, self.read_only.get_or_init(|| self.find_read_only())),
            _ => self.build(key, &[]),
        }
    }

    /// `delegates` are exempt from the agent's built-in limit on `task`.
    fn build(&self, key: Option<&str>, delegates: &[String]) -> Result<Policy> {
        let mut builder = Policy::builder().defaults().guard(self.settings.guard);
        builder = self
            .protected
            .iter()
            .fold(builder, |builder, path| builder.protect(path));
        builder = self
            .shared
            .iter()
            .fold(builder, |builder, rules| builder.layer(rules.clone()));
        let mut exempt = delegates
            .iter()
            .map(|key| built_in(Rule::allow("task", key)));
        let draft = key.and_then(|key| self.drafts.0.get(key));
        for layer in draft.iter().flat_map(|draft| &draft.layers) {
            builder = builder.limits(layer.limits.iter().cloned().chain(&mut exempt));
            builder = builder.layer(layer.rules.clone());
        }
        builder.build()
    }
}

#[derive(Clone)]
pub(super) struct Policies {
    stack: Stack,
    /// The stack without the project, if that is untrusted.
    baseline: Option<Stack>,
    /// The host's ceilings and the files' `policies`.
    pub bounds: Vec<Policy>,
    built: BTreeMap<String, OnceLock<Result<Policy>>>,
}

impl Policies {
    pub(super) fn new(stack: Stack, baseline: Option<Stack>, bounds: Vec<Policy>) -> Self {
        let built = stack
            .drafts
            .usable()
            .map(|(key, _)| (key.to_owned(), OnceLock::new()));
        Self {
            built: built.collect(),
            stack,
            baseline,
            bounds,
        }
    }

    pub(super) fn of(&self, key: &str) -> Result<&Policy> {
        let cell = self
            .built
            .get(key)
            .ok_or_else(|| self.stack.drafts.not_found(key))?;
        let built = cell.get_or_init(|| {
            let (policy, trust_bounds) = (self.stack.policy(Some(key))?, self.trust_bounds(key)?);
            let bounds = trust_bounds.iter().chain(&self.bounds);
            Ok(bounds.fold(policy, |policy, bound| policy.bounded_by(bound)))
        });
        built.as_ref().map_err(Clone::clone)
    }
}
