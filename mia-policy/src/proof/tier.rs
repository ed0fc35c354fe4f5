//! The tables that have a say on a subject, and the ways in which each can give an answer.

use std::collections::HashMap;
use std::sync::Arc;

use crate::Action;
use crate::rules::{RuleId, Space, Table};
use crate::wildcard::Wildcard;

pub(super) struct Tier {
    table: Arc<Table>,
    space: Space,
    /// False if it is about the subject's folder, in patterns that mean something else for the subject.
    is_exact: bool,
    rules_by_form: HashMap<Wildcard, Vec<RuleId>>,
}

/// Wildcards that a subject is to match: the question's, or one for each rule of a tier's case.
pub(super) struct Choice<'t> {
    pub(super) wildcards: Vec<&'t Wildcard>,
    case: Option<(&'t Tier, Vec<RuleId>)>,
}

impl Tier {
    pub(super) fn new(table: Arc<Table>, space: Space, is_exact: bool) -> Self {
        let mut rules_by_form = HashMap::<_, Vec<_>>::new();
        for (rule, form) in table.index(space).patterns.iter().filter(|_| is_exact) {
            rules_by_form.entry(form.clone()).or_default().push(*rule);
        }
        Self {
            table,
            space,
            is_exact,
            rules_by_form,
        }
    }

    pub(super) fn singles(&self) -> usize {
        self.table.index(self.space).singles
    }

    /// The mildest and the strictest action that the subject may get.
    pub(super) fn range(&self, subject: &str) -> (Action, Action) {
        if !self.is_exact {
            let strictest = self
                .table
                .configured_restriction()
                .map_or(Action::Ask, |it| it.action);
            return (self.table.mildest().action, strictest);
        }
        let action = self.table.judge(subject, self.space).action;
        (action, action)
    }

    pub(super) fn choices(&self, is_wanted: impl Fn(Action) -> bool) -> Vec<Choice<'_>> {
        let mut cases = self.table.cases();
        cases.retain(|case| is_wanted(self.table.resolve(case).action));
        if !self.is_exact && !cases.is_empty() {
            cases.push(Vec::new());
        }
        let choices = cases.iter().flat_map(|case| {
            let forms = forms_of(&self.table, case, self.space).into_iter();
            forms.map(|wildcards| Choice {
                wildcards,
                case: Some((self, case.clone())),
            })
        });
        choices.collect()
    }
}

impl<'t> Choice<'t> {
    pub(super) fn of(wildcard: &'t Wildcard) -> Self {
        Self {
            wildcards: vec![wildcard],
            case: None,
        }
    }

    /// A quick test: `false` means that the two need not be tried together.
    pub(super) fn goes_with(&self, other: &Self) -> bool {
        let overlaps = |own: &&Wildcard| other.wildcards.iter().all(|it| own.may_overlap(it));
        self.wildcards.iter().all(overlaps)
            && !self.is_overruled_by(other)
            && !other.is_overruled_by(self)
    }

    /// Whether the tier has one of `other`'s wildcards in a rule that beats this case. Then another
    /// case stands for these subjects. Two versions of a policy share most rules, so this is common.
    fn is_overruled_by(&self, other: &Self) -> bool {
        let Some((tier, case)) = &self.case else {
            return false;
        };
        let mut twins = other
            .wildcards
            .iter()
            .filter_map(|it| tier.rules_by_form.get(*it))
            .flatten();
        twins.any(|&twin| {
            let mut both = [&case[..], &[twin]].concat();
            both.sort_unstable();
            tier.table.resolve(&both) != tier.table.resolve(case)
        })
    }
}

/// Each way to pick one wildcard for every rule of a case.
pub(super) fn forms_of<'t>(
    table: &'t Table,
    case: &[RuleId],
    space: Space,
) -> Vec<Vec<&'t Wildcard>> {
    case.iter().fold(vec![Vec::new()], |picks, &rule| {
        let forms = table.index(space).forms_of(rule);
        let longer = |pick: Vec<&'t Wildcard>| {
            forms
                .iter()
                .map(move |(_, form)| [&pick[..], &[form]].concat())
        };
        picks.into_iter().flat_map(longer).collect()
    })
}
