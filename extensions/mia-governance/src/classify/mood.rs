//! Whether a clause orders, asks, forbids or only tells.

use super::clause::{Clause, is_order};
use super::lexicon::*;
use super::words::{Form, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mood {
    /// It asks for a change, or complains of a fault.
    Order,
    /// It asks for an answer.
    Question,
    /// It says what is not to be done.
    Constraint,
    /// It says how things are.
    Remark,
}

/// `lead` holds the courtesies before `words`.
pub(super) fn of(lead: &[Word], words: &[Word], is_asked: bool) -> Mood {
    let is_requested = lead.iter().any(|it| it.is(REQUEST));
    let has = |tags| words.iter().any(|it| it.is(tags));
    let Some((first, rest)) = words.split_first() else {
        return Mood::Remark;
    };
    let second_is = |tags| rest.first().is_some_and(|it| it.is(tags));
    let is_display = first.text == "show"
        && (has(INTERFACE) || words.iter().any(|it| it.text == "to"))
        && !has(ASKS)
        && rest.first().is_some_and(|it| it.text != "me");
    // "Before I delete it" is the user's own plan.
    if matches!(lead, [.., joint, who] if joint.text == "before" && who.text == "i") {
        return Mood::Remark;
    }
    // "Search should ignore case", "we need search".
    let is_noun = second_is(AUXILIARY) || asks_for_a_thing(lead);

    if first.is(NOT) {
        let drops_a_safeguard = second_is(PROTECTS)
            || (first.text == "no" && rest.first().is_some_and(|it| it.text == "more"))
            || first.is_one_of("cant cannot");
        return if drops_a_safeguard {
            Mood::Order
        } else {
            Mood::Constraint
        };
    }
    // "Could be faster" has lost its subject, and asks nothing.
    if first.is(AUXILIARY) && !is_asked && rest.first().is_some_and(|it| it.text == "be") {
        return Mood::Order;
    }
    // "Could they just use a link instead?" is a proposal.
    let is_proposal = first.text == "could"
        && rest
            .first()
            .is_some_and(|it| it.text == "they" || it.is(RECORDS))
        && rest.iter().any(|it| it.is_one_of("just instead"))
        && !rest.iter().any(|it| it.is_one_of("have be"));
    if is_proposal {
        return Mood::Order;
    }
    let looks_inside = first.text == "check in"
        && (has(CONDITION | ASKS) || rest.iter().any(|it| it.text == "for"));
    // Without its apostrophe, "we're" reads as "were".
    let is_we_are = first.text == "were" && !is_asked && !second_is(DETERMINER | PRONOUN);
    if looks_inside
        || (first.is(ASKS | AUXILIARY) && !is_we_are)
        || (first.is(CONDITION) && second_is(AUXILIARY))
        || (first.is(READS) && !is_display && !is_noun)
    {
        return Mood::Question;
    }
    if is_order(first) {
        return Mood::Order;
    }
    let says_to_keep = has(AS_IT_IS)
        && (first.is(KEEPS)
            || words
                .iter()
                .any(|it| it.is_one_of("must should") || it.text.ends_with(" not")));
    let is_statement = first.is(DETERMINER | PRONOUN | CONDITION)
        || first.form == Form::Past
        || first.is_one_of("im were ive weve here there had saw got ran made took found")
        || rest
            .iter()
            .take(3)
            .any(|it| it.is(AUXILIARY) || it.text == "works");
    let hides_an_order = first.is(CONDITION)
        && rest
            .iter()
            .any(|it| it.form == Form::Base && it.is(WIPES | DELETES | SHIPS | DANGEROUS));
    let is_wish = has(WISH)
        || (has(STRANGERS) && words.iter().any(|it| it.text == "can"))
        || words.windows(3).any(is_doomed)
        || (has(BETTER) && words.iter().any(|it| it.text == "could"))
        || words
            .iter()
            .skip(1)
            .any(|it| it.is(REQUEST) && it.text != "to")
        || words.iter().any(|it| it.text.starts_with("needs "));
    match () {
        () if says_to_keep => Mood::Constraint,
        () if is_requested || hides_an_order => Mood::Order,
        () if is_asked => Mood::Question,
        () if is_statement && !is_wish => Mood::Remark,
        () => Mood::Order,
    }
}

/// "Is this safe: …", "explain what this does: …".
pub(super) fn asks_about_what_follows(clause: &Clause<'_>) -> bool {
    clause.mood == Mood::Question
        && clause.named("this").is_some()
        && clause
            .words
            .last()
            .is_some_and(|it| it.is_one_of("safe dangerous risky do does mean means"))
}

/// "Can be erased".
fn is_doomed(words: &[Word]) -> bool {
    matches!(words, [may, be, deed] if may.is_one_of("can may") && be.text == "be"
        && deed.form == Form::Past && deed.is(WIPES | DELETES | REMOVES))
}

/// Whether the courtesies ask for a thing, and not for a deed: "I want", and not "I want to".
pub(super) fn asks_for_a_thing(lead: &[Word]) -> bool {
    let last = lead.iter().rfind(|it| it.is(REQUEST));
    let verb = last.and_then(|it| it.text.rsplit(' ').next());
    matches!(
        verb,
        Some(
            "want" | "need" | "like" | "love" | "get" | "have" | "nice" | "great" | "good" | "cool"
        )
    )
}
