//! The line editor. It blocks, so it reads on a thread of its own while the chat goes on.

mod completion;
mod desk;
mod setup;

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mia_core::Config;
use mia_core::runtime::support::lock;
use reedline::{ExternalPrinter, Reedline, RepaintSignal, Signal};
use tempfile::TempDir;

use self::completion::Completion;
use self::desk::{Desk, State};
use super::{Chat, Seats};
use crate::host::Host;
use crate::terminal::KeptKeys;
use crate::view::prose::wrap;

/// How long the editor gets to notice that it must stop. On a terminal that is gone, it never does.
const TIME_TO_STOP: Duration = Duration::from_secs(2);

const JOB_TICK: Duration = Duration::from_millis(250);
const MOST_WAITING_LINES: usize = 256;

pub(super) struct Editor {
    /// Absent while its thread has it.
    line_editor: Option<Reedline>,
    desk: Desk,
    must_stop: Arc<AtomicBool>,
    repaint: RepaintSignal,
    /// Prints a line above the prompt.
    printer: SyncSender<String>,
    _scratch: Option<TempDir>,
    _kept_keys: KeptKeys,
}

impl Editor {
    pub(super) fn new(host: &Host, config: &Config) -> Self {
        let desk = Desk(Arc::new(Mutex::new(State {
            seats: Seats::new(false),
            completion: Completion::default(),
            news: Vec::new(),
        })));
        let must_stop = Arc::<AtomicBool>::default();
        let scratch = tempfile::Builder::new().prefix("mia-chat-").tempdir().ok();
        let line_editor = setup::line_editor(&desk, config, scratch.as_ref().map(TempDir::path));
        let printer = ExternalPrinter::new(MOST_WAITING_LINES);
        let sender = printer.sender();
        let mut line_editor = line_editor
            .with_break_signal(Arc::clone(&must_stop))
            .with_external_printer(printer);
        Self {
            repaint: line_editor.repaint_signal(),
            printer: sender,
            line_editor: Some(line_editor),
            desk,
            must_stop,
            _scratch: scratch,
            _kept_keys: host.terminal.keep_keys(),
        }
    }

    /// The next request, or `None` when the user leaves. Tab changes the chat's seat.
    pub(super) async fn read(&mut self, chat: &mut Chat<'_>) -> io::Result<Option<String>> {
        *lock(&self.desk.0) = State {
            seats: chat.seats.clone(),
            completion: Completion::new(chat.commands(), &chat.mia.config()),
            news: Vec::new(),
        };
        self.look_at_jobs(chat).await;
        let mut has_warned = false;
        let line = loop {
            match self.signal(chat).await? {
                Signal::Success(line) => break Some(line.replace("\\\n", "\n")),
                Signal::CtrlC(dropped) if !dropped.is_empty() => has_warned = false,
                Signal::CtrlC(_) if !has_warned => {
                    has_warned = true;
                    chat.hint("Press Ctrl-C again, or Ctrl-D, to leave.");
                }
                _ => break None,
            }
        };
        chat.seats = lock(&self.desk.0).seats.clone();
        Ok(line)
    }

    async fn signal(&mut self, chat: &mut Chat<'_>) -> io::Result<Signal> {
        let host = chat.host;
        let Some(_lent) = host
            .interruption
            .run_until_cancelled(host.terminal.lend())
            .await
        else {
            return Ok(Signal::CtrlD);
        };
        let mut line_editor = self.line_editor.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let desk = self.desk.clone();
        let mut reading = tokio::task::spawn_blocking(move || {
            let signal = line_editor.read_line(&desk);
            // Another chat in this project sees the line at once, and a kill cannot lose it.
            let _ = line_editor.sync_history();
            (line_editor, signal)
        });
        let (line_editor, signal) = tokio::select! {
            read = &mut reading => read?,
            never = self.show_jobs(chat) => match never {},
            () = host.interruption.cancelled() => {
                self.must_stop.store(true, Ordering::Relaxed);
                let read = tokio::time::timeout(TIME_TO_STOP, reading).await??;
                let _ = console::Term::stderr().write_line("");
                let _ = console::Term::stderr().clear_to_end_of_screen();
                read
            }
        };
        self.line_editor = Some(line_editor);
        signal
    }

    async fn show_jobs(&self, chat: &mut Chat<'_>) -> std::convert::Infallible {
        loop {
            tokio::time::sleep(JOB_TICK).await;
            if chat.jobs.running() > 0 {
                self.look_at_jobs(chat).await;
            }
            let mut news = chat.jobs.progress();
            // A question never takes the keyboard from someone who is typing.
            if chat.host.terminal.has_waiting_question() {
                news.insert(0, "A job has a question. Press Enter to see it.".to_owned());
            }
            if std::mem::replace(&mut lock(&self.desk.0).news, news.clone()) != news {
                self.repaint.request_repaint();
            }
        }
    }

    async fn look_at_jobs(&self, chat: &mut Chat<'_>) {
        for ending in chat.jobs.look(&chat.session).await {
            let _ = self
                .printer
                .try_send(wrap(&ending, chat.host.terminal.width()));
        }
    }
}
