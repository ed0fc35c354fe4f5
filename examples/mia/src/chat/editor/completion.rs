//! What the word at the cursor can become.

use mia_core::{CommandSpec, Config};

use crate::chat::seats::step;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Candidate {
    pub(super) word: String,
    pub(super) about: String,
}

#[derive(Debug, Default)]
pub(super) struct Completion {
    commands: Vec<CommandSpec>,
    mentions: Vec<Candidate>,
    cycle: Option<Cycle>,
}

/// The candidates that Tab is going through. It lasts while the text before the cursor is `typed`.
#[derive(Debug)]
struct Cycle {
    typed: String,
    candidates: Vec<Candidate>,
    index: usize,
}

impl Completion {
    pub(super) fn new(commands: Vec<CommandSpec>, config: &Config) -> Self {
        let subagents = config
            .agents()
            .filter(|agent| agent.mode().is_subagent() && !agent.is_hidden());
        let mention = |agent: &std::sync::Arc<mia_core::Agent>| Candidate {
            word: format!("@{}", agent.key()),
            about: agent.description().to_owned(),
        };
        Self {
            commands,
            mentions: subagents.map(mention).collect(),
            cycle: None,
        }
    }

    /// The candidates for the last word of `typed`, and the one that Tab has put there.
    pub(super) fn offer(&self, typed: &str) -> (Vec<Candidate>, Option<usize>) {
        if let Some(cycle) = self.cycle.as_ref().filter(|cycle| cycle.typed == typed) {
            return (cycle.candidates.clone(), Some(cycle.index));
        }
        let (before, word) = typed.split_at(word_start(typed));
        let mut candidates = match before.trim() {
            _ if word.starts_with('@') => self.mentions.clone(),
            "" if word.starts_with('/') => self.commands.iter().map(command).collect(),
            before => self.choices(before),
        };
        let word = word.to_lowercase();
        candidates.retain(|candidate| candidate.word.to_lowercase().starts_with(&word));
        (candidates, None)
    }

    /// What Tab puts in place of the last word of `typed`, if there is anything.
    pub(super) fn complete(&mut self, typed: &str, is_forward: bool) -> Option<String> {
        let (candidates, now) = self.offer(typed);
        if let [only] = &candidates[..] {
            return Some(format!("{} ", only.word));
        }
        let index = step(now, candidates.len(), is_forward);
        let word = candidates.get(index)?.word.clone();
        self.cycle = Some(Cycle {
            typed: format!("{}{word}", &typed[..word_start(typed)]),
            candidates,
            index,
        });
        Some(word)
    }

    fn choices(&self, before: &str) -> Vec<Candidate> {
        let name = before.strip_prefix('/');
        let named = self.commands.iter().filter(|it| Some(&*it.name) == name);
        let choice = |word: &String| Candidate {
            word: word.clone(),
            about: String::new(),
        };
        named.flat_map(|it| &it.choices).map(choice).collect()
    }
}

fn command(spec: &CommandSpec) -> Candidate {
    Candidate {
        word: format!("/{}", spec.name),
        about: spec.description.clone(),
    }
}

pub(super) fn word_start(typed: &str) -> usize {
    typed.trim_end_matches(|c: char| !c.is_whitespace()).len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn completion() -> Completion {
        let mention = |word: &str| Candidate {
            word: word.to_owned(),
            about: String::new(),
        };
        Completion {
            commands: vec![
                CommandSpec::new("pde", ""),
                CommandSpec::new("preset", "").with_choices(["cheap", "best"]),
            ],
            mentions: vec![mention("@explore"), mention("@general")],
            cycle: None,
        }
    }

    #[test]
    fn commands_complete_at_the_start_and_mentions_anywhere() {
        for (typed, expected) in [
            ("/PR", Some("/preset ")),
            ("/preset c", Some("cheap ")),
            ("é\u{3000}@ex", Some("@explore ")),
            ("see /pr", None),
            ("/preset cheap ", None),
            ("me@ex", None),
            ("@types/node", None),
            ("", None),
        ] {
            let completed = completion().complete(typed, true);
            assert_eq!(completed.as_deref(), expected, "{typed:?}");
        }
    }

    #[test]
    fn tab_goes_round_the_candidates() {
        let mut completion = completion();
        let mut typed = "/p".to_owned();
        for expected in ["/pde", "/preset", "/pde"] {
            typed = completion.complete(&typed, true).unwrap_or_default();
            assert_eq!(typed, expected);
        }
        assert_eq!(
            completion.complete(&typed, false).as_deref(),
            Some("/preset")
        );
    }
}
