//! The plan's graph as SVG: a column for each depth.

use std::collections::{BTreeSet, HashMap};
use std::fmt::{self, Write};

use super::{Text, chosen, sign, write_left_out};
use crate::render::view::{View, cut, title};
use crate::{Direction, Graph, RunReport, Wait};

const MOST_NODES: usize = 150;
const MOST_EDGES: usize = 1500;
const WIDTH: usize = 200;
const HEIGHT: usize = 46;
const COLUMN: usize = WIDTH + 44;
const ROW: usize = HEIGHT + 16;

pub(super) fn write(out: &mut String, report: &RunReport, view: &View<'_>) -> fmt::Result {
    let Some(graph) = &view.graph else {
        return Ok(());
    };
    let shown = chosen(report, MOST_NODES, |_| true);
    let places = lay_out(graph, &shown);
    let width = places.values().map(|it| it.0).max().unwrap_or(0) + WIDTH + 2;
    let height = places.values().map(|it| it.1).max().unwrap_or(0) + ROW;

    writeln!(out, "<h2>Graph</h2>\n<p>")?;
    for direction in Direction::ALL {
        let stage = view.plan.stages.iter().find(|it| it.direction == direction);
        let description = stage.map_or(
            direction.description(),
            crate::render::view::stage_description,
        );
        writeln!(
            out,
            "<span class=\"key\"><span class=\"badge {direction}\">{direction}</span> {}</span>",
            Text(&cut(description, 60))
        )?;
    }
    writeln!(
        out,
        "</p>\n<div class=\"scroll\"><svg width=\"{width}\" height=\"{height}\" role=\"img\" aria-label=\"What waits for what\">"
    )?;
    writeln!(
        out,
        "<marker id=\"arrow\" markerWidth=\"6\" markerHeight=\"6\" refX=\"6\" refY=\"3\" orient=\"auto\"><path d=\"M0 0L6 3L0 6z\"/></marker>"
    )?;
    let edges = shown
        .iter()
        .flat_map(|&task| needs(graph, &shown, task).map(move |need| (need, task)));
    for (from, to) in edges.take(MOST_EDGES) {
        write_edge(out, places[&from], places[&to])?;
    }
    for &index in &shown {
        let ((x, y), task) = (places[&index], graph.task(view.plan, index));
        let direction = view.plan.stages[graph.stage_of(index)].direction;
        let (status, title) = (report.tasks[index].status, title(task));
        let line = if title.is_empty() {
            &task.prompt
        } else {
            &*title
        };
        // The inner `svg` clips a label that is wider than its box.
        writeln!(
            out,
            "<a href=\"#task-{index}\"><svg class=\"node {direction} {status}\" x=\"{x}\" y=\"{y}\" width=\"{WIDTH}\" height=\"{HEIGHT}\">\
             <title>{} ({status})</title><rect class=\"box\" width=\"{WIDTH}\" height=\"{HEIGHT}\"/><rect class=\"stripe\" width=\"9\" height=\"{HEIGHT}\"/>\
             <text class=\"name\" x=\"16\" y=\"19\">{} {}</text><text x=\"16\" y=\"37\">{}</text></svg></a>",
            Text(&cut(line, 300)),
            sign(status),
            Text(&cut(&task.id, 21)),
            Text(&cut(line, 27)),
        )?;
    }
    writeln!(out, "</svg></div>")?;
    write_left_out(out, shown.len(), report.tasks.len())
}

/// The corner of each task's box. Depths with no task shown take no column.
fn lay_out(graph: &Graph, shown: &[usize]) -> HashMap<usize, (usize, usize)> {
    let depths: BTreeSet<usize> = shown.iter().map(|&it| graph.depth(it)).collect();
    let mut places = HashMap::new();
    for (column, depth) in depths.into_iter().enumerate() {
        let mut tasks: Vec<usize> = shown
            .iter()
            .copied()
            .filter(|&it| graph.depth(it) == depth)
            .collect();
        // Level with what it waits for, a task's arrows cross fewer others.
        tasks.sort_by_cached_key(|&task| {
            let rows = needs(graph, shown, task).filter_map(|need| places.get(&need));
            rows.map(|&(_, y): &(usize, usize)| y).min()
        });
        places.extend(
            tasks
                .into_iter()
                .enumerate()
                .map(|(row, task)| (task, (1 + column * COLUMN, 1 + row * ROW))),
        );
    }
    places
}

/// The shown tasks that `task` waits for. A wait for whole stages is drawn from the last of them.
fn needs<'a>(
    graph: &'a Graph,
    shown: &'a [usize],
    task: usize,
) -> impl Iterator<Item = usize> + 'a {
    graph.waits_for(task).flat_map(move |wait| {
        let range = match wait {
            Wait::Task(other) => other..other + 1,
            Wait::Stages(stage) => {
                let mut stages = (0..=stage).rev().map(|it| graph.tasks_of(it));
                stages.find(|tasks| !tasks.is_empty()).unwrap_or_default()
            }
        };
        let place = |bound: usize| shown.partition_point(|&it| it < bound);
        shown[place(range.start)..place(range.end)].iter().copied()
    })
}

/// An arrow that passes a column runs in the gap between two rows, and so behind no box.
fn write_edge(out: &mut String, from: (usize, usize), to: (usize, usize)) -> fmt::Result {
    let (start, end) = (
        (from.0 + WIDTH, from.1 + HEIGHT / 2),
        (to.0, to.1 + HEIGHT / 2),
    );
    let bend = |(x0, y0): (usize, usize), (x1, y1): (usize, usize)| {
        let middle = x0.midpoint(x1);
        format!("C{middle} {y0} {middle} {y1} {x1} {y1}")
    };
    let path = if to.0 > from.0 + COLUMN {
        let (lane, last) = (from.1 + HEIGHT.midpoint(ROW), to.0 - (COLUMN - WIDTH));
        format!(
            "{}H{last}{}",
            bend(start, (from.0 + COLUMN, lane)),
            bend((last, lane), end)
        )
    } else {
        bend(start, end)
    };
    writeln!(
        out,
        "<path class=\"edge\" d=\"M{} {}{path}\"/>",
        start.0, start.1
    )
}
