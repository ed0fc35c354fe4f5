//! Closed classes of words, and the comparison of texts by their content words.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use super::token::{Token, tokenize};
use super::verbs::IRREGULAR;

/// A set of words, written with spaces between them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Words(pub(crate) &'static str);

impl Words {
    /// Every rule asks this of every word, so it walks the bytes once and splits nothing.
    pub(crate) fn has(self, word: &str) -> bool {
        let (mut list, word) = (self.0.as_bytes(), word.as_bytes());
        // What is left to match of `word`, while the listed word agrees with it.
        let mut wanted = Some(word);
        while let [byte, rest @ ..] = list {
            wanted = match (byte, wanted) {
                (b' ', Some([])) => break,
                (b' ', _) => Some(word),
                (_, Some([next, more @ ..])) if *next == *byte => Some(more),
                _ => None,
            };
            list = rest;
        }
        matches!((wanted, word), (Some([]), [_, ..]))
    }

    pub(crate) fn iter(self) -> impl Iterator<Item = &'static str> {
        self.0.split_ascii_whitespace()
    }
}

pub(crate) const DETERMINERS: Words =
    Words("the a an our my your its their all every each any some both this these those another");
pub(crate) const OBJECT_PRONOUNS: Words =
    Words("it them that me us everything anything whatever one");
pub(crate) const PARTICLES: Words = Words("up out down off away sure rid");
pub(crate) const PREPOSITIONS: Words = Words(
    "to for in into on onto of from with without by at as about across against between over under \
     through via per within inside than like during around behind above below among towards \
     including except using containing named called",
);
pub(crate) const QUESTION_WORDS: Words = Words("why what where which how who whether");
/// Words that open a clause inside a clause.
pub(crate) const SUBORDINATORS: Words = Words(
    "so because that which who when whenever if unless until where while whether why how since \
     before after once",
);
pub(crate) const AUXILIARIES: Words = Words(
    "is are was were be been being has have had does did will would can could should shall must may \
     might isn't aren't wasn't doesn't didn't won't can't cannot shouldn't mustn't hasn't haven't \
     it's that's there's they're you're we're you've we've i've i'm everything's seems looks gets",
);
const OTHER_FUNCTION_WORDS: Words = Words(
    "and or but then also not no i we you they he she there here new now just only too very more \
     most less please do don't still again maybe perhaps especially either neither nor yet",
);

static FUNCTION_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    let classes = [
        DETERMINERS,
        OBJECT_PRONOUNS,
        PARTICLES,
        PREPOSITIONS,
        QUESTION_WORDS,
        SUBORDINATORS,
        AUXILIARIES,
        OTHER_FUNCTION_WORDS,
    ];
    classes.into_iter().flat_map(Words::iter).collect()
});

pub(crate) fn is_function_word(word: &str) -> bool {
    FUNCTION_WORDS.contains(word)
}

/// A crude stem, the same for "migrate", "migrating", "migrated" and "migrations".
pub(crate) fn stem(word: &str) -> String {
    let irregular = IRREGULAR.iter().find(|(form, _)| *form == word);
    let mut stem = irregular.map_or(word.strip_suffix("'s").unwrap_or(word), |(_, plain)| plain);
    for endings in [&["s"][..], &["ing", "ed", "ion", "al", "ie", "y"], &["e"]] {
        let mut shorter = endings.iter().filter_map(|end| stem.strip_suffix(end));
        stem = shorter.find(|rest| rest.len() >= 3).unwrap_or(stem);
    }
    let mut letters: Vec<char> = stem.chars().collect();
    letters.dedup();
    letters.into_iter().collect()
}

/// The stem of a token that carries meaning of its own.
pub(crate) fn content(token: &Token<'_>) -> Option<String> {
    if token.is_literal() {
        return Some(stem(&token.unquoted().to_lowercase()));
    }
    let has_meaning = token.word.contains(char::is_alphanumeric) && !is_function_word(&token.word);
    has_meaning.then(|| stem(&token.word))
}

/// The content words of a text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Bag(BTreeSet<String>);

impl Bag {
    pub(crate) fn of(tokens: &[Token<'_>]) -> Self {
        Self(tokens.iter().filter_map(content).collect())
    }

    pub(crate) fn of_text(text: &str) -> Self {
        Self::of(&tokenize(text))
    }

    pub(crate) fn without(mut self, words: Words) -> Self {
        for word in words.iter() {
            self.0.remove(&stem(word));
        }
        self
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn shared(&self, other: &Self) -> usize {
        self.0.intersection(&other.0).count()
    }

    /// The position of the candidate that shares most with this bag, and at least half of the
    /// smaller of the two. Of equals, the one with the fewest other words wins.
    pub(crate) fn closest<'a>(
        &self,
        candidates: impl IntoIterator<Item = &'a Bag>,
    ) -> Option<usize> {
        let scored = candidates.into_iter().enumerate();
        scored
            .map(|(index, other)| (index, self.shared(other), other.len()))
            .filter(|&(_, shared, size)| shared > 0 && 2 * shared >= size.min(self.len()))
            .min_by_key(|&(_, shared, size)| (std::cmp::Reverse(shared), size))
            .map(|(index, ..)| index)
    }
}
