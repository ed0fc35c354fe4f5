//! A run as one HTML page, which loads nothing and runs no script.

mod graph;
mod tasks;
mod timeline;

use std::fmt::{self, Write};

use mia_errors::NamedError;
use mia_runtime::text::printable;

use super::view::{View, count, cut};
use crate::{Direction, RunReport, RunStatus, TaskStatus};

const STYLE: &str = include_str!("report.css");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
/// The most characters of any one text, and the most entries of any list of notes.
const MOST_CHARS: usize = 4000;
const MOST_NOTES: usize = 50;

/// The report of a run: its outcome, graph, timeline and tasks.
///
/// The page's size is bounded. It draws up to 150 tasks and lists up to 500, those that went wrong
/// first, and says what it leaves out.
pub fn html(report: &RunReport) -> String {
    let mut page = String::new();
    // Writing to a string cannot fail.
    let _ = write_page(&mut page, report);
    page
}

fn write_page(out: &mut String, report: &RunReport) -> fmt::Result {
    let view = View::new(&report.plan);
    writeln!(
        out,
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">"
    )?;
    writeln!(
        out,
        "<meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">"
    )?;
    writeln!(
        out,
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">"
    )?;
    writeln!(
        out,
        "<title>Run {}</title>\n<style>\n{STYLE}",
        Text(report.run_id.as_str())
    )?;
    for direction in Direction::ALL {
        writeln!(
            out,
            ".{direction} {{ --direction: {}; }}",
            direction.color()
        )?;
    }
    writeln!(out, "</style>\n</head>\n<body>")?;
    write_outcome(out, report)?;
    write_notes(out, report, &view)?;
    graph::write(out, report, &view)?;
    timeline::write(out, report, &view)?;
    tasks::write(out, report, &view)?;
    writeln!(out, "</body>\n</html>")
}

fn write_outcome(out: &mut String, report: &RunReport) -> fmt::Result {
    let asked = report
        .request
        .as_deref()
        .unwrap_or(&report.plan.overall_intention)
        .trim();
    let heading = cut(
        asked.lines().next().unwrap_or(&report.plan.workflow_id),
        160,
    );
    let directory = report.directory.to_string_lossy();
    writeln!(
        out,
        "<p class=\"quiet\">Run {} in {}</p>",
        Text(report.run_id.as_str()),
        Text(&directory)
    )?;
    writeln!(out, "<h1>{}</h1>", Text(&heading))?;
    if !asked.is_empty() && heading != asked {
        writeln!(out, "<pre>{}</pre>", Text(asked))?;
    }
    let outcome = match (report.status, report.verified) {
        (RunStatus::Succeeded, true) => "succeeded, verified".to_owned(),
        (RunStatus::Succeeded, false) => "succeeded, unverified".to_owned(),
        (status, _) => status.as_str().replace('_', " "),
    };
    let verified = report.tasks.iter().filter(|task| task.verified).count();
    let (succeeded, all) = (report.count(TaskStatus::Succeeded), report.tasks.len());
    let figures = [
        (
            "Outcome",
            format!("<span class=\"status {}\">{outcome}</span>", report.status),
        ),
        ("Tasks succeeded", format!("{succeeded} of {all}")),
        ("Verified", format!("{verified} of {all}")),
        ("Time", duration(report.elapsed_ms)),
        ("Tokens", report.usage.total_tokens().to_string()),
    ];
    let cost = report
        .usage
        .cost
        .map(|cost| ("Cost", format!("${cost:.4}")));
    writeln!(out, "<dl class=\"figures\">")?;
    for (name, figure) in figures.into_iter().chain(cost) {
        writeln!(out, "<div><dt>{name}</dt><dd>{figure}</dd></div>")?;
    }
    writeln!(out, "</dl>")?;
    report
        .error
        .iter()
        .try_for_each(|error| write_error(out, error))
}

