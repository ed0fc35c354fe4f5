//! Finds mentions in text that may also hold addresses, package names and code.

use std::collections::HashMap;

/// The keys that `text` mentions, each once and in order. `names` pairs each name with its key; the
/// longest that fits wins, then the earliest. Letter case does not count.
pub(super) fn mentions<'a>(text: &str, names: &[(&str, &'a str)]) -> Vec<&'a str> {
    let mut found = Vec::new();
    for paragraph in prose(text) {
        for at in marks_outside_code(paragraph) {
            let key = key_at(paragraph, at, names);
            found.extend(key.filter(|key| !found.contains(key)));
        }
    }
    found
}

/// The paragraphs that are not fenced, indented as code, or quoted.
fn prose(text: &str) -> Vec<&str> {
    let mut paragraphs = Vec::new();
    let mut open_fence = None;
    let (mut start, mut position) = (0, 0);
    for line in text.split_inclusive('\n') {
        let is_prose = match (open_fence, fence_of(line)) {
            (Some((mark, length)), fence) => {
                let closes = |(other, run)| other == mark && run >= length;
                if fence.is_some_and(closes) && line.trim().chars().all(|it| it == mark) {
                    open_fence = None;
                }
                false
            }
            (None, Some(fence)) => {
                open_fence = Some(fence);
                false
            }
            (None, None) => !is_set_off(line),
        };
        if !is_prose {
            paragraphs.extend(text.get(start..position).filter(|it| !it.is_empty()));
            start = position + line.len();
        }
        position += line.len();
    }
    paragraphs.extend(text.get(start..));
    paragraphs
}

/// The mark and its count, if `line` is a fence. One may follow a list item's marker.
fn fence_of(line: &str) -> Option<(char, usize)> {
    let is_marker = |it: char| it.is_whitespace() || it.is_ascii_digit() || "-*+.)".contains(it);
    let line = line.trim_start_matches(is_marker);
    let mark = line.chars().next().filter(|it| matches!(it, '`' | '~'))?;
    let rest = line.trim_start_matches(mark);
    let length = line.len() - rest.len();
    (length >= 3 && !rest.contains('`')).then_some((mark, length))
}

fn is_set_off(line: &str) -> bool {
    let words = line.trim_start();
    let is_indented = line.starts_with("    ") || line.trim_start_matches(' ').starts_with('\t');
    let is_list_item = words.starts_with("- ") || words.starts_with("* ");
    words.is_empty() || words.starts_with('>') || (is_indented && !is_list_item)
}

/// Where `@` stands outside code spans. A run of backticks opens a span if one as long follows.
fn marks_outside_code(paragraph: &str) -> Vec<usize> {
    let mut runs: Vec<(usize, usize)> = Vec::new();
    for (position, _) in paragraph.match_indices('`') {
        match runs.last_mut() {
            Some((start, length)) if *start + *length == position => *length += 1,
            _ => runs.push((position, 1)),
        }
    }
    let mut next_of_length = HashMap::new();
    let mut spans: Vec<_> = (runs.iter().rev())
        .filter_map(|&(start, length)| Some(start..next_of_length.insert(length, start)?))
        .collect();

    let mut marks = Vec::new();
    let mut span_end = None;
    for (at, _) in paragraph.match_indices('@') {
        while let Some(span) = spans.pop_if(|span| span.start < at) {
            if span_end < Some(span.start) {
                span_end = Some(span.end);
            }
        }
        if span_end < Some(at) {
            marks.push(at);
        }
    }
    marks
}

fn key_at<'a>(paragraph: &str, at: usize, names: &[(&str, &'a str)]) -> Option<&'a str> {
    let (before, after) = (paragraph.get(..at)?, paragraph.get(at + 1..)?);
    let opens = |it: char| it.is_whitespace() || "([*,;\u{feff}".contains(it) || is_unspaced(it);
    if !before.chars().next_back().is_none_or(opens) {
        return None;
    }
    let fitting = names.iter().rev().filter_map(|(name, key)| {
        let rest = without_name(after, name)?;
        ends_a_word(rest).then_some((name.len(), rest, *key))
    });
    let (_, rest, key) = fitting.max_by_key(|(length, ..)| *length)?;
    let line_start = before.trim_end_matches([' ', '\t']);
    let starts_line = line_start.is_empty() || line_start.ends_with('\n');
    (!(starts_line && decorates(rest))).then_some(key)
}

fn without_name<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut rest = text.chars();
    let is_next = |it: char| {
        let next = rest.next();
        next.is_some_and(|next| next.to_lowercase().eq(it.to_lowercase()))
    };
    (!name.is_empty() && name.chars().all(is_next)).then_some(rest.as_str())
}

/// Whether `it` is of a script that puts no spaces between words: Thai, Chinese or Japanese.
fn is_unspaced(it: char) -> bool {
    matches!(it, '\u{e00}'..='\u{e7f}' | '\u{3000}'..='\u{9fff}' | '\u{ff00}'..='\u{ff65}')
}

