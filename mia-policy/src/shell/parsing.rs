//! Calls the parser, within the limits that keep it quick.

use std::panic::catch_unwind;

use shuck_ast::File;
use shuck_parser::parser::{ParseStatus, Parser};

use super::{TOO_DEEP, TOO_MUCH};

/// The parser looks for the end of each `{` anew. This many bytes take it under a second.
const MAX_BRACE_SEARCH: usize = 100_000_000;

/// The parser's offsets can land inside a character, and then it panics. No character beyond ASCII
/// means anything to the shell, so it is shown this for each such byte, and words are read from the
/// real text.
pub(super) const MASK: char = '.';

/// The statements that could be read and whether those are all, or the limit that was passed.
pub(super) fn parse(script: &str) -> Result<(File, bool), &'static str> {
    if most_open_braces(script).saturating_mul(script.len()) > MAX_BRACE_SEARCH {
        return Err(TOO_DEEP);
    }
    let masked = |byte: u8| {
        if byte.is_ascii() {
            char::from(byte)
        } else {
            MASK
        }
    };
    let ascii: String = script.bytes().map(masked).collect();
    let parsed = catch_unwind(|| Parser::with_fuel(&ascii, 100_000 + 16 * ascii.len()).parse());
    let parsed = parsed.map_err(|_| "the shell parser failed on it")?;
    let error = parsed.is_err().then(|| parsed.strict_error().to_string());
    match error {
        Some(error) if error.contains("too deep") => Err(TOO_DEEP),
        Some(error) if error.contains("fuel exhausted") || error.contains("too long") => {
            Err(TOO_MUCH)
        }
        _ => Ok((
            parsed.file,
            parsed.status == ParseStatus::Clean && !script.contains('\0'),
        )),
    }
}

/// A `}` closes a brace only if it is not escaped, and is quoted as the `{` was.
fn most_open_braces(script: &str) -> usize {
    let (mut open, mut most) = (Vec::new(), 0);
    let (mut quotes, mut previous) = (0_u8, 0);
    for byte in script.bytes() {
        match byte {
            b'\'' => quotes ^= 1,
            b'"' => quotes ^= 2,
            b'{' => open.push(quotes),
            b'}' if previous != b'\\' && open.last() == Some(&quotes) => drop(open.pop()),
            _ => {}
        }
        (most, previous) = (most.max(open.len()), byte);
    }
    most
}
