//! How large, and how clear, an order that is not high-risk is.

use super::clause::Clause;
use super::lexicon::*;
use super::risk::is_about_surface;
use super::words::{Form, Word};
use crate::{Classification, Level};

fn because(level: Level, reason: &str, word: &Word) -> Classification {
    Classification::new(level, reason).with_words([&word.text])
}

/// Whether the word names something in particular.
pub(super) fn is_target(word: &Word) -> bool {
    let grammar = uninflected() | EVERY | GENERIC | BETTER | VAGUE | CHANGES | READS | WISH;
    !(word.is(grammar) || word.text.ends_with("ly") || word.text.is_empty())
}

/// A wish for things to be better. It is ambiguous unless the request names a target.
pub(super) fn vague_wish(clause: &Clause<'_>) -> Option<Classification> {
    let is_sweeping = clause.has(EVERY)
        || clause
            .words
            .iter()
            .any(|it| it.is(FAULT) && (it.form == Form::S || it.is_one_of("stuff whatever")));
    let is_general = is_sweeping
        || clause
            .words
            .iter()
            .any(|it| it.is_one_of("code codebase project app"));
    let word = match clause.verb() {
        Some(verb) if verb.is(VAGUE) => Some(verb),
        Some(verb)
            if verb.is_one_of("fix resolve repair solve address update change") && is_sweeping =>
        {
            Some(verb)
        }
        Some(verb) if verb.is_one_of("fix refactor rework update") && is_general => Some(verb),
        Some(verb) if verb.is_one_of("make do") || verb.text.starts_with("make ") => {
            clause.find(BETTER | VAGUE).or_else(|| clause.find(EVERY))
        }
        Some(verb) if verb.is_one_of("increase reduce") => clause
            .words
            .iter()
            .find(|it| it.is_one_of("performance quality speed debt efficiency")),
        Some(_) => None,
        None => clause
            .find(VAGUE | BETTER)
            .filter(|_| clause.has(GENERIC | WISH | PRONOUN)),
    };
    let word = clause.find(OWN_VAGUE).or(word)?;
    Some(because(Level::Ambiguous, "it has no clear target", word))
}

pub(super) fn of(clause: &Clause<'_>) -> Classification {
    if let Some(word) = clause.find(OWN_MEDIUM) {
        return because(Level::Medium, "the config names it as medium", word);
    }
    if let Some(word) = slight(clause) {
        return because(Level::Trivial, "it only touches up", word);
    }
    match feature(clause) {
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

fn feature<'w>(clause: &Clause<'w>) -> Option<&'w Word> {
    let objects = clause.subjects();
    let object = objects.first().copied().unwrap_or_default();
    let has_word = |list: &str| clause.words.iter().any(|it| it.is_one_of(list));
    let Some(verb) = clause.verb() else {
        let is_wanted = clause
            .words
            .first()
            .is_some_and(|it| it.is_one_of("a an new"));
        let named = clause.words.iter().find(|it| {
            it.is_one_of("feature refactor refactoring migration ability")
                || it.text.ends_with("able to")
                || it.text.ends_with(" users")
        });
        return named.or_else(|| clause.find(FEATURE).filter(|_| is_wanted));
    };
    let head = object.iter().rfind(|it| it.form != Form::Past);
    let is_large = head.is_some_and(|it| it.is(FEATURE) || it.text == "support");
    let is_detail = is_about_surface(clause)
        || head.is_none_or(|it| {
            it.form == Form::Name || (it.is(CODE | DETAIL | TEST) && it.form != Form::Ing)
        })
        || object.iter().any(|it| it.is_one_of("file"));
    let is_feature = match verb.text.as_str() {
        // Compiling, that is.
        "build" | "rebuild" => {
            clause
                .words
                .get(1)
                .is_some_and(|it| it.is_one_of("a an out me"))
                || (is_large && !has_word("project app"))
        }
        "split" => !head.is_some_and(|it| it.is_one_of("line string sentence paragraph")),
        "write" | "generate" => is_large,
        "switch" | "move" | "convert" | "upgrade" => {
            has_word("from")
                && has_word("to")
                && !clause.words.iter().any(|it| it.form == Form::Name)
                || (verb.text == "convert" && !is_detail)
                || (is_large && has_word("to into"))
        }
        "replace" => {
            has_word("with") && (clause.has(FEATURE) || has_word("across throughout everywhere"))
        }
        "extract" => clause.has(FEATURE) || has_word("crate package"),
        "allow" | "let" | "enable" => has_word("users people customers admins"),
        _ if verb.is(ADDS) => {
            is_large || !is_detail || (clause.has(INTERFACE) && has_word("that which"))
        }
        _ => verb.is(BUILDS) || (verb.is(REWRITES) && !is_about_surface(clause)),
    };
    is_feature.then_some(verb)
}