/// A name does not end where it runs on as a path, a domain, a call or a longer name.
fn ends_a_word(rest: &str) -> bool {
    let is_in_word = |it: char| (it.is_alphanumeric() && !is_unspaced(it)) || it == '_';
    let mut rest = rest.chars();
    match rest.next() {
        None => true,
        Some('.' | ':') => !rest.next().is_some_and(|it| is_in_word(it) || it == ':'),
        Some(next) => !is_in_word(next) && !"-/\\@([{<=".contains(next),
    }
}

/// Whether `rest`, which follows a name that starts its line, is a definition that it decorates.
fn decorates(rest: &str) -> bool {
    const DEFINERS: [&str; 13] = [
        "def",
        "async",
        "class",
        "export",
        "function",
        "public",
        "private",
        "protected",
        "static",
        "abstract",
        "fun",
        "func",
        "void",
    ];
    /// Bounds the work on a long run of lines that each start with a name.
    const MOST_DECORATORS: usize = 8;
    let mut lines = rest.lines().map(str::trim);
    if lines.next().is_some_and(|same_line| !same_line.is_empty()) {
        return false;
    }
    let mut following = lines.take(MOST_DECORATORS);
    let Some(line) = following.find(|line| !line.starts_with('@')) else {
        return false;
    };
    let first_word = line.split_whitespace().next().unwrap_or_default();
    DEFINERS.contains(&first_word) || (line.ends_with(['{', ';']) && line.contains(['(', ':', '=']))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::mentions;

    const NAMES: [(&str, &str); 5] = [
        ("explore", "explore"),
        ("general", "general"),
        ("team/review", "team/review"),
        ("Éclaireur", "explore"),
        ("General Staff", "staff"),
    ];

    fn found(text: &str) -> String {
        mentions(text, &NAMES).join(" ")
    }

    #[test]
    fn these_are_mentions() {
        for (text, keys) in [
            ("@explore find the callers", "explore"),
            ("\u{feff}@explore find it\r\n", "explore"),
            ("ask @explore.", "explore"),
            ("@Explore: where? (or @general)", "explore general"),
            ("@explore, @general and @explore", "explore general"),
            ("@team/review this", "team/review"),
            ("@éclaireur cherche", "explore"),
            ("@general staff, report", "staff"),
            ("@general staffing levels", "general"),
            ("@explore\nfind the callers", "explore"),
            ("@explore class Foo: who uses it?", "explore"),
            ("`a` @explore `b`", "explore"),
            ("it`s for @explore", "explore"),
            ("```\n@general\n```\n@explore this", "explore"),
            ("```x``` @explore", "explore"),
            ("- first\n    - @explore this", "explore"),
            ("请@explore查找调用者", "explore"),
        ] {
            assert_eq!(found(text), keys, "{text:?}");
        }
    }

    #[test]
    fn these_are_not() {
        for text in [
            "write to me@explore or bob@explore.com",
            "npm i @explore/core @explore-js/x @explorer",
            "https://example.com/@explore and pkg@general",
            "@explore@social.example",
            "@explore(depth=2)\ndef walk():",
            "@explore.setter",
            "@explore\ndef walk():",
            "@explore\r\n@general\r\nclass Walker:",
            "@explore\nwalk() {",
            "use `@explore` or `` ` @general ``",
            "a `span with\n@explore in it`",
            "```py\n@explore\n```",
            "````\n```\n@explore\n````",
            "~~~\n@explore and no end",
            "1. ```\n   x\n\n   @explore now\n   ```",
            "look:\n\n    @explore now",
            "> @explore said so",
            "\"@explore\" \\@explore @nobody @ explore",
        ] {
            assert_eq!(found(text), "", "{text:?}");
        }
    }

    /// A piece of text, and whether it is a mention.
    fn piece() -> impl Strategy<Value = (String, bool)> {
        let inert = |pattern: &'static str| pattern.prop_map(|text| (text, false));
        prop_oneof![
            Just(("@explore please".to_owned(), true)),
            inert("[a-zé ]{0,8}x"),
            inert("[a-z0-9._+]{1,8}@explore(\\.com)?"),
            inert("@explore(/[a-z]{1,5}|\\(\\)|\\.[a-z]{2}|_x)"),
            inert("x `[a-z ]{0,5} @explore [a-z]{0,5}`"),
            inert("\n```[a-z]{0,3}\n([a-z ~]{0,6}\n){0,3}@explore now\n```\nx"),
            inert("\n@explore\n(def|class) [a-z]{1,5}:"),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn only_a_real_mention_counts_whatever_surrounds_it(
            pieces in prop::collection::vec(piece(), 1..8),
            line_end in "\n|\r\n",
        ) {
            let texts: Vec<_> = pieces.iter().map(|(text, _)| text.as_str()).collect();
            let text = format!("so {}", texts.join(" ")).replace('\n', &line_end);
            let is_mentioned = pieces.iter().any(|(_, is_mention)| *is_mention);
            prop_assert_eq!(found(&text) == "explore", is_mentioned, "{:?}", text);
        }

        #[test]
        fn any_text_is_read_and_none_counts_inside_a_fence(
            text in "(@explore|@|`{1,4}|~~~|[\n\r\t >.]|\\PC){0,40}",
        ) {
            prop_assert!(found(&text).is_empty() || text.contains('@'));
            let fence = "`".repeat(200);
            prop_assert_eq!(found(&format!("{fence}\n{text}\n{fence}")), "");
        }
    }
}
