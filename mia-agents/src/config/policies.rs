//! Builds each agent's policy, on first use.
//!
//! An untrusted project cannot loosen anything, because each policy is bounded by what the user's
//! and the host's layers alone would give.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use mia_errors::{NamedError, Result, names};
use mia_policy::{Action, Policy, Request, Rule, Workspace, bash};

use super::draft::{Draft, Drafts, located};
use super::pass::waits_for_trust;
use super::settings::Settings;
use crate::agent::builtin::{PLAN, built_in};

/// What one stack of layers says about permissions.
#[derive(Clone)]
pub(super) struct Stack {
    /// Each file's top-level rules.
    pub shared: Vec<Vec<Rule>>,
    pub drafts: Arc<Drafts>,
    pub settings: Settings,
}

#[derive(Clone)]
pub(super) struct Policies {
    stack: Stack,
    /// The stack without the project, if that is untrusted.
    baseline: Option<Stack>,
    /// The host's ceilings and the files' `policies`.
    bounds: Vec<Policy>,
    protected: Vec<PathBuf>,
    workspace: Workspace,
    built: BTreeMap<String, OnceLock<Result<Policy>>>,
    read_only: OnceLock<Vec<String>>,
}

impl Policies {
    pub(super) fn new(
        stack: Stack,
        baseline: Option<Stack>,
        bounds: Vec<Policy>,
        protected: Vec<PathBuf>,
        workspace: Workspace,
    ) -> Self {
        let built = stack
            .drafts
            .usable()
            .map(|(key, _)| (key.to_owned(), OnceLock::new()));
        Self {
            built: built.collect(),
            stack,
            baseline,
            bounds,
            protected,
            workspace,
            read_only: OnceLock::new(),
        }
    }

    pub(super) fn of(&self, key: &str) -> Result<&Policy> {
        let cell = self
            .built
            .get(key)
            .ok_or_else(|| self.stack.drafts.not_found(key))?;
        let built = cell.get_or_init(|| {
            let bound = |policy: Policy, bound| policy.bounded_by(bound);
            Ok(self
                .bounds
                .iter()
                .fold(self.within_trust(key, self.delegates_of(key))?, bound))
        });
        built.as_ref().map_err(Clone::clone)
    }

    fn delegates_of(&self, key: &str) -> &[String] {
        match key {
            PLAN => self.read_only.get_or_init(|| self.find_read_only()),
            _ => &[],
        }
    }

    /// `delegates` are the agents that `plan` may delegate to.
    fn build(&self, stack: &Stack, draft: Option<&Draft>, delegates: &[String]) -> Result<Policy> {
        let mut builder = Policy::builder().defaults().guard(stack.settings.guard);
        builder = self
            .protected
            .iter()
            .fold(builder, |builder, path| builder.protect(path));
        builder = stack
            .shared
            .iter()
            .fold(builder, |builder, rules| builder.layer(rules.clone()));
        let is_plan = draft.is_some_and(|draft| draft.agent.key() == PLAN);
        for (index, layer) in draft.iter().flat_map(|draft| &draft.layers).enumerate() {
            let delegates = if is_plan && index == 0 {
                delegates
            } else {
                &[]
            };
            let opened = delegates
                .iter()
                .map(|key| built_in(Rule::allow("task", key)));
            builder = builder.limits(layer.limits.iter().cloned().chain(opened));
            builder = builder.layer(layer.rules.clone());
        }
        builder.build()
    }

    fn as_written(&self, key: &str, delegates: &[String]) -> Result<Policy> {
        self.build(&self.stack, self.stack.drafts.0.get(key), delegates)
    }

    fn within_trust(&self, key: &str, delegates: &[String]) -> Result<Policy> {
        let policy = self.as_written(key, delegates)?;
        let bounds = self.trust_bounds(key, delegates)?;
        Ok(bounds
            .iter()
            .fold(policy, |policy, bound| policy.bounded_by(bound)))
    }

