//! A glimpse of what a call did, under its line.

use console::truncate_str;
use mia_core::runtime::text;
use mia_core::{CallLabel, ToolKind, ToolResult};

use super::calls::{diff_line, dim};
use super::count;
use crate::terminal::brief;

const MOST_DIFF_LINES: usize = 12;
const MOST_OUTPUT_LINES: usize = 4;
const MOST_TODOS: usize = 12;

/// The changed lines of an edit, the end of a command's output, or the to-do list.
pub(super) fn details(label: &CallLabel, result: &ToolResult, width: usize) -> Vec<String> {
    let fit = |line: &str| {
        let start: String = line.chars().take(width.min(400)).collect();
        truncate_str(&text::printable(&start).replace('\t', "    "), width, "…").into_owned()
    };
    if let Some(diff) = result.diff() {
        let body = diff.text.lines().skip(2);
        let changed = body.filter(|line| line.starts_with(['+', '-']));
        return first(MOST_DIFF_LINES, changed, |line| diff_line(&fit(line)));
    }
    if let Some(todos) = result.metadata.get("tasks").and_then(|it| it.as_array()) {
        return first(MOST_TODOS, todos.iter(), |todo| {
            let content = brief(todo["content"].as_str().unwrap_or_default(), 200);
            match todo["status"].as_str() {
                Some("completed") => dim(fit(&format!("[x] {content}"))),
                Some("in_progress") => fit(&format!("[>] {content}")),
                _ => fit(&format!("[ ] {content}")),
            }
        });
    }
    // A call that never ran has its error as its only text.
    let is_only_error = |error: &mia_core::NamedError| result.text.contains(error.message());
    if label.kind != ToolKind::Execute || result.error.as_ref().is_some_and(is_only_error) {
        return Vec::new();
    }
    let output: Vec<_> = result.text.trim_end().lines().collect();
    let skipped = output.len().saturating_sub(MOST_OUTPUT_LINES);
    let earlier = (skipped > 0).then(|| dim(format!("… {} before", count(skipped, "line"))));
    let end = output[skipped..].iter().map(|line| dim(fit(line)));
    earlier.into_iter().chain(end).collect()
}

fn first<T>(
    most: usize,
    mut all: impl Iterator<Item = T>,
    show: impl FnMut(T) -> String,
) -> Vec<String> {
    let mut lines: Vec<_> = all.by_ref().take(most).map(show).collect();
    if let more @ 1.. = all.count() {
        lines.push(dim(format!("… and {more} more")));
    }
    lines
}
