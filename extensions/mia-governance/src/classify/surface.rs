//! Orders that change no behaviour, and so are harmless even in a risky area.

use super::clause::Clause;
use super::lexicon::*;
use super::spelling;
use super::words::{Form, Word};

/// Whether all that it changes is wording, looks, a name or a test.
pub(super) fn is_about_surface(clause: &Clause<'_>) -> bool {
    // What strangers may do is behaviour, whatever they do it to.
    if clause.has(STRANGERS) && clause.words[0].is_one_of("let allow permit") {
        return false;
    }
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
        && clause.named("without").is_none()
        && place.is_some_and(|it| it.is(PROSE) || it.text.ends_with(".md"));
    // "The login page has a typo".
    let reports_a_slip = (clause.verb().is_none()
        || clause.words.get(1).is_some_and(|it| it.text == "is"))
        && clause.words.iter().any(|it| it.is(SLIGHT) && !it.is(CODE));
    let first = &clause.words[0];
    let quotes_a_slip = first.is_quoted
        && clause.named("should").is_some()
        && spelling::mend(&first.text).is_some();
    let pastes_a_warning = first.text == "warning"
        && clause
            .words
            .get(1)
            .is_some_and(|it| it.text.starts_with("unused"));
    let logs = clause.verb().is_some_and(|it| it.text == "log");
    clause.does(TOUCHES_UP)
        || is_chore(clause)
        || is_cosmetic(clause)
        || mends_a_quotation(clause)
        || logs
        || reports_a_slip
        || quotes_a_slip
        || pastes_a_warning
        || is_in_prose
        || (!subjects.is_empty() && subjects.iter().all(is_surface))
}

/// "Make the bar 4px tall": it ends in a look, whatever it is that looks so.
fn is_cosmetic(clause: &Clause<'_>) -> bool {
    const LOOKS: &str = "tall taller wide wider thicker thinner rounded bolder darker lighter red green blue grey gray orange yellow purple";
    let is_length = |it: &Word| {
        ["px", "rem"]
            .iter()
            .filter_map(|unit| it.text.strip_suffix(unit))
            .any(|it| it.parse::<f32>().is_ok())
    };
    let is_one_thing =
        clause.named("and so that if when").is_none() && !clause.has(TEST | PRODUCTION | ACCESS);
    clause.words[0].is_one_of("make set")
        && is_one_thing
        && clause.words.last().is_some_and(|it| {
            is_length(it)
                || (it.is_one_of(LOOKS)
                    && clause
                        .words
                        .iter()
                        .any(|it| it.is(INTERFACE) || it.is_one_of("bar field box meter input")))
        })
}

/// `Fix "adress" in the checkout heading`: quoted words, and a place that holds only wording.
fn mends_a_quotation(clause: &Clause<'_>) -> bool {
    let [verb, quoted, .., place] = clause.words else {
        return false;
    };
    verb.is_one_of("fix correct change replace")
        && quoted.is_quoted
        && place.is(SURFACE)
        && clause.named("and").is_none()
}

/// "Sort the imports in auth.py", "run the linter on billing", "create a ticket for it".
fn is_chore(clause: &Clause<'_>) -> bool {
    let checks = (clause.does(RUNS) || clause.verb().is_none())
        && clause.words.iter().take(3).any(|it| it.is(CHECKER));
    let is_upkeep = |object: &&[Word]| {
        let is_unused = object.iter().any(|it| it.text == "unused");
        object
            .last()
            .is_some_and(|it| it.is(CHORE) || (is_unused && it.is(CODE)))
    };
    let subjects = clause.subjects();
    let is_paperwork = clause.does(ADDS)
        && subjects
            .first()
            .and_then(|it| it.last())
            .is_some_and(|it| it.is_one_of("ticket issue checklist summary"));
    let is_a_double = clause
        .words
        .first()
        .is_some_and(|it| it.is_one_of("mock stub"))
        && clause.words[1..].iter().any(|it| it.is(TEST));
    let opens_a_file = matches!(clause.words, [verb, file] if verb.is_one_of("open cat tail head ls less") && file.form == Form::Name);
    let keeps_up =
        clause.verb().is_some() && !subjects.is_empty() && subjects.iter().all(is_upkeep);
    checks || keeps_up || is_paperwork || is_a_double || opens_a_file
}
