//! Layer 2: what needs what, and nothing more.

mod custom;
mod inferred;
mod reading;
mod stated;

use std::collections::BTreeSet;

use super::Intent;

/// The order among a request's intents, which are named by their index. It never has a cycle.
#[derive(Clone, Debug, Default)]
pub struct Dependencies {
    links: Vec<Dependency>,
    /// For each intent, all that it waits for, directly or not.
    behind: Vec<BTreeSet<usize>>,
}

/// One intent's wait for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dependency {
    /// The intent that waits.
    pub intent: usize,
    /// The intent that it waits for.
    pub needs: usize,
    /// Why.
    pub reason: Reason,
}

/// Why one intent waits for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The request says so: "then", "before", a numbered list.
    Stated,
    /// It speaks of the other's product: "it", "the results", the same file.
    RefersBack,
    /// Such work follows such work, as a commit follows a change.
    Customary,
    /// A model or the host judged so.
    Judged,
}

impl Dependencies {
    pub(super) fn among(count: usize) -> Self {
        Self {
            links: Vec::new(),
            behind: vec![BTreeSet::new(); count],
        }
    }

    pub(super) fn between(intents: &[Intent]) -> Self {
        let mut found = Self::among(intents.len());
        stated::add(intents, &mut found);
        inferred::add(intents, &mut found);
        found
    }

    /// Every wait that was found.
    pub fn links(&self) -> &[Dependency] {
        &self.links
    }

    /// Whether `intent` waits for `other`, directly or not.
    pub fn waits_for(&self, intent: usize, other: usize) -> bool {
        self.behind
            .get(intent)
            .is_some_and(|behind| behind.contains(&other))
    }

    /// Makes `intent` wait for `needs`. It refuses a cycle or an unknown index with `false`.
    pub fn add(&mut self, intent: usize, needs: usize, reason: Reason) -> bool {
        if intent == needs
            || intent.max(needs) >= self.behind.len()
            || self.waits_for(needs, intent)
        {
            return false;
        }
        let link = Dependency {
            intent,
            needs,
            reason,
        };
        if !self.waits_for(intent, needs) {
            let mut gained = self.behind[needs].clone();
            gained.insert(needs);
            for (other, behind) in self.behind.iter_mut().enumerate() {
                if other == intent || behind.contains(&intent) {
                    behind.extend(&gained);
                }
            }
            self.links.push(link);
        } else if reason == Reason::RefersBack && !self.links.contains(&link) {
            self.links.push(link);
        }
        true
    }

    /// What `intent` waits for directly. A wait that others imply is left out, unless the intent
    /// refers to that result: a task receives only the results of its own dependencies.
    pub(super) fn direct(&self, intent: usize) -> BTreeSet<usize> {
        let own: Vec<_> = self.links.iter().filter(|it| it.intent == intent).collect();
        let is_implied =
            |link: &Dependency| own.iter().any(|it| self.waits_for(it.needs, link.needs));
        let kept = own
            .iter()
            .filter(|it| it.reason == Reason::RefersBack || !is_implied(it));
        kept.map(|link| link.needs).collect()
    }
}
