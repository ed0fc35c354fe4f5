//! How tool calls and model trouble read, in a turn and in a run alike.

use console::style;
use mia_core::events::{ModelFellBack, ModelRetrying, SubagentStarted, ToolFinished, ToolStarted};
use mia_core::runtime::{ErrorOccurred, text};
use mia_core::{Event, ToolCall};

use crate::terminal::brief;

/// A call as its tool and its main argument: `write notes.txt`.
pub(crate) fn call_summary(call: &ToolCall) -> String {
    let main = ["command", "path", "file_path", "pattern", "url", "name"];
    let argument = main
        .iter()
        .find_map(|key| call.arguments.get(key)?.as_str());
    let argument = argument.map_or_else(|| call.arguments.to_string(), str::to_owned);
    brief(&format!("{} {argument}", call.name), 100)
}

/// The line that tells of `event`, if it is one that a watcher cares about.
pub(crate) fn activity(event: &Event) -> Option<String> {
    let trouble = |text: String| style(brief(&text, 240)).for_stderr().yellow().to_string();
    let routine = |text: String| style(text).for_stderr().dim().to_string();
    if let Some(started) = event.get::<ToolStarted>() {
        Some(routine(call_summary(&started.call)))
    } else if let Some(ToolFinished { result, .. }) = event.get() {
        Some(trouble(format!("{}: {}", result.name, result.error?)))
    } else if let Some(retrying) = event.get::<ModelRetrying>() {
        let seconds = retrying.delay_ms as f64 / 1000.0;
        Some(trouble(format!(
            "retrying in {seconds:.1} s: {}",
            retrying.error
        )))
    } else if let Some(ModelFellBack {
        from, to, error, ..
    }) = event.get()
    {
        Some(trouble(format!("{to} takes over from {from}: {error}")))
    } else if let Some(ErrorOccurred { error, .. }) = event.get() {
        Some(trouble(error.to_string()))
    } else {
        let started = event.get::<SubagentStarted>()?;
        Some(routine(format!("@{}", brief(&started.agent, 60))))
    }
}

/// A diff, or any other preview, with added and removed lines in colour.
pub(crate) fn preview(diff: &str) -> String {
    let paint = |line: &str| {
        let plain = style(line).for_stderr();
        match line.as_bytes().first() {
            Some(b'+') => plain.green(),
            Some(b'-') => plain.red(),
            Some(b'@') => plain.cyan(),
            _ => plain,
        }
        .to_string()
    };
    text::printable(diff)
        .lines()
        .map(paint)
        .collect::<Vec<_>>()
        .join("\n")
}
