//! Orders that change stored data without deleting it.

use super::clause::Clause;
use super::lexicon::*;
use super::risk::risk;
use super::surface::is_about_surface;
use super::words::{Form, Word};
use crate::Classification;

pub(super) fn of(clause: &Clause<'_>) -> Option<Classification> {
    (many_records(clause).or_else(|| moderation(clause)))
        .or_else(|| in_the_database(clause))
        .or_else(|| overwriting(clause))
        .or_else(|| expiry(clause))
        .or_else(|| history(clause))
        .or_else(|| column_type(clause))
}

/// The records that a phrase names: "old orders" does, and "order form" does not.
fn records_in(words: &[Word]) -> Option<&Word> {
    let phrase = words.iter().take(5).enumerate();
    let length = phrase
        .take_while(|(at, it)| *at < 2 || !it.is(PREPOSITION | CONDITION | AUXILIARY))
        .count();
    let at = words[..length].iter().position(|it| it.is(RECORDS))?;
    let is_program = |it: &Word| it.is(CODE | INTERFACE | SURFACE | FEATURE | TEST);
    (!words[at + 1..length].iter().take(2).any(is_program)).then(|| &words[at])
}

/// "Mark all invoices as paid", "email every customer".
fn many_records(clause: &Clause<'_>) -> Option<Classification> {
    let (verb, rest) = clause.words.split_first()?;
    if verb.is(PRESENTS | PREPOSITION | CONDITION) || (verb.is(BUILDS) && verb.text != "migrate") {
        return None;
    }
    let contacts =
        verb.is_one_of("send email mail text sms notify message announce broadcast push blast");
    // A field that is blanked, or a flag that is flipped, is a stored one.
    let sets_a_value = verb.is_one_of("blank flip") || verb.is(WIPES);
    let is_in_code =
        clause.has(INTERFACE | SURFACE | CONDITION) || (clause.has(CODE) && !sets_a_value);
    let reaches_far = !is_in_code && (verb.is(MODERATES | REMOVES | WIPES | CHANGES | WEAKENS));
    let reach = if contacts || reaches_far { 12 } else { 2 };
    let is_quantifier = |it: &Word| it.is_one_of("all every each whole entire everyone everybody");
    let at = rest.iter().take(reach).position(is_quantifier)?;
    let is_people = rest[at].is_one_of("everyone everybody") && !is_in_code;
    let records = records_in(&rest[at..]).or(is_people.then(|| &rest[at]))?;
    if records.is_one_of("row rows post posts") && clause.has(INTERFACE | SURFACE) {
        return None;
    }
    let reason = match contacts {
        true => "it writes to real people",
        false => "it changes many records",
    };
    Some(risk(reason, [verb, records]))
}

/// "Suspend that account", "merge the duplicate customers".
fn moderation(clause: &Clause<'_>) -> Option<Classification> {
    let verb = clause.verb().filter(|it| it.is(MODERATES))?;
    if clause.has(INTERFACE | SURFACE | CODE) {
        return None;
    }
    let stored = || {
        clause
            .find(STORE)
            .filter(|_| verb.is_one_of("backfill renumber"))
    };
    let records = records_in(&clause.words[1..]).filter(|it| !it.is_one_of("ticket row post"));
    let aged = || {
        clause
            .named("older inactive dormant")
            .filter(|_| clause.has(EVERY))
    };
    Some(risk(
        "it changes stored records",
        [verb, records.or_else(stored).or_else(aged)?],
    ))
}

/// "Lowercase all the emails in the users table", "get them out of the database".
fn in_the_database(clause: &Clause<'_>) -> Option<Classification> {
    let verb = clause.words.first()?;
    let at = clause
        .words
        .iter()
        .position(|it| it.is_one_of("in out from"))?;
    let (object, place) = clause.words.split_at(at);
    let is_records =
        |it: &[Word]| (it[0].form == Form::S || it[0].is(STORE | DATA)) && it[1].text == "table";
    let table = place
        .windows(2)
        .take(4)
        .find(|it| is_records(it))
        .map(|it| &it[1]);
    let store = place
        .iter()
        .take(5)
        .find(|it| it.is_one_of("database db"))
        .or(table)?;
    let only_keeps =
        object.iter().take(2).any(|it| it.is(KEEPS)) && clause.named("only just").is_some();
    let takes_out =
        verb.text.ends_with(" out") || (verb.is_one_of("get take") && place[0].text == "out");
    let is_sweeping =
        verb.is(CHANGES) && !verb.is(PRESENTS) && object.iter().any(|it| it.is(EVERY));
    let is_shown = clause.has(INTERFACE | SURFACE);
    ((only_keeps || takes_out || is_sweeping) && !is_shown)
        .then(|| risk("it changes many records", [verb, store]))
}

/// "Replace the database with the seed data", "copy the dump over the live one".
fn overwriting(clause: &Clause<'_>) -> Option<Classification> {
    let verb = clause.words.first()?;
    let is_store = |it: &&Word| it.is_one_of("database db data dataset bucket");
    let store = match verb.text.as_str() {
        "replace" | "swap" | "rebuild" => clause.objects(0).first()?.last().filter(is_store),
        "roll back" | "rollback" | "undo" | "revert" => clause
            .objects(0)
            .first()?
            .last()
            .filter(|it| is_store(it) || it.text == "migrations"),
        "copy" | "load" | "import" | "reimport" | "restore" | "sync" | "write" => {
            let place = clause
                .words
                .iter()
                .skip_while(|it| !it.is_one_of("over onto"));
            place
                .take(4)
                .find(|it| is_store(it) || it.is_one_of("existing current"))
        }
        "run" | "rerun" => clause
            .named("seed seeds")
            .and(clause.named("shared"))
            .and(clause.words.iter().find(is_store)),
        "replay" => clause
            .named("dump backup snapshot")
            .and(clause.words.iter().find(is_store)),
        _ => None,
    };
    Some(risk("it overwrites data", [verb, store?]))
}

/// "Set a TTL on the events table": the store does the deleting.
pub(super) fn expiry(clause: &Clause<'_>) -> Option<Classification> {
    let rule = clause
        .named("ttl lifecycle")
        .filter(|_| clause.does(ADDS | CHANGES))?;
    let store = clause.named("table collection bucket objects topic")?;
    let is_harmless = clause.has(DISPOSABLE | SURFACE | INTERFACE);
    (!is_harmless).then(|| risk("it deletes data", [rule, store]))
}

/// "Squash the whole history", "force it to origin".
fn history(clause: &Clause<'_>) -> Option<Classification> {
    let verb = clause.words.first()?;
    let object = match verb.text.as_str() {
        "squash" | "flatten" => clause.named("history"),
        "undo" | "revert" => clause.named("commits").filter(|_| clause.has(EVERY)),
        "force" => clause
            .named("origin remote upstream main master")
            .filter(|_| !clause.has(CODE)),
        _ => None,
    };
    Some(risk("it rewrites history", [verb, object?]))
}

fn column_type(clause: &Clause<'_>) -> Option<Classification> {
    let is_stored = clause.does(CHANGES) && !clause.has(INTERFACE) && !is_about_surface(clause);
    const TYPES: &str = "type uuid bigint int integer varchar jsonb timestamptz decimal";
    let column = clause
        .named(TYPES)
        .and(clause.named("column"))
        .filter(|_| is_stored)?;
    Some(risk("it converts stored data", [clause.verb()?, column]))
}
