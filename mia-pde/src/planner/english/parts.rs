//! Takes apart an action that shares a verb or an object between several pieces of work.

use super::connective::starts_with;
use super::files::file_name;
use super::token::{Token, mentions, span, tokenize, word_at};
use super::verbs::{is_verb, plain};
use super::words::{DETERMINERS, PARTICLES, PREPOSITIONS, SUBORDINATORS, Words};

pub(crate) struct Parts {
    pub(crate) texts: Vec<String>,
    /// Whether each part follows the one before it.
    pub(crate) are_ordered: bool,
}

/// More than this is a list of data, not of work.
const MOST_PARTS: usize = 12;

pub(crate) fn parts(action: &str) -> Option<Parts> {
    let mut tokens = tokenize(action);
    if let Some(at) =
        (0..tokens.len()).find(|&at| starts_with(&tokens[at..], "as well as").is_some())
    {
        tokens[at..at + 3]
            .iter_mut()
            .for_each(|token| "and".clone_into(&mut token.word));
    }
    let (texts, are_ordered) = match shared_object(action, &tokens) {
        Some(texts) => (texts, true),
        None => (shared_verb(action, &tokens)?, false),
    };
    (2..=MOST_PARTS)
        .contains(&texts.len())
        .then_some(Parts { texts, are_ordered })
}

fn is_separator(token: &Token<'_>) -> bool {
    token.is(Words(", and &"))
}

/// "Design, build and test the parser"
fn shared_object(action: &str, tokens: &[Token<'_>]) -> Option<Vec<String>> {
    const ONE_ACT: &[(&str, &str)] = &[
        ("search", "replace"),
        ("find", "replace"),
        ("copy", "paste"),
        ("cut", "paste"),
    ];
    let mut verbs = vec![tokens.first().filter(|token| is_verb(&token.word))?];
    let mut at = 1;
    loop {
        let gap = tokens[at..]
            .iter()
            .take_while(|token| is_separator(token))
            .count();
        match tokens
            .get(at + gap)
            .filter(|token| gap > 0 && is_verb(&token.word))
        {
            Some(verb) => verbs.push(verb),
            None => break,
        }
        at += gap + 1;
    }
    if verbs.len() < 2
        || verbs.len() > MOST_PARTS
        || ONE_ACT.contains(&(&verbs[0].word, &verbs[1].word))
    {
        return None;
    }
    let object = &action[span(&tokens[at..])];
    Some(
        verbs
            .iter()
            .map(|verb| format!("{} {object}", verb.text).trim_end().to_owned())
            .collect(),
    )
}

/// "Update the README and the guide", "Translate it into German and French"
fn shared_verb(action: &str, tokens: &[Token<'_>]) -> Option<Vec<String>> {
    const COLLECTIVE: Words = Words(
        "compare merge combine swap sync connect link integrate choose pick decide select unify \
         consolidate join align reconcile split separate decouple rank wire concatenate evaluate benchmark",
    );
    const BINDING: Words =
        Words("between with containing including using both from by of : saying listing or");
    let verb = plain(word_at(tokens, 0))?;
    let first_gap = tokens.iter().position(is_separator)?;
    if COLLECTIVE.has(&verb)
        || tokens.len() > 120
        || first_gap < 2
        || mentions(tokens, SUBORDINATORS)
    {
        return None;
    }
    let mut items: Vec<_> = tokens[first_gap..]
        .split(is_separator)
        .filter(|item| !item.is_empty())
        .collect();
    let head = &tokens[..first_gap];
    let second = *items.first()?;
    let verb_len = 1 + head[1..]
        .iter()
        .take_while(|token| token.is(PARTICLES))
        .count();
    let preposition = |item: &[Token<'_>]| item.iter().position(|token| token.is(PREPOSITIONS));
    // "a flag to the CLI and a page to the docs" repeats the whole pattern after the verb.
    let repeats = items.iter().all(|item| {
        preposition(item).is_some_and(|at| at > 0 && mentions_word(head, &item[at].word))
    });
    let start = match head.iter().rposition(|token| token.is(PREPOSITIONS)) {
        Some(at) if !repeats => at + 1,
        _ => verb_len,
    };
    let is_bound = !repeats && mentions(head, BINDING) || mentions(head, Words("between :"));
    let first = head.get(start..).filter(|first| !first.is_empty())?;
    let has_and = mentions(&tokens[first_gap..], Words("and &"));
    let is_purpose = start > verb_len && is_verb(&first[0].word);
    let shares_place = start > verb_len
        && word_at(second, 0).starts_with('a')
        && second[0].is(Words("a an"))
        && !first[0].is(Words("a an"));
    let start = if shares_place { verb_len } else { start };
    items.insert(0, &head[start..]);
    if is_bound
        || is_purpose
        || !has_and
        || items.len() > MOST_PARTS
        || !(are_separate(&items) || repeats && items.iter().all(|it| !is_verb(&it[0].word)))
    {
        return None;
    }
    // "a header and a footer to the page": the ending belongs to each.
    let last = items.last()?;
    let ending = match preposition(last) {
        Some(at) if !repeats && preposition(items[0]).is_none() => &action[span(&last[at..])],
        _ => "",
    };
    // "a.txt and b.txt into one archive" is one piece of work.
    if Words("into as together").has(ending.split(' ').next().unwrap_or_default()) {
        return None;
    }
    let lead = &action[span(&head[..start])];
    let texts = items.iter().enumerate().map(|(index, item)| {
        let ending = if index + 1 == items.len() { "" } else { ending };
        format!("{lead} {} {ending}", &action[span(item)])
            .trim_end()
            .to_owned()
    });
    Some(texts.collect())
}

fn mentions_word(tokens: &[Token<'_>], word: &str) -> bool {
    tokens.iter().any(|token| token.word == word)
}

/// Whether each item is a whole noun phrase, unlike the two in "the build and release scripts".
fn are_separate(items: &[&[Token<'_>]]) -> bool {
    let all = |test: fn(&[Token<'_>]) -> bool| items.iter().all(|item| test(item));
    let is_one_word = |item: &[Token<'_>]| item.get(1).is_none_or(|next| next.is(PREPOSITIONS));
    let is_plain_list = items.len() > 2
        && items
            .iter()
            .skip(1)
            .all(|item| is_one_word(item) && !is_verb(&item[0].word));
    all(|item| item[0].is(DETERMINERS) || file_name(&item[0]).is_some())
        || (all(|item| item[0].is_capitalised()) && items.iter().all(|item| is_one_word(item)))
        || is_plain_list
        || items
            .iter()
            .all(|item| item.len() > 1 && item[0].word == items[0][0].word)
}
