//! Rules name permissions by wildcards too, so a question about all of them needs one of each kind.

use std::collections::{BTreeSet, HashSet};
use std::ops::ControlFlow::Continue;

use super::search::Work;
use crate::Policy;
use crate::request::{BASH, EDIT, EXTERNAL_DIRECTORY, READ, TASK, canonical};
use crate::wildcard::{FILLER, OutOfWork, Wildcard};

/// Names that match `pattern`, such that any other is treated by every rule like one of them.
pub(super) fn classes(
    policies: &[&Policy],
    pattern: &str,
    work: &Work,
) -> Result<Vec<String>, OutOfWork> {
    let pattern = pattern.to_lowercase();
    let asked = Wildcard::new(&pattern);
    if asked.as_text().is_some() {
        return Ok(vec![pattern]);
    }
    let rules = policies.iter().flat_map(|policy| policy.rules());
    let keys: BTreeSet<_> = rules
        .map(|rule| canonical(&rule.permission).to_lowercase())
        .collect();
    let (wild, plain): (Vec<_>, Vec<_>) =
        keys.into_iter().partition(|key| key.contains(['*', '?']));
    let mut names: Vec<_> = [EDIT, BASH, READ, EXTERNAL_DIRECTORY, TASK]
        .map(String::from)
        .into();
    let others: Vec<_> = plain
        .into_iter()
        .filter(|name| !names.contains(name))
        .collect();
    names.extend(others);
    let wild: Vec<_> = wild
        .iter()
        .filter(|key| *key != "*")
        .map(|key| Wildcard::new(key))
        .collect();
    let singles = wild.iter().map(Wildcard::singles).max().unwrap_or(0);
    let kind = |name: &str| wild.iter().map(|key| key.matches(name)).collect::<Vec<_>>();
    let mut kinds = HashSet::new();
    // Each entry is a set of keys that some name matches, and the first key that may be added to it.
    let mut waiting = vec![(vec![&asked], 0)];
    while let Some((keys, next)) = waiting.pop() {
        let mut is_possible = false;
        let _ = work.texts(&keys, singles, &mut |text| {
            is_possible = true;
            work.spend(wild.len())?;
            let is_new = |name: &String| {
                !name.is_empty() && !names.contains(name) && canonical(name) == name
            };
            let spellings = ["other", "x", "y", "z"].map(|word| text.replace(FILLER, word));
            let mut spellings = spellings.into_iter().chain([text.to_owned()]);
            let name = spellings
                .find(|name| asked.matches(name) && kind(name) == kind(text) && is_new(name));
            names.extend(name.filter(|name| kinds.insert(kind(name))));
            Ok(Continue(()))
        })?;
        if is_possible {
            work.spend(wild.len())?;
            waiting
                .extend((next..wild.len()).map(|at| ([&keys[..], &[&wild[at]]].concat(), at + 1)));
        }
    }
    names.retain(|name| asked.matches(name));
    Ok(names)
}
