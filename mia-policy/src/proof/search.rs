//! Looks for a subject with a wanted outcome.
//!
//! A subject's ruling is fixed by a [case](crate::rules::Table::cases): a few rules that it matches, and others
//! that it must not. For each case with the wanted outcome, [`Product`] lists the most general
//! subjects that match its rules. If none of them has that outcome, no subject has.

use std::cell::Cell;
use std::ops::ControlFlow::{self, Break, Continue};

use super::probes;
use super::tier::{Choice, Tier};
use crate::request::{BASH, EDIT, EXTERNAL_DIRECTORY, READ, takes_path};
use crate::rules::{Space, wildcards};
use crate::wildcard::{FILLER, OutOfWork, Product, Wildcard};
use crate::{Action, Policy, Request, Workspace};

/// What may stand for a filler in a counterexample, best first.
const STAND_INS: [&str; 7] = ["x", "y", "z", "q", "0", "_", "ж"];

/// The steps that a question has left.
pub(super) struct Work(Cell<usize>);

/// What a visitor of subjects says: go on, or stop.
pub(super) type Step = Result<ControlFlow<()>, OutOfWork>;

impl Work {
    pub(super) fn new(steps: usize) -> Self {
        Self(Cell::new(steps))
    }

    pub(super) fn spend(&self, steps: usize) -> Result<(), OutOfWork> {
        self.0
            .set(self.0.get().checked_sub(steps).ok_or(OutOfWork)?);
        Ok(())
    }

    /// Visits the most general texts that match all of `wildcards`.
    pub(super) fn texts(
        &self,
        wildcards: &[&Wildcard],
        singles: usize,
        visit: &mut dyn FnMut(&str) -> Step,
    ) -> Step {
        let mut product = Product::new(wildcards, singles);
        loop {
            let mut left = self.0.get();
            let text = product.next(&mut left);
            self.0.set(left);
            let Some(text) = text? else {
                return Ok(Continue(()));
            };
            self.spend(text.len())?;
            if visit(&text)?.is_break() {
                return Ok(Break(()));
            }
        }
    }
}

/// One policy is no stricter than an action, and another is no milder than one.
#[derive(Clone, Copy, Default)]
pub(super) struct Goal<'a> {
    pub(super) at_most: Option<(&'a Policy, Action)>,
    pub(super) at_least: Option<(&'a Policy, Action)>,
}

#[derive(Default)]
pub(super) struct Found {
    /// The ordinary evaluator agrees that this meets the goal.
    pub(super) confirmed: Option<Request>,
    /// This meets the goal by its rules alone, but the evaluator disagrees.
    pub(super) unconfirmed: Option<Request>,
}

pub(super) struct Search<'a> {
    pub(super) permission: &'a str,
    pub(super) goal: Goal<'a>,
    pub(super) workspace: &'a Workspace,
    pub(super) work: &'a Work,
}

impl<'a> Search<'a> {
    pub(super) fn new(
        permission: &'a str,
        goal: Goal<'a>,
        workspace: &'a Workspace,
        work: &'a Work,
    ) -> Self {
        Self {
            permission,
            goal,
            workspace,
            work,
        }
    }

