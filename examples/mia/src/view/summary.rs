//! How a run ended, for stdout.

use std::time::Duration;

use console::{StyledObject, style};
use mia_core::pde::{RunReport, RunStatus, TaskReport, TaskStatus};
use mia_core::runtime::text;

use super::{count, elapsed, spent};
use crate::terminal::brief;

const MOST_TASKS_LISTED: usize = 50;
const MOST_LINES_QUOTED: usize = 12;

pub(crate) fn summary(report: &RunReport, width: usize) -> String {
    let mut lines = Vec::new();
    let has_begun = report
        .tasks
        .iter()
        .any(|task| task.status != TaskStatus::Pending);
    if has_begun {
        lines.extend(task_lines(report));
        for check in &report.checks {
            let status = if check.passed {
                TaskStatus::Succeeded
            } else {
                TaskStatus::Failed
            };
            lines.push(format!(
                "{} verify  {}",
                mark(status),
                brief(&check.subject, 100)
            ));
        }
        lines.push(String::new());
    }
    lines.push(style(verdict(report)).bold().to_string());
    if let Some(error) = &report.error {
        lines.push(text::printable(&error.to_string()).into_owned());
    }
    // The next step is a command, to be copied in one piece.
    let mut lines = vec![super::prose::fold(&lines.join("\n"), width)];
    lines.extend(next_step(report, has_begun));
    format!("\n{}\n", lines.join("\n"))
}

pub(crate) fn mark(status: TaskStatus) -> StyledObject<&'static str> {
    match status {
        TaskStatus::Succeeded => style("✓").green(),
        TaskStatus::Failed => style("✗").red(),
        _ => style("–").yellow(),
    }
}

/// Of a large plan, only the tasks that failed.
fn task_lines(report: &RunReport) -> impl Iterator<Item = String> {
    let is_small = report.tasks.len() <= MOST_TASKS_LISTED;
    let listed = report
        .tasks
        .iter()
        .filter(move |task| is_small || task.status == TaskStatus::Failed);
    listed.take(MOST_TASKS_LISTED).flat_map(|task| {
        let head = format!(
            "{} {}  {}",
            mark(task.status),
            style(brief(&task.id, 60)).bold(),
            standing(task)
        );
        let error = task
            .error
            .as_ref()
            .filter(|_| task.status == TaskStatus::Failed)
            .map(ToString::to_string);
        std::iter::once(head).chain(quote(
            error
                .as_deref()
                .or(task.output.as_deref())
                .unwrap_or_default(),
        ))
    })
}

fn standing(task: &TaskReport) -> String {
    match task.status {
        TaskStatus::Succeeded if task.verified => "succeeded, verified".to_owned(),
        TaskStatus::Succeeded => "succeeded, unverified".to_owned(),
        other => other.to_string(),
    }
}

fn quote(result: &str) -> Vec<String> {
    let all: Vec<_> = result.trim().lines().collect();
    let shown = all.iter().take(MOST_LINES_QUOTED);
    let mut lines: Vec<_> = shown
        .map(|line| {
            format!(
                "    {}",
                console::truncate_str(&text::printable(line), 400, "…")
            )
        })
        .collect();
    if all.len() > lines.len() {
        lines.push(format!(
            "    … {} more, in the report",
            count(all.len() - lines.len(), "line")
        ));
    }
    lines
}

fn verdict(report: &RunReport) -> String {
    let status = match report.status {
        RunStatus::Succeeded if report.verified => "succeeded, verified".to_owned(),
        RunStatus::Succeeded => {
            "succeeded, unverified (no command checked all of the work)".to_owned()
        }
        other => other.as_str().replace('_', " "),
    };
    let done = format!(
        "{} of {}",
        report.count(TaskStatus::Succeeded),
        count(report.tasks.len(), "task")
    );
    format!(
        "Run {status}: {done} in {}{}",
        elapsed(Duration::from_millis(report.elapsed_ms)),
        spent(&report.usage)
    )
}

fn next_step(report: &RunReport, has_begun: bool) -> Option<String> {
    let id = &report.run_id;
    match report.status {
        RunStatus::Succeeded if report.can_undo() => {
            Some(format!("To take it back: mia undo {id}"))
        }
        RunStatus::Succeeded | RunStatus::Rejected | RunStatus::Undone => None,
        RunStatus::AwaitingApproval if has_begun => Some(format!(
            "To be asked again: mia resume {id} (with no terminal: --yes passes a checkpoint or a re-run, --approve-all an `ask`)"
        )),
        RunStatus::AwaitingApproval => Some(format!("To approve it: mia resume {id} --yes")),
        RunStatus::OutOfBudget => Some(format!(
            "To go on, raise the budget: mia resume {id} --max-…"
        )),
        _ => Some(format!("To go on: mia resume {id}")),
    }
}
