//! Everything that is printed or read. Results go to stdout; notes, progress and questions to stderr.

mod keyboard;
mod modes;
mod screen;

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use console::Term;
use mia_core::runtime::support::lock;
use mia_core::runtime::text;
use serde::Serialize;
use tokio::sync::{mpsc, oneshot};

use self::keyboard::Keyboard;
use self::modes::Modes;
use self::screen::{Output, Screen};

/// The process's three standard streams. Clones share one screen.
#[derive(Clone, Debug, Default)]
pub(crate) struct Terminal {
    screen: Arc<Mutex<Screen>>,
    /// Locked while a question is open, so that two never share the screen.
    keyboard: Arc<tokio::sync::Mutex<Keyboard>>,
    /// Each question that waits for the keyboard holds a clone.
    queue: Arc<Mutex<Arc<()>>>,
    viewer: Arc<Mutex<Option<mpsc::UnboundedSender<WaitingQuestion>>>>,
}

/// A question that waits until this is dropped.
pub(crate) type WaitingQuestion = oneshot::Sender<()>;

impl Terminal {
    /// Whether a person is there to answer.
    pub(crate) fn is_interactive(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    /// The columns that a note may fill. A file has no limit.
    pub(crate) fn width(&self) -> usize {
        width_of(&Term::stderr())
    }

    /// The same for the result.
    pub(crate) fn result_width(&self) -> usize {
        width_of(&Term::stdout())
    }

    /// Writes to stdout as it is.
    pub(crate) fn write(&self, text: &str) {
        self.screen().show(Output::Result(text.to_owned()));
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
        let note = note.to_string();
        self.screen().show(Output::Note(note));
    }

    /// Replaces the live lines. They are only drawn on a terminal.
    pub(crate) fn set_live(&self, lines: Vec<String>) {
        self.screen().set_live(lines);
    }

    /// Shows `prompt` and reads a line. `None` when nobody is there, or the input has ended.
    pub(crate) async fn ask(&self, prompt: &str) -> Option<String> {
        if !self.is_interactive() {
            return None;
        }
        let place = Arc::clone(&lock(&self.queue));
        let mut keyboard = self.keyboard.lock().await;
        drop(place);
        self.catch_up().await;
        keyboard.forget_earlier_input();
        self.read_line(&mut keyboard, prompt).await
    }

    /// Like [`ask`](Self::ask), for a prompt that what was typed ahead is meant for.
    pub(crate) async fn prompt(&self, prompt: &str) -> Option<String> {
        let mut keyboard = self.keyboard.lock().await;
        self.read_line(&mut keyboard, prompt).await
    }

    /// Asks a question whose default answer is no.
    pub(crate) async fn confirm(&self, question: &str) -> bool {
        let answer = self.ask(&format!("{question} [y/N] ")).await;
        answer.is_some_and(|answer| is_yes(&answer))
    }

    /// Leaves the terminal to another program for as long as `program` runs.
    pub(crate) fn hand_over<T>(&self, program: impl FnOnce() -> T) -> T {
        let _question = OpenQuestion::new(self, "");
        program()
    }

    /// Leaves the terminal to the line editor until the result is dropped. Questions wait until then.
    pub(crate) async fn lend(&self) -> impl Sized + '_ {
        let keyboard = self.keyboard.lock().await;
        self.screen().hold("");
        let question = OpenQuestion {
            terminal: self,
            is_mid_line: false,
        };
        (question, keyboard)
    }

    pub(crate) fn has_waiting_question(&self) -> bool {
        Arc::strong_count(&lock(&self.queue)) > 1
    }

    /// For whoever draws events: each question comes here first, and waits until it is dropped, so
    /// that what led up to it is on the screen before it.
    pub(crate) fn waiting_questions(&self) -> mpsc::UnboundedReceiver<WaitingQuestion> {
        let (send, receive) = mpsc::unbounded_channel();
        *lock(&self.viewer) = Some(send);
        receive
    }

    /// Waits until the events so far are drawn.
    pub(crate) async fn catch_up(&self) {
        let (waiting, released) = oneshot::channel();
        let viewer = lock(&self.viewer).clone();
        if viewer.is_some_and(|viewer| viewer.send(waiting).is_ok()) {
            let _ = released.await;
        }
    }

    /// Keeps what is typed for the line editor, except in a question, until the result is dropped.
    /// The terminal is then as it was found, whatever has changed it since.
    pub(crate) fn keep_keys(&self) -> KeptKeys {
        self.screen().modes = Modes::found().inspect(Modes::keep_keys);
        KeptKeys(self.clone())
    }

    async fn read_line(&self, keyboard: &mut Keyboard, prompt: &str) -> Option<String> {
        let mut question = OpenQuestion::new(self, prompt);
        let line = keyboard.read_line().await;
        question.is_mid_line = line.is_none();
        line
    }

    fn screen(&self) -> MutexGuard<'_, Screen> {
        lock(&self.screen)
    }
}

fn width_of(stream: &Term) -> usize {
    let size = stream.size_checked();
    size.map_or(usize::MAX, |(_, columns)| usize::from(columns).max(20) - 1)
}

/// The user's text editor. The variable may hold arguments, as in `code --wait`.
pub(crate) fn editor_command() -> Command {
    let set = |name| std::env::var(name).ok().filter(|it| !it.trim().is_empty());
    let editor = set("VISUAL").or_else(|| set("EDITOR")).unwrap_or_default();
    let mut words = editor.split_whitespace();
    let usual = if cfg!(windows) { "notepad" } else { "vi" };
    let mut command = Command::new(words.next().unwrap_or(usual));
    command.args(words);
    command
}

pub(crate) fn is_yes(answer: &str) -> bool {
    matches!(answer.to_lowercase().as_str(), "y" | "yes")
}

/// Text from a user, a model or a file as one line of at most `width` columns, with nothing in it
/// that a terminal would obey.
pub(crate) fn brief(text: &str, width: usize) -> String {
    let start: String = text.trim().chars().take(width.saturating_mul(4)).collect();
    let words: Vec<_> = start.split_whitespace().collect();
    console::truncate_str(&text::one_line(&words.join(" ")), width, "…").into_owned()
}

/// See [`Terminal::keep_keys`].
pub(crate) struct KeptKeys(Terminal);

impl Drop for KeptKeys {
    fn drop(&mut self) {
        self.0.screen().modes = None;
    }
}

/// Holds other output back until the question is answered or withdrawn.
struct OpenQuestion<'a> {
    terminal: &'a Terminal,
    is_mid_line: bool,
}

impl<'a> OpenQuestion<'a> {
    fn new(terminal: &'a Terminal, prompt: &str) -> Self {
        terminal.screen().open(prompt);
        Self {
            terminal,
            is_mid_line: !prompt.is_empty(),
        }
    }
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        self.terminal.screen().close(self.is_mid_line);
    }
}
