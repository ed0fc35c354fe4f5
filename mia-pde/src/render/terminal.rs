//! The plan as text for a terminal.

use std::fmt::Write;

use mia_runtime::text::one_line;

use super::view::{View, count, stage_description, title};
use crate::{Direction, Plan, Task};

/// Whether a view may use escape codes. The host decides: it knows the terminal and `NO_COLOR`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Color {
    /// Plain text.
    #[default]
    Off,
    /// The directions' exact colours, in 24 bits.
    On,
}

impl Color {
    /// `text` in black on the direction's colour, which reads on any background. Control characters
    /// in it are spelled out.
    pub fn badge(self, direction: Direction, text: &str) -> String {
        let text = one_line(text);
        if self == Self::Off {
            return text.into_owned();
        }
        let channel = |at| u8::from_str_radix(&direction.color()[at..at + 2], 16).unwrap_or(255);
        let (red, green, blue) = (channel(1), channel(3), channel(5));
        format!("\x1b[38;2;0;0;0;48;2;{red};{green};{blue}m {text} \x1b[0m")
    }

    fn bold(self, text: &str) -> String {
        match self {
            Self::Off => one_line(text).into_owned(),
            Self::On => format!("\x1b[1m{}\x1b[0m", one_line(text)),
        }
    }
}

/// The plan as an approver should see it: every task and every command, then the planner's notes.
pub fn terminal(plan: &Plan, color: Color) -> String {
    let view = View::new(plan);
    let mut out = String::new();
    let mut intention = plan.overall_intention.lines();
    let first = intention.next().unwrap_or(&plan.workflow_id);
    let _ = writeln!(out, "Plan: {}", color.bold(first));
    for line in intention.filter(|line| !line.trim().is_empty()) {
        let _ = writeln!(out, "    | {}", one_line(line));
    }
    let shares = Direction::ALL.map(|direction| {
        let stages = plan.stages.iter().filter(|it| it.direction == direction);
        let tasks: usize = stages.map(|stage| stage.tasks.len()).sum();
        color.badge(direction, &format!("{direction} {tasks}"))
    });
    let total = count(plan.task_count(), "task");
    let _ = writeln!(out, "{total}: {}", shares.join(" → "));

    for (number, (first, stage)) in (1..).zip(view.stages()) {
        let badge = color.badge(stage.direction, stage.direction.as_str());
        let description = color.bold(stage_description(stage));
        let _ = writeln!(out, "\n{number}. {badge} · {description}");
        for (index, task) in (first..).zip(&stage.tasks) {
            write_task(&mut out, &view, index, task, color);
        }
        if stage.checkpoint_after == Some(true) {
            out.push_str("  checkpoint: later stages ask for approval first\n");
        }
    }

    let facts = view.plan_facts();
    if !facts.is_empty() {
        out.push('\n');
    }
    for fact in facts {
        let _ = writeln!(out, "{}: {}", color.bold(fact.label), one_line(&fact.text));
    }
    out
}

fn write_task(out: &mut String, view: &View<'_>, index: usize, task: &Task, color: Color) {
    let _ = write!(out, "  • {}", color.bold(&task.id));
    if let Some(command) = task.command() {
        let _ = write!(out, " [{}]", one_line(command));
    }
    let _ = match &*title(task) {
        "" => writeln!(out),
        title => writeln!(out, "  {}", one_line(title)),
    };
    for fact in view.task_facts(index, task) {
        let sign = if fact.is_command { "$ " } else { "" };
        let _ = writeln!(out, "      {}: {sign}{}", fact.label, one_line(&fact.text));
    }
}
