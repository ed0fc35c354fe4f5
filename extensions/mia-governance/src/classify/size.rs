//! How large an order is that is neither high-risk nor ambiguous.

use super::clause::Clause;
use super::feature;
use super::lexicon::*;
use super::surface::is_about_surface;
use super::words::Word;
use crate::{Classification, Level};

fn because(level: Level, reason: &str, word: &Word) -> Classification {
    Classification::new(level, reason).with_words([&word.text])
}

pub(super) fn of(clause: &Clause<'_>) -> Classification {
    if let Some(word) = clause.find(OWN_MEDIUM) {
        return because(Level::Medium, "the config names it as medium", word);
    }
    if let Some(word) = slight(clause) {
        return because(Level::Trivial, "it only touches up", word);
    }
    match feature::of(clause) {
        Some(word) => because(
            Level::Medium,
            "it is a feature, a refactoring or a migration",
            word,
        ),
        None => Classification::new(Level::Small, "it is short and bounded"),
    }
}

fn slight<'w>(clause: &Clause<'w>) -> Option<&'w Word> {
    let by_verb = clause.verb().filter(|it| {
        (it.is(TOUCHES_UP) && !it.is_one_of("document translate")) || it.text == "log"
    });
    let named = clause
        .subjects()
        .into_iter()
        .flatten()
        .rfind(|it| it.is(SLIGHT));
    by_verb.or(named
        .filter(|_| is_about_surface(clause) || !clause.does(ADDS | BUILDS))
        .filter(|_| {
            !clause
                .subjects()
                .iter()
                .any(|it| it.last().is_some_and(|head| head.is(FEATURE)))
        }))
}
