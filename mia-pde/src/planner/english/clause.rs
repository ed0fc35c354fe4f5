//! Cuts a sentence into clauses, at the connectives that start a new action.

use super::connective::{Joint, Opening, Timing, closing, opening, starts_with};
use super::files::file_name;
use super::token::{Token, mentions, word_at};
use super::verbs::{acts_as_verb, has_object, is_noun_like, is_verb, kind_of, plain, plain_form};
use super::words::{
    AUXILIARIES, DETERMINERS, PREPOSITIONS, QUESTION_WORDS, SUBORDINATORS, Words, is_function_word,
};
use crate::planner::IntentKind;

/// What a clause does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mood {
    /// Asks for something: "add a flag", "why is it slow?".
    Action,
    /// Forbids or limits: "don't touch the API".
    Constraint,
    /// Says how things are, or when: "the build is red", "in main.rs".
    Statement,
}

#[derive(Clone, Debug)]
pub(crate) struct Clause<'t, 'a> {
    /// The clause without its connectives.
    pub(crate) body: &'t [Token<'a>],
    /// The body with its subordinator: "once the tests pass".
    pub(crate) whole: &'t [Token<'a>],
    pub(crate) mood: Mood,
    pub(crate) joint: Joint,
    pub(crate) timing: Option<Timing>,
    /// Whether a subordinate clause stands before its main clause.
    pub(crate) is_fronted: bool,
    /// Whether it leaves the sentence's order behind: "; also …", "and separately …".
    pub(crate) starts_afresh: bool,
}

/// Words that say a piece of work is over.
pub(crate) const DONE: Words = Words(
    "done finished finishes complete completed completes ready works work working pass passes passed \
     passing green succeeds succeed succeeded place merged lands landed exists good sorted over fine in live",
);

/// How far the rules look back and ahead within a clause. The limit keeps them linear.
const WINDOW: usize = 48;

pub(crate) fn clauses<'t, 'a>(sentence: &'t [Token<'a>]) -> Vec<Clause<'t, 'a>> {
    let mut found: Vec<Clause<'t, 'a>> = Vec::new();
    let mut rest = sentence;
    while !rest.is_empty() {
        let open = opening(rest);
        let tail = &rest[open.len..];
        // "after updating the log and running the tests": the second shares the "after".
        let continued = found.last().filter(|last| {
            last.timing.is_some()
                && open.timing.is_none()
                && open.joint == Joint::And
                && (is_inflected(tail)
                    || (last.is_fronted && open.has_conjunction && !open.has_comma))
        });
        let timing = continued.map_or(open.timing.map(|(timing, _)| timing), |last| last.timing);
        let is_fronted = continued.map_or(
            timing.is_some() && (found.is_empty() || introduces_sentence(&open, tail)),
            |last| last.is_fronted,
        );
        let end = open.len + next_cut(tail, timing.is_some(), is_fronted);
        let (body, closer) = closing(&rest[open.len..end]);
        let from = open.timing.map_or(open.len, |(_, at)| at);
        let follows_gerund = found
            .last()
            .is_some_and(|last| last.mood == Mood::Action && is_inflected(last.body));
        let may_inflect =
            timing.is_some() || open.asks || open.joint != Joint::And || follows_gerund;
        found.push(Clause {
            body,
            whole: &rest[from..open.len + body.len()],
            mood: mood(
                body,
                open.asks && timing.is_none(),
                may_inflect,
                timing.is_some(),
            ),
            joint: open.joint.max(closer),
            timing,
            is_fronted,
            starts_afresh: open.joint == Joint::Apart
                || (rest[0].word == ";" && open.joint <= Joint::Also),
        });
        rest = &rest[end..];
    }
    found
}

