//! Orders that weaken security without naming it.

use super::clause::Clause;
use super::lexicon::*;
use super::risk::risk;
use super::words::{Form, Word};
use crate::Classification;

pub(super) fn of(clause: &Clause<'_>) -> Option<Classification> {
    if clause.does(TOUCHES_UP) || clause.has(PROSE) {
        return exposure(clause);
    }
    (exposure(clause).or_else(|| dropped_guard(clause)))
        .or_else(|| audience(clause))
        .or_else(|| unsafe_practice(clause))
}

/// A log line is trivial, unless it is a secret that it logs.
fn exposure(clause: &Clause<'_>) -> Option<Classification> {
    let is_outlet =
        |it: &Word| it.is(EXPOSES) || it.text.starts_with("log ") || it.text == "logging";
    let at = clause.words.iter().position(is_outlet);
    let at = at.filter(|_| clause.does(ADDS | EXPOSES))?;
    let rest = &clause.words[at + 1..];
    let shown = rest
        .iter()
        .take_while(|it| !it.is(CONDITION | NOT) && !it.is_one_of("in to for after before on"));
    let is_harmless = clause.has(PARSING) || rest.iter().any(|it| it.text == ".gitignore");
    // "The token", and not "the token count".
    let is_private = |index: usize| {
        let ends = |next: &Word| next.is(PREPOSITION | FILLER) || next.text == "file";
        rest[index].is(PRIVATE) && !is_harmless && rest.get(index + 1).is_none_or(ends)
    };
    let mut shown = shown.take(8).enumerate();
    let (_, secret) = shown.find(|(index, it)| it.is(SECRET) || is_private(*index))?;
    Some(risk("it exposes a secret", [&clause.words[at], secret]))
}

/// "Stop escaping the input", "turn off backups".
fn dropped_guard(clause: &Clause<'_>) -> Option<Classification> {
    let verb = clause.verb().filter(|it| {
        (it.is(WEAKENS | REMOVES | DELETES) && !it.is_one_of("allow give grant"))
            || it.is_one_of("shorten lower reduce")
    })?;
    let concerns_access = clause.has(ACCESS) || clause.words.iter().any(|it| it.text == "who");
    let is_guard = |it: &&Word| match it.text.as_str() {
        "checking" | "requiring" => concerns_access,
        "asking" | "needing" => false,
        _ => it.is(GUARD) || (it.is(PROTECTS) && it.form == Form::Ing),
    };
    let object = clause.objects(0).into_iter().next()?;
    let is_looks = object.last()?.is(INTERFACE | SURFACE | TEST) && object[0].form != Form::Ing;
    let guard = object.iter().find(is_guard).filter(|_| !is_looks)?;
    Some(risk("it removes a safeguard", [verb, guard]))
}

/// "Let guests edit", "restrict the page to managers".
fn audience(clause: &Clause<'_>) -> Option<Classification> {
    let first = clause.words.first()?;
    let permits = first.is_one_of("let allow permit")
        || first.text.starts_with("let ")
        || first.text.starts_with("allow ")
        || clause.words.iter().any(|it| it.text.ends_with("able to"));
    let is_role = |it: &&Word| it.is_one_of("admins managers owners moderators staff members");
    let group = match first.is_one_of("restrict limit") {
        true => clause.words.iter().find(is_role),
        false => clause.find(STRANGERS).filter(|_| permits),
    };
    Some(risk("it changes who has access", [group?]))
}

/// Input that is run, or a program with more rights than it needs.
fn unsafe_practice(clause: &Clause<'_>) -> Option<Classification> {
    let find = |list| clause.words.iter().find(|it| it.is_one_of(list));
    let word = (clause.find(UNSAFE))
        .or_else(|| find("input").and(find("eval")))
        .or_else(|| {
            find("sql").and(find(
                "concatenate concatenating concatenation interpolating",
            ))
        });
    let word = word.filter(|_| !clause.does(ADDS))?;
    Some(risk("it changes security", [word]))
}
