//! An argument, as far as it can be known before the command runs.

use super::variables::Variables;
use super::word::{Hole, HoleKind, Token};
use crate::wildcard::Wildcard;

#[derive(Clone, Debug, Default)]
pub(super) struct Arg {
    /// Without quotes and escapes. Expansions stay as they were written.
    pub(super) text: String,
    /// As it was written, if that differs.
    pub(super) raw: Option<String>,
    /// What it may turn into, if it has an expansion or a glob.
    pub(super) shape: Option<Wildcard>,
    pub(super) value: Value,
    /// It may become any number of words.
    pub(super) splits: bool,
    /// It splits into words that the line itself chooses, which may be options or commands.
    pub(super) is_steered: bool,
    /// Its expansions, if it has any, give numbers, and so does the rest of it.
    pub(super) is_number: bool,
}

/// What an argument names when it is used as a path.
#[derive(Clone, Debug, Default)]
pub(super) enum Value {
    #[default]
    Text,
    /// Known once `~`, `$HOME` or `$PWD` is put in.
    Path(String),
    /// With the path that it stays when nothing matches.
    Glob(Wildcard, String),
    Pipe,
    Unknown,
}

impl Arg {
    pub(super) fn known(text: impl Into<String>) -> Self {
        let text = text.into();
        Self {
            is_number: text.bytes().all(|byte| byte.is_ascii_digit()),
            text,
            ..Self::default()
        }
    }

    /// Any number of words of any kind.
    pub(super) fn anything(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            shape: Some(Wildcard::new("*")),
            value: Value::Unknown,
            splits: true,
            ..Self::default()
        }
    }

    pub(super) fn new(tokens: &[Token], home: &str, variables: &Variables) -> Self {
        let holes = || {
            tokens.iter().filter_map(|token| match token {
                Token::Hole(hole) => Some(hole),
                _ => None,
            })
        };
        let (shape, is_glob) = shape_of(tokens);
        let (start, rest) = known_start(tokens, home, variables);
        let rest_is_known = !rest.iter().any(|token| matches!(token, Token::Hole(_)));
        let path = || format!("{}{}", start.unwrap_or_default(), text_of(rest));
        let value = match tokens {
            [
                Token::Hole(Hole {
                    kind: HoleKind::Pipe,
                    ..
                }),
            ] => Value::Pipe,
            _ if !rest_is_known => Value::Unknown,
            [Token::Bare('~'), ..] if start.is_none() => Value::Unknown,
            _ if is_glob => {
                let mut glob = Wildcard::literal(start.unwrap_or_default());
                glob.push(&shape_of(rest).0);
                Value::Glob(glob, path())
            }
            _ if start.is_some() => Value::Path(path()),
            _ => Value::Text,
        };
        let is_number = |token: &Token| match token {
            Token::Bare(letter) | Token::Quoted(letter) => letter.is_ascii_digit(),
            Token::Hole(hole) => hole.kind == HoleKind::Number,
        };
        Self {
            text: text_of(tokens),
            raw: None,
            shape: (is_glob || holes().next().is_some()).then_some(shape),
            value,
            splits: is_glob || holes().any(|hole| hole.splits),
            is_steered: holes().any(|hole| hole.splits && variables.steers(hole)),
            is_number: tokens.iter().all(is_number),
        }
    }

    pub(super) fn written(&self) -> &str {
        self.raw.as_deref().unwrap_or(&self.text)
    }

    pub(super) fn is_known(&self) -> bool {
        self.shape.is_none()
    }

    /// The path that it names, if that is one known path.
    pub(super) fn path(&self) -> Option<&str> {
        match &self.value {
            Value::Text => Some(&self.text),
            Value::Path(path) => Some(path),
            _ => None,
        }
    }

    /// What follows the first `length` bytes, such as the value in `--file=x`.
    pub(super) fn after(&self, length: usize) -> Self {
        let text = self.text.get(length..).unwrap_or_default();
        match self.is_known() {
            true if text.starts_with('~') => Self {
                value: Value::Unknown,
                ..Self::known(text)
            },
            true => Self::known(text),
            false => Self {
                splits: self.splits,
                is_steered: self.is_steered,
                ..Self::anything(text)
            },
        }
    }

    /// With unknown text in the place of each `marker`, as `find` and `xargs` put it there.
    pub(super) fn filled_at(&self, marker: &str) -> Self {
        if marker.is_empty() || !self.text.contains(marker) {
            return self.clone();
        }
        let mut shape = Wildcard::default();
        for (place, piece) in self.text.split(marker).enumerate() {
            if place > 0 {
                shape.push_any();
            }
            shape.push_text(piece);
        }
        Self {
            shape: Some(if self.is_known() {
                shape
            } else {
                Wildcard::new("*")
            }),
            value: Value::Unknown,
            ..self.clone()
        }
    }
}

