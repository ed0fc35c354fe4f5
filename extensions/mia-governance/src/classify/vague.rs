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
    let wished = orders().find_map(|it| Some((wish(it)?, it)));
    let word = wished.map(|it| it.0).or_else(complaint)?;
    // A wish with an object of its own, such as "things", takes none from the talk around it.
    let is_closed =
        wished.is_some_and(|(_, it)| it.verb().is_some() && it.has(GENERIC) && !it.has(PRONOUN));
    let counts =
        |it: &&Clause<'_>| !is_closed || it.verb().is_some() || it.words.iter().any(is_precise);
    let targets: Vec<_> = said().filter(counts).flat_map(targets).collect();
    // "Optimize the game" says no more than "optimize the app".
    let ends_wish = wished
        .and_then(|it| it.1.words.last())
        .is_some_and(|it| it.text == word.text);
    let is_praise = word.is(BETTER) && ends_wish && !word.is_one_of("fast faster quicker");
    let is_open_ended = is_praise
        || word.text == "more"
        || word.is_one_of(OPEN_ENDED)
        || word.text == "level up"
        || is_comparative(word);
    let is_clear = match targets[..] {
        [] => false,
        [only] => !is_open_ended || is_precise(only) || wished.is_some_and(|it| is_bare_name(it.1)),
        _ => true,
    };
    let found = Classification::new(Level::Ambiguous, "it has no clear target");
    (!is_clear).then(|| found.with_words([&word.text]))
}

/// They say nothing of what is to change, so one broad noun does not make them clear.
const OPEN_ENDED: &str = "optimize optimise improve enhance modernize modernise revamp optimizing optimising improving improvement improvements";

/// A name, a number, or a small part of the code or the screen.
fn is_precise(word: &Word) -> bool {
    word.form == Form::Name
        || word.text.contains(char::is_numeric)
        || (word.is(CODE | CHORE | SURFACE | DETAIL | INTERFACE) && !word.is(GENERIC))
}

/// In "optimize quicksort", a noun without an article is a function's name.
fn is_bare_name(clause: &Clause<'_>) -> bool {
    matches!(clause.words, [_, name] if name.form == Form::Base && name.tags == Tags::default())
}

/// "Smarter", "healthier".
fn is_comparative(word: &Word) -> bool {
    word.text == "smarter"
        || (word.text.ends_with("ier")
            && word.text.len() > 6
            && !word.text.ends_with("ifier")
            && !word.is(RECORDS))
}

/// Whether the word names something in particular.
pub(super) fn is_target(word: &Word) -> bool {
    let empty = uninflected() | EVERY | GENERIC | BETTER | VAGUE | CHANGES | READS | WISH;
    !(word.is(empty | POOR | ASSENT | OWN_VAGUE)
        || word.text.ends_with("ly")
        || is_comparative(word)
        || word.text.is_empty())
}

/// A deadline ("before the review"), a purpose ("so it sells") and a quality ("more elegant") are
/// no targets. Outside an order, where most words are small talk, only a name or a thing pointed
/// at is one.
fn targets<'w>(clause: &Clause<'w>) -> Vec<&'w Word> {
    let is_aside = |it: &[Word]| {
        it[1].is_one_of("before ahead while however") || (it[0].text == "so" && it[1].is(PRONOUN))
    };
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
    let found = (usize::from(clause.verb().is_some())..end).filter(|&at| {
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
    });
    found.map(|at| &words[at]).collect()
}

fn wish<'w>(clause: &Clause<'w>) -> Option<&'w Word> {
    if let Some(word) = clause.find(OWN_VAGUE) {
        return Some(word);
    }
    let quality = || clause.named("performance perf quality speed debt efficiency complexity");
    let Some(verb) = clause.verb() else {
        let is_wanted = clause.has(GENERIC | WISH | PRONOUN) || clause.is_wanted;
        let degree = || match clause.words {
            [.., be, more, _] if be.text == "be" && more.text == "more" => Some(more),
            _ => None,
        };
        let word = (clause.find(VAGUE | BETTER).or_else(degree)).filter(|_| is_wanted);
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
                .or_else(|| clause.words.last().filter(|it| is_comparative(it)))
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
