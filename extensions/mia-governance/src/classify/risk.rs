//! What makes an order high-risk.

use super::clause::Clause;
use super::lexicon::*;
use super::words::{Form, Word};
use super::{deletion, reach, safeguard};
use crate::{Classification, Level};

/// Each verb costs a look at its whole clause.
pub(super) const MOST_VERBS: usize = 16;

pub(super) fn of(clause: &Clause<'_>) -> Option<Classification> {
    let irreversible = || {
        let word = (0..clause.words.len())
            .find(|at| clause.words[*at].is(DANGEROUS) && is_ordered(clause, *at));
        word.map(|at| risk("it cannot be taken back", [&clause.words[at]]))
    };
    (deletion::of(clause).or_else(irreversible))
        .or_else(|| forced_push(clause))
        .or_else(|| sql_update(clause))
        .or_else(|| rewrite(clause))
        .or_else(|| release(clause))
        .or_else(|| safeguard::of(clause))
        .or_else(|| sensitive_change(clause))
        .or_else(|| reach::of(clause))
}

pub(super) fn risk<'w>(reason: &str, words: impl IntoIterator<Item = &'w Word>) -> Classification {
    Classification::new(Level::HighRisk, reason)
        .with_words(words.into_iter().map(|it| it.text.clone()))
}

/// Whether the verb at `at` says what to do, and does not describe or name something.
pub(super) fn is_ordered(clause: &Clause<'_>, at: usize) -> bool {
    let (word, Some(before)) = (
        &clause.words[at],
        at.checked_sub(1).map(|it| &clause.words[it]),
    ) else {
        return clause.words[at].form != Form::Past;
    };
    let is_action_noun = clause.does(RUNS) || clause.words[0].is_one_of("do perform");
    if before.is(NOT) || (is_about_surface(clause) && !clause.does(RUNS)) {
        return false;
    }
    // "Tell me when you've dropped it."
    if before.is_one_of("by youve") || is_action_noun {
        return true;
    }
    // A fault's description, or a control that lets someone else do it.
    let is_described = clause.words[0].is_one_of("fix debug handle prevent stop")
        || (clause.does(ADDS | BUILDS) && clause.has(INTERFACE))
        || (clause.verb().is_some()
            && clause.words[at.saturating_sub(4)..at]
                .iter()
                .any(|it| it.is(CONDITION)));
    !is_described
        && !before.is(DETERMINER.without(PRONOUN)) | before.text.eq("that")
        && match word.form {
            Form::Base => !before.is_one_of("soft i we they users"),
            Form::S => before.is_one_of("that which it and"),
            Form::Ing => before.is_one_of("start needs need and"),
            Form::Past | Form::Name => {
                before.text == "be" || clause.verb().is_none() && !before.is(AUXILIARY)
            }
        }
}

/// `UPDATE users SET …`.
fn sql_update(clause: &Clause<'_>) -> Option<Classification> {
    let [update, _, set, ..] = clause.words else {
        return None;
    };
    (update.text == "update" && set.text == "set")
        .then(|| risk("it overwrites data", [update, set]))
}

fn forced_push(clause: &Clause<'_>) -> Option<Classification> {
    let push = clause.words.iter().take(4).find(|it| it.text == "push")?;
    let force = clause
        .words
        .iter()
        .find(|it| it.is_one_of("force forcefully forcibly f"))?;
    Some(risk("it cannot be taken back", [push, force]))
}

fn rewrite(clause: &Clause<'_>) -> Option<Classification> {
    let is_small = |object: &[Word]| {
        let head = object.last();
        head.is_some_and(|it| {
            it.form == Form::Name || (it.is(CODE | SURFACE | TEST) && it.text != "code")
        }) || object.iter().any(|it| it.is(SURFACE))
    };
    let is_scrapped =
        |verb: &Word| verb.is(REMOVES) && !verb.is_one_of("reset clear kill terminate flush");
    let is_whole_program = |object: &&[Word]| {
        let head = object.last();
        head.is_some_and(|it| it.is_one_of("codebase backend frontend app project api"))
    };
    let is_whole = clause.has(EVERY) && clause.has(GENERIC);
    let is_rewrite = |(at, word): &(usize, &Word)| {
        let objects = || {
            if *at == 0 {
                clause.objects(0)
            } else {
                clause.subjects()
            }
        };
        (word.is(REWRITES) || (word.is(ANEW) && !clause.does(ADDS)))
            && !objects().first().is_some_and(|it| is_small(it))
    };
    let named = clause
        .words
        .iter()
        .enumerate()
        .filter(|it| it.1.is(REWRITES | ANEW))
        .take(MOST_VERBS)
        .find(is_rewrite);
    let ported = clause.verb().filter(|it| {
        it.is_one_of("port convert translate rebuild replace recreate") && is_whole
            || it.text == "port" && clause.has(LANGUAGE) && clause.has(GENERIC)
            || it.is_one_of("move migrate") && is_whole && clause.has(LANGUAGE)
            || is_scrapped(it) && clause.objects(0).iter().any(is_whole_program)
    });
    let word = named
        .map(|it| it.1)
        .or(ported)
        .filter(|_| !is_about_surface(clause))?;
    Some(risk("it is a rewrite", [word]))
}