fn text_of(tokens: &[Token]) -> String {
    let mut text = String::with_capacity(tokens.len());
    for token in tokens {
        match token {
            Token::Bare(letter) | Token::Quoted(letter) => text.push(*letter),
            Token::Hole(hole) => text.push_str(hole.text),
        }
    }
    text
}

/// The folder that a leading `~`, `$HOME` or `$PWD` stands for, and the tokens after it.
fn known_start<'a, 't>(
    tokens: &'t [Token<'t>],
    home: &'a str,
    variables: &Variables,
) -> (Option<&'a str>, &'t [Token<'t>]) {
    let Some((first, rest)) = tokens.split_first() else {
        return (None, tokens);
    };
    let (name, folder) = match first {
        Token::Bare('~') => ("HOME", home),
        Token::Hole(hole) => match hole.text {
            "$HOME" | "${HOME}" => ("HOME", home),
            "$PWD" | "${PWD}" => ("PWD", "."),
            _ if hole.kind == HoleKind::WorkingDirectory => ("PWD", "."),
            _ => return (None, tokens),
        },
        _ => return (None, tokens),
    };
    let is_whole_name = matches!(rest, [] | [Token::Bare('/') | Token::Quoted('/'), ..]);
    match is_whole_name && !variables.is_set(name) {
        true => (Some(folder), rest),
        false => (None, tokens),
    }
}

/// What the tokens may turn into, and whether they hold a glob. A bracket counts as any character.
fn shape_of(tokens: &[Token]) -> (Wildcard, bool) {
    let mut shape = Wildcard::default();
    let mut is_glob = false;
    let mut may_close = true;
    let mut rest = tokens;
    while let Some((token, after)) = rest.split_first() {
        rest = after;
        let bracket = (*token == Token::Bare('[') && may_close).then(|| bracket_length(rest));
        may_close &= bracket != Some(None);
        is_glob |= matches!(token, Token::Bare('*' | '?')) || bracket.flatten().is_some();
        match (token, bracket.flatten()) {
            (_, Some(length)) => {
                // Where classes such as `[[:alpha:]]` end is not worked out.
                let is_simple = rest[..length]
                    .iter()
                    .all(|it| !matches!(it, Token::Bare('[') | Token::Hole(_)));
                rest = &rest[length..];
                if is_simple {
                    shape.push_one();
                } else {
                    shape.push_any();
                    let name = rest
                        .iter()
                        .take_while(|it| !matches!(it, Token::Bare('/') | Token::Quoted('/')));
                    rest = &rest[name.count()..];
                }
            }
            (Token::Bare('?'), _) => shape.push_one(),
            (Token::Bare('*') | Token::Hole(_), _) => shape.push_any(),
            (Token::Bare(letter) | Token::Quoted(letter), _) => {
                shape.push_text(letter.encode_utf8(&mut [0; 4]))
            }
        }
    }
    (shape, is_glob)
}

/// How many tokens follow `[` up to and with its `]`.
fn bracket_length(tokens: &[Token]) -> Option<usize> {
    let first = 1 + usize::from(matches!(tokens.first(), Some(Token::Bare('!' | '^'))));
    let end = tokens
        .iter()
        .skip(first)
        .position(|it| *it == Token::Bare(']'))?;
    Some(first + end + 1)
}
