//! Wishes for things to be better that do not say which things.

use super::clause::Clause;
use super::lexicon::*;
use super::mood::Mood;
use super::reference::points_back;
use super::words::{Form, Word};
use crate::{Classification, Level};

pub(super) fn of(clauses: &[Clause<'_>]) -> Option<Classification> {
    let said = || clauses.iter().filter(|it| it.mood != Mood::Constraint);
    let orders = || said().filter(|it| it.mood == Mood::Order);
    let is_ordered = orders().any(|it| it.verb().is_some());
    let is_asked = said().any(|it| it.mood == Mood::Question);
    // A bare "it's slow" may well be about the last answer.
    let complaint = || {
        let mut remarks = said().filter(|it| it.mood != Mood::Question);
        let is_general = |it: &Clause<'_>| {
            !is_asked && (it.has(WHOLE) || it.named("code performance ui").is_some())
        };
        remarks.find_map(|it| {
            let all_wrong = it.find(WISH).filter(|_| it.words[0].text == "everything");
            it.find(POOR)
                .or(all_wrong)
                .filter(|_| is_ordered || is_general(it))
        })
    };
    let word = orders().find_map(wish).or_else(complaint)?;
    let found = Classification::new(Level::Ambiguous, "it has no clear target");
    (!said().any(names_a_target)).then(|| found.with_words([&word.text]))
}

/// Whether the word names something in particular.
pub(super) fn is_target(word: &Word) -> bool {
    let empty = uninflected() | EVERY | GENERIC | BETTER | VAGUE | CHANGES | READS | WISH;
    !(word.is(empty | POOR | ASSENT | OWN_VAGUE)
        || word.text.ends_with("ly")
        || word.text.is_empty())
}

/// A deadline ("before the review"), a purpose ("so it sells") and a quality ("more elegant") are
/// no targets. Outside an order, where most words are small talk, only a name or a thing pointed
/// at is one.
fn names_a_target(clause: &Clause<'_>) -> bool {
    let is_aside =
        |it: &[Word]| it[1].is_one_of("before ahead") || (it[0].text == "so" && it[1].is(PRONOUN));
    let end = clause
        .words
        .windows(2)
        .position(is_aside)
        .map_or(clause.words.len(), |at| at + 1);
    let words = &clause.words[..end];
    let is_pointed_at = |at: usize| {
        let before = &words[at.saturating_sub(2)..at];
        at == 0
            || words[at].form == Form::Name
            || before
                .iter()
                .any(|it| it.is_one_of("the our my this that in on"))
    };
    (usize::from(clause.verb().is_some())..end).any(|at| {
        let is_quality = words[..at]
            .last()
            .is_some_and(|it| it.is_one_of("more less look feel"));
        // In "the search", a verb is a noun.
        let is_noun = words[..at].last().is_some_and(|it| it.text == "the")
            && words[at].is(READS | CHANGES)
            && !words[at].is(GENERIC);
        (is_noun || is_target(&words[at]))
            && !is_quality
            && (clause.verb().is_some() || is_pointed_at(at))
    })
}

fn wish<'w>(clause: &Clause<'w>) -> Option<&'w Word> {
    if let Some(word) = clause.find(OWN_VAGUE) {
        return Some(word);
    }
    let quality = || clause.named("performance perf quality speed debt efficiency complexity");
    let Some(verb) = clause.verb() else {
        let is_wanted = clause.has(GENERIC | WISH | PRONOUN) || clause.is_wanted;
        let word = clause.find(VAGUE | BETTER).filter(|_| is_wanted);
        return word.or_else(quality).or_else(|| clause.named("whatever"));
    };
    let is_fault = |it: &Word| {
        it.is(FAULT) && (it.form == Form::S || !it.is_one_of("bug issue problem error thing"))
    };
    let has_faults = clause.words.iter().any(is_fault);
    let is_sweeping = clause.has(EVERY) || has_faults;
    let is_general = is_sweeping
        || clause
            .named("code codebase project app deps dependencies")
            .is_some();
    let is_vague = match verb.text.split(' ').next().unwrap_or_default() {
        _ if verb.is(VAGUE) => true,
        "refactor" | "rework" | "restructure" | "reorganize" => {
            is_general || clause.words.len() == 1
        }
        "fix" if points_back(clause) => is_general || clause.earlier.iter().any(is_fault),
        "fix" | "update" | "harden" | "finish" => is_general,
        "resolve" | "repair" | "solve" | "address" | "change" => is_sweeping,
        "squash" | "handle" => has_faults,
        _ if verb.is(REMOVES) => has_faults,
        "make" | "do" | "bring" | "apply" | "get" | "give" | "take" => {
            let is_open = verb.text.starts_with("make") || verb.text == "do";
            if verb.text == "get"
                && clause.named("working").is_some()
                && (is_general || clause.earlier.iter().any(is_fault))
            {
                return Some(verb);
            }
            return (clause.find(BETTER | VAGUE).or_else(quality))
                .or_else(|| clause.find(EVERY).filter(|_| is_open))
                .or_else(|| {
                    clause
                        .named("work scale secure whatever something")
                        .filter(|_| is_open)
                })
                .or_else(|| {
                    clause
                        .named("more less")
                        .filter(|_| is_open && (clause.has(PRONOUN | WHOLE) || is_general))
                });
        }
        "increase" | "reduce" => return quality(),
        _ => false,
    };
    is_vague.then_some(verb)
}