fn release(clause: &Clause<'_>) -> Option<Classification> {
    let verb = clause.verb().filter(|it| it.is(SHIPS))?;
    let is_elsewhere = clause.has(NOT_LIVE | SURFACE) && !clause.has(PRODUCTION);
    // Events are published and memory is released, too.
    let is_outward = verb.text.contains("deploy") || verb.is_one_of("ship hotfix") || clause.has(PRODUCTION) || clause.words.iter().skip(1).any(|it| {
        it.is_one_of("version release package crate npm pypi crates.io customers users everyone live deployment migration app") || it.text.trim_start_matches('v').starts_with(char::is_numeric)
    }) || verb.text == "go live";
    (is_outward && !is_elsewhere).then(|| {
        risk(
            "it changes production",
            [verb].into_iter().chain(clause.find(PRODUCTION)),
        )
    })
}

fn sensitive_change(clause: &Clause<'_>) -> Option<Classification> {
    let is_live = clause.has(PRODUCTION)
        && (clause.does(RUNS) || (clause.has(STORE) && !clause.has(SURFACE)));
    if is_about_surface(clause) && !is_live {
        return None;
    }
    let points_back = clause.words.get(1).is_some_and(|it| it.is(PRONOUN))
        && clause.objects(0).iter().all(|it| it.len() <= 1);
    sensitive(clause.words)
        .or_else(|| access(clause))
        .or_else(|| points_back.then(|| sensitive(clause.earlier)).flatten())
}

/// The first word of an area that is risky to change.
pub(super) fn sensitive(words: &[Word]) -> Option<Classification> {
    let areas = [
        (OWN_RISK, "the config names it as high-risk"),
        (PRODUCTION, "it changes production"),
        (AUTH, "it changes auth"),
        (PAYMENT, "it changes payment"),
        (SECURITY | SECRET, "it changes security"),
    ];
    areas.into_iter().find_map(|(area, reason)| {
        let is_in =
            |it: &&Word| it.is(area) || (it.inner.any(area) && !it.inner.any(SURFACE | TEST));
        Some(risk(reason, [words.iter().find(is_in)?]))
    })
}

/// Words such as "token" and "role", which have harmless senses too.
fn access(clause: &Clause<'_>) -> Option<Classification> {
    let word = clause.find(ACCESS).filter(|_| !clause.has(PARSING));
    let is_opened = clause.has(STORE)
        && clause
            .words
            .iter()
            .any(|it| it.is_one_of("public publicly anyone internet"));
    let word = word.or_else(|| clause.find(STORE).filter(|_| is_opened))?;
    let removes_a_guard =
        clause.does(REMOVES | DELETES) && !word.is_one_of("key keys port token root");
    let is_kept = |it: &&Word| {
        it.is_one_of("store stored storing persist persisted managed handled generated")
    };
    let keeping = clause
        .words
        .iter()
        .find(is_kept)
        .filter(|_| word.is_one_of("session sessions token tokens"));
    let sign = clause
        .find(ACCESS_CONTEXT)
        .or(keeping)
        .or_else(|| clause.verb().filter(|it| it.is(WEAKENS) || removes_a_guard))?;
    Some(risk("it changes who has access", [sign, word]))
}

/// Whether all that it changes is wording, looks, a name or a test.
pub(super) fn is_about_surface(clause: &Clause<'_>) -> bool {
    let is_new = clause.does(ADDS | BUILDS | WEAKENS | REMOVES | DELETES);
    let is_surface = |object: &&[Word]| {
        object.iter().enumerate().any(|(at, word)| {
            let is_last = at + 1 == object.len();
            let is_outside = word.is(SURFACE)
                && (is_last
                    || word.is(SLIGHT)
                    || object[at + 1].tags.any(SURFACE | CODE | DETAIL)
                    || !object[at + 1].is(AUTH
                        | PAYMENT
                        | SECURITY
                        | SECRET
                        | STORE
                        | DATA
                        | FEATURE));
            is_outside
                || word.inner.any(SURFACE)
                || (word.is(TEST) && is_last)
                || (!is_new && word.is_one_of("button link"))
        })
    };
    let subjects = clause.subjects();
    let place = clause
        .words
        .iter()
        .skip(1)
        .skip_while(|it| !it.is(PREPOSITION) && it.form != Form::Past)
        .skip(1)
        .find(|it| !it.is(DETERMINER));
    let is_in_prose = subjects.len() == 1
        && clause.verb().is_some()
        && place.is_some_and(|it| it.is(PROSE) || it.text.ends_with(".md"));
    let logs = clause.verb().is_some_and(|it| it.text == "log");
    clause.does(TOUCHES_UP)
        || logs
        || is_in_prose
        || (!subjects.is_empty() && subjects.iter().all(is_surface))
}
