//! `sed` scripts, which can read and write files (`r`, `w`) and run commands (`e`).

use super::arg::Arg;
use super::files::Extent;
use super::{Analysis, UNKNOWN_SCRIPT};
use crate::request::{EDIT, READ};

impl Analysis<'_> {
    pub(super) fn sed_script(&mut self, script: &Arg) {
        let mut rest = script.text.as_str();
        while let Some(command) = rest.chars().next() {
            rest = &rest[command.len_utf8()..];
            match command {
                '/' => rest = after_delimiter(rest, '/'),
                '\\' => rest = after_fields(rest, 1),
                'y' => rest = after_fields(rest, 2),
                // Its flags `w` and `e` mean what the commands do.
                's' => {
                    rest = after_fields(rest, 2)
                        .trim_start_matches(|it: char| it.is_ascii_digit() || "gpiImM".contains(it))
                }
                'r' | 'R' | 'w' | 'W' | 'e' | 'a' | 'i' | 'c' | '#' => {
                    let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
                    let operand = script.after(script.text.len() - rest.len());
                    let operand = Arg {
                        text: line.trim().to_owned(),
                        ..operand
                    };
                    match command {
                        'r' | 'R' => self.access(READ, &operand, Extent::File),
                        'w' | 'W' => self.access(EDIT, &operand, Extent::File),
                        'e' => self.unknown(script.written(), UNKNOWN_SCRIPT),
                        _ => {}
                    }
                    if !self.spend(rest.len() / 16) {
                        return;
                    }
                    rest = after;
                }
                ':' | 'b' | 't' | 'T' => {
                    rest = rest.trim_start_matches(|it| !matches!(it, ';' | '\n' | '}'))
                }
                // The shell's variables and substitutions are not commands of sed's.
                '$' if !script.is_known() => {
                    rest = match rest.chars().next() {
                        Some('(') => after_delimiter(rest, ')'),
                        Some('{') => after_delimiter(rest, '}'),
                        _ => &rest[super::expansion::name_length(rest)..],
                    }
                }
                '`' => rest = after_delimiter(rest, '`'),
                _ => {}
            }
        }
    }
}

/// What follows `count` fields that end in the character that `text` starts with.
fn after_fields(text: &str, count: usize) -> &str {
    let mut letters = text.chars();
    let delimiter = letters.next().unwrap_or('/');
    (0..count).fold(letters.as_str(), |rest, _| after_delimiter(rest, delimiter))
}

fn after_delimiter(text: &str, delimiter: char) -> &str {
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        match letter {
            _ if letter == delimiter => break,
            '\\' => drop(letters.next()),
            // A set such as `[^/]` may hold the delimiter.
            '[' => {
                let rest = letters.as_str();
                let end = rest
                    .bytes()
                    .take(32)
                    .position(|byte| byte == b']')
                    .filter(|_| rest.starts_with(['^', delimiter]));
                letters = rest[end.unwrap_or(0)..].chars();
            }
            _ => {}
        }
    }
    letters.as_str()
}