/// Tells "…, and after X, do Y" from "do Y, but only after X".
fn introduces_sentence(open: &Opening, tail: &[Token<'_>]) -> bool {
    let comma = tail.iter().take(WINDOW).position(|token| token.word == ",");
    let main_follows = comma.is_some_and(|at| !opening(&tail[at..]).has_conjunction)
        || (1..comma.unwrap_or(tail.len().min(WINDOW))).any(|at| resumes(tail, at));
    (open.has_conjunction || open.has_comma || open.joint != Joint::And) && main_follows
}

/// Whether a main clause starts at `at` with no comma: "when both are done cut a release".
fn resumes(tokens: &[Token<'_>], at: usize) -> bool {
    at > 1 && tokens[at - 1].is(DONE) && is_verb(&tokens[at].word) && has_object(&tokens[at..])
}

/// "have it reviewed"
fn is_causative(tokens: &[Token<'_>]) -> bool {
    word_at(tokens, 0) == "have" && has_object(tokens)
}

fn is_inflected(tokens: &[Token<'_>]) -> bool {
    let word = word_at(tokens, 0);
    !is_verb(word) && plain(word).is_some()
}

pub(crate) fn is_constraint(tokens: &[Token<'_>]) -> bool {
    const OPENERS: &str = "don't|dont|do not|never|avoid|without|no|not|leave|preserve|retain|maintain|\
        stick|stay|always|only|under no|nothing|keep|be careful|take care|there's no need";
    const FORBIDDING: Words = Words("mustn't shouldn't unchanged untouched intact");
    let opens = OPENERS
        .split('|')
        .any(|phrase| starts_with(tokens, phrase).is_some());
    let forbids = !is_verb(word_at(tokens, 0))
        && (mentions(tokens, FORBIDDING)
            || super::connective::contains(
                tokens,
                "must not|should not|must stay|must remain|off limits",
            ));
    opens || forbids || starts_with(tokens, "make sure not").is_some()
}

fn mood(body: &[Token<'_>], is_asked: bool, may_inflect: bool, is_subordinate: bool) -> Mood {
    let first = word_at(body, 0);
    // "Search is slow", "Import fails on Windows": the verb is a subject.
    let is_subject = is_noun_like(first)
        && !has_object(body)
        && body.iter().skip(1).take(2).any(|token| {
            token.is(AUXILIARIES) || token.is(Words("fails fail crashes breaks takes needs hangs"))
        });
    if is_constraint(body) && !is_subordinate {
        Mood::Constraint
    } else if (is_verb(first) && !is_subject)
        || acts_as_verb(body)
        || is_causative(body)
        || (!is_subordinate && lacks_subject(body))
        || (may_inflect && plain(first).is_some())
        || (is_asked && !body.is_empty())
        || (!is_subordinate && (QUESTION_WORDS.has(first) || Words("is are does do").has(first)))
    {
        Mood::Action
    } else {
        Mood::Statement
    }
}

/// Whether a clause with an unknown first word can only be an order: "Hash passwords with argon2".
/// To take an order for a remark would lose work, so only a sign of a subject speaks against it.
fn lacks_subject(body: &[Token<'_>]) -> bool {
    const FINITE: Words = Words(
        "fails fail crashes crash breaks takes needs need hangs works keeps returns shows throws uses says lives come comes",
    );
    let first = word_at(body, 0);
    let is_plain = first.chars().all(|c| c.is_ascii_alphabetic() || c == '-') && first.len() > 2;
    let is_inflected = ["ing", "ed", "ly", "s"]
        .iter()
        .any(|end| first.ends_with(end))
        && !first.ends_with("ss");
    let main = body
        .split(|token| token.is(SUBORDINATORS))
        .next()
        .unwrap_or(body);
    let has_finite = main
        .iter()
        .any(|token| token.is(AUXILIARIES) || token.is(FINITE))
        || plain_form(word_at(body, 1), "ed").is_some() && body.len() < 4;
    let is_chat = Words("thanks thank good great right last next yesterday today something nothing everything three two four five several few many quick").has(first);
    body.len() > 2
        && is_plain
        && !is_inflected
        && !is_function_word(first)
        && !has_finite
        && !is_chat
}

/// Where the clause that starts at `tokens` ends.
fn next_cut(tokens: &[Token<'_>], is_subordinate: bool, is_fronted: bool) -> usize {
    let lacks_comma = is_fronted && !mentions(&tokens[..tokens.len().min(WINDOW)], Words(","));
    let cut = (0..tokens.len()).find(|&at| {
        let (before, rest) = (&tokens[at.saturating_sub(WINDOW)..at], &tokens[at..]);
        let ends_at_comma = || rest[0].word == "," && (at == 0 || !is_list_comma(rest));
        if is_fronted && (ends_at_comma() || resumes(tokens, at)) {
            return true;
        }
        // "After fixing the bug update the docs"
        if lacks_comma && at > 1 && is_verb(&rest[0].word) && has_object(rest) {
            return !before
                .last()
                .is_some_and(|token| is_function_word(&token.word) && token.word != "it");
        }
        at > 0 && starts_clause(before, rest, is_subordinate)
    });
    cut.unwrap_or(tokens.len())
}

fn is_list_comma(rest: &[Token<'_>]) -> bool {
    let after = &rest[opening(rest).len..];
    let next_comma = after.iter().take(6).position(|token| token.word == ",");
    next_comma.is_some() && plain(word_at(after, 0)).is_none()
}

fn starts_clause(before: &[Token<'_>], rest: &[Token<'_>], in_subordinate: bool) -> bool {
    let open = opening(rest);
    let after = &rest[open.len..];
    let after = &after[..after.len().min(WINDOW)];
    let previous = word_at(before, before.len() - 1);
    let is_joined = open.has_conjunction || open.has_comma;
    if open.len == 0 || after.is_empty() || (DETERMINERS.has(previous) && !is_joined) {
        return false;
    }
    // In "run it first, then deploy", "first" belongs to the clause that it ends.
    let can_open = rest[0].is(Words(
        ", ; : and but & so - — – -- then followed -> → => as only plus while",
    ));
    if !can_open && open.timing.is_none_or(|(_, at)| at > 0) {
        return false;
    }
    let in_content = !open.has_comma && describes_behaviour(before);
    if let Some((_, at)) = open.timing {
        let is_finished = mentions(&rest[..open.len], Words("done finish finished"));
        let is_when = !is_finished && (rest[at].word == "when" || rest[at].word == "having");
        return (is_joined && introduces_sentence(&open, after))
            || (!in_content && starts_subordinate(&open, after, is_when));
    }
    let first = word_at(after, 0);
    let is_action = is_verb(first) || acts_as_verb(after) || is_causative(after);
    if rest[0].word == ";"
        || (is_joined && is_constraint(after) && !Words("no not only always").has(first))
    {
        return true;
    }
    if rest[0].word == "so" || in_content {
        return false;
    }
    if open.joint != Joint::And {
        let is_strong = is_joined || Words("then followed -> → =>").has(&rest[0].word);
        let is_elliptic = open.joint >= Joint::Then
            && (DETERMINERS.has(first) || lacks_subject(after))
            && !is_condition(before);
        return (is_strong && (is_action || is_inflected(after) || is_elliptic || first == "if"))
            || (rest[0].is(Words("as while")) && plain_form(first, "ing").is_some())
            || (mentions(&rest[..open.len], Words("plus"))
                && open.has_comma
                && DETERMINERS.has(first));
    }
    if !is_joined && rest[0].word != ":" {
        return false;
    }
    if rest[0].word == ":" {
        // "Backend: add an index" has a label, "write this: add milk" has content.
        return is_action && (!is_verb(word_at(before, 0)) || word_at(before, 0) == "do");
    }
    if is_inflected(after) {
        return is_inflected(before) && (in_subordinate || has_object(after)) && before.len() > 1;
    }
    (open.asks && !first.is_empty())
        || (open.has_conjunction && open.has_comma && Words("if based using").has(first))
        || (is_action && is_second_action(before, after, &open))
}

fn is_condition(before: &[Token<'_>]) -> bool {
    word_at(before, 0) == "if"
}

/// Whether "after …" in mid-sentence orders the work, rather than describing the product.
fn starts_subordinate(open: &Opening, after: &[Token<'_>], is_when: bool) -> bool {
    let clause = &after[..after.iter().position(Token::is_mark).unwrap_or(after.len())];
    let is_over = clause.last().is_some_and(|last| last.is(DONE));
    if is_when {
        let finished = open.asks && plain_form(word_at(clause, 0), "ed").is_some();
        return is_over || finished;
    }
    let is_passive = mentions(clause, AUXILIARIES)
        && clause
            .iter()
            .any(|token| plain_form(&token.word, "ed").is_some());
    let is_work = plain_form(word_at(clause, 0), "ing").is_some_and(|verb| {
        clause.len() > 1
            || matches!(
                kind_of(&verb),
                Some(IntentKind::Deliver | IntentKind::Verify)
            )
    });
    // "before you do" only closes its own clause.
    (open.asks && word_at(clause, 0) != "do") || is_work || is_over || is_passive
}

/// Whether the clause has gone on to say what a program or a file should do or hold, so that the
/// verbs to come are not ours: "a script to download the logs and compress them".
fn describes_behaviour(before: &[Token<'_>]) -> bool {
    const PROGRAMS: Words = Words(
        "script function tool program command button endpoint method helper job hook way option \
         ability users user cli utility class flag link form macro",
    );
    let since_comma = before
        .rsplit(|token| token.word == ",")
        .next()
        .unwrap_or(before);
    since_comma.windows(3).any(|words| {
        let (noun, link, verb) = (&words[0], &*words[1].word, &*words[2].word);
        let lets = noun.is(Words("let lets"));
        is_verb(verb)
            && (lets || (link == "to" && noun.is(PROGRAMS)) || Words("can should will").has(link))
    })
}

/// Tells the "and" between two actions from the "and" between two things.
fn is_second_action(before: &[Token<'_>], after: &[Token<'_>], open: &Opening) -> bool {
    let (verb, previous) = (word_at(after, 0), word_at(before, before.len() - 1));
    // "Build and test the parser" shares an object: the workflow layer takes it apart.
    let only_verbs = before
        .iter()
        .all(|token| is_verb(&token.word) || token.is(Words(", and")));
    if only_verbs
        && before.iter().step_by(2).all(|token| is_verb(&token.word))
        && before.len() % 2 == 1
    {
        return false;
    }
    if has_object(after) && word_at(after, 1) != "that" {
        return true;
    }
    let next = after
        .get(1)
        .filter(|token| !token.is_mark() && token.word != "and");
    let ahead_of_previous = before
        .len()
        .checked_sub(2)
        .map_or("", |at| word_at(before, at));
    // In "the checkout test", both words are nouns.
    let is_compound = before.len() > 2 && is_noun_like(ahead_of_previous);
    // "search and replace", "the build and release scripts", "create, update and delete endpoints"
    let pairs_with_previous = is_verb(previous)
        && (!DETERMINERS.has(ahead_of_previous) || is_noun_like(verb))
        && (is_noun_like(verb)
            || (is_verb(ahead_of_previous) && !is_compound)
            || PREPOSITIONS.has(ahead_of_previous)
            || ahead_of_previous == ",");
    let closes_work = matches!(
        kind_of(verb),
        Some(IntentKind::Deliver | IntentKind::Verify | IntentKind::Report)
    );
    match next {
        Some(next) if file_name(next).is_some() || next.word == "that" => true,
        _ if pairs_with_previous && !(open.has_comma && open.has_conjunction && closes_work) => {
            false
        }
        _ if !is_noun_like(verb)
            || !is_verb(word_at(before, 0)) && plain(word_at(before, 0)).is_none() =>
        {
            true
        }
        None => closes_work,
        Some(next) if next.is(PREPOSITIONS) => closes_work || next.word != "of" && open.has_comma,
        Some(next) => {
            let names_something =
                next.is_capitalised() || next.word.contains(|c: char| c.is_ascii_digit());
            names_something || (open.has_comma && !mentions(before, Words("with including for")))
        }
    }
}
