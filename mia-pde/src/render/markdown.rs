//! The plan as CommonMark.

use std::fmt::Write;

use mia_runtime::text::one_line;

use super::view::{Fact, View, stage_description, title};
use crate::Plan;

/// The plan as a checklist under a heading for each stage.
pub fn markdown(plan: &Plan) -> String {
    let view = View::new(plan);
    let mut out = format!("# Plan {}\n", code(&plan.workflow_id));
    let intention = plan.overall_intention.lines();
    for line in intention.filter(|line| !line.trim().is_empty()) {
        let _ = writeln!(out, "\n{}", text(line.trim()));
    }
    for (number, (first, stage)) in (1..).zip(view.stages()) {
        let description = text(stage_description(stage));
        let _ = writeln!(out, "\n## {number}. {}: {description}\n", stage.direction);
        for (index, task) in (first..).zip(&stage.tasks) {
            let agent = task.command().map(|it| format!(" ({})", code(it)));
            let line = format!("{} {}", code(&task.id), text(&title(task)));
            let _ = writeln!(
                out,
                "- [ ] {}{}",
                line.trim_end(),
                agent.unwrap_or_default()
            );
            write_facts(&mut out, "  ", &view.task_facts(index, task));
        }
        if stage.checkpoint_after == Some(true) {
            out.push_str("\nLater stages ask for approval first.\n");
        }
    }
    let facts = view.plan_facts();
    if !facts.is_empty() {
        out.push_str("\n## Notes\n\n");
        write_facts(&mut out, "", &facts);
    }
    out
}

fn write_facts(out: &mut String, indent: &str, facts: &[Fact<'_>]) {
    for fact in facts {
        let escape = if fact.is_command { code } else { text };
        let _ = writeln!(out, "{indent}- {}: {}", fact.label, escape(&fact.text));
    }
}

fn text(raw: &str) -> String {
    let mut escaped = String::with_capacity(raw.len());
    // A line that starts with "-", "1." or "=" would be a list or a heading.
    let mut opens_line = true;
    for c in one_line(raw).chars() {
        match c {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '#' | '|' | '~' | '&' | '$' => {
                escaped.extend(['\\', c])
            }
            '-' | '+' | '=' | '.' | ')' if opens_line => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
        opens_line &= c.is_ascii_digit();
    }
    escaped
}

/// A code span, fenced by more backticks than any run inside it.
fn code(raw: &str) -> String {
    let raw = one_line(raw);
    let longest = raw.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest + 1);
    let pad = if longest > 0 || raw.is_empty() {
        " "
    } else {
        ""
    };
    format!("{fence}{pad}{raw}{pad}{fence}")
}
