//! How tool calls and model trouble read, in a turn and in a run alike.

use console::style;
use mia_core::events::{ModelFellBack, ModelRetrying, SubagentStarted, ToolFinished};
use mia_core::runtime::{ErrorOccurred, text};
use mia_core::{CallLabel, DelegationKind, Event, ToolResult};

use super::prose::wrap;
use crate::terminal::brief;

const LONGEST_REASON: usize = 400;

/// The lines, each at most `width` columns wide, that tell of `event` if a watcher cares about it.
pub(crate) fn activity(event: &Event, width: usize) -> Vec<String> {
    if let Some(ToolFinished { result, label, .. }) = event.get() {
        return outcome(&label, &result, width);
    }
    if let Some(started) = event.get::<SubagentStarted>() {
        return vec![brief(&format!("▸ {}", subagent_title(&started)), width)];
    }
    let problem = if let Some(retrying) = event.get::<ModelRetrying>() {
        let seconds = retrying.delay_ms as f64 / 1000.0;
        format!("retrying in {seconds:.1} s: {}", retrying.error)
    } else if let Some(ModelFellBack {
        from, to, error, ..
    }) = event.get()
    {
        format!("{to} takes over from {from}: {error}")
    } else if let Some(ErrorOccurred { error, .. }) = event.get() {
        error.to_string()
    } else {
        return notice(event, width).unwrap_or_default();
    };
    trouble(&problem, width)
}

pub(super) fn subagent_title(started: &SubagentStarted) -> String {
    let (agent, work) = (&started.agent, &started.description);
    match started.kind {
        // Its work is the line that the user has just typed.
        DelegationKind::Mention => format!("@{agent}"),
        DelegationKind::Background => format!("@{agent} (job {}) {work}", started.id),
        _ => format!("@{agent} {work}"),
    }
}

/// What a feature, such as the gate, wants the user told.
fn notice(event: &Event, width: usize) -> Option<Vec<String>> {
    #[derive(serde::Deserialize)]
    struct Told {
        notice: String,
    }
    let told: Told = serde_json::from_str(event.data()).ok()?;
    Some(in_yellow(&format!("! {}", told.notice), width))
}

/// How a call ended: `✓ edit notes.txt  +2 -1`.
pub(crate) fn outcome(label: &CallLabel, result: &ToolResult, width: usize) -> Vec<String> {
    let counts = result.diff().map(|diff| diff.counts());
    let counts = counts.map_or_else(String::new, |(added, removed)| {
        format!("  +{added} -{removed}")
    });
    let title = brief(&label.title, width.saturating_sub(2 + counts.len()));
    let mark = match result.error {
        None => style("✓").green(),
        Some(_) => style("✗").red(),
    };
    let mut lines = vec![format!("{} {title}{}", mark.for_stderr(), dim(counts))];
    if let Some(error) = &result.error {
        let reason = trouble(error.message(), width.saturating_sub(2));
        lines.extend(reason.iter().map(|line| format!("  {line}")));
    }
    lines
}

fn trouble(problem: &str, width: usize) -> Vec<String> {
    in_yellow(&brief(problem, LONGEST_REASON), width)
}

fn in_yellow(text: &str, width: usize) -> Vec<String> {
    let wrapped = wrap(text, width);
    let paint = |line| style(line).for_stderr().yellow().to_string();
    wrapped.lines().map(paint).collect()
}

/// For stderr.
pub(crate) fn dim(text: impl AsRef<str>) -> String {
    style(text.as_ref()).for_stderr().dim().to_string()
}

/// A line of a unified diff, in the colour of what it does.
pub(crate) fn diff_line(line: &str) -> String {
    let line = text::printable(line);
    let plain = style(&line).for_stderr();
    match line.as_bytes().first() {
        Some(b'+') => plain.green(),
        Some(b'-') => plain.red(),
        Some(b'@') => plain.cyan(),
        _ => plain,
    }
    .to_string()
}
