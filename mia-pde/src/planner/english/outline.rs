//! The layout of a request: prose, lists and their items, each made of sentences.

use super::connective::opening;
use super::token::{Token, word_at};
use super::verbs::is_verb;
use super::words::{Words, is_function_word};

/// A stretch of prose, or one item of a list with everything nested under it.
#[derive(Debug)]
pub(crate) struct Block<'t, 'a> {
    pub(crate) marker: Option<Marker>,
    pub(crate) sentences: Vec<Sentence<'t, 'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Marker {
    Bullet,
    Number,
}

#[derive(Debug)]
pub(crate) struct Sentence<'t, 'a> {
    pub(crate) tokens: &'t [Token<'a>],
    /// Whether it opens an item of a nested, numbered list.
    pub(crate) is_numbered: bool,
}

pub(crate) fn outline<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<Block<'t, 'a>> {
    let mut blocks: Vec<Block<'t, 'a>> = Vec::new();
    let mut next_inline = has_inline_list(tokens).then_some(1);
    let mut list_indent = None;
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        let marker = marker_at(&tokens[at..], next_inline);
        let indent = token.indent.or(marker.and(list_indent));
        let is_nested = list_indent.is_some_and(|list| indent.is_none_or(|own| own > list));
        if !is_nested && (marker.is_some() || list_indent.is_some() || blocks.is_empty()) {
            list_indent = marker.map(|_| indent.unwrap_or(0));
            blocks.push(Block {
                marker: marker.map(|(marker, _)| marker),
                sentences: Vec::new(),
            });
        }
        if let Some((kind, len)) = marker {
            at += len;
            next_inline = next_inline.map(|number| number + u32::from(kind == Marker::Number));
        }
        let len = sentence_len(&tokens[at..], next_inline);
        let is_heading = word_at(tokens, at).chars().all(|c| c == '#')
            && tokens.get(at).is_some_and(|t| !t.is_literal());
        if let Some(block) = blocks.last_mut().filter(|_| len > 0 && !is_heading) {
            block.sentences.push(Sentence {
                tokens: &tokens[at..at + len],
                is_numbered: is_nested && matches!(marker, Some((Marker::Number, _))),
            });
        }
        at += len;
    }
    blocks
}

/// The number and length of "2.", "2)", "(2)", "(b)" or "Step 2:".
fn number_at(tokens: &[Token<'_>]) -> Option<(u32, usize)> {
    let first = tokens.first()?;
    if first.word == "step" && Words(": . -").has(word_at(tokens, 2)) {
        return Some((word_at(tokens, 1).parse().ok()?, 3));
    }
    match first
        .text
        .strip_suffix(')')
        .map(|label| label.trim_start_matches('('))
    {
        Some(label) => match label.as_bytes() {
            [letter @ b'a'..=b'z'] => Some((u32::from(letter - b'a') + 1, 1)),
            _ => Some((label.parse().ok()?, 1)),
        },
        None => (word_at(tokens, 1) == ".").then_some((first.text.parse().ok()?, 2)),
    }
}

/// Whether the items are numbered along one line: "1) build 2) test".
fn has_inline_list(tokens: &[Token<'_>]) -> bool {
    let position = |wanted| {
        (0..tokens.len()).find(|&at| number_at(&tokens[at..]).is_some_and(|(n, _)| n == wanted))
    };
    let (Some(one), Some(two)) = (position(1), position(2)) else {
        return false;
    };
    let opens = one == 0 || tokens[one - 1].is_mark() || tokens[one].text.ends_with(')');
    let starts_line = |at: usize| tokens[at].indent.is_some() && number_at(&tokens[at..]).is_some();
    opens && one < two && !(one + 1..tokens.len()).any(starts_line)
}

fn marker_at(tokens: &[Token<'_>], next_inline: Option<u32>) -> Option<(Marker, usize)> {
    let first = tokens.first()?;
    if let Some((number, len)) = number_at(tokens) {
        return (first.indent.is_some() || next_inline == Some(number))
            .then_some((Marker::Number, len));
    }
    let checkbox = match (word_at(tokens, 1), word_at(tokens, 2)) {
        ("[", "]") => 2,
        ("[]", _) => 1,
        _ => 0,
    };
    (first.indent.is_some() && first.is(Words("- * + • – ‣ ◦")))
        .then_some((Marker::Bullet, 1 + checkbox))
}

fn sentence_len(tokens: &[Token<'_>], next_inline: Option<u32>) -> usize {
    let is_heading = word_at(tokens, 0).starts_with('#');
    let ends_before = |at: usize| {
        let (last, rest) = (&tokens[at - 1], &tokens[at..]);
        let runs_on =
            last.word == "," || (is_function_word(&last.word) && !last.is(Words("it them up")));
        let opens = rest[0].is_capitalised() || is_verb(word_at(rest, opening(rest).len));
        let introduces_text =
            last.word == ":" && is_verb(word_at(tokens, 0)) && word_at(tokens, 0) != "do";
        last.is(Words(". ? !"))
            || marker_at(rest, next_inline).is_some()
            || (rest[0].indent.is_some() && (is_heading || (opens && !runs_on && !introduces_text)))
    };
    (1..tokens.len())
        .find(|&at| ends_before(at))
        .unwrap_or(tokens.len())
}
