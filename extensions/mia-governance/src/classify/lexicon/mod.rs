//! The words that the rules know, by the part that they play.
//!
//! An entry also stands for its inflections, and `+` joins the words of a phrase. The longest
//! phrase wins, and has only its own tags: that is how "drop shadow" is not "drop".

use std::collections::HashMap;
use std::ops::BitOr;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Tags(u128);

impl Tags {
    pub(super) fn any(self, of: Self) -> bool {
        self.0 & of.0 != 0
    }

    pub(super) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Tags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Gives each list one bit of `Tags`, starting at the `END` of the file before.
macro_rules! lexicon {
    (from $first:expr; $($(#[$doc:meta])* $tag:ident = $words:literal;)*) => {
        use super::Tags;

        #[allow(non_camel_case_types, clippy::upper_case_acronyms, reason = "named as the constants are")]
        enum Bit { $($tag,)* }
        $($(#[$doc])* pub(in crate::classify) const $tag: Tags = Tags(1 << ($first + Bit::$tag as usize));)*
        pub(super) const LISTS: &[(Tags, &str)] = &[$(($tag, $words),)*];
        pub(super) const END: usize = $first + LISTS.len();
    };
}

mod actions;
mod areas;
mod grammar;
mod things;

pub(super) use {actions::*, areas::*, grammar::*, things::*};

const _: () = assert!(areas::END <= u128::BITS as usize);

pub(super) const LONGEST_PHRASE: usize = 4;

pub(super) fn look_up(entry: &str) -> Option<Tags> {
    static ENTRIES: LazyLock<HashMap<&str, Tags>> = LazyLock::new(|| {
        let mut entries = HashMap::<_, Tags>::new();
        for (tag, list) in [grammar::LISTS, actions::LISTS, things::LISTS, areas::LISTS].concat() {
            for entry in list.split_whitespace() {
                let tags = entries.entry(entry).or_default();
                *tags = *tags | tag;
            }
        }
        entries
    });
    ENTRIES.get(entry).copied()
}

/// The tags that an inflected form does not inherit: "thing" is not "the".
pub(super) fn uninflected() -> Tags {
    FILLER
        | REQUEST
        | JOINT
        | NOT
        | ASKS
        | AUXILIARY
        | DETERMINER
        | PREPOSITION
        | CONDITION
        | PRONOUN
}

/// The tags of the words that can begin an order.
pub(super) fn verbs() -> Tags {
    READS
        | WIPES
        | DELETES
        | REMOVES
        | REWRITES
        | SHIPS
        | DANGEROUS
        | VAGUE
        | BUILDS
        | ADDS
        | TOUCHES_UP
        | RUNS
        | EXPOSES
        | WEAKENS
        | CHANGES
        | OPERATES
        | MODERATES
}
