//! Reads the text of one word: its quotes and escapes here, its expansions in [`super::expansion`].

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    /// Not quoted, so it may be part of a glob or of braces.
    Bare(char),
    Quoted(char),
    Hole(Hole<'a>),
}

/// An expansion, whose value is not in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Hole<'a> {
    pub(super) text: &'a str,
    pub(super) kind: HoleKind,
    /// It may become any number of words.
    pub(super) splits: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum HoleKind {
    /// `$NAME` or `${NAME}`.
    Variable,
    Number,
    WorkingDirectory,
    /// The name of a pipe, from `<(…)` or `>(…)`.
    Pipe,
    Other,
}

/// What reading found besides the word's value.
#[derive(Debug, Default)]
pub(super) struct Effects {
    /// The text of each substitution.
    pub(super) scripts: Vec<String>,
    /// Variables whose values are evaluated, as in arithmetic.
    pub(super) evaluated: Vec<String>,
    pub(super) assigned: Vec<String>,
    /// Text that cannot be known is evaluated.
    pub(super) evaluates_unknown: bool,
    /// It is not one well-formed word.
    pub(super) is_malformed: bool,
    pub(super) is_too_deep: bool,
}

pub(super) struct Reader<'a> {
    pub(super) text: &'a str,
    pub(super) at: usize,
    /// Where the parser found `$(…)` and `<(…)`, in order: only a grammar can tell where they end.
    pub(super) substitutions: &'a [Range<usize>],
    pub(super) depth: usize,
    /// Here `<(` is a comparison.
    pub(super) is_in_arithmetic: bool,
    pub(super) tokens: Vec<Token<'a>>,
    pub(super) effects: Effects,
}

impl<'a> Reader<'a> {
    pub(super) fn new(text: &'a str, substitutions: &'a [Range<usize>]) -> Self {
        Self {
            text,
            at: 0,
            substitutions,
            depth: 0,
            is_in_arithmetic: false,
            tokens: Vec::new(),
            effects: Effects::default(),
        }
    }

    pub(super) fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub(super) fn take(&mut self) -> Option<char> {
        let letter = self.rest().chars().next()?;
        self.at += letter.len_utf8();
        Some(letter)
    }

    pub(super) fn eat(&mut self, wanted: char) -> bool {
        self.rest().starts_with(wanted) && self.take().is_some()
    }

    /// Reads all the text as a word.
    pub(super) fn word(&mut self) {
        while let Some(letter) = self.take() {
            match letter {
                '\\' => match self.take() {
                    Some('\n') => {}
                    Some(escaped) => self.tokens.push(Token::Quoted(escaped)),
                    None => self.effects.is_malformed = true,
                },
                '\'' => {
                    let quoted = self.single_quoted();
                    self.tokens.extend(quoted.chars().map(Token::Quoted));
                }
                '"' => self.double_quoted(Some('"')),
                '$' if self.eat('\'') => self.ansi_quoted(),
                '$' if self.eat('"') => self.double_quoted(Some('"')),
                '$' | '`' | '(' => self.expansion(letter, false),
                '<' | '>' if self.rest().starts_with('(') => self.expansion(letter, false),
                _ => {
                    self.effects.is_malformed |= " \t\n;&|<>)".contains(letter);
                    self.tokens.push(Token::Bare(letter));
                }
            }
        }
    }

    /// Reads to the closing quote, and gives the text before it.
    pub(super) fn single_quoted(&mut self) -> &'a str {
        let rest = self.rest();
        let end = rest.find('\'');
        self.effects.is_malformed |= end.is_none();
        self.at += end.map_or(rest.len(), |end| end + 1);
        &rest[..end.unwrap_or(rest.len())]
    }

    /// Reads to the closing `quote`. With none, reads all the text as a here-document.
    pub(super) fn double_quoted(&mut self, quote: Option<char>) {
        while let Some(letter) = self.take() {
            match letter {
                _ if Some(letter) == quote => return,
                '\\' if self.eat('\n') => {}
                '\\' => {
                    let mut escapable = "$`\\".chars().chain(quote);
                    let escaped = escapable.find(|&letter| self.eat(letter));
                    self.tokens.push(Token::Quoted(escaped.unwrap_or('\\')));
                }
                '`' if quote.is_none() => self.expansion(letter, false),
                '$' | '`' => self.expansion(letter, true),
                _ => self.tokens.push(Token::Quoted(letter)),
            }
        }
        self.effects.is_malformed |= quote.is_some();
    }

    /// Reads the rest of `$'…'`.
    pub(super) fn ansi_quoted(&mut self) {
        let start = self.tokens.len();
        loop {
            let letter = match self.take() {
                Some('\'') => break,
                Some('\\') => self.ansi_escape(),
                Some(letter) => letter,
                None => return self.effects.is_malformed = true,
            };
            self.tokens.push(Token::Quoted(letter));
        }
        // The shell drops everything from a NUL to the closing quote.
        if let Some(nul) = self.tokens[start..]
            .iter()
            .position(|&it| it == Token::Quoted('\0'))
        {
            self.tokens.truncate(start + nul);
        }
    }

    fn ansi_escape(&mut self) -> char {
        const LETTERS: &str = "abeEfnrtv\\'\"?";
        const MEANINGS: &[u8] = b"\x07\x08\x1b\x1b\x0c\n\r\t\x0b\\'\"?";
        let before = self.at;
        let code = match self.take() {
            Some('0'..='7') => {
                self.at = before;
                self.digits(8, 3).and_then(|code| self.byte(code & 0xFF))
            }
            Some('x') if self.rest().starts_with('{') => self.byte(0xFF),
            Some('x') => self.digits(16, 2).and_then(|code| self.byte(code)),
            Some('u') => self.digits(16, 4),
            Some('U') => self.digits(16, 8),
            Some('c') if self.rest().starts_with(['\'', '\\']) => self.byte(0xFF),
            Some('c') => self.take().map(|letter| u32::from(letter) & 0x1F),
            letter => letter
                .and_then(|it| LETTERS.find(it))
                .map(|at| MEANINGS[at].into()),
        };
        code.and_then(char::from_u32).unwrap_or_else(|| {
            self.at = before;
            '\\'
        })
    }

    /// A byte beyond ASCII is part of a character that is not worked out here.
    fn byte(&mut self, code: u32) -> Option<u32> {
        if code < 0x80 {
            return Some(code);
        }
        self.tokens.push(Token::Hole(Hole {
            text: "",
            kind: HoleKind::Other,
            splits: false,
        }));
        None
    }

    fn digits(&mut self, radix: u32, most: usize) -> Option<u32> {
        let rest = self.rest();
        let count = rest
            .chars()
            .take(most)
            .take_while(|it| it.is_digit(radix))
            .count();
        self.at += count;
        u32::from_str_radix(&rest[..count], radix).ok()
    }
}
