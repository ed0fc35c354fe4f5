//! Server-sent events, with bounded memory. What is not an event is kept too, since it is what
//! explains a stream that fails: an HTML page, or a bare JSON error.

use super::Fault;

/// Room for a whole reply in one event.
const LONGEST_EVENT: usize = 16 << 20;

#[derive(Default)]
pub(super) struct EventParser {
    line: Vec<u8>,
    follows_cr: bool,
    data: String,
    is_error: bool,
    stray: String,
}

pub(super) struct Event {
    pub(super) data: String,
    /// Whether the event's type is `error`.
    pub(super) is_error: bool,
}

impl EventParser {
    /// Consumes `bytes` up to the end of the next event, or all of them if none ends there.
    pub(super) fn next(&mut self, bytes: &mut &[u8]) -> Result<Option<Event>, Fault> {
        while let Some(&first) = bytes.first() {
            if std::mem::take(&mut self.follows_cr) && first == b'\n' {
                *bytes = &bytes[1..];
                continue;
            }
            let end = bytes.iter().position(|byte| matches!(byte, b'\r' | b'\n'));
            let (piece, rest) = bytes.split_at(end.unwrap_or(bytes.len()));
            if self.line.len() + piece.len() + self.data.len() + self.stray.len() > LONGEST_EVENT {
                return Err(Fault::TooLarge(format!(
                    "an event of over {} MiB",
                    LONGEST_EVENT >> 20
                )));
            }
            self.line.extend_from_slice(piece);
            self.follows_cr = rest.first() == Some(&b'\r');
            *bytes = rest.get(1..).unwrap_or_default();
            if end.is_some()
                && let Some(event) = self.end_line()
            {
                return Ok(Some(event));
            }
        }
        Ok(None)
    }

    /// The event that no blank line followed, and the text that was part of no event.
    pub(super) fn finish(&mut self) -> (Option<Event>, String) {
        let event = self.end_line().or_else(|| self.end_line());
        (event, std::mem::take(&mut self.stray))
    }

    fn end_line(&mut self) -> Option<Event> {
        let bytes = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&bytes);
        let line = line.trim_start_matches('\u{feff}');
        if line.is_empty() {
            let (data, is_error) = (
                std::mem::take(&mut self.data),
                std::mem::take(&mut self.is_error),
            );
            return (!data.trim().is_empty()).then_some(Event { data, is_error });
        }
        match line.split_once(':').unwrap_or((line, "")) {
            // Older llama.cpp servers send a failure in a field of its own.
            (field @ ("data" | "error"), value) => {
                self.is_error |= field == "error";
                self.data
                    .extend([value.strip_prefix(' ').unwrap_or(value), "\n"]);
            }
            ("event", kind) => self.is_error = kind.trim() == "error",
            ("" | "id" | "retry", _) => {}
            _ => self.stray.extend([line, "\n"]),
        }
        None
    }
}
