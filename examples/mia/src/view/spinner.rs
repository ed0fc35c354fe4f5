//! The live lines that say what is going on.

use std::time::Instant;

use console::{style, truncate_str};

use super::calls::dim;
use super::elapsed;
use crate::terminal::Terminal;

const FRAMES: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const MOST_LINES: usize = 8;
/// The spinner and the time always have room.
const COLUMNS_KEPT: usize = 16;

#[derive(Default)]
pub(super) struct Spinner {
    frame: usize,
}

impl Spinner {
    /// A line for each piece of work: its title, since when it runs, and its latest news.
    pub(super) fn show(&mut self, busy: &[(String, Instant, &str)], terminal: &Terminal) {
        self.frame = (self.frame + 1) % FRAMES.len();
        let spinner = style(FRAMES[self.frame]).for_stderr().cyan();
        let width = terminal.width().saturating_sub(COLUMNS_KEPT);
        let line = |(title, since, news): &(String, Instant, &str)| {
            let rest = dim(format!("{}  {news}", elapsed(since.elapsed())).trim_end());
            format!("{spinner} {}  {rest}", truncate_str(title, width, "…"))
        };
        let mut lines: Vec<_> = busy.iter().take(MOST_LINES).map(line).collect();
        if busy.len() > lines.len() {
            lines.push(format!("  and {} more", busy.len() - lines.len()));
        }
        terminal.set_live(lines);
    }
}