fn write_notes(out: &mut String, report: &RunReport, view: &View<'_>) -> fmt::Result {
    let checks = report
        .checks
        .iter()
        .map(|it| (tasks::verdict(it), it.subject.clone()));
    let pauses = report
        .pauses
        .iter()
        .map(|it| ("Waits for approval to", it.to_string()));
    let warnings = report.warnings.iter().map(|it| ("Warning", it.to_string()));
    let replaced = (!report.replaced.is_empty()).then(|| {
        (
            "Planned again",
            format!(
                "after {} of earlier plans",
                count(report.replaced.len(), "task")
            ),
        )
    });
    let facts = view
        .plan_facts()
        .into_iter()
        .map(|it| (it.label, it.text.into_owned()));
    let notes: Vec<_> = checks
        .chain(pauses)
        .chain(warnings)
        .chain(replaced)
        .chain(facts)
        .collect();
    write_facts(out, &notes)
}

fn write_facts(out: &mut String, facts: &[(&str, String)]) -> fmt::Result {
    writeln!(out, "<dl class=\"facts\">")?;
    for (label, text) in facts.iter().take(MOST_NOTES) {
        writeln!(out, "<dt>{label}</dt><dd>{}</dd>", Text(text))?;
    }
    if facts.len() > MOST_NOTES {
        writeln!(
            out,
            "<dt>…</dt><dd>and {} more</dd>",
            facts.len() - MOST_NOTES
        )?;
    }
    writeln!(out, "</dl>")
}

fn write_error(out: &mut String, error: &NamedError) -> fmt::Result {
    let name = error.name();
    writeln!(
        out,
        "<pre class=\"error\"><b>{}</b> {}</pre>",
        Text(name.as_str()),
        Text(error.message())
    )
}

fn write_left_out(out: &mut String, shown: usize, all: usize) -> fmt::Result {
    match shown < all {
        true => writeln!(
            out,
            "<p class=\"quiet\">Showing {shown} of {all} tasks.</p>"
        ),
        false => Ok(()),
    }
}

/// Up to `most` of the tasks that pass `keep`, in the plan's order. Those that went wrong are
/// chosen first.
fn chosen(report: &RunReport, most: usize, keep: impl Fn(usize) -> bool) -> Vec<usize> {
    let all = 0..report.tasks.len().min(report.plan.task_count());
    let went_wrong = |&it: &usize| {
        matches!(
            report.tasks[it].status,
            TaskStatus::Failed | TaskStatus::Interrupted
        )
    };
    let wrong = all.clone().filter(went_wrong);
    let ranked = wrong.chain(all.filter(|it| !went_wrong(it)));
    let mut chosen: Vec<_> = ranked.filter(|&it| keep(it)).take(most).collect();
    chosen.sort_unstable();
    chosen
}

fn duration(millis: u64) -> String {
    match millis {
        0..1000 => format!("{millis} ms"),
        1000..60_000 => format!("{:.1} s", millis as f64 / 1000.0),
        60_000..3_600_000 => format!("{} min {} s", millis / 60_000, millis / 1000 % 60),
        _ => format!("{} h {} min", millis / 3_600_000, millis / 60_000 % 60),
    }
}

/// A sign for a status, so that colour is not the only thing that tells it.
fn sign(status: TaskStatus) -> char {
    match status {
        TaskStatus::Succeeded => '✓',
        TaskStatus::Failed => '✗',
        TaskStatus::Running => '▸',
        TaskStatus::Interrupted => '!',
        _ => '–',
    }
}

/// Text from outside, cut and escaped. Nothing else from a plan or a run may enter the page.
struct Text<'a>(&'a str);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        printable(&cut(self.0, MOST_CHARS))
            .chars()
            .try_for_each(|c| match c {
                '&' => f.write_str("&amp;"),
                '<' => f.write_str("&lt;"),
                '>' => f.write_str("&gt;"),
                '"' => f.write_str("&quot;"),
                '\'' => f.write_str("&#39;"),
                _ => f.write_char(c),
            })
    }
}
