//! Finds the patterns that match a subject, in time that hardly depends on how many there are.
//!
//! Each pattern is filed under the rarest run of plain text in it. One pass over the subject finds
//! the runs that occur, and only the patterns filed under those are tried.

use std::collections::HashMap;

use aho_corasick::AhoCorasick;

use super::RuleId;
use crate::wildcard::Wildcard;

/// So few patterns are quicker to try one by one.
const FEW: usize = 4;

#[derive(Debug, Default)]
pub(crate) struct Index {
    pub(crate) patterns: Vec<(RuleId, Wildcard)>,
    /// The most `?` in any of them.
    pub(crate) singles: usize,
    keys: Option<AhoCorasick>,
    /// For each key, the places in `patterns` that are filed under it.
    filed: Vec<Vec<usize>>,
    unfiled: Vec<usize>,
}

impl Index {
    pub(crate) fn new(patterns: Vec<(RuleId, Wildcard)>) -> Self {
        let index = (patterns.len() > FEW).then(|| Self::file(&patterns));
        let index = index.flatten().unwrap_or_else(|| Self {
            unfiled: (0..patterns.len()).collect(),
            ..Self::default()
        });
        let singles = patterns.iter().map(|(_, pattern)| pattern.singles()).max();
        Self {
            singles: singles.unwrap_or(0),
            patterns,
            ..index
        }
    }

    fn file(patterns: &[(RuleId, Wildcard)]) -> Option<Self> {
        let mut uses = HashMap::<&[u8], usize>::new();
        for run in patterns.iter().flat_map(|(_, pattern)| pattern.literals()) {
            *uses.entry(run).or_default() += 1;
        }
        let mut filed = HashMap::<&[u8], Vec<usize>>::new();
        let mut unfiled = Vec::new();
        for (place, (_, pattern)) in patterns.iter().enumerate() {
            let commonness = |run: &&[u8]| (uses.get(run).copied(), usize::MAX - run.len());
            match pattern.literals().min_by_key(commonness) {
                Some(key) => filed.entry(key).or_default().push(place),
                None => unfiled.push(place),
            }
        }
        let (keys, filed): (Vec<_>, _) = filed.into_iter().unzip();
        Some(Self {
            patterns: Vec::new(),
            singles: 0,
            keys: Some(AhoCorasick::builder().prefilter(false).build(keys).ok()?),
            filed,
            unfiled,
        })
    }

    pub(crate) fn forms_of(&self, rule: RuleId) -> &[(RuleId, Wildcard)] {
        let place = |rule| self.patterns.partition_point(|&(other, _)| other < rule);
        &self.patterns[place(rule)..place(rule + 1)]
    }

    /// The rules with a matching pattern, in order.
    pub(crate) fn matching(&self, subject: &str) -> Vec<RuleId> {
        let mut found = Vec::new();
        if let Some(keys) = &self.keys {
            for hit in keys.find_overlapping_iter(subject) {
                found.push(hit.pattern().as_usize());
                if found.len() > 2 * self.filed.len() {
                    tidy(&mut found);
                }
            }
            tidy(&mut found);
        }
        let filed = found.iter().flat_map(|&key| &self.filed[key]);
        let tried = filed
            .chain(&self.unfiled)
            .map(|&place| &self.patterns[place]);
        let matching = tried.filter(|(_, pattern)| pattern.matches(subject));
        let mut rules = matching.map(|&(rule, _)| rule).collect();
        tidy(&mut rules);
        rules
    }
}

fn tidy(list: &mut Vec<usize>) {
    list.sort_unstable();
    list.dedup();
}
