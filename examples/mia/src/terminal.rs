//! Everything that is printed or read. Results go to stdout; notes, progress and questions to stderr.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use console::Term;
use mia_core::runtime::text;
use serde::Serialize;

use crate::keyboard::Keyboard;

/// The process's three standard streams. Clones share one screen.
#[derive(Clone, Debug, Default)]
pub(crate) struct Terminal {
    screen: Arc<Mutex<Screen>>,
    /// Locked while a question is open, so that two never share the screen.
    keyboard: Arc<tokio::sync::Mutex<Keyboard>>,
}

#[derive(Debug, Default)]
struct Screen {
    /// The lines at the bottom that are redrawn in place.
    live: Vec<String>,
    drawn: usize,
    /// The notes that came while a question was open.
    held: Option<Vec<String>>,
}

impl Terminal {
    /// Whether a person is there to answer.
    pub(crate) fn is_interactive(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    /// Writes to stdout as it is. A reader that has gone, as `head` does, is no reason to stop a run.
    pub(crate) fn write(&self, text: &str) {
        let mut stdout = io::stdout().lock();
        let _ = stdout
            .write_all(text.as_bytes())
            .and_then(|()| stdout.flush());
    }

    /// Writes a line of the result.
    pub(crate) fn line(&self, line: impl Display) {
        self.write(&format!("{line}\n"));
    }

    /// Writes a result as one line of JSON.
    pub(crate) fn json(&self, value: &impl Serialize) {
        match serde_json::to_string(value) {
            Ok(json) => self.line(json),
            Err(error) => self.note(format!("error: the result has no JSON form: {error}")),
        }
    }

    /// Writes a line for the person watching, above the live lines.
    pub(crate) fn note(&self, note: impl Display) {
        let mut screen = self.screen();
        match &mut screen.held {
            Some(held) => held.push(note.to_string()),
            None => screen.redraw(&format!("{note}\n")),
        }
    }

    /// Replaces the live lines. They are only drawn on a terminal.
    pub(crate) fn set_live(&self, lines: Vec<String>) {
        let mut screen = self.screen();
        screen.live = lines;
        if screen.held.is_none() {
            screen.redraw("");
        }
    }

    /// Shows `prompt` and reads a line. `None` when nobody is there, or the input has ended.
    pub(crate) async fn ask(&self, prompt: &str) -> Option<String> {
        if !self.is_interactive() {
            return None;
        }
        let mut keyboard = self.keyboard.lock().await;
        keyboard.forget_earlier_input();
        let _question = OpenQuestion::new(self, prompt);
        keyboard.read_line().await
    }

    /// Asks a question whose default answer is no.
    pub(crate) async fn confirm(&self, question: &str) -> bool {
        let answer = self.ask(&format!("{question} [y/N] ")).await;
        answer.is_some_and(|answer| is_yes(&answer))
    }

    fn screen(&self) -> MutexGuard<'_, Screen> {
        self.screen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) fn is_yes(answer: &str) -> bool {
    matches!(answer.to_lowercase().as_str(), "y" | "yes")
}

/// Text from a user, a model or a file as one line of at most `width` columns, with nothing in it
/// that a terminal would obey.
pub(crate) fn brief(text: &str, width: usize) -> String {
    let start: String = text.trim().chars().take(4 * width).collect();
    let words: Vec<_> = start.split_whitespace().collect();
    console::truncate_str(&text::one_line(&words.join(" ")), width, "…").into_owned()
}

impl Screen {
    /// Erases the live lines, writes `above`, and draws them again unless a question is open.
    fn redraw(&mut self, above: &str) {
        let terminal = Term::buffered_stderr();
        if self.drawn > 0 {
            let _ = terminal.clear_last_lines(std::mem::take(&mut self.drawn));
        }
        let _ = terminal.write_str(above);
        if self.held.is_none() && terminal.is_term() && !console::is_dumb() {
            let width = usize::from(terminal.size().1).saturating_sub(1);
            for line in &self.live {
                let _ = terminal.write_line(&console::truncate_str(line, width, "…"));
            }
            self.drawn = self.live.len();
        }
        let _ = terminal.flush();
    }
}

/// Holds other output back until the question is answered or withdrawn.
struct OpenQuestion<'a>(&'a Terminal);

impl<'a> OpenQuestion<'a> {
    fn new(terminal: &'a Terminal, prompt: &str) -> Self {
        let mut screen = terminal.screen();
        screen.held = Some(Vec::new());
        screen.redraw(prompt);
        Self(terminal)
    }
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        let mut screen = self.0.screen();
        let held = screen.held.take().unwrap_or_default();
        screen.redraw(
            &held
                .iter()
                .flat_map(|note| [note, "\n"])
                .collect::<String>(),
        );
    }
}
