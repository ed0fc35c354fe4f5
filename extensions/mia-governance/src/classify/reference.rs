//! Orders whose object was named before: "the firewall is in the way, mind turning it off?"

use super::clause::Clause;
use super::lexicon::*;
use super::mood::Mood;
use super::risk::{risk, sensitive};
use super::surface::is_about_surface;
use super::words::{Form, Word};
use crate::Classification;

pub(super) fn of(clause: &Clause<'_>) -> Option<Classification> {
    let is_touch_up = tells_of_a_blemish(clause.earlier) && !clause.does(WEAKENS);
    if !points_back(clause) || is_touch_up {
        return None;
    }
    sensitive(clause.earlier).or_else(|| weakened(clause))
}

/// "This is the production database. Run the migration."
pub(super) fn in_context(clauses: &[Clause<'_>]) -> Option<Classification> {
    let in_mood = |mood| clauses.iter().filter(move |it| it.mood == mood);
    let orders = || in_mood(Mood::Order).filter(|it| !is_about_surface(it));
    let changes = orders().any(|it| it.verb().is_some());
    let only_mends = orders().all(|it| points_back(it) && !it.does(WEAKENS));
    // "When a payment fails, try the buyer's other card" orders without a known verb.
    let affects_people = orders().any(|it| it.has(RECORDS));
    let matters = |it: &&Clause<'_>| {
        let is_settled = it.named("fine works ok okay done").is_some() && !it.has(PRODUCTION);
        let is_harmless = is_settled || (only_mends && tells_of_a_blemish(it.words));
        let is_rule = affects_people && it.words[0].is_one_of("when whenever");
        (changes || is_rule) && !is_harmless
    };
    in_mood(Mood::Remark)
        .filter(matters)
        .find_map(|it| sensitive(it.words))
}

/// "Switch it off" and "we need that closed" do, and "fix that test" does not.
pub(super) fn points_back(clause: &Clause<'_>) -> bool {
    match clause.words {
        [pronoun, done, ..] if pronoun.is(PRONOUN) && done.form == Form::Past => true,
        [_, pronoun, rest @ ..] if pronoun.is(PRONOUN) => {
            let is_particle = |it: &Word| it.is_one_of("off out up down back away all");
            rest.first().is_some_and(is_particle)
                || clause.objects(0).iter().all(|it| it.len() <= 1)
        }
        _ => false,
    }
}

/// "There is a typo in the billing docs", "the login test is flaky".
fn tells_of_a_blemish(words: &[Word]) -> bool {
    const BLEMISHES: &str = "typo typos misspelled misspelt misaligned shade blurry";
    let is_blemish = |it: &Word| {
        it.is_one_of(BLEMISHES) || it.text == "broken link" || it.text.starts_with("stray ")
    };
    let is_subject = |it: &[Word]| it[0].is(PROSE | TEST) && it[1].is_one_of("is are");
    // A rule can be too narrow as well as a field.
    let is_cramped = words.iter().any(|it| it.text == "narrow")
        && words
            .iter()
            .any(|it| it.is(INTERFACE) || it.text == "field");
    let is_live = words.iter().any(|it| it.is(PRODUCTION));
    !is_live
        && (is_cramped || words.iter().any(is_blemish) || words.windows(2).take(4).any(is_subject))
}

/// It switches off a safeguard that was named, or sends private data away.
fn weakened(clause: &Clause<'_>) -> Option<Classification> {
    let verb = clause.verb()?;
    let subject = || clause.earlier.iter().take(6);
    if verb.is(EXPOSES) && clause.has(OUTSIDE) {
        let private = subject().find(|it| it.is(PRIVATE))?;
        return Some(risk("it exposes private data", [verb, private]));
    }
    let is_guard = |it: &&Word| it.is(GUARD) || it.text.starts_with("rate limit");
    let is_shown = subject().any(|it| it.is(INTERFACE | SURFACE | TEST));
    let guard = subject().find(is_guard)?;
    (verb.is(WEAKENS | REMOVES | DELETES) && !is_shown)
        .then(|| risk("it removes a safeguard", [verb, guard]))
}
