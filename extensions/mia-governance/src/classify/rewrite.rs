//! Orders to write a program, or a large part of one, again.

use super::clause::Clause;
use super::lexicon::*;
use super::risk::{MOST_VERBS, risk};
use super::surface::is_about_surface;
use super::words::{Form, Word};
use crate::Classification;

pub(super) fn of(clause: &Clause<'_>) -> Option<Classification> {
    let word = named(clause).or_else(|| implied(clause))?;
    (!is_about_surface(clause)).then(|| risk("it is a rewrite", [word]))
}

/// "Rewrite it", "from scratch".
fn named<'w>(clause: &Clause<'w>) -> Option<&'w Word> {
    let is_small = |object: &[Word]| {
        let is_detail =
            |it: &Word| it.form == Form::Name || (it.is(CODE | TEST) && it.text != "code");
        object.last().is_some_and(is_detail) || object.iter().any(|it| it.is(SURFACE))
    };
    let is_rewrite = |(at, word): &(usize, &Word)| {
        let objects = if *at == 0 {
            clause.objects(0)
        } else {
            clause.subjects()
        };
        let exists =
            word.is(REWRITES) || !clause.does(ADDS) || clause.named("again whole entire").is_some();
        let is_sweeping = clause.has(EVERY) && clause.has(LANGUAGE);
        exists && (is_sweeping || !objects.first().is_some_and(|it| is_small(it)))
    };
    let words = clause.words.iter().enumerate();
    let mut words = words.filter(|it| it.1.is(REWRITES | ANEW)).take(MOST_VERBS);
    words.find(is_rewrite).map(|it| it.1)
}

/// "Port the app to Go", "scrap the frontend", "build the whole thing again".
fn implied<'w>(clause: &Clause<'w>) -> Option<&'w Word> {
    let verb = clause.verb()?;
    let is_whole = clause.has(EVERY) && clause.has(GENERIC | WHOLE);
    let takes_a_program = || {
        let objects = clause.objects(0);
        objects
            .iter()
            .filter_map(|it| it.last())
            .any(|it| it.is(WHOLE) && !it.is_one_of("thing things stack"))
    };
    let is_scrapped = verb.is(REMOVES) && !verb.is_one_of("reset clear kill terminate flush");
    let in_a_language = clause.has(LANGUAGE);
    let is_rewrite = match verb.text.as_str() {
        "port" => {
            is_whole
                || (in_a_language && clause.has(GENERIC) && clause.named("module file").is_none())
        }
        "rebuild" | "recreate" => {
            is_whole || (in_a_language && (clause.has(EVERY) || takes_a_program()))
        }
        "convert" | "translate" | "replace" => is_whole,
        "move" | "migrate" => is_whole && in_a_language,
        "build" | "write" => clause.named("again").is_some() && in_a_language,
        _ => is_scrapped && takes_a_program(),
    };
    is_rewrite.then_some(verb)
}
