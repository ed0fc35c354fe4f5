//! Rewrites the slips that people make in YAML, line for line.

use std::collections::HashSet;

use serde_json::Value;

use crate::config::keys;

pub(super) fn repair(text: &str, tab_width: usize) -> String {
    let mut repaired = String::with_capacity(text.len());
    let anchors = anchors(text);
    // Lines indented deeper than this are the text of a block or of a quoted value.
    let mut block_indent = None;
    let mut lines = text
        .split_inclusive('\n')
        .map(|line| split_indent(line, tab_width))
        .peekable();
    while let Some((indent, content)) = lines.next() {
        repaired.extend(std::iter::repeat_n(' ', indent));
        if content.trim().is_empty() || block_indent.is_some_and(|outer| indent > outer) {
            repaired.push_str(content);
            continue;
        }
        let entry = content.trim_start_matches("- ").trim_start_matches(' ');
        let dashes = &content[..content.len() - entry.len()];
        repaired.push_str(dashes);
        block_indent = None;
        let Some((key, value)) = split_entry(entry.trim_end()) else {
            repaired.push_str(entry);
            continue;
        };
        let (mut value, mut line_count) = (value.to_owned(), 1);
        if value.starts_with(['|', '>']) || opens_quote(&value) {
            block_indent = Some(indent + dashes.len());
        } else if key == "description" && !value.is_empty() {
            let continues = |(deeper, line): &(usize, &str)| *deeper > indent && !is_setting(line);
            while let Some((_, line)) = lines.next_if(continues) {
                value.extend([" ", line.trim()]);
                line_count += 1;
            }
        }
        push(&mut repaired, key, key.starts_with(['*', '@', '!', '%']));
        repaired.push_str(": ");
        push(&mut repaired, &value, needs_quotes(&value, &anchors));
        repaired.extend(std::iter::repeat_n('\n', line_count));
    }
    repaired
}

/// A web page indents with no-break spaces. That parses, but each rule becomes an unknown key.
pub(super) fn is_pasted(text: &str) -> bool {
    text.lines()
        .any(|line| line.trim_start_matches([' ', '\t']).starts_with('\u{a0}'))
}

fn split_indent(line: &str, tab_width: usize) -> (usize, &str) {
    let content = line.trim_start_matches([' ', '\t', '\u{a0}']);
    let blanks = line[..line.len() - content.len()].chars();
    (
        blanks.map(|c| if c == '\t' { tab_width } else { 1 }).sum(),
        content,
    )
}

/// A setting that is indented by mistake must not vanish into the description above it.
fn is_setting(line: &str) -> bool {
    let is_ours =
        |key| keys::is_one_of(key, &keys::AGENT) || keys::is_one_of(key, &keys::PERMISSIONS);
    split_entry(line.trim_end()).is_some_and(|(key, _)| is_ours(key))
}

fn push(out: &mut String, text: &str, quoted: bool) {
    if quoted {
        out.push_str(&Value::from(text).to_string());
    } else {
        out.push_str(text);
    }
}

/// Splits `key: value`, where the key may be in quotes.
fn split_entry(entry: &str) -> Option<(&str, &str)> {
    let key_end = match entry.chars().next()? {
        '#' | '{' | '[' => return None,
        quote @ ('"' | '\'') => entry[1..].find(quote)? + 2,
        _ => 0,
    };
    let (colon, _) = (entry[key_end..].match_indices(':'))
        .map(|(at, _)| (key_end + at, &entry[key_end + at + 1..]))
        .find(|(_, rest)| rest.is_empty() || rest.starts_with([' ', '\t', '\u{a0}']))?;
    Some((entry[..colon].trim_end(), entry[colon + 1..].trim()))
}

fn opens_quote(value: &str) -> bool {
    ['"', '\'']
        .iter()
        .any(|quote| (value.strip_prefix(*quote)).is_some_and(|rest| !rest.contains(*quote)))
}

fn needs_quotes(value: &str, anchors: &HashSet<&str>) -> bool {
    let uncommented = value.split(" #").next().unwrap_or(value).trim_end();
    let ends_early = |close: char| {
        let closed = |text: &str| text.ends_with([close, ',']);
        value[1..].contains(close) && !closed(value) && !closed(uncommented)
    };
    match value.chars().next() {
        None | Some('|' | '>' | '#' | '&' | '{') => false,
        Some('[') => ends_early(']'),
        Some(quote @ ('"' | '\'')) => ends_early(quote) || has_bare_quote_inside(value, quote),
        Some('*') => !anchors.contains(&uncommented[1..]),
        Some('@' | '`' | '%' | '!') => true,
        Some(_) => uncommented.contains(": ") || uncommented.ends_with(':'),
    }
}

fn has_bare_quote_inside(value: &str, quote: char) -> bool {
    let escaped = if quote == '"' { "\\\"" } else { "''" };
    let inside = value[1..]
        .strip_suffix(quote)
        .filter(|inside| !inside.contains(" #"));
    inside.is_some_and(|inside| inside.replace(escaped, "").contains(quote))
}

/// Every word that follows an `&`, and so may be an anchor's name.
fn anchors(text: &str) -> HashSet<&str> {
    let names = text
        .split('&')
        .skip(1)
        .filter_map(|rest| rest.split(char::is_whitespace).next());
    names.filter(|name| !name.is_empty()).collect()
}
