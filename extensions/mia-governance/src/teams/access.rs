//! Which skills and MCP servers an agent gets.

use std::collections::BTreeSet;

use mia_policy::{Action, Rule, wildcard_matches};

#[derive(Clone, Debug, Default)]
pub(crate) struct Access {
    pub(super) skills: Selection,
    pub(super) servers: Selection,
}

impl Access {
    /// The limits that keep an agent to these. `configured` names the config's MCP servers.
    pub(super) fn limits(&self, configured: &[String]) -> Vec<Rule> {
        let withheld = |rule: Rule| rule.with_reason("it is not among this agent's `skills`");
        let mut rules = vec![withheld(Rule::deny("skill", "*"))];
        let skills = &self.skills;
        rules.extend(skills.included.iter().map(|it| Rule::allow("skill", it)));
        rules.extend((skills.excluded.iter()).map(|it| withheld(Rule::deny("skill", it))));

        let named = self.servers.included.iter().chain(&self.servers.excluded);
        let named = named.filter(|name| !name.contains(['*', '?']));
        let mut servers = Vec::from_iter(BTreeSet::from_iter(named.chain(configured)));
        // The tools of `gh_grep` match `gh_*` too, so the longer name has the last word.
        servers.sort_by_key(|name| name.len());
        rules.extend(servers.into_iter().map(|server| {
            let rule = |action| Rule::new(tools_of(server), "*", action);
            match self.servers.holds(server) {
                true => rule(Action::Allow),
                false => rule(Action::Deny).with_reason("it is not among this agent's `mcps`"),
            }
        }));
        rules
    }
}

/// The pattern of the names that a server's tools get.
pub(super) fn tools_of(server: &str) -> String {
    let unsafe_in_a_name = |it: char| !it.is_ascii_alphanumeric() && it != '-';
    format!("{}_*", server.replace(unsafe_in_a_name, "_"))
}

/// A list such as `["*", "!context7"]`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Selection {
    included: BTreeSet<String>,
    excluded: BTreeSet<String>,
}

impl Selection {
    pub(super) fn of<'a>(entries: impl IntoIterator<Item = &'a str>) -> Self {
        let mut selection = Self::default();
        for entry in entries.into_iter().map(str::trim) {
            match entry.strip_prefix('!') {
                Some(name) => selection.exclude(name.trim()),
                None if entry.is_empty() => {}
                None => drop(selection.included.insert(entry.to_owned())),
            }
        }
        selection
    }

    pub(super) fn exclude(&mut self, name: &str) {
        if !name.is_empty() {
            self.excluded.insert(name.to_owned());
        }
    }

    fn holds(&self, name: &str) -> bool {
        let matches = |pattern: &String| wildcard_matches(pattern, name);
        self.included.iter().any(matches) && !self.excluded.iter().any(matches)
    }

    /// Whether every name that `pattern` stands for is included, exclusions aside.
    fn spans(&self, pattern: &str) -> bool {
        // A `?` of ours would match the character `*`, which stands for more.
        let spans = |own: &String| {
            own == pattern
                || !(own.contains('?') || own.contains(' ')) && wildcard_matches(own, pattern)
        };
        self.included.iter().any(spans)
    }

    /// Drops what `other` does not hold. Returns whether `other` asked for anything more.
    pub(super) fn narrow_to(&mut self, other: &Self) -> bool {
        let wants_more = other.included.iter().any(|it| !self.spans(it))
            || self.excluded.iter().any(|it| other.holds(it));
        let both = self.included.iter().chain(&other.included);
        let shared = both.filter(|it| self.spans(it) && other.spans(it));
        self.included = shared.cloned().collect();
        self.excluded.extend(other.excluded.iter().cloned());
        wants_more
    }
}

#[cfg(test)]
mod tests {
    use super::Selection;

    #[test]
    fn narrowing_never_adds_a_name() {
        let entries = ["*", "a", "ab", "a*", "a?", "?", "b", "!a", "!ab", "!b*"];
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..2000 {
            let mut pick = || Selection::of(entries.into_iter().filter(|_| random.u8(..4) == 0));
            let (before, other) = (pick(), pick());
            let mut after = before.clone();
            after.narrow_to(&other);
            for name in ["a", "ab", "abc", "b", "c", "cd"] {
                let may = before.holds(name) && other.holds(name);
                assert!(may || !after.holds(name), "{name}: {before:?} {other:?}");
            }
        }
    }
}
