//! Text as it comes from files, and as it may go to a terminal.

use std::borrow::Cow;

use mia_errors::{NamedError, Result, names};

/// Reads a text file's bytes: UTF-8 or UTF-16, with or without a byte order mark.
///
/// The mark is removed, and line ends stay as they are. Anything else fails with `fs.not_text`, and
/// a message that names the cause.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let text = match bytes {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => Err(not_text("it is UTF-32")),
        [0xEF, 0xBB, 0xBF, rest @ ..] => utf8(rest),
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ if looks_like_utf16(bytes, 1) => utf16(bytes, u16::from_le_bytes),
        _ if looks_like_utf16(bytes, 0) => utf16(bytes, u16::from_be_bytes),
        _ => utf8(bytes),
    }?;
    if text.contains('\0') {
        return Err(not_text("it holds NUL bytes, so it is binary or UTF-32"));
    }
    // Tools that add a mark do not always look for one first.
    Ok(if text.starts_with('\u{feff}') {
        text.trim_start_matches('\u{feff}').to_owned()
    } else {
        text
    })
}

/// In UTF-16, each ASCII character has a zero as its `high` byte.
fn looks_like_utf16(bytes: &[u8], high: usize) -> bool {
    let (units, _) = bytes.as_chunks::<2>();
    let sample = &units[..units.len().min(1024)];
    let is_ascii = |byte: u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let ascii = sample
        .iter()
        .filter(|unit| unit[high] == 0 && is_ascii(unit[1 - high]));
    ascii.count() * 3 > sample.len()
}

fn utf8(bytes: &[u8]) -> Result<String> {
    str::from_utf8(bytes).map(str::to_owned).map_err(|error| {
        if bytes.contains(&0) {
            return not_text("it holds NUL bytes, so it is binary");
        }
        let valid = &bytes[..error.valid_up_to()];
        let line = 1 + valid.iter().filter(|&&byte| byte == b'\n').count();
        let cause = match error.error_len() {
            Some(_) => "is not UTF-8 (it may be Latin-1 or Windows-1252)",
            None => "ends inside a UTF-8 character (the file is cut short, or in Latin-1)",
        };
        not_text(&format!("line {line} {cause}")).with("line", line)
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String> {
    let (units, []) = bytes.as_chunks::<2>() else {
        return Err(not_text("it is UTF-16 that is cut short"));
    };
    char::decode_utf16(units.iter().copied().map(unit))
        .collect::<Result<_, _>>()
        .map_err(|_| not_text("it is UTF-16 with a broken character"))
}

fn not_text(cause: &str) -> NamedError {
    NamedError::new(
        names::fs::NOT_TEXT,
        format!("{cause}; save it as UTF-8 text"),
    )
}

/// `text` with control and bidirectional characters spelled out (`\u{1b}`), so that it cannot steer
/// a terminal. Line ends and tabs stay, and CRLF becomes LF.
pub fn printable(text: &str) -> Cow<'_, str> {
    let hides = |c| is_hidden(c) && !matches!(c, '\n' | '\t');
    if text.contains("\r\n") {
        return Cow::Owned(spell_out(&text.replace("\r\n", "\n"), hides).into_owned());
    }
    spell_out(text, hides)
}

/// Like [`printable`], with line ends and tabs spelled out too (`\n`, `\t`).
pub fn one_line(text: &str) -> Cow<'_, str> {
    spell_out(text, is_hidden)
}

fn spell_out(text: &str, hides: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&hides) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if hides(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    Cow::Owned(shown)
}

fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
