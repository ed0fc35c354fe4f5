use std::borrow::Cow;

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use mia_errors::{NamedError, Result};

use super::{Kind, MAX_DEPTH, Node, Reading};

/// Comments and trailing commas only, so that a file which loads here loads in editors too.
pub(crate) const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(super) fn parse(reading: &mut Reading, text: &str) -> Result<Node> {
    let quote = |placeholder: &str| serde_json::Value::from(placeholder).to_string();
    let text = prepare(text, quote).map_err(|at| too_deep(reading, &text[..at]))?;
    let parsed = parse_to_ast(&text, &CollectOptions::default(), &DIALECT).map_err(|error| {
        let cause = match text
            .get(error.range().start..)
            .and_then(|rest| rest.chars().next())
        {
            Some('“' | '”') => "a typographic quote: JSON needs a plain \"".to_owned(),
            _ => error.kind().to_string(),
        };
        reading.failure(error.line_display(), error.column_display(), cause)
    })?;
    let mut lines = Lines {
        text: text.as_bytes(),
        offset: 0,
        line: 1,
    };
    Ok(match parsed.value {
        Some(value) => convert(reading, &mut lines, value),
        None => reading.object(Vec::new(), 1),
    })
}

/// Turns offsets, asked for in rising order, into lines.
struct Lines<'a> {
    text: &'a [u8],
    offset: usize,
    line: usize,
}

impl Lines<'_> {
    fn at(&mut self, offset: usize) -> usize {
        let passed = self.text.get(self.offset..offset).unwrap_or_default();
        self.line += passed.iter().filter(|byte| **byte == b'\n').count();
        self.offset = offset;
        self.line
    }
}

fn convert(reading: &mut Reading, lines: &mut Lines<'_>, value: Value<'_>) -> Node {
    let line = lines.at(value.start());
    let kind = match value {
        Value::NullKeyword(_) => Kind::Null,
        Value::BooleanLit(flag) => Kind::Bool(flag.value),
        Value::NumberLit(number) => Kind::Number(number.value.to_owned()),
        Value::StringLit(text) => Kind::Text(text.value.into_owned()),
        Value::Array(list) => {
            let items = list.elements.into_iter();
            Kind::List(items.map(|item| convert(reading, lines, item)).collect())
        }
        Value::Object(object) => {
            let entries = object.properties.into_iter().map(|property| {
                let line = lines.at(property.range.start);
                let node = convert(reading, lines, property.value);
                (property.name.into_string(), Node { line, ..node })
            });
            let entries = entries.collect();
            return reading.object(entries, line);
        }
    };
    reading.node(kind, line)
}

/// A text that the parser takes, and in which everything is at the same offset as in `text`.
pub(crate) fn with_placeholders_masked(text: &str) -> Option<String> {
    let mask = |placeholder: &str| format!("\"{}\"", "x".repeat(placeholder.len() - 2));
    let text = text.replace('\r', "\n");
    prepare(&text, mask).ok().map(Cow::into_owned)
}

/// Checks the depth before the recursive parser sees the text, and has `quote` make a string of a
/// placeholder that stands for a whole value, as in `"temperature": {env:T}`. The error is the
/// offset at which the text gets too deep.
fn prepare(text: &str, quote: impl Fn(&str) -> String) -> Result<Cow<'_, str>, usize> {
    let bytes = text.as_bytes();
    let (mut quoted, mut copied, mut depth, mut at) = (String::new(), 0, 0_usize, 0);
    while let Some(rest @ [first, ..]) = bytes.get(at..) {
        at += match (first, rest.get(1)) {
            (b'"', _) => string_length(rest),
            (b'/', Some(b'/')) => length_through(rest, 2, b"\n"),
            (b'/', Some(b'*')) => length_through(rest, 2, b"*/"),
            (b'{', _) if rest.starts_with(b"{env:") || rest.starts_with(b"{file:") => {
                let end = at + length_through(rest, 1, b"}");
                quoted.push_str(&text[copied..at]);
                quoted.push_str(&quote(&text[at..end]));
                copied = end;
                end - at
            }
            (b'{' | b'[', _) if depth == MAX_DEPTH => return Err(at),
            (b'{' | b'[', _) => {
                depth += 1;
                1
            }
            (b'}' | b']', _) => {
                depth = depth.saturating_sub(1);
                1
            }
            _ => 1,
        };
    }
    Ok(match copied {
        0 => text.into(),
        _ => (quoted + &text[copied..]).into(),
    })
}

fn string_length(bytes: &[u8]) -> usize {
    let mut at = 1;
    while let Some(byte) = bytes.get(at) {
        at += if *byte == b'\\' { 2 } else { 1 };
        if *byte == b'"' {
            break;
        }
    }
    at
}

fn length_through(bytes: &[u8], skip: usize, end: &[u8]) -> usize {
    let found = bytes
        .windows(end.len())
        .skip(skip)
        .position(|window| window == end);
    found.map_or(bytes.len(), |at| skip + at + end.len())
}

fn too_deep(reading: &Reading, before: &str) -> NamedError {
    let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
    reading.too_deep(before.matches('\n').count() + 1, column)
}
