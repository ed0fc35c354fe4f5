//! Splits text into words and marks. Quotations, code and brackets stay in one piece.

use std::ops::Range;

use super::words::Words;

#[derive(Clone, Debug)]
pub(crate) struct Token<'a> {
    pub(crate) text: &'a str,
    /// Lower case, with plain apostrophes. Empty for a literal, which no rule may look into.
    pub(crate) word: String,
    pub(crate) start: usize,
    /// The indentation, for the first token of a line.
    pub(crate) indent: Option<usize>,
}

impl Token<'_> {
    pub(crate) fn is(&self, words: Words) -> bool {
        words.has(&self.word)
    }

    pub(crate) fn is_literal(&self) -> bool {
        self.word.is_empty()
    }

    pub(crate) fn is_mark(&self) -> bool {
        matches!(&*self.word, "," | ";" | ":" | "." | "?" | "!")
    }

    pub(crate) fn is_capitalised(&self) -> bool {
        self.text.starts_with(char::is_uppercase)
    }

    /// The text without its quotation marks or backticks.
    pub(crate) fn unquoted(&self) -> &str {
        self.text.trim_matches(['"', '\'', '`', '“', '”', '‘', '’'])
    }

    /// The text between single backticks.
    pub(crate) fn code(&self) -> Option<&str> {
        let code = self.text.strip_prefix('`')?.strip_suffix('`')?.trim();
        (!code.is_empty() && !code.contains('`')).then_some(code)
    }
}

/// The word at `index`, or nothing.
pub(crate) fn word_at<'t>(tokens: &'t [Token<'_>], index: usize) -> &'t str {
    tokens.get(index).map_or("", |token| &token.word)
}

pub(crate) fn mentions(tokens: &[Token<'_>], words: Words) -> bool {
    tokens.iter().any(|token| token.is(words))
}

/// As much of an action as rules that compare word with word look at, so that they stay cheap.
pub(crate) fn beginning<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    &tokens[..tokens.len().min(120)]
}

/// The bytes of the source that `tokens` cover.
pub(crate) fn span(tokens: &[Token<'_>]) -> Range<usize> {
    match (tokens.first(), tokens.last()) {
        (Some(first), Some(last)) => first.start..last.start + last.text.len(),
        _ => 0..0,
    }
}

pub(crate) fn tokenize(source: &str) -> Vec<Token<'_>> {
    let mut scanner = Scanner {
        source,
        unclosed: Vec::new(),
    };
    let mut tokens = Vec::new();
    let mut at = 0;
    while let Some(gap) = source[at..].find(|c: char| !c.is_whitespace() && c != '\u{feff}') {
        let space = &source[at..at + gap];
        let indent = match space.rfind('\n') {
            Some(newline) => Some(gap - newline - 1),
            None => (at == 0).then_some(gap),
        };
        let start = at + gap;
        at = scanner.end_of_word(start);
        push_word(&mut tokens, &source[start..at], start, indent);
    }
    tokens
}

/// Pushes a word, and then the marks that cling to its end.
fn push_word<'a>(tokens: &mut Vec<Token<'a>>, text: &'a str, start: usize, indent: Option<usize>) {
    let body = text.trim_end_matches([',', ';', ':', '.', '?', '!']);
    let is_abbreviation = Words("e.g i.e vs cf approx incl").has(&body.to_lowercase());
    let body = if is_abbreviation { text } else { body };
    if !body.is_empty() {
        let is_literal = body.starts_with(['"', '`', '“', '‘', '\'', '(', '{']);
        let word = if is_literal {
            String::new()
        } else {
            body.trim_matches('*').to_lowercase().replace('’', "'")
        };
        tokens.push(Token {
            text: body,
            word: if word.is_empty() && !is_literal {
                body.to_owned()
            } else {
                word
            },
            start,
            indent,
        });
    }
    let marks = &text[body.len()..];
    if let Some(last) = marks.chars().last() {
        tokens.push(Token {
            text: marks,
            word: last.to_string(),
            start: start + body.len(),
            indent: indent.filter(|_| body.is_empty()),
        });
    }
}

struct Scanner<'a> {
    source: &'a str,
    /// Closers that the rest of the text lacks. Remembering them keeps the scan linear.
    unclosed: Vec<&'static str>,
}

impl Scanner<'_> {
    fn end_of_word(&mut self, start: usize) -> usize {
        let mut at = start;
        while let Some(c) = self.source[at..].chars().next() {
            if c.is_whitespace() {
                break;
            }
            let may_quote = at == start || self.source[..at].ends_with(['=', ':']);
            let pair = match c {
                '`' if self.source[at..].starts_with("```") => Some((3, "```")),
                '`' => Some((1, "`")),
                '(' => Some((1, ")")),
                '{' => Some((1, "}")),
                '“' => Some((c.len_utf8(), "”")),
                '‘' => Some((c.len_utf8(), "’")),
                '"' if may_quote => Some((1, "\"")),
                '\'' if may_quote => Some((1, "'")),
                _ => None,
            };
            let closed = pair.and_then(|(width, closer)| self.after(closer, at + width));
            at = closed.unwrap_or(at + c.len_utf8());
        }
        at
    }

    /// The position after the next `closer`. An apostrophe inside a word closes nothing.
    fn after(&mut self, closer: &'static str, from: usize) -> Option<usize> {
        if self.unclosed.contains(&closer) {
            return None;
        }
        let end = self.source[from..]
            .match_indices(closer)
            .map(|(offset, _)| from + offset + closer.len())
            .find(|&end| {
                !matches!(closer, "'" | "’")
                    || !self.source[end..].starts_with(char::is_alphanumeric)
            });
        if end.is_none() {
            self.unclosed.push(closer);
        }
        end
    }
}
