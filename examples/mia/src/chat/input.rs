//! Where the next line comes from.

use std::io::{self, IsTerminal};

use mia_core::{Mia, Result, ResultExt, names};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Stdin};

use super::Chat;
use super::editor::Editor;
use crate::host::Host;

const LONGEST_PIPED_LINE: u64 = 8 << 20;

pub(super) enum Input {
    Editor(Box<Editor>),
    /// A person, at a terminal that cannot be drawn on or whose output goes elsewhere.
    Plain,
    Piped(BufReader<Stdin>),
}

impl Input {
    pub(super) fn open(host: &Host, mia: &Mia) -> Self {
        if !host.terminal.is_interactive() {
            Self::Piped(BufReader::new(tokio::io::stdin()))
        } else if io::stdout().is_terminal() && !console::is_dumb() && !host.flags.json {
            Self::Editor(Box::new(Editor::new(host, &mia.config())))
        } else {
            Self::Plain
        }
    }

    /// The next line. `None` at the end of input, and when the command is interrupted.
    pub(super) async fn read(&mut self, chat: &mut Chat<'_>) -> Result<Option<String>> {
        let host = chat.host;
        let line = match self {
            Self::Editor(editor) => match editor.read(chat).await {
                Ok(line) => return Ok(line),
                Err(_) if host.interruption.is_cancelled() => return Ok(None),
                Err(error) => {
                    chat.hint(&format!("Going on without line editing: {error}"));
                    *self = Self::Plain;
                    return Ok(Some(String::new()));
                }
            },
            Self::Plain => {
                host.start_foreground_work();
                let prompt = format!("{}> ", chat.seats.label());
                let typed = host.interruptible(host.terminal.prompt(&prompt)).await;
                // Ctrl-C drops the line.
                return Ok(typed.unwrap_or(Some(String::new())));
            }
            Self::Piped(stdin) => host.interruptible(piped_line(stdin)).await,
        };
        line.unwrap_or(Ok(None))
    }
}

async fn piped_line(stdin: &mut BufReader<Stdin>) -> Result<Option<String>> {
    let mut line = Vec::new();
    let mut limited = stdin.take(LONGEST_PIPED_LINE + 1);
    let length = limited.read_until(b'\n', &mut line).await;
    let length = length.or_named_with(names::fs::READ_FAILED, || {
        "cannot read standard input".into()
    })?;
    if length as u64 > LONGEST_PIPED_LINE {
        return Err(crate::bad_usage(
            "a line of standard input is longer than 8 MiB; put the text in a file, and name the file",
        ));
    }
    let not_text = |_| crate::bad_usage("standard input is not UTF-8 text; convert it to UTF-8");
    let line = String::from_utf8(line).map_err(not_text)?;
    let line = line.trim_start_matches('\u{feff}').trim_end();
    Ok((length > 0).then(|| line.to_owned()))
}
