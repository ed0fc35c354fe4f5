//! Each task, with what it was told and what came of it.

use std::fmt::{self, Write};

use super::{Text, chosen, sign, write_error, write_facts, write_left_out};
use crate::render::view::{View, cut, title};
use crate::{Check, RunReport, TaskStatus};

const MOST_TASKS: usize = 500;

pub(super) fn write(out: &mut String, report: &RunReport, view: &View<'_>) -> fmt::Result {
    let Some(graph) = &view.graph else {
        return Ok(());
    };
    let shown = chosen(report, MOST_TASKS, |_| true);
    writeln!(out, "<h2>Tasks</h2>")?;
    for &index in &shown {
        let (task, outcome) = (graph.task(view.plan, index), &report.tasks[index]);
        let (direction, status) = (
            view.plan.stages[graph.stage_of(index)].direction,
            outcome.status,
        );
        let proof = match (status, outcome.verified) {
            (TaskStatus::Succeeded, true) => ", verified",
            (TaskStatus::Succeeded, false) => ", unverified",
            _ => "",
        };
        writeln!(
            out,
            "<details id=\"task-{index}\"{}><summary><span class=\"status {status}\">{} {status}{proof}</span>\
             <span class=\"badge {direction}\">{direction}</span> <b>{}</b> {}</summary>",
            if status == TaskStatus::Failed {
                " open"
            } else {
                ""
            },
            sign(status),
            Text(&cut(&task.id, 100)),
            Text(&cut(&title(task), 300)),
        )?;
        let agent = outcome
            .assignment
            .as_ref()
            .map(|it| &*it.agent)
            .or(task.command());
        let tokens = outcome.usage.total_tokens();
        let facts = (agent.map(|it| ("agent", it.to_owned())).into_iter())
            .chain((!task.is_shell()).then(|| ("prompt", task.prompt.clone())))
            .chain(
                view.task_facts(index, task)
                    .into_iter()
                    .map(|it| (it.label, it.text.into_owned())),
            )
            .chain((outcome.attempts > 1).then(|| ("attempts", outcome.attempts.to_string())))
            .chain((tokens > 0).then(|| ("tokens", tokens.to_string())))
            .chain(
                outcome
                    .checks
                    .iter()
                    .map(|it| (verdict(it), it.subject.clone())),
            );
        write_facts(out, &facts.collect::<Vec<_>>())?;
        for error in outcome.error.iter().chain(&outcome.failed_call) {
            write_error(out, error)?;
        }
        if let Some(output) = outcome.output.as_deref().filter(|it| !it.trim().is_empty()) {
            writeln!(out, "<pre>{}</pre>", Text(output))?;
        }
        writeln!(out, "</details>")?;
    }
    write_left_out(out, shown.len(), report.tasks.len())
}

pub(super) fn verdict(check: &Check) -> &'static str {
    if check.passed {
        "✓ check passed"
    } else {
        "✗ check failed"
    }
}
