//! What makes an order high-risk.

use super::clause::Clause;
use super::lexicon::*;
use super::surface::is_about_surface;
use super::words::{Form, Word};
use super::{access, command, deletion, money, operations, records, reference, rewrite, safeguard};
use crate::{Classification, Level};

/// Each verb costs a look at its whole clause.
pub(super) const MOST_VERBS: usize = 16;

pub(super) fn of(clause: &Clause<'_>) -> Option<Classification> {
    let by_its_words = (deletion::of(clause).or_else(|| command::of(clause)))
        .or_else(|| rewrite::of(clause))
        .or_else(|| safeguard::of(clause))
        .or_else(|| sensitive_change(clause));
    by_its_words.or_else(|| by_its_reach(clause))
}

/// Many verbs of these rules are nouns too, so they look at the first word, known as a verb or not.
fn by_its_reach(clause: &Clause<'_>) -> Option<Classification> {
    let is_statement = clause.words.first()?.is(DETERMINER | PRONOUN);
    let is_for_tests = clause.has(TEST) && !clause.has(EVERY | STORE);
    if clause.does(TOUCHES_UP) || is_statement || is_for_tests {
        return None;
    }
    if clause.does(ADDS) {
        return money::of(clause).or_else(|| records::expiry(clause));
    }
    (operations::of(clause).or_else(|| records::of(clause))).or_else(|| money::of(clause))
}

pub(super) fn risk<'w>(reason: &str, words: impl IntoIterator<Item = &'w Word>) -> Classification {
    Classification::new(Level::HighRisk, reason)
        .with_words(words.into_iter().map(|it| it.text.clone()))
}

/// Whether the verb at `at` says what to do, and does not describe or name something.
pub(super) fn is_ordered(clause: &Clause<'_>, at: usize) -> bool {
    let word = &clause.words[at];
    // "A job that permanently deletes them".
    let is_adverb = |it: &&Word| it.is(FILLER) && it.text.ends_with("ly");
    let Some(before) = clause.words[..at].iter().rfind(|it| !is_adverb(it)) else {
        return word.form != Form::Past;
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
        && !before.is(DETERMINER.without(PRONOUN)) | before.is_one_of("that her")
        && match word.form {
            Form::Base => !before.is_one_of("soft i we they users"),
            Form::S => before.is_one_of("that which it and"),
            Form::Ing => before.is_one_of("start needs need and"),
            Form::Past | Form::Name => {
                before.text == "be"
                    || (clause.is_ensured
                        && before.is_one_of("is are")
                        && !clause.has(CONDITION | NOT))
                    || clause.verb().is_none() && !before.is(AUXILIARY)
            }
        }
}

fn sensitive_change(clause: &Clause<'_>) -> Option<Classification> {
    let is_live = clause.has(PRODUCTION)
        && (clause.does(RUNS) || (clause.has(STORE) && !clause.has(SURFACE)));
    if is_about_surface(clause) && !is_live {
        return None;
    }

    sensitive(clause.words)
        .or_else(|| access::of(clause))
        .or_else(|| money::paid(clause))
        .or_else(|| operations::live_system(clause))
        .or_else(|| reference::of(clause))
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
