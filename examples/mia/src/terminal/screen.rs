//! What is on the screen: finished lines, a line of the result that is still growing, and live lines.

use std::io::{self, IsTerminal, Write};

use console::Term;

use super::modes::Modes;

#[derive(Debug, Default)]
pub(super) struct Screen {
    /// The lines at the bottom that are redrawn in place.
    live: Vec<String>,
    drawn: usize,
    /// Whether the cursor is after text that has no line end yet.
    is_mid_line: bool,
    /// What came while a question was open.
    held: Option<Vec<Output>>,
    pub(super) modes: Option<Modes>,
}

#[derive(Debug)]
pub(super) enum Output {
    /// For stdout, as it is.
    Result(String),
    /// A whole line for stderr.
    Note(String),
}

impl Screen {
    pub(super) fn show(&mut self, output: Output) {
        match (&mut self.held, output) {
            (_, Output::Result(text)) if !io::stdout().is_terminal() => write_result(&text),
            (Some(held), output) => held.push(output),
            (None, Output::Result(text)) if text.is_empty() => {}
            (None, Output::Result(text)) => {
                self.erase_live();
                write_result(&text);
                self.is_mid_line = !text.ends_with('\n');
                self.draw_live();
            }
            (None, Output::Note(note)) => {
                self.start_line(&format!("{note}\n"));
                self.draw_live();
            }
        }
    }

    pub(super) fn set_live(&mut self, lines: Vec<String>) {
        if self.live != lines {
            self.live = lines;
            self.draw_live();
        }
    }

    /// Shows `prompt`, echoes keys, and holds everything else back until [`close`](Self::close).
    pub(super) fn open(&mut self, prompt: &str) {
        if let Some(modes) = &self.modes {
            modes.restore();
        }
        self.hold(prompt);
    }

    /// The same, with the modes left as they are.
    pub(super) fn hold(&mut self, prompt: &str) {
        self.start_line(prompt);
        self.held.get_or_insert_default();
    }

    pub(super) fn close(&mut self, is_mid_line: bool) {
        if let Some(modes) = &self.modes {
            modes.keep_keys();
        }
        self.is_mid_line = is_mid_line;
        self.start_line("");
        for output in self.held.take().unwrap_or_default() {
            self.show(output);
        }
        self.draw_live();
    }

    fn start_line(&mut self, text: &str) {
        self.erase_live();
        let ends_line = std::mem::take(&mut self.is_mid_line) && io::stderr().is_terminal();
        let line_end = if ends_line { "\n" } else { "" };
        let _ = io::stderr().write_all(format!("{line_end}{text}").as_bytes());
    }

    fn erase_live(&mut self) {
        let terminal = Term::buffered_stderr();
        self.erase_live_on(&terminal);
        let _ = terminal.flush();
    }

    fn erase_live_on(&mut self, terminal: &Term) {
        if self.drawn > 0 {
            let _ = terminal.clear_last_lines(std::mem::take(&mut self.drawn));
        }
    }

    /// The old lines go and the new ones come in one write, or they would flicker.
    fn draw_live(&mut self) {
        let terminal = Term::buffered_stderr();
        if self.held.is_some() || self.is_mid_line || !terminal.is_term() || console::is_dumb() {
            return;
        }
        self.erase_live_on(&terminal);
        let (rows, columns) = terminal.size();
        let width = usize::from(columns).saturating_sub(1);
        // What has scrolled off the top cannot be erased.
        for line in self.live.iter().take(usize::from(rows).saturating_sub(1)) {
            let _ = terminal.write_line(&console::truncate_str(line, width, "…"));
            self.drawn += 1;
        }
        let _ = terminal.flush();
    }
}

/// A reader that has gone, as `head` does, is no reason to stop a run.
fn write_result(text: &str) {
    let mut stdout = io::stdout().lock();
    let _ = stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush());
}
