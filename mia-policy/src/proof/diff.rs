//! What one policy permits that another does not.

use std::collections::HashSet;
use std::ops::ControlFlow::{Break, Continue};

use super::report::{OUT_OF_WORK, unconfirmed};
use super::search::{Goal, Search, Work};
use super::{Finding, FindingKind, Proof, Prover, Report, permissions, probes};
use crate::request::{BASH, canonical, takes_path};
use crate::wildcard::{OutOfWork, Wildcard};
use crate::{Action, Policy, Request, Rule, wildcard_matches};

/// More would not be read.
const MAX_FINDINGS: usize = 200;

/// Widenings, one for each pair of a rule that decides now and a rule that decided before.
struct Widenings<'a> {
    prover: &'a Prover,
    base: &'a Policy,
    most: usize,
    seen: HashSet<(Option<Rule>, Option<Rule>)>,
    findings: Vec<Finding>,
    doubt: Option<Request>,
}

impl Prover {
    /// No request gets a milder answer from this policy than from `base`.
    pub fn no_wider_than(&self, base: &Policy) -> Proof {
        match self.widenings(base, 1).into_iter().next() {
            Some(Finding {
                request: Some(request),
                ..
            }) => {
                let before = base.decide(&request, &self.workspace);
                let after = self.policy.decide(&request, &self.workspace);
                Proof {
                    reason: Some(format!("the answer was {}", before.action())),
                    ..Proof::refuted(request, after)
                }
            }
            Some(unknown) => Proof::unknown(unknown.message),
            None => Proof::proven(),
        }
    }

    /// What this policy newly allows, or newly asks about instead of denying, next to `base`.
    pub fn diff(&self, base: &Policy) -> Report {
        self.widenings(base, MAX_FINDINGS).into_iter().collect()
    }

    fn widenings(&self, base: &Policy, most: usize) -> Vec<Finding> {
        let mut widenings = Widenings {
            prover: self,
            base,
            most,
            seen: HashSet::new(),
            findings: Vec::new(),
            doubt: None,
        };
        let unknown = match widenings.find(&Work::new(self.work_limit)) {
            Ok(()) => widenings
                .doubt
                .filter(|_| widenings.findings.is_empty())
                .map(|it| unconfirmed(&it)),
            Err(OutOfWork) => Some(OUT_OF_WORK.to_owned()),
        };
        let unknown = unknown.map(|message| Finding::new(FindingKind::Unknown, message));
        widenings.findings.into_iter().chain(unknown).collect()
    }
}

impl Widenings<'_> {
    fn find(&mut self, work: &Work) -> Result<(), OutOfWork> {
        let Prover {
            policy, workspace, ..
        } = self.prover;
        for permission in &permissions::classes(&[policy, self.base], "*", work)? {
            if self.is_unchanged(permission) {
                continue;
            }
            for (most, least) in [(Action::Allow, Action::Ask), (Action::Ask, Action::Deny)] {
                let goal = Goal {
                    at_most: Some((policy, most)),
                    at_least: Some((self.base, least)),
                };
                let search = Search::new(permission, goal, workspace, work);
                let step = search.each("*", search.spaces(), &mut |subject, _| {
                    match search.confirm(subject)? {
                        Some(request) => self.add(request),
                        None if self.doubt.is_some() || probes::is_guarded(&search, subject) => {}
                        None => self.doubt = search.readable(subject).next(),
                    }
                    Ok(if self.findings.len() < self.most {
                        Continue(())
                    } else {
                        Break(())
                    })
                })?;
                if step.is_break() {
                    return Ok(());
                }
                if permission == BASH && most == Action::Allow {
                    self.past_the_guard(&search)?;
                    self.preparations(&search)?;
                }
            }
        }
        Ok(())
    }

    /// Whether every set of rules in the base has a twin now, as far as `permission` goes.
    fn is_unchanged(&self, permission: &str) -> bool {
        let anchors = takes_path(permission).then_some(&self.prover.workspace.anchors);
        self.base.sets.iter().all(|old| {
            self.prover.policy.sets.iter().any(|new| {
                (new.guard || !old.guard || permission != BASH)
                    && new
                        .table(permission, anchors)
                        .is_like(&old.table(permission, anchors))
            })
        })
    }

    /// Rules can agree while the guard differs: it is off now, or a rule spells out a danger.
    fn past_the_guard(&mut self, search: &Search) -> Result<(), OutOfWork> {
        let policy = &self.prover.policy;
        let has_guard = |policy: &Policy| policy.sets.iter().any(|set| set.guard);
        if !has_guard(self.base) {
            return Ok(());
        }
        for rule in policy
            .rules()
            .filter(|rule| rule.action == Action::Allow)
            .filter(is_about_bash)
        {
            let mut found = None;
            for form in Wildcard::forms(&rule.pattern) {
                let _ = search.work.texts(&[&form], 0, &mut |subject| {
                    let request = search.readable(subject).next();
                    found = found
                        .take()
                        .or(request.filter(|it| search.meets_goal(it).unwrap_or(false)));
                    Ok(Break(()))
                })?;
            }
            for shape in probes::DESTRUCTIVE {
                let mark = shape.rsplit(' ').next().unwrap_or(shape);
                if found.is_none() && (!has_guard(policy) || rule.pattern.contains(mark)) {
                    found = probes::of_shape(search, &rule.pattern, shape)?;
                }
            }
            found.into_iter().for_each(|request| self.add(request));
        }
        Ok(())
    }

    /// Dropping a rule that names `cd` frees it, even if a catch-all says what that rule said.
    fn preparations(&mut self, search: &Search) -> Result<(), OutOfWork> {
        let rules = self
            .base
            .rules()
            .filter(|rule| rule.action > Action::Allow && !rule.is_catch_all());
        for rule in rules.filter(is_about_bash) {
            probes::preparation(search, &rule.pattern)?
                .into_iter()
                .for_each(|request| self.add(request));
        }
        Ok(())
    }

    fn add(&mut self, request: Request) {
        let [after, before] =
            [&self.prover.policy, self.base].map(|it| it.decide(&request, &self.prover.workspace));
        if !self
            .seen
            .insert((after.rule().cloned(), before.rule().cloned()))
        {
            return;
        }
        let by = |decision: &crate::Decision| match decision
            .deciding_part()
            .map(|part| (part.cause, &part.rule))
        {
            Some((crate::Cause::Guard, _)) => "by the destructive guard".to_owned(),
            Some((_, Some(rule))) => format!("by the rule {rule}"),
            _ => "by no rule".to_owned(),
        };
        let message = format!(
            "{request} was {} {}, and is now {} {}",
            before.action(),
            by(&before),
            after.action(),
            by(&after)
        );
        self.findings.push(Finding {
            rule: after.rule().cloned(),
            request: Some(request),
            ..Finding::new(FindingKind::Widening, message)
        });
    }
}

fn is_about_bash(rule: &&Rule) -> bool {
    wildcard_matches(&canonical(&rule.permission).to_lowercase(), BASH)
}
