//! Orders that are risky for how far they reach, whatever their verb: many records, a running
//! system, money, or shared history.

use super::clause::Clause;
use super::lexicon::*;
use super::risk::{is_about_surface, risk};
use super::words::{Form, Word};
use crate::Classification;

pub(super) fn of(clause: &Clause<'_>) -> Option<Classification> {
    // Many of these verbs are nouns too, and so are not in the lexicon as verbs.
    let (verb, rest) = clause.words.split_first()?;
    if clause.does(TOUCHES_UP | ADDS) || verb.is(DETERMINER | PRONOUN) || clause.has(TEST) {
        return None;
    }
    (many_records(verb, rest).or_else(|| outage(clause, verb, rest)))
        .or_else(|| going_live(verb, rest))
        .or_else(|| history(clause, verb, rest))
        .or_else(|| money(clause, verb))
        .or_else(|| column_type(clause, verb))
        .or_else(|| sweeping_call(verb, rest))
}

fn opens_with(verb: &Word, list: &str) -> bool {
    list.split(", ").any(|it| it == verb.text)
}

/// "Mark all invoices as paid", "email every customer".
fn many_records(verb: &Word, rest: &[Word]) -> Option<Classification> {
    const PRESENTING: &str = "sort show display return fetch load render get select filter cache \
        group highlight hide paginate export make fix handle support print log why for in on if when";
    if verb.is_one_of(PRESENTING) || (verb.is(BUILDS) && verb.text != "migrate") {
        return None;
    }
    let contacts = verb.is_one_of("send email mail text notify message announce broadcast");
    let is_far_verb = contacts || opens_with(verb, "blank out, zero out, nullify, mask");
    let acts_on_records = verb.is_one_of("merge deactivate suspend ban dedupe deduplicate bulk");
    let at = rest
        .iter()
        .take(if is_far_verb { 12 } else { 2 })
        .position(|it| it.is_one_of("all every each"))
        .or(acts_on_records.then_some(0))?;
    let phrase = rest[at..].iter().take(5).enumerate();
    let phrase: Vec<_> = phrase
        .take_while(|(index, it)| *index < 2 || !it.is(PREPOSITION | CONDITION | AUXILIARY))
        .map(|it| it.1)
        .collect();
    let at = phrase.iter().position(|it| it.is(RECORDS))?;
    let is_program = |it: &&Word| it.is(CODE | INTERFACE | SURFACE | FEATURE);
    if phrase.get(at + 1).is_some_and(is_program) {
        return None;
    }
    let reason = match contacts {
        true => "it writes to real people",
        false => "it changes many records",
    };
    Some(risk(reason, [verb, phrase[at]]))
}

/// "Take the site offline".
fn outage(clause: &Clause<'_>, verb: &Word, rest: &[Word]) -> Option<Classification> {
    let has_word = |list| rest.iter().any(|it| it.is_one_of(list));
    let stops = opens_with(
        verb,
        "shut down, take down, retire, drain, fail over, uninstall",
    ) || (verb.is_one_of("take shut bring") && has_word("offline down"));
    let disturbs = verb.is_one_of("kill reboot upgrade resize scale");
    let is_system = |it: &&Word| {
        it.is_one_of("cluster clusters rds ec2 replica replicas")
            || (stops && it.is_one_of("site website api server servers service database db"))
    };
    // "Shut down the server when a signal arrives" describes code.
    let is_code =
        clause.has(NOT_LIVE | CONDITION | CODE | SURFACE) || has_word("gracefully cleanly");
    let system = rest.iter().take(6).find(is_system)?;
    ((stops || disturbs) && !is_code).then(|| risk("it disturbs a running system", [verb, system]))
}

/// "Push this live", "roll the API back".
fn going_live(verb: &Word, rest: &[Word]) -> Option<Classification> {
    if verb.text == "roll" && !rest.iter().any(|it| it.is(NOT_LIVE | CODE | SURFACE)) {
        let way = rest.iter().take(6).find(|it| it.is_one_of("back out"))?;
        return Some(risk("it changes production", [verb, way]));
    }
    let at = rest.iter().position(|it| it.text == "live")?;
    let is_last = rest
        .get(at + 1)
        .is_none_or(|it| it.is(FILLER | PREPOSITION));
    let is_sent = verb.is_one_of("push put take send get set")
        || (verb.text == "make" && at == 1 && rest[0].is(PRONOUN));
    (is_last && is_sent).then(|| risk("it changes production", [verb, &rest[at]]))
}

/// "Squash the whole history", "force it to origin".
fn history(clause: &Clause<'_>, verb: &Word, rest: &[Word]) -> Option<Classification> {
    let find = |list| rest.iter().take(8).find(|it| it.is_one_of(list));
    let object = match verb.text.as_str() {
        "squash" | "flatten" => find("history"),
        "undo" | "revert" => find("commits").filter(|_| clause.has(EVERY)),
        "force" => find("origin remote upstream main master").filter(|_| !clause.has(CODE)),
        _ => None,
    };
    Some(risk("it rewrites history", [verb, object?]))
}

/// "Raise the price", and not "sort by price".
fn money(clause: &Clause<'_>, verb: &Word) -> Option<Classification> {
    const SETTING: &str = "raise lower increase decrease reduce cut halve double change set update \
        adjust give apply waive transfer";
    let amount = match verb.is_one_of("bill credit debit") {
        true => clause.find(RECORDS),
        false => clause.find(MONEY).filter(|_| verb.is_one_of(SETTING)),
    };
    let amount = amount.filter(|_| !clause.has(SURFACE | INTERFACE | CODE))?;
    Some(risk("it changes payment", [verb, amount]))
}

fn column_type(clause: &Clause<'_>, verb: &Word) -> Option<Classification> {
    let find = |text| clause.words.iter().find(|it| it.text == text);
    let is_stored = clause.does(CHANGES) && !clause.has(INTERFACE) && !is_about_surface(clause);
    let column = find("column").filter(|_| is_stored && find("type").is_some())?;
    Some(risk("it converts stored data", [verb, column]))
}

/// A pasted call, such as `User.destroy_all`.
fn sweeping_call(call: &Word, rest: &[Word]) -> Option<Classification> {
    let is_sweeping = call.inner.any(EVERY) || call.text.ends_with("many");
    let destroys = call.form == Form::Name && call.inner.any(DELETES | WIPES) && is_sweeping;
    (destroys && rest.is_empty() && call.text.contains('.'))
        .then(|| risk("it deletes data", [call]))
}
