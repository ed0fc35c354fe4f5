use std::str::FromStr;

use mia_errors::{Issue, NamedError, Result, names};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Plan;

impl Plan {
    /// Reads a plan file's bytes or text, in mia's format or either of `mcp-pde`'s.
    ///
    /// It takes UTF-8 or UTF-16, comments, trailing commas, directions in any letter case, and a
    /// Markdown code fence around it all.
    /// Broken JSON is `plan.parse_failed`, with `line` and `column`. A field of the wrong type is
    /// `plan.invalid`, with its path. It does not [`validate`](Self::validate).
    pub fn parse(source: impl AsRef<[u8]>) -> Result<Self> {
        let source = source.as_ref();
        if source.len() > Self::MAX_BYTES {
            let most = Self::MAX_BYTES >> 20;
            return Err(unreadable(format!(
                "the plan is larger than {most} MiB; split it"
            )));
        }
        let text = mia_runtime::text::decode(source)
            .map_err(|error| unreadable(format!("the plan cannot be read: {}", error.message())))?;
        let mut json = text.into_bytes();
        blank_around_fence(&mut json)?;
        blank_comments_and_trailing_commas(&mut json);
        if json.trim_ascii().is_empty() {
            return Err(unreadable(
                "the plan is empty; it should be a JSON object with `stages`",
            ));
        }
        let plan = serde_json::from_slice(&json).or_else(|_| parse_other(&json))?;
        Self::check_size(&plan)?;
        Ok(plan)
    }
}

impl FromStr for Plan {
    type Err = NamedError;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

/// The top-level keys that tell the formats apart.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Shape {
    stages: Option<IgnoredAny>,
    result: Option<IgnoredAny>,
    action_stack: Option<IgnoredAny>,
}

/// Reads what is not a well-formed plan in mia's format, or says why it cannot be read.
fn parse_other(json: &[u8]) -> Result<Plan> {
    serde_json::from_slice::<IgnoredAny>(json).map_err(|error| broken(json, &error))?;
    let shape = match json.trim_ascii_start().first() {
        Some(b'{') => serde_json::from_slice(json).map_err(|error| broken(json, &error))?,
        _ => Shape::default(),
    };
    if shape.stages.is_some() {
        let mut reader = serde_json::Deserializer::from_slice(json);
        return serde_path_to_error::deserialize(&mut reader).map_err(|error| {
            let issue = Issue::new(error.path().to_string(), error.inner().to_string());
            NamedError::from_issues(names::plan::INVALID, &[issue])
        });
    }
    if shape.result.is_some() || shape.action_stack.is_some() {
        let value = serde_json::from_slice(json).map_err(|error| broken(json, &error))?;
        return crate::import::from_mcp_pde(&value);
    }
    Err(unreadable(
        "this is not a plan: it should be a JSON object with `stages`, or with `result.actionStack` as `mcp-pde` writes it",
    ))
}

fn broken(json: &[u8], error: &serde_json::Error) -> NamedError {
    // serde_json counts bytes, and an editor counts characters.
    let line = error.line().max(1);
    let text = json
        .split(|&byte| byte == b'\n')
        .nth(line - 1)
        .unwrap_or_default();
    let is_first_byte = |byte: &&u8| **byte & 0xC0 != 0x80;
    let column = text
        .iter()
        .take(error.column())
        .filter(is_first_byte)
        .count()
        .max(1);
    let described = error.to_string();
    let cause = described.split(" at line ").next().unwrap_or_default();
    unreadable(format!(
        "the plan is not valid JSON: {cause} at line {line}, column {column}"
    ))
    .with("line", line)
    .with("column", column)
}

fn unreadable(message: impl Into<String>) -> NamedError {
    NamedError::from_issues(names::plan::PARSE_FAILED, &[Issue::new("", message)])
}

/// Leaves only what is inside a Markdown code fence, on the lines where it stands.
fn blank_around_fence(text: &mut [u8]) -> Result<()> {
    if matches!(text.trim_ascii_start().first(), Some(b'{' | b'/')) {
        return Ok(());
    }
    let (mut fences, mut at) = (Vec::new(), 0);
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        let start = line.trim_ascii_start();
        if fences.len() < 3 && (start.starts_with(b"```") || start.starts_with(b"~~~")) {
            fences.push(at..at + line.len());
        }
        at += line.len();
    }
    let inside = match fences.as_slice() {
        [] => return Ok(()),
        [opening] => opening.end..text.len(),
        [opening, closing] => opening.end..closing.start,
        _ => 0..0,
    };
    if text[inside.clone()].trim_ascii().is_empty() {
        return Err(unreadable(
            "the plan is Markdown, and has not exactly one code fence (```) with JSON on the lines inside it; save only the plan's JSON",
        ));
    }
    for (at, byte) in text.iter_mut().enumerate() {
        if !inside.contains(&at) && *byte != b'\n' {
            *byte = b' ';
        }
    }
    Ok(())
}

/// Overwrites them with spaces, so that everything else keeps its line and column.
fn blank_comments_and_trailing_commas(json: &mut [u8]) {
    let mut comma_after_value = None;
    let mut previous = b'[';
    let mut at = 0;
    while let Some(&byte) = json.get(at) {
        if let Some(length) = comment_length(&json[at..]) {
            let comment = json[at..at + length].iter_mut();
            comment
                .filter(|byte| **byte != b'\n')
                .for_each(|byte| *byte = b' ');
            at += length;
            continue;
        }
        if byte == b'/' {
            // Broken for certain, and looking further for the end of each `/*` is quadratic.
            return;
        }
        if !byte.is_ascii_whitespace() {
            if let (b']' | b'}', Some(comma)) = (byte, comma_after_value) {
                json[comma] = b' ';
            }
            comma_after_value = (byte == b',' && !b"[{,:".contains(&previous)).then_some(at);
            previous = byte;
        }
        at += if byte == b'"' {
            string_length(&json[at..])
        } else {
            1
        };
    }
}

/// `None` for a block comment that never ends too, which leaves it for the parser to point at.
fn comment_length(rest: &[u8]) -> Option<usize> {
    match rest {
        [b'/', b'/', ..] => {
            let end = rest.iter().position(|byte| b"\r\n".contains(byte));
            Some(end.unwrap_or(rest.len()))
        }
        [b'/', b'*', body @ ..] => {
            let end = body.windows(2).position(|pair| pair == b"*/");
            end.map(|end| end + 4)
        }
        _ => None,
    }
}

fn string_length(rest: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&byte) = rest.get(at) {
        at += if byte == b'\\' { 2 } else { 1 };
        if byte == b'"' {
            break;
        }
    }
    at
}
