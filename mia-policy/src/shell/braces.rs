//! Brace expansion: `a{b,c}` and `{1..3}`.

use super::word::{Hole, HoleKind, Token};

const MAX_WORDS: usize = 256;
const MAX_TOKENS: usize = 4096;

/// The words that `word` becomes, or `None` if they are too many to list.
pub(super) fn expand<'a>(word: &[Token<'a>]) -> Option<Vec<Vec<Token<'a>>>> {
    let mut done = Vec::new();
    let mut waiting = vec![word.to_vec()];
    while let Some(word) = waiting.pop() {
        let Some((start, end, choices)) = first_braces(&word) else {
            done.push(word);
            continue;
        };
        if word.len() > MAX_TOKENS || done.len() + waiting.len() + choices.len() > MAX_WORDS {
            return None;
        }
        let choices = choices.iter().rev();
        waiting.extend(choices.map(|choice| [&word[..start], choice, &word[end + 1..]].concat()));
    }
    Some(done)
}

/// The places of the leftmost braces that expand, and what they offer.
fn first_braces<'a>(word: &[Token<'a>]) -> Option<(usize, usize, Vec<Vec<Token<'a>>>)> {
    // For each open brace: its place, then those of its commas.
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut first: Option<Vec<usize>> = None;
    for (place, token) in word.iter().enumerate() {
        match token {
            Token::Bare('{') => open.push(vec![place]),
            Token::Bare(',') => open
                .iter_mut()
                .rev()
                .take(1)
                .for_each(|cuts| cuts.push(place)),
            Token::Bare('}') => {
                let Some(mut cuts) = open.pop() else { continue };
                let expands = cuts.len() > 1 || sequence(&word[cuts[0] + 1..place]).is_some();
                cuts.push(place);
                if expands && first.as_ref().is_none_or(|first| cuts[0] < first[0]) {
                    first = Some(cuts);
                }
            }
            _ => {}
        }
    }
    let cuts = first?;
    let (start, end) = (*cuts.first()?, *cuts.last()?);
    let choices = match cuts.len() {
        2 => sequence(&word[start + 1..end])?,
        _ => cuts
            .windows(2)
            .map(|pair| word[pair[0] + 1..pair[1]].to_vec())
            .collect(),
    };
    Some((start, end, choices))
}

fn sequence<'a>(inner: &[Token<'a>]) -> Option<Vec<Vec<Token<'a>>>> {
    let letter = |token: &Token| match token {
        Token::Bare(letter) => Some(*letter),
        _ => None,
    };
    let text: String = inner
        .get(..inner.len().min(64))?
        .iter()
        .map(letter)
        .collect::<Option<_>>()?;
    let bounds: Vec<_> = text.split("..").collect();
    let (&from, &to) = (bounds.first()?, bounds.get(1)?);
    let unlisted = |kind| {
        vec![vec![Token::Hole(Hole {
            text: "{…}",
            kind,
            splits: true,
        })]]
    };
    let listed = |text: String| text.chars().map(Token::Quoted).collect();
    if let (Ok(first), Ok(last)) = (from.parse::<i64>(), to.parse::<i64>()) {
        let is_plain = bounds.len() == 2 && text == format!("{first}..{last}");
        return Some(
            match is_plain && first <= last && first.abs_diff(last) < 32 {
                true => (first..=last)
                    .map(|number| listed(number.to_string()))
                    .collect(),
                false => unlisted(HoleKind::Number),
            },
        );
    }
    let (first, last) = (from.parse::<char>().ok()?, to.parse::<char>().ok()?);
    Some(
        match bounds.len() == 2
            && first <= last
            && (first..=last).all(|it| it.is_ascii_alphabetic())
        {
            true => (first..=last)
                .map(|letter| listed(letter.to_string()))
                .collect(),
            false => unlisted(HoleKind::Other),
        },
    )
}
