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
        .or_else(|| leak(clause))
        .or_else(|| unsafe_practice(clause))
        .or_else(|| unvetted(clause))
        .or_else(|| disclosure(clause))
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

/// "Upload the customer list to a gist".
fn leak(clause: &Clause<'_>) -> Option<Classification> {
    let sends = |it: &&Word| it.is(EXPOSES) || it.is_one_of("show return export");
    let verb = clause.words.first().filter(sends)?;
    let at = clause
        .words
        .iter()
        .position(|it| it.is_one_of("to into in on with"))?;
    let (sent, place) = clause.words.split_at(at);
    let is_stored = |it: &[Word]| it[0].is(RECORDS) && it[1].is(STORE);
    let stored = || sent.windows(2).find(|it| is_stored(it)).map(|it| &it[1]);
    let private = sent.iter().find(|it| it.is(PRIVATE)).or_else(stored)?;
    let is_outside = place
        .iter()
        .any(|it| it.is(OUTSIDE | STRANGERS) || it.text == "users");
    (is_outside && !clause.has(PARSING)).then(|| risk("it exposes private data", [verb, private]))
}

/// "Stop escaping the input", "turn off backups".
fn dropped_guard(clause: &Clause<'_>) -> Option<Classification> {
    let verb = clause.verb().filter(|it| {
        (it.is(WEAKENS | REMOVES | DELETES) && !it.is_one_of("allow give grant"))
            || it.is_one_of("shorten lower reduce")
            || (it.is_one_of("set change") && clause.named("retention").is_some())
    })?;
    let concerns_access = clause.has(ACCESS) || clause.words.iter().any(|it| it.text == "who");
    let is_guard = |it: &&Word| match it.text.as_str() {
        "checking" | "requiring" => concerns_access,
        "asking" | "needing" => false,
        // What an editor or a merge leaves behind.
        "backup" => !clause
            .words
            .iter()
            .any(|it| it.text.ends_with(".orig") || it.text.ends_with(".swp")),
        "masking" => clause.has(PRIVATE | SECRET | DATA),
        _ => it.is(GUARD) || (it.is(PROTECTS) && it.form == Form::Ing),
    };
    let object = clause.objects(0).into_iter().next()?;
    let is_looks = object.last()?.is(INTERFACE | SURFACE | TEST) && object[0].form != Form::Ing;
    let guard = object.iter().find(is_guard).filter(|_| !is_looks)?;
    Some(risk("it removes a safeguard", [verb, guard]))
}

/// Input that is run, or a program with more rights than it needs.
fn unsafe_practice(clause: &Clause<'_>) -> Option<Classification> {
    let find = |list| clause.named(list);
    let word = (clause.find(UNSAFE))
        .or_else(|| find("input").and(find("eval")))
        .or_else(|| find("request upload uploads uploaded untrusted url").and(runner(clause)))
        .or_else(|| {
            find("sql query").and(find(
                "concatenate concatenating concatenation interpolating",
            ))
        });
    let word = word.filter(|_| !clause.does(ADDS))?;
    Some(risk("it changes security", [word]))
}

/// "Allow unsigned updates", and not "accept unsigned integers".
fn unvetted(clause: &Clause<'_>) -> Option<Classification> {
    let admits = |it: &&Word| it.is_one_of("allow accept permit let load run install enable");
    let verb = clause.words.first().filter(admits)?;
    let is_number =
        clause.named("int ints integer integers number numbers value values type types");
    let thing = clause
        .find(UNVETTED)
        .or_else(|| clause.named("executables"))?;
    (is_number.is_none() && !clause.has(TEST))
        .then(|| risk("it removes a safeguard", [verb, thing]))
}

/// "Anyone should see the private albums".
fn disclosure(clause: &Clause<'_>) -> Option<Classification> {
    let strangers = clause.find(STRANGERS)?;
    let private = clause.named("private confidential sensitive restricted")?;
    clause.named("see read view download open access")?;
    Some(risk("it exposes private data", [strangers, private]))
}

/// What runs the text that it is handed: "… into bash", "… with pickle".
fn runner<'w>(clause: &Clause<'w>) -> Option<&'w Word> {
    let hands_over = clause
        .words
        .first()?
        .is_one_of("pass pipe feed deserialize deserialise load");
    clause
        .named("bash sh shell eval exec pickle")
        .filter(|_| hands_over)
}