    pub(super) fn spaces(&self) -> &'static [Space] {
        match self.permission {
            READ | EDIT => &[Space::Inside, Space::Outside],
            EXTERNAL_DIRECTORY => &[Space::Outside],
            _ => &[Space::Inside],
        }
    }

    /// Whether any subject matches `pattern`. Anything holds of none, which proves nothing.
    pub(super) fn has_subjects(&self, pattern: &str) -> Result<bool, OutOfWork> {
        let any = Search {
            goal: Goal::default(),
            ..*self
        };
        Ok(any
            .each(pattern, self.spaces(), &mut |_, _| Ok(Break(())))?
            .is_break())
    }

    pub(super) fn first(&self, pattern: &str) -> Result<Found, OutOfWork> {
        let mut found = Found::default();
        let _ = self.each(pattern, self.spaces(), &mut |subject, _| {
            found.confirmed = self.confirm(subject)?;
            if found.confirmed.is_none()
                && found.unconfirmed.is_none()
                && !probes::is_guarded(self, subject)
            {
                found.unconfirmed = self.readable(subject).next();
            }
            Ok(if found.confirmed.is_some() {
                Break(())
            } else {
                Continue(())
            })
        })?;
        Ok(found)
    }

    /// Ways to write a subject with fillers as a request.
    pub(super) fn readable(&self, subject: &str) -> impl Iterator<Item = Request> {
        let is_taken_for_home = takes_path(self.permission) && subject.starts_with('~');
        let start = if is_taken_for_home { "./" } else { "" };
        let stand_ins = STAND_INS.into_iter().take(if subject.contains(FILLER) {
            STAND_INS.len()
        } else {
            1
        });
        stand_ins.map(move |letter| {
            Request::new(
                self.permission,
                format!("{start}{}", subject.replace(FILLER, letter)),
            )
        })
    }

    /// A readable request for the subject, if the ordinary evaluator agrees that it meets the goal.
    pub(super) fn confirm(&self, subject: &str) -> Result<Option<Request>, OutOfWork> {
        for request in self.readable(subject) {
            if self.meets_goal(&request)? {
                return Ok(Some(request));
            }
        }
        Ok(None)
    }

    pub(super) fn meets_goal(&self, request: &Request) -> Result<bool, OutOfWork> {
        self.work.spend(100 + request.subject.len())?;
        let action = |policy: &Policy| policy.decide(request, self.workspace).action();
        Ok(self
            .goal
            .at_most
            .is_none_or(|(policy, most)| action(policy) <= most)
            && self
                .goal
                .at_least
                .is_none_or(|(policy, least)| action(policy) >= least))
    }

    /// Visits subjects that match `pattern` and meet the goal by their rules. If any subject does,
    /// at least one is visited.
    pub(super) fn each(
        &self,
        pattern: &str,
        spaces: &[Space],
        visit: &mut dyn FnMut(&str, Space) -> Step,
    ) -> Step {
        for &space in spaces {
            let asked = self.forms(pattern, space);
            let (mild, most) = self.tiers(self.goal.at_most, space);
            let (strict, least) = self.tiers(self.goal.at_least, space);
            let mut levels = vec![asked.iter().map(Choice::of).collect::<Vec<_>>()];
            let frame = self.frame(space);
            levels.extend(frame.iter().map(|frame| vec![Choice::of(frame)]));
            levels.extend(
                mild.iter()
                    .map(|tier| tier.choices(|action| action <= most)),
            );
            if !strict.is_empty() {
                levels.push(
                    strict
                        .iter()
                        .flat_map(|tier| tier.choices(|action| action >= least))
                        .collect(),
                );
            }
            let singles = mild.iter().chain(&strict).map(|tier| tier.singles()).max();
            let mut check = |subject: &str| {
                let meets_goal = self.is_subject(subject, space)
                    && mild.iter().all(|tier| tier.range(subject).0 <= most)
                    && (strict.is_empty()
                        || strict.iter().any(|tier| tier.range(subject).1 >= least));
                if meets_goal {
                    visit(subject, space)
                } else {
                    Ok(Continue(()))
                }
            };
            if self
                .combine(&levels, &mut Vec::new(), singles.unwrap_or(0), &mut check)?
                .is_break()
            {
                return Ok(Break(()));
            }
        }
        Ok(Continue(()))
    }

    /// Takes one choice from each level, and visits the texts that match all that was taken.
    fn combine<'t>(
        &self,
        levels: &'t [Vec<Choice<'t>>],
        taken: &mut Vec<&'t Choice<'t>>,
        singles: usize,
        visit: &mut dyn FnMut(&str) -> Step,
    ) -> Step {
        let Some((choices, later)) = levels.split_first() else {
            let wildcards: Vec<_> = taken.iter().flat_map(|it| &it.wildcards).copied().collect();
            return self.work.texts(&wildcards, singles, visit);
        };
        for choice in choices {
            self.work.spend(1)?;
            if taken.iter().all(|other| choice.goes_with(other)) {
                taken.push(choice);
                let step = self.combine(later, taken, singles, visit)?;
                taken.pop();
                if step.is_break() {
                    return Ok(step);
                }
            }
        }
        Ok(Continue(()))
    }

    fn forms(&self, pattern: &str, space: Space) -> Vec<Wildcard> {
        let anchors = takes_path(self.permission).then_some(&*self.workspace.anchors);
        match self.permission == EXTERNAL_DIRECTORY && !pattern.ends_with('*') {
            true => wildcards(
                &format!("{}/?", pattern.trim_end_matches('/')),
                space,
                anchors,
            ),
            false => wildcards(pattern, space, anchors),
        }
    }

    /// What every subject in `space` matches.
    pub(super) fn frame(&self, space: Space) -> Vec<Wildcard> {
        let mut folder = Wildcard::new("*/");
        folder.push_text("*");
        match (space, self.permission) {
            (Space::Inside, _) => Vec::new(),
            (Space::Outside, EXTERNAL_DIRECTORY) => vec![Wildcard::new("/*"), folder],
            (Space::Outside, _) => vec![Wildcard::new("/*")],
        }
    }

    /// Whether a request can have this subject. Each reason against is a pattern that the text
    /// matches, so a text that this one stands for fails too.
    pub(super) fn is_subject(&self, text: &str, space: Space) -> bool {
        let is_clean = |path: &str| path.split('/').all(|name| !matches!(name, "" | "." | ".."));
        match (self.permission, space) {
            (BASH, _) => !text.is_empty() && text.trim_matches(' ') == text,
            (READ | EDIT, Space::Inside) => text == "." || is_clean(text),
            (READ | EDIT, _) => {
                is_clean(&text[1..]) && self.workspace.anchors.subject(text).1 == space
            }
            (EXTERNAL_DIRECTORY, _) => is_clean(&text[1..]),
            _ => true,
        }
    }

    fn tiers(&self, side: Option<(&Policy, Action)>, space: Space) -> (Vec<Tier>, Action) {
        let Some((policy, action)) = side else {
            return (Vec::new(), Action::Ask);
        };
        let anchors = takes_path(self.permission).then_some(&self.workspace.anchors);
        let mut tiers = Vec::new();
        for set in policy.sets.iter() {
            let table = set.table(self.permission, anchors);
            tiers.push(Tier::new(table, space, true));
            if space == Space::Outside && self.permission != EXTERNAL_DIRECTORY {
                // `DIR/*` matches a file's folder exactly when it matches the file.
                let table = set.table(EXTERNAL_DIRECTORY, anchors);
                let is_exact = table
                    .index(space)
                    .patterns
                    .iter()
                    .all(|(_, it)| it.is_whole_folders());
                tiers.push(Tier::new(table, space, is_exact));
            }
        }
        (tiers, action)
    }
}
