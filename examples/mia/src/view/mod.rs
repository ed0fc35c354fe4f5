//! How events and reports look in a terminal.

pub(crate) mod calls;
pub(crate) mod progress;
pub(crate) mod summary;
pub(crate) mod turn;

use std::time::Duration;

use mia_core::pde::render::Color;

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
