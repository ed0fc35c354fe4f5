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
    !(word.is(grammar | POOR | ASSENT) || word.text.ends_with("ly") || word.text.is_empty())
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
            .any(|it| it.is_one_of("code codebase project app deps dependencies"));
    let word = match clause.verb() {
        Some(verb) if verb.is(VAGUE) => Some(verb),
        Some(verb)
            if verb.is_one_of("fix resolve repair solve address update change harden")
                && is_sweeping =>
        {
            Some(verb)
        }
        Some(verb) if verb.is_one_of("fix refactor rework update") && is_general => Some(verb),
        Some(verb) if verb.is_one_of("make do bring apply") || verb.text.starts_with("make ") => {
            let is_quality = |it: &&Word| it.is_one_of("work scale secure performance");
            (clause.find(BETTER | VAGUE))
                .or_else(|| clause.find(EVERY).filter(|_| verb.text != "apply"))
                .or_else(|| clause.words.iter().find(is_quality))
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

/// "It is a mess, sort it out". Like a vague wish, it is ambiguous unless a target is named.
pub(super) fn complaint(clause: &Clause<'_>) -> Option<Classification> {
    let word = clause.find(POOR)?;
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
    let asks_for_a_way = |it: &&[Word]| it[0].text == "way" && it[1].is_one_of("to for");
    if let Some(pair) = clause.words.windows(2).find(asks_for_a_way)
        && !clause.does(CHANGES)
    {
        return pair.first();
    }
    let Some(verb) = clause.verb() else {
        let first = clause.words.first()?;
        if first.is_one_of("turn break") && has_word("into") && !clause.has(SURFACE) {
            return Some(first).filter(|it| it.text == "break" || clause.has(FEATURE | GENERIC));
        }
        let is_wanted = first.is_one_of("a an new");
        let named = clause.words.iter().find(|it| {
            it.is_one_of("feat feature refactor refactoring migration ability")
                || it.text.ends_with("able to")
                || it.text.ends_with(" users")
        });
        return named.or_else(|| clause.find(FEATURE).filter(|_| is_wanted));
    };
    let head = object.iter().rfind(|it| it.form != Form::Past);
    let is_large = head.is_some_and(|it| it.is(FEATURE) || it.is_one_of("support filter"));
    let is_detail = is_about_surface(clause)
        || head.is_none_or(|it| {
            it.form == Form::Name || (it.is(CODE | DETAIL | TEST) && it.form != Form::Ing)
        })
        || object.iter().any(|it| it.is_one_of("file branch"));
    let is_path = |it: &Word| it.form == Form::Name && it.text.contains(['.', '_', '/']);
    let mut place = clause.words.iter().skip_while(|it| it.text != "to");
    let is_an_entry = place.any(|it| {
        it.is_one_of(
            "file codeowners authors maintainers contributors dependencies devdependencies",
        )
    });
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
            let names_code = match clause.words.get(1).is_some_and(|it| it.text == "from") {
                true => clause.words.iter().any(is_path),
                false => clause.words.iter().any(|it| it.form == Form::Name),
            };
            (has_word("from") && has_word("to") && !names_code)
                || (verb.text == "switch" && clause.has(LANGUAGE))
                || (verb.text == "convert" && !is_detail)
                || (is_large && has_word("to into"))
        }
        "replace" => {
            has_word("with") && (clause.has(FEATURE) || has_word("across throughout everywhere"))
        }
        "make" => {
            has_word("offline responsive accessible multithreaded collaborative multilingual")
                && !is_about_surface(clause)
                && object.iter().all(|it| !it.is(INTERFACE))
        }
        "translate" => has_word("app site website ui"),
        "extract" => clause.has(FEATURE) || has_word("crate package"),
        "allow" | "let" | "enable" => has_word("users people customers admins"),
        _ if verb.is(ADDS) => {
            is_large
                || !(is_detail || is_an_entry)
                || (clause.has(INTERFACE) && has_word("that which"))
        }
        _ => verb.is(BUILDS) || (verb.is(REWRITES) && !is_detail),
    };
    is_feature.then_some(verb)
}
