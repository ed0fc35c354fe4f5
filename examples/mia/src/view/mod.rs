//! How events and reports look in a terminal.

pub(crate) mod calls;
pub(crate) mod command;
mod details;
pub(crate) mod progress;
pub(crate) mod prose;
mod spinner;
pub(crate) mod summary;
pub(crate) mod turn;

use std::time::Duration;

use console::style;
use mia_core::pde::render::Color;
use mia_core::runtime::text;
use mia_core::{NamedError, Usage};

use self::spinner::Spinner;
use crate::terminal::Terminal;

/// How often the live lines are redrawn.
pub(crate) const TICK: Duration = Duration::from_millis(100);

/// Tells of an error: on stderr, or with `json` as a line of stdout.
pub(crate) fn report(terminal: &Terminal, json: bool, error: &NamedError) {
    if json {
        return terminal.json(error);
    }
    let label = format!("error[{}]:", text::one_line(error.name().as_str()));
    let whole = prose::wrap(&format!("{label} {}", error.message()), terminal.width());
    let painted = style(&label).for_stderr().red().bold().to_string();
    terminal.note(whole.replacen(&label, &painted, 1));
    let issues = error.issues();
    if issues.len() > 1 {
        for issue in &issues {
            terminal.note(format!("  {}", text::one_line(&issue.to_string())));
        }
    }
}

/// `, 110 tokens, $0.0012`, as far as either is known.
pub(crate) fn spent(usage: &Usage) -> String {
    let mut spent = String::new();
    if usage.total_tokens() > 0 {
        spent += &format!(", {} tokens", usage.total_tokens());
    }
    if let Some(cost) = usage.cost.filter(|cost| *cost > 0.0) {
        spent += &format!(", ${cost:.4}");
    }
    spent
}

pub(crate) fn stdout_color() -> Color {
    if console::colors_enabled() {
        Color::On
    } else {
        Color::Off
    }
}

pub(crate) fn stderr_color() -> Color {
    if console::colors_enabled_stderr() {
        Color::On
    } else {
        Color::Off
    }
}

/// `1 task`, `2 tasks`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `0.4 s`, `12 s`, `3 min 5 s`.
pub(crate) fn elapsed(time: Duration) -> String {
    match time.as_secs() {
        0..10 => format!("{:.1} s", time.as_secs_f64()),
        seconds @ 10..60 => format!("{seconds} s"),
        seconds => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}
