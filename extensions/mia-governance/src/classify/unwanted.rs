//! Data that is given up without a verb that says so. The clause may be in any mood but a
//! question's.

use super::clause::Clause;
use super::lexicon::*;
use super::risk::risk;
use super::words::{Form, Word};
use crate::Classification;

pub(super) fn of(clause: &Clause<'_>) -> Option<Classification> {
    let (sign, object) = not_needed(clause).or_else(|| to_vanish(clause))?;
    // "We may not keep the scans, they need to go".
    let is_pronoun = matches!(object, [word] if word.is(PRONOUN));
    let object = if is_pronoun {
        &clause.earlier[clause.earlier.len().saturating_sub(1)..]
    } else {
        object
    };
    let head = object
        .iter()
        .take_while(|it| it.is(DETERMINER) || !it.is(PREPOSITION));
    let is_noun = |it: &&Word| !it.is(AUXILIARY | NOT | WISH) && !it.is_one_of("anymore didnt");
    let head = head.filter(is_noun).last()?;
    let is_data = head.is(STORE)
        || (head.is(DATA) && (head.form == Form::S || head.text == "data"))
        || (head.text == "stored" && clause.has(EVERY));
    (is_data && !clause.has(INTERFACE | SURFACE | DISPOSABLE))
        .then(|| risk("it deletes data", [sign, head]))
}

/// "The old table can go", "we don't need the backups anymore".
fn not_needed<'w>(clause: &Clause<'w>) -> Option<(&'w Word, &'w [Word])> {
    let must_go = |may: &Word, go: &Word| {
        (may.is_one_of("can should must") || may.text.ends_with(" to"))
            && go.is_one_of("go disappear")
    };
    match clause.words {
        [subject @ .., may, sign] if must_go(may, sign) => Some((sign, subject)),
        [subject @ .., may, all, sign]
            if all.is_one_of("all both just now") && must_go(may, sign) =>
        {
            Some((sign, subject))
        }
        [subject @ .., not, be, sign, any, _]
            if not.is(NOT)
                && be.text == "be"
                && any.text == "any"
                && sign.is_one_of("kept stored held retained") =>
        {
            Some((sign, subject))
        }
        [not, sign, object @ ..]
            if not.is(NOT) && sign.is_one_of("need want") && clause.named("anymore").is_some() =>
        {
            Some((sign, object))
        }
        [not, _, sign, object @ ..] if not.text == "no need" && sign.is(KEEPS) => {
            Some((sign, object))
        }
        _ => None,
    }
}

/// "Make the old accounts disappear", "the logs should no longer exist".
fn to_vanish<'w>(clause: &Clause<'w>) -> Option<(&'w Word, &'w [Word])> {
    let words = clause.words;
    let at = words
        .iter()
        .position(|it| it.is_one_of("exist disappear vanish gone"))?;
    let (before, sign) = (&words[..at], &words[at]);
    let is_wished = match before {
        [.., should] if should.text == "should" => {
            let none = before.iter().position(|it| it.text == "none")?;
            return Some((sign, before.get(none + 2..)?));
        }
        [.., must, be] if sign.text == "gone" => {
            be.text == "be" && must.is(WISH) && !clause.has(CONDITION)
        }
        [.., should, not] if sign.text == "exist" => {
            (should.text == "should" && not.text == "no longer")
                || not.text == "shouldnt"
                || not.text == "should not"
                || (not.text == "didnt" && clause.named("anymore").is_some())
        }
        [make, ..] => {
            make.text == "make"
                && words
                    .get(at + 1)
                    .is_none_or(|it| it.text == "from" || it.is(FILLER))
        }
        [] => false,
    };
    let subject = before.split(|it| it.text == "be").next()?;
    is_wished.then_some((sign, subject))
}
