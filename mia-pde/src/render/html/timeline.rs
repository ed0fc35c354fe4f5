//! When each task ran, as a bar.

use std::fmt::{self, Write};

use super::{Text, chosen, duration, sign, write_left_out};
use crate::RunReport;
use crate::render::view::{View, cut};

const MOST_BARS: usize = 150;

pub(super) fn write(out: &mut String, report: &RunReport, view: &View<'_>) -> fmt::Result {
    let Some(graph) = &view.graph else {
        return Ok(());
    };
    let starts = report.tasks.iter().filter_map(|task| task.started_at);
    let Some(first) = starts.clone().min() else {
        return Ok(());
    };
    let ends = report
        .tasks
        .iter()
        .filter_map(|task| task.started_at.and(task.finished_at));
    let last = ends.chain(starts.clone()).max().unwrap_or(first);
    let percent = |millis: u64| 100.0 * millis as f64 / (last - first).max(1) as f64;

    let mut shown = chosen(report, MOST_BARS, |it| {
        report.tasks[it].started_at.is_some()
    });
    shown.sort_by_key(|&it| report.tasks[it].started_at);
    writeln!(out, "<h2>Timeline</h2>\n<div class=\"timeline\">")?;
    for &index in &shown {
        let (task, direction) = (
            &report.tasks[index],
            view.plan.stages[graph.stage_of(index)].direction,
        );
        let start = task.started_at.unwrap_or(first);
        // An end before the start is that of an earlier attempt.
        let took = task.finished_at.and_then(|end| end.checked_sub(start));
        writeln!(
            out,
            "<a class=\"status {}\" href=\"#task-{index}\">{} {}</a><div class=\"track\"><div class=\"bar {direction}\" style=\"margin-left:{:.2}%;width:{:.2}%\"></div></div><span>{}</span>",
            task.status,
            sign(task.status),
            Text(&cut(&task.id, 60)),
            percent(start - first),
            percent(took.unwrap_or(last - start)),
            took.map_or_else(|| "no end".to_owned(), duration),
        )?;
    }
    let total = duration(last - first);
    writeln!(
        out,
        "<span></span><div class=\"axis quiet\"><span>0</span><span>{total}</span></div>\n</div>"
    )?;
    write_left_out(out, shown.len(), starts.count())
}
