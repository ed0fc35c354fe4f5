use std::fmt::{self, Display, Formatter};

use mia_runtime::text::one_line;

use super::{HealthSnapshot, SessionHealth};

const GATE_EVENTS_SHOWN: usize = 5;

impl Display for HealthSnapshot {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "Mode: {}\nHealth: {}", self.mode, self.health)?;
        items(f, &self.problems)?;
        self.session.iter().try_for_each(|it| session(f, it))
    }
}

fn session(f: &mut Formatter<'_>, session: &SessionHealth) -> fmt::Result {
    write!(f, "\nStage: {}", session.stage)?;
    if session.deepwork {
        f.write_str(" (deepwork)")?;
    }
    if let Some(goal) = &session.goal {
        write!(f, "\nGoal: {}", one_line(goal))?;
    }
    if let Some(in_turn) = session.in_turn {
        write!(
            f,
            "\nSession: {}",
            if in_turn { "in a turn" } else { "idle" }
        )?;
    }
    let jobs = session.jobs;
    write!(
        f,
        "\n{jobs}, {} reusable, {} stale",
        jobs.reusable, jobs.stale
    )?;
    let pruning = session.pruning;
    write!(
        f,
        "\nPruning: {} messages, {} left out, at most {} sent",
        pruning.messages, pruning.dropped, pruning.max_messages
    )?;
    if let Some(worktree) = &session.worktree {
        write!(f, "\nWorktree: {}", one_line(&worktree.to_string_lossy()))?;
    }
    let pending = session.pending_permissions.iter();
    list(
        f,
        "Pending permissions",
        pending.map(|it| format!("{}: {}", it.agent, it.title)),
    )?;
    list(f, "Open to-do items", session.open_todos.iter().cloned())?;
    let recent = session.gate_events.iter().rev().take(GATE_EVENTS_SHOWN);
    list(
        f,
        "Recent gate events",
        recent.map(|it| it.decision.to_string()),
    )?;
    match session.age_ms {
        Some(age) => write!(f, "\nSnapshot age: {} s", age / 1000),
        None => f.write_str("\nSnapshot age: nothing recorded yet"),
    }
}

fn list(f: &mut Formatter<'_>, title: &str, lines: impl Iterator<Item = String>) -> fmt::Result {
    let lines: Vec<_> = lines.collect();
    write!(
        f,
        "\n{title}:{}",
        if lines.is_empty() { " none" } else { "" }
    )?;
    items(f, &lines)
}

fn items(f: &mut Formatter<'_>, lines: &[String]) -> fmt::Result {
    let mut lines = lines.iter();
    lines.try_for_each(|line| write!(f, "\n  - {}", one_line(line)))
}
