//! Rules that can never decide, here or in OpenCode.

use std::ops::ControlFlow::{Break, Continue};

use super::report::OUT_OF_WORK;
use super::search::{Goal, Search, Work};
use super::tier::forms_of;
use super::{Finding, FindingKind, Prover, Report, permissions, probes};
use crate::request::{BASH, EDIT, READ, canonical, takes_path};
use crate::rules::{RuleId, RuleSet, Space, Table};
use crate::wildcard::{OutOfWork, Wildcard};
use crate::{Request, Rule, Source, wildcard_matches};

impl Prover {
    /// The rules that can never decide, and those from OpenCode's files that work only here.
    /// Built-in rules and limits are not reported.
    pub fn dead_rules(&self) -> Report {
        let work = Work::new(self.work_limit);
        let found: Result<Vec<_>, OutOfWork> = self
            .policy
            .sets
            .iter()
            .map(|set| self.dead_in(set, &work))
            .collect();
        let unknown = |OutOfWork| vec![vec![Finding::new(FindingKind::Unknown, OUT_OF_WORK)]];
        found
            .unwrap_or_else(unknown)
            .into_iter()
            .flatten()
            .collect()
    }

    fn dead_in(&self, set: &RuleSet, work: &Work) -> Result<Vec<Finding>, OutOfWork> {
        let rules = set.rules();
        let is_exempt = |id: RuleId| rules[id].source == Source::BuiltIn || set.is_limit(id);
        let mut is_alive: Vec<_> = (0..rules.len()).map(is_exempt).collect();
        let names = permissions::classes(&[&self.policy], "*", work)?;
        for permission in &names {
            let search = Search::new(permission, Goal::default(), &self.workspace, work);
            let table = set.table(
                permission,
                takes_path(permission).then_some(&self.workspace.anchors),
            );
            for &space in search.spaces() {
                mark_alive(&search, &table, space, &mut is_alive)?;
            }
        }
        let mut findings = Vec::new();
        for (rule, is_alive) in rules.iter().zip(is_alive) {
            findings.extend(match is_alive {
                false => Some(self.dead(rule, set, &names, work)?),
                true => self
                    .spans_commands(rule)
                    .or_else(|| not_in_opencode(rule, set)),
            });
        }
        Ok(findings)
    }

    /// Says what decides instead, on a request that the rule was meant for.
    fn dead(
        &self,
        rule: &Rule,
        set: &RuleSet,
        names: &[String],
        work: &Work,
    ) -> Result<Finding, OutOfWork> {
        let key = canonical(&rule.permission).to_lowercase();
        let mut finding = Finding::new(
            FindingKind::DeadRule,
            format!("the rule {rule} never decides: its pattern matches no request"),
        );
        if let Some(permission) = names.iter().find(|name| wildcard_matches(&key, name)) {
            let search = Search::new(permission, Goal::default(), &self.workspace, work);
            let table = set.table(
                permission,
                takes_path(permission).then_some(&self.workspace.anchors),
            );
            let _ = search.each(&rule.pattern, search.spaces(), &mut |subject, space| {
                let request = search.readable(subject).next();
                if let (Some(other), Some(request)) =
                    (table.rule(table.judge(subject, space)), request)
                {
                    finding.message = format!(
                        "the rule {rule} never decides: {request}, for one, is decided by {other}"
                    );
                    finding.request = Some(request);
                }
                Ok(Break(()))
            })?;
        }
        Ok(Finding {
            rule: Some(rule.clone()),
            ..finding
        })
    }

    /// A shell pattern such as `curl * | sh` describes a line, but rules see one command at a time.
    fn spans_commands(&self, rule: &Rule) -> Option<Finding> {
        let line = rule.pattern.replace(['*', '?'], "x");
        let spans = canonical(&rule.permission) == BASH
            && probes::spans_commands(&rule.pattern, &self.workspace);
        let message = format!(
            "the rule {rule} never meets the line that it describes, since each command is judged alone; write a rule for each"
        );
        spans.then(|| Finding {
            rule: Some(rule.clone()),
            request: Some(Request::new(BASH, line)),
            ..Finding::new(FindingKind::DeadRule, message)
        })
    }
}

fn mark_alive(
    search: &Search,
    table: &Table,
    space: Space,
    is_alive: &mut [bool],
) -> Result<(), OutOfWork> {
    let frame = search.frame(space);
    let anything = Wildcard::new("*");
    let index = table.index(space);
    for case in table.cases() {
        let decider = table.resolve(&case).rule;
        for choice in forms_of(table, &case, space) {
            if case.iter().chain(&decider).all(|&rule| is_alive[rule]) {
                break;
            }
            let wildcards: Vec<_> = choice
                .into_iter()
                .chain(&frame)
                .chain([&anything])
                .collect();
            let _ = search
                .work
                .texts(&wildcards, index.singles, &mut |subject| {
                    if !search.is_subject(subject, space) {
                        return Ok(Continue(()));
                    }
                    let matching = index.matching(subject);
                    let ruling = table.resolve(&matching);
                    ruling
                        .rule
                        .into_iter()
                        .for_each(|rule| is_alive[rule] = true);
                    // An exception to a restriction can matter, though a later catch-all is named.
                    for &rule in &case {
                        let others: Vec<_> = matching
                            .iter()
                            .copied()
                            .filter(|&other| other != rule)
                            .collect();
                        is_alive[rule] |= table.resolve(&others).action != ruling.action;
                    }
                    Ok(if ruling.rule == decider {
                        Break(())
                    } else {
                        Continue(())
                    })
                })?;
        }
    }
    Ok(())
}

fn not_in_opencode(rule: &Rule, set: &RuleSet) -> Option<Finding> {
    let path = rule.file()?;
    let is_opencodes = path.iter().rev().take(4).any(|name| {
        matches!(
            name.to_str(),
            Some("opencode" | ".opencode" | "opencode.json" | "opencode.jsonc")
        )
    });
    let permission = canonical(&rule.permission);
    if !is_opencodes || !matches!(permission, READ | EDIT) {
        return None;
    }
    let is_anchored = ["/", "~", "$HOME", "./"]
        .iter()
        .any(|start| rule.pattern.starts_with(start));
    let at_root = rule
        .pattern
        .strip_prefix("**/")
        .map(|rest| rest.replace(['*', '?'], "x"));
    let covers = |other: &Rule, path: &str| {
        canonical(&other.permission) == permission
            && other.action == rule.action
            && wildcard_matches(&other.pattern, path)
    };
    let missed = at_root.filter(|path| !set.rules().iter().any(|other| covers(other, path)));
    let why = match &missed {
        Some(path) => format!("it misses {path:?} at the root"),
        None if is_anchored => {
            "paths are relative to the root there, so it never matches".to_owned()
        }
        None => return None,
    };
    Some(Finding {
        rule: Some(rule.clone()),
        request: missed.map(|path| Request::new(permission, path)),
        ..Finding::new(
            FindingKind::NotInOpenCode,
            format!("the rule {rule} works here, but not in OpenCode: {why}"),
        )
    })
}
