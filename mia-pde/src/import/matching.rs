//! Finds the actions that a free-text dependency means.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use crate::planner::stem;

/// How many actions on each side are searched by their words. It keeps an import linear.
const REACH: usize = 200;
/// Words that say that something is finished, and not what.
const NOISE: &[&str] = &[
    "the",
    "a",
    "an",
    "all",
    "new",
    "of",
    "to",
    "is",
    "are",
    "be",
    "after",
    "once",
    "must",
    "done",
    "complete",
    "completed",
    "finished",
    "ready",
    "first",
    "step",
    "action",
    "task",
];

pub(super) enum Match {
    Clear(Vec<usize>),
    Several(Vec<usize>),
    None,
}

pub(super) struct Matcher {
    by_text: HashMap<String, usize>,
    /// For each action, the words before any dash or bracket, and all its words.
    words: Vec<[BTreeSet<String>; 2]>,
}

impl Matcher {
    pub(super) fn new<'a>(actions: impl Iterator<Item = &'a str>) -> Self {
        let (mut by_text, mut all) = (HashMap::new(), Vec::new());
        for (index, text) in actions.enumerate() {
            let head = text.split(['—', '–', '(']).next().unwrap_or(text);
            by_text.entry(text.trim().to_lowercase()).or_insert(index);
            all.push([words(head), words(text)]);
        }
        Self {
            by_text,
            words: all,
        }
    }

    /// What the action at `index` means by `wanted`.
    pub(super) fn find(&self, wanted: &str, index: usize, looks_ahead: bool) -> Match {
        if ["", "none", "null", "n/a", "-"].contains(&&*wanted.to_lowercase()) {
            return Match::Clear(Vec::new());
        }
        let whole = self.find_one(wanted, index, looks_ahead);
        if !matches!(whole, Match::None) && !wanted.contains(" + ") {
            return whole;
        }
        let (mut found, mut is_clear) = (BTreeSet::new(), true);
        for part in wanted
            .split(['+', ',', ';', '&'])
            .flat_map(|it| it.split(" and "))
        {
            match self.find_one(part, index, looks_ahead) {
                Match::Clear(needs) => found.extend(needs),
                Match::Several(needs) => {
                    found.extend(needs);
                    is_clear = false;
                }
                Match::None => return Match::None,
            }
        }
        let found = found.into_iter().collect();
        if is_clear {
            Match::Clear(found)
        } else {
            Match::Several(found)
        }
    }

    fn find_one(&self, wanted: &str, index: usize, looks_ahead: bool) -> Match {
        let lower = wanted.trim().to_lowercase();
        let number = lower
            .trim_start_matches("step")
            .trim_start_matches("action");
        let numbered = number.trim_start_matches([' ', '#']).parse::<usize>().ok();
        let named = self
            .by_text
            .get(&lower)
            .copied()
            .or(numbered.and_then(|it| it.checked_sub(1)));
        let end = if looks_ahead { self.words.len() } else { index };
        if let Some(other) = named.filter(|&other| other != index && other < end) {
            return Match::Clear(vec![other]);
        }
        let sought = words(wanted);
        let earlier = index.saturating_sub(REACH)..index;
        let later = index + 1..end.min(index + 1 + REACH);
        let holding = |range: Range<usize>, part: usize| -> Vec<usize> {
            range
                .filter(|&other| sought.is_subset(&self.words[other][part]))
                .collect()
        };
        let tries = [(earlier.clone(), 0), (earlier, 1), (later, 0)];
        let mut results = tries.into_iter().map(|(range, part)| holding(range, part));
        let is_plural = lower.starts_with("all ") || lower.split(' ').any(|it| it.ends_with('s'));
        match results.find(|found| !found.is_empty() && !sought.is_empty()) {
            Some(found) if found.len() == 1 => Match::Clear(found),
            Some(found) if found.iter().any(|&other| other > index) => Match::None,
            Some(found) if is_plural => Match::Clear(found),
            Some(found) => Match::Several(found),
            None => Match::None,
        }
    }
}

/// The stems in a text, with `WorkspaceStore` and `workspace/store.ts` taken apart.
fn words(text: &str) -> BTreeSet<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for c in text.chars() {
        if after_lower && c.is_uppercase() {
            spaced.push(' ');
        }
        after_lower = c.is_lowercase();
        spaced.extend(c.to_lowercase());
    }
    let words = spaced.split(|c: char| !c.is_alphanumeric());
    words
        .filter(|word| !word.is_empty() && !NOISE.contains(word))
        .map(stem)
        .collect()
}