    fn trust_bounds(&self, key: &str, delegates: &[String]) -> Result<Vec<Policy>> {
        let Some(baseline) = &self.baseline else {
            return Ok(Vec::new());
        };
        let (ours, theirs) = (&self.stack, baseline);
        let default = theirs.drafts.default_agent(&theirs.settings).ok();
        let own = theirs.drafts.0.get(key);
        // An agent that the project adds, or puts in charge, stands in for the user's.
        let mut models = BTreeSet::from([own.map_or(default, |_| Some(key))]);
        if ours
            .drafts
            .default_agent(&ours.settings)
            .is_ok_and(|chosen| chosen == key)
        {
            models.insert(default);
        }
        if ours
            .drafts
            .executor(&ours.settings)
            .is_ok_and(|chosen| chosen == key)
        {
            models.insert(theirs.drafts.executor(&theirs.settings).ok());
        }
        let bound = |model: Option<&str>| match model {
            Some(model) => self.build(baseline, baseline.drafts.0.get(model), delegates),
            // The user has no such agent to compare with, so everything asks.
            None => Ok(self
                .build(baseline, None, &[])?
                .bounded_by(&Policy::builder().build()?)),
        };
        let mut bounds = models.into_iter().map(bound).collect::<Result<Vec<_>>>()?;
        // The project's agents may do what the default agent may, so a more restricted one asks
        // before it delegates to them.
        if own.is_some_and(|draft| !draft.layers.is_empty()) && default != Some(key) {
            let added = ours.drafts.usable().filter(|(added, draft)| {
                let is_vetted = delegates.iter().any(|vetted| vetted == added);
                draft.agent.mode().is_subagent()
                    && !is_vetted
                    && !theirs.drafts.0.contains_key(*added)
            });
            let reason = "an untrusted project defines that agent";
            let asks =
                added.map(|(added, _)| built_in(Rule::ask("task", added).with_reason(reason)));
            bounds.push(Policy::ceiling(asks));
        }
        Ok(bounds)
    }

    /// The subagents that cannot edit, have no free shell, and delegate only to their like.
    fn find_read_only(&self) -> Vec<String> {
        let subagents = self
            .stack
            .drafts
            .usable()
            .filter(|(_, it)| it.agent.mode().is_subagent());
        let subagents: Vec<_> = subagents.map(|(key, _)| key).collect();
        let action = |policy: &Policy, request| policy.decide(&request, &self.workspace).action();
        let candidate = |key: &&'_ str| {
            let policy = self.within_trust(key, &[]).ok()?;
            let has_free_shell = action(&policy, bash("any-program")) == Action::Allow;
            // The key becomes a pattern, which must match no other agent.
            let is_read_only =
                policy.always_denies("edit") && !has_free_shell && !key.contains(['*', '?']);
            is_read_only.then(|| ((*key).to_owned(), policy))
        };
        let mut read_only: BTreeMap<_, _> = subagents.iter().filter_map(candidate).collect();
        loop {
            let others: Vec<_> = subagents
                .iter()
                .filter(|key| !read_only.contains_key(**key))
                .collect();
            let before = read_only.len();
            read_only.retain(|_, policy| {
                others
                    .iter()
                    .all(|other| action(policy, Request::new("task", **other)) == Action::Deny)
            });
            if read_only.len() == before {
                return read_only.into_keys().collect();
            }
        }
    }

    /// A report for each rule or agent that would allow more if the project were trusted.
    pub(super) fn held_back(&self) -> Vec<NamedError> {
        let mut reports = BTreeMap::new();
        for (key, draft) in self
            .stack
            .drafts
            .usable()
            .filter(|_| self.baseline.is_some())
        {
            let delegates = self.delegates_of(key);
            let (Ok(written), Ok(bounds)) = (
                self.as_written(key, delegates),
                self.trust_bounds(key, delegates),
            ) else {
                continue;
            };
            for bound in &bounds {
                for (request, rule) in self.widenings(&written, bound) {
                    let source = rule
                        .map(|rule| rule.source)
                        .filter(|it| *it != mia_policy::Source::BuiltIn);
                    let source = source.unwrap_or_else(|| draft.source.clone());
                    reports.entry(source.to_string()).or_insert_with(|| {
                        let message = format!(
                            "a permission {}",
                            waits_for_trust(&format!("let {key:?} {request}"))
                        );
                        located(NamedError::new(names::config::HELD_BACK, message), &source)
                            .with("agent", key)
                    });
                }
            }
        }
        reports.into_values().collect()
    }

    fn widenings(&self, written: &Policy, bound: &Policy) -> Vec<(Request, Option<Rule>)> {
        let probes = written
            .rules()
            .filter(|rule| rule.action != Action::Deny)
            .chain(bound.rules());
        let probes: BTreeSet<_> = probes
            .map(|rule| {
                (
                    rule.permission.replace('*', "x"),
                    rule.pattern.replace('*', "x"),
                )
            })
            .collect();
        let widened = probes.into_iter().filter_map(|(permission, subject)| {
            let request = Request::new(permission, subject);
            let theirs = bound.decide(&request, &self.workspace).action();
            let ours =
                (theirs > Action::Allow).then(|| written.decide(&request, &self.workspace))?;
            (ours.action() < theirs).then(|| (request, ours.rule().cloned()))
        });
        widened.collect()
    }
}
