//! An untrusted project cannot loosen anything, because each policy is bounded by what the user's
//! and the host's layers alone would give.

use std::collections::{BTreeMap, BTreeSet};

use mia_errors::{NamedError, Result, names};
use mia_policy::{Finding, Policy, Prover, Rule, Source};

use super::Policies;
use crate::agent::builtin::{built_in, is_new_delegate_of_plan};
use crate::config::pass::waits_for_trust;
use crate::config::patch::located;

/// Keeps a start quick whatever a project holds. Past it, a report says "perhaps".
const WORK_LIMIT: usize = 200_000;

impl Policies {
    pub(super) fn trust_bounds(&self, key: &str) -> Result<Vec<Policy>> {
        let (ours, Some(theirs)) = (&self.stack, &self.baseline) else {
            return Ok(Vec::new());
        };
        // The user may have chosen one of the project's agents, which is not in the baseline.
        let default = theirs.drafts.default_agent(&theirs.settings);
        let default = default.or_else(|_| theirs.drafts.implicit_default()).ok();
        let own = theirs.drafts.0.get(key);
        // An agent that the project adds, or puts in charge, stands in for one of the user's.
        let mut stands_for = BTreeSet::from([own.map_or(default, |_| Some(key))]);
        if ours
            .drafts
            .default_agent(&ours.settings)
            .is_ok_and(|chosen| chosen == key)
        {
            stands_for.insert(default);
        }
        if ours
            .drafts
            .executor(&ours.settings)
            .is_ok_and(|chosen| chosen == key)
        {
            stands_for.insert(theirs.drafts.executor(&theirs.settings).ok().or(default));
        }
        let mut bounds = stands_for
            .iter()
            .map(|key| theirs.policy(*key))
            .collect::<Result<Vec<_>>>()?;
        if stands_for.contains(&None) {
            let reason =
                "the project is not trusted, and there is no agent of yours to compare with";
            bounds.push(Policy::ceiling([built_in(
                Rule::ask("*", "*").with_reason(reason),
            )]));
        }
        // The project's agents may do what the default agent may, so a more restricted one asks
        // before it delegates to them.
        if own.is_some_and(|draft| !draft.layers.is_empty()) && default != Some(key) {
            let added = ours.drafts.usable().filter(|(added, draft)| {
                draft.agent.mode().is_subagent() && !theirs.drafts.0.contains_key(*added)
            });
            let reason = "an untrusted project defines that agent";
            let asks =
                added.map(|(added, _)| built_in(Rule::ask("task", added).with_reason(reason)));
            bounds.push(Policy::ceiling(asks));
        }
        Ok(bounds)
    }

    /// A report for each rule or agent that would allow more if the project were trusted.
    pub(in crate::config) fn held_back(&self) -> Vec<NamedError> {
        let mut reports = BTreeMap::new();
        for (key, draft) in self
            .stack
            .drafts
            .usable()
            .filter(|_| self.baseline.is_some())
        {
            let (Ok(written), Ok(bounds)) = (self.stack.policy(Some(key)), self.trust_bounds(key))
            else {
                continue;
            };
            let prover = Prover::new(&written, &self.stack.workspace).with_work_limit(WORK_LIMIT);
            let widenings = bounds.iter().flat_map(|bound| {
                let findings = prover.diff(bound).findings.into_iter();
                findings.filter(|it| {
                    !is_new_delegate_of_plan(&draft.agent, it, bound, &self.stack.workspace)
                })
            });
            let widenings: Vec<_> = widenings.collect();
            let permission = |it: &Finding| Some(it.request.as_ref()?.permission.clone());
            let of_rules = widenings.iter().filter(|it| written_at(it).is_some());
            let explained: BTreeSet<_> = of_rules.filter_map(permission).collect();
            for finding in widenings {
                let source = written_at(&finding);
                // A rule that lifts a denial also uncovers the defaults beneath it, which ask.
                if source.is_none()
                    && permission(&finding).is_some_and(|it| explained.contains(&it))
                {
                    continue;
                }
                let source = source.unwrap_or_else(|| draft.source.clone());
                let what = match finding.request {
                    Some(request) => format!("give {key:?} a milder answer to {request}"),
                    None => format!("change the rules of {key:?}, perhaps to milder ones"),
                };
                let message = format!("a permission {}", waits_for_trust(&what));
                let report = located(NamedError::new(names::config::HELD_BACK, message), &source);
                let place = match source {
                    Source::File { path, line, .. } => Some((path, line)),
                    _ => None,
                };
                reports
                    .entry(place)
                    .or_insert_with(|| report.with("agent", key));
            }
        }
        reports.into_values().collect()
    }
}

/// Where the rule behind a finding is written, unless it is built in.
fn written_at(finding: &Finding) -> Option<Source> {
    let source = finding.rule.as_ref().map(|rule| rule.source.clone());
    source.filter(|it| *it != Source::BuiltIn)
}
