//! The plan as a Mermaid flowchart.

use std::collections::BTreeSet;
use std::fmt::Write;

use mia_runtime::text::one_line;

use super::view::{View, count, cut, stage_description, title};
use crate::{Direction, Plan, Stage, Wait};

// Mermaid's own default limits. It draws nothing at all beyond them.
const MOST_EDGES: usize = 500;
const MOST_BYTES: usize = 50_000;
const MOST_STAGES: usize = 30;

/// The plan as a flowchart, with a box for each stage and an arrow for each wait.
///
/// A plan past Mermaid's default limits (500 arrows, 50,000 characters) is drawn as its stages.
pub fn mermaid(plan: &Plan) -> String {
    let view = View::new(plan);
    let mut head = String::from("flowchart TD\n");
    for direction in Direction::ALL {
        let (class, fill) = (class(direction), direction.color());
        let _ = writeln!(
            head,
            "  classDef {class} fill:{fill},stroke:#333333,color:#000000"
        );
    }
    let body = tasks(&view).filter(|body| head.len() + body.len() <= MOST_BYTES);
    head + &body.unwrap_or_else(|| stages(&view))
}

fn tasks(view: &View<'_>) -> Option<String> {
    let mut out = String::new();
    for (number, (first, stage)) in view.stages().enumerate() {
        let _ = writeln!(out, "  subgraph s{number}[\"{}\"]", heading(stage));
        for (index, task) in (first..).zip(&stage.tasks) {
            let text = match &*title(task) {
                "" => label(&task.id),
                title => label(title),
            };
            let (open, close) = if task.checkpoint {
                ("{{", "}}")
            } else {
                ("[", "]")
            };
            let class = class(stage.direction);
            let _ = writeln!(out, "    t{index}{open}\"{text}\"{close}:::{class}");
            if out.len() > MOST_BYTES {
                return None;
            }
        }
        out.push_str("  end\n");
    }
    let edges = edges(view);
    (edges.len() <= MOST_EDGES).then(|| out + &edges.concat())
}

fn edges(view: &View<'_>) -> Vec<String> {
    let Some(graph) = &view.graph else {
        return Vec::new();
    };
    let mut edges = Vec::new();
    let mut gates = 0;
    for task in 0..graph.task_count() {
        edges.extend(graph.waits_for(task).map(|wait| match wait {
            Wait::Task(other) => format!("  t{other} --> t{task}\n"),
            Wait::Stages(stage) => {
                gates = gates.max(stage + 1);
                format!("  s{stage} -.-> t{task}\n")
            }
        }));
    }
    edges.extend((1..gates).map(|stage| format!("  s{} -.-> s{stage}\n", stage - 1)));
    edges
}

fn stages(view: &View<'_>) -> String {
    let mut out = String::new();
    let all = &view.plan.stages;
    for (number, stage) in all.iter().enumerate().take(MOST_STAGES) {
        let (tasks, class) = (count(stage.tasks.len(), "task"), class(stage.direction));
        let _ = writeln!(
            out,
            "  s{number}[\"{} ({tasks})\"]:::{class}",
            heading(stage)
        );
    }
    if all.len() > MOST_STAGES {
        let more = count(all.len() - MOST_STAGES, "more stage");
        let _ = writeln!(out, "  s{MOST_STAGES}[\"and {more}\"]");
    }
    let mut edges = BTreeSet::new();
    if let Some(graph) = &view.graph {
        for task in 0..graph.task_count() {
            edges.extend(graph.waits_for(task).map(|wait| {
                let from = match wait {
                    Wait::Task(other) => graph.stage_of(other),
                    Wait::Stages(stage) => stage,
                };
                (from.min(MOST_STAGES), graph.stage_of(task).min(MOST_STAGES))
            }));
        }
    }
    for (from, to) in edges
        .iter()
        .filter(|(from, to)| from != to)
        .take(MOST_EDGES)
    {
        let _ = writeln!(out, "  s{from} --> s{to}");
    }
    out
}

fn class(direction: Direction) -> String {
    direction.as_str().to_lowercase()
}

fn heading(stage: &Stage) -> String {
    label(&format!(
        "{} · {}",
        stage.direction,
        stage_description(stage)
    ))
}

/// Text for a quoted label. Mermaid reads labels as Markdown and as HTML, and finds directives and
/// comments even inside quotes, so all but the plainest characters become entity codes.
fn label(raw: &str) -> String {
    let mut out = String::new();
    for c in one_line(&cut(raw, 80)).chars() {
        let is_plain = match c {
            _ if out.is_empty() => c.is_alphabetic(),
            // "direction TB" is a statement wherever it stands, and "www." starts a link.
            ' ' => !out.ends_with("direction"),
            '.' => !out.ends_with("www"),
            _ => c.is_alphanumeric() || ",-/()?!+'·…".contains(c),
        };
        if is_plain {
            out.push(c);
        } else {
            let _ = write!(out, "#{};", u32::from(c));
        }
    }
    if out.is_empty() {
        "#32;".to_owned()
    } else {
        out
    }
}
