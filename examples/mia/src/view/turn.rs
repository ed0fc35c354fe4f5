//! A turn as it streams: the answer on stdout, the rest on stderr.

use std::io::{self, IsTerminal};

use mia_core::events::{ModelReplied, TextDelta, TextWithdrawn};
use mia_core::runtime::text;
use mia_core::{Event, StreamId};

use super::calls::activity;
use crate::terminal::Terminal;

pub(crate) struct TurnView {
    terminal: Terminal,
    session: StreamId,
    /// A pipe cannot take text back, so it only gets whole replies.
    streams: bool,
    shown: String,
}

impl TurnView {
    pub(crate) fn new(terminal: Terminal, session: StreamId) -> Self {
        Self {
            terminal,
            session,
            streams: io::stdout().is_terminal(),
            shown: String::new(),
        }
    }

    pub(crate) fn draw(&mut self, event: &Event) {
        if let Some(line) = activity(event) {
            self.terminal.note(format!("  {line}"));
        }
        if *event.stream() != self.session {
            return;
        }
        if let Some(delta) = event.get::<TextDelta>().filter(|_| self.streams) {
            self.show(&delta.text);
        } else if event.is::<TextWithdrawn>() && !self.shown.is_empty() {
            self.end_reply();
            self.terminal
                .note("  (that reply broke off, and does not count)");
        } else if let Some(ModelReplied { reply, .. }) = event.get() {
            // Deltas can be dropped when the reader falls behind; the stored reply is whole.
            let rest = reply
                .text
                .strip_prefix(self.shown.as_str())
                .unwrap_or_else(|| {
                    self.end_reply();
                    &reply.text
                });
            self.show(rest);
            self.end_reply();
        }
    }

    fn show(&mut self, more: &str) {
        self.shown.push_str(more);
        self.terminal.write(&text::printable(more));
    }

    fn end_reply(&mut self) {
        if !self.shown.is_empty() && !self.shown.ends_with('\n') {
            self.terminal.write("\n");
        }
        self.shown.clear();
    }
}
