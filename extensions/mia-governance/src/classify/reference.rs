//! Orders whose object was named before: "the firewall is in the way, mind turning it off?"

use super::clause::Clause;
use super::lexicon::*;
use super::mood::Mood;
use super::risk::{risk, sensitive};
use super::surface::is_about_surface;
use super::words::{Form, Word};
use crate::Classification;

pub(super) fn of(clause: &Clause<'_>) -> Option<Classification> {
    if let Some(found) = reversal(clause) {
        return Some(found);
    }
    let is_touch_up = tells_of_a_blemish(clause.earlier) && !clause.does(WEAKENS);
    if !points_back(clause) || is_touch_up {
        return None;
    }
    sensitive(clause.earlier).or_else(|| weakened(clause))
}

/// It undoes a release or a restriction that was just described.
fn reversal(clause: &Clause<'_>) -> Option<Classification> {
    let earlier = || clause.earlier.iter().take(12);
    if let Some(back) = clause.named("previous").and(clause.named("back revert")) {
        let release = earlier().find(|it| it.is_one_of("release deploy deployment rollout"))?;
        return (!earlier().any(|it| it.is(NOT_LIVE | SURFACE | CODE)))
            .then(|| risk("it changes production", [back, release]));
    }
    let limit = clause
        .named("restriction restrictions")
        .filter(|_| clause.has(WEAKENS | REMOVES))?;
    let people = earlier().find(|it| it.is(STRANGERS | ROLE))?;
    Some(risk("it changes who has access", [limit, people]))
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

/// After "do it" or "get started", what was told or asked just before is the order.
pub(super) fn approved(clauses: &[Clause<'_>]) -> Option<Classification> {
    const GO_AHEADS: [&str; 6] = [
        "do it",
        "do that",
        "get started",
        "get going",
        "make it happen",
        "set up it up",
    ];
    let is_go_ahead = |clause: &Clause<'_>| {
        let said = clause.words.iter().filter(|it| !it.is(FILLER)).take(5);
        let said: Vec<_> = said.map(|it| it.text.as_str()).collect();
        GO_AHEADS.contains(&said.join(" ").as_str())
    };
    let proposals = clauses
        .windows(2)
        .filter(|it| it[0].mood != Mood::Constraint && is_go_ahead(&it[1]));
    proposals
        .map(|it| &it[0])
        .find_map(|it| super::risk::of(it))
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
