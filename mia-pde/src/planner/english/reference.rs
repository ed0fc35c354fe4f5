//! Words that point back to something said before.

use super::connective::contains;
use super::token::{Token, beginning, mentions, word_at};
use super::verbs::is_verb;
use super::words::{Bag, PREPOSITIONS, SUBORDINATORS, Words};

const OUTCOMES: &str = "you find|you found|you learn|you learned|you discover|you picked|you chose|\
    accordingly|the result|the results|the findings|your findings|the outcome|the above|the decision|\
    the choice|the winner|the cause|the root cause|the culprit|the summary|the ones|the rest|the same for|\
    the bottleneck|the bottlenecks|the worst|the slowest|the best|the top|the failures|any failures|\
    any issues|any problems|any errors|any warnings|the fix|the answer|the total|the count";

/// Whether an action cannot be understood without an earlier one.
pub(crate) fn points_back(action: &[Token<'_>]) -> bool {
    const RELATIVE: Words = Words("resulting corresponding affected remaining offending again");
    let mends_fallout = Words("fix resolve address").has(word_at(action, 0))
        && Words("any anything").has(word_at(action, 1));
    pronoun(action).is_some()
        || picks(action)
        || mends_fallout
        || mentions(action, RELATIVE)
        || contains(action, OUTCOMES)
}

/// Whether an action chooses from a ranking: "the slowest", "the three least covered files".
fn picks(action: &[Token<'_>]) -> bool {
    const NO_RANK: Words = Words("request manifest digest guest jest newest oldest");
    let is_count = |token: &&Token<'_>| {
        token.is(Words("two three four five ten")) || token.word.parse::<u8>().is_ok()
    };
    let action = beginning(action);
    let mut articles = (0..action.len()).filter(|&at| action[at].word == "the");
    articles.any(|at| {
        let rank = action[at + 1..].iter().find(|token| !is_count(token));
        rank.is_some_and(|it| {
            it.is(Words("least most"))
                || (it.word.ends_with("est") && !it.word.ends_with("test") && !it.is(NO_RANK))
                || it.word == "fastest"
        })
    })
}

/// The pronoun of an action that stands for something outside it.
pub(crate) fn pronoun<'t>(action: &'t [Token<'_>]) -> Option<&'t str> {
    let action = beginning(action);
    for (at, token) in action.iter().enumerate().skip(1) {
        let next = action.get(at + 1);
        let stands_alone =
            next.is_none_or(|next| next.is_mark() || next.is(PREPOSITIONS) || next.word == "and");
        let follows_link =
            at == 1 || action[at - 1].is(PREPOSITIONS) || action[at - 1].is(Words("up out"));
        let points = match &*token.word {
            // "a file with a title in it" has its own antecedent.
            "it" | "them" => !mentions(&action[..at.saturating_sub(1)], Words("with containing")),
            "that" => follows_link && (stands_alone || at > 1),
            "this" => follows_link && stands_alone,
            "these" | "those" | "whatever" | "whichever" => {
                follows_link && !mentions(action, Words(":"))
            }
            "both" => follows_link && !mentions(action, Words("and")),
            "one" | "each" | "there" | "why" | "ones" => stands_alone,
            "its" | "their" => at <= 2 && word_at(action, at + 1) != "own",
            _ => false,
        };
        if points {
            return Some(&token.word);
        }
        // "a script to parse it" may mean its own input, "update the client to use it" cannot.
        let opens_purpose = token.word == "to"
            && at > 2
            && is_verb(word_at(action, at + 1))
            && !Words("use call match reflect cover mention include").has(word_at(action, at + 1));
        if opens_purpose || token.word == ":" || (token.is(SUBORDINATORS) && at > 2) {
            break;
        }
    }
    None
}

/// The noun phrases after the verb that speak of something known, unlike "a cache".
pub(crate) fn known_things(action: &[Token<'_>]) -> Vec<Bag> {
    let ends = |token: &Token<'_>| {
        token.is_mark() || token.is(PREPOSITIONS) || token.is(SUBORDINATORS) || token.word == "and"
    };
    let phrases = action.get(1..).unwrap_or_default().split(ends);
    phrases
        .filter(|phrase| !mentions(phrase, Words("a an another")))
        .map(|phrase| Bag::of(phrase).without(Words("file code project repo app works work")))
        .filter(|bag| !bag.is_empty())
        .collect()
}
