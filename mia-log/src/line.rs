//! One record as bytes, in either format.

use std::cell::Cell;
use std::fmt::{self, Write as _};
use std::io::Write as _;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::Serialize;
use tracing::Level;

const RESERVED_KEYS: [&str; 4] = ["ts", "service", "level", "msg"];

/// Buffers that grew past this are not kept for the thread's next record.
const MAX_KEPT_BYTES: usize = 64 << 10;

const CYAN: &str = "\x1b[36m";
const DIM: &str = "\x1b[2m";
const RESET: &str = "\x1b[0m";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    Json,
    Plain,
    Colour,
}

thread_local! {
    static SPARE: Cell<Buffers> = Cell::default();
}

#[derive(Default)]
struct Buffers {
    service: String,
    message: String,
    scratch: String,
    fields: Vec<u8>,
    line: Vec<u8>,
    clock: Clock,
}

pub(crate) struct Line {
    style: Style,
    buffers: Buffers,
}

impl Line {
    pub(crate) fn new(style: Style) -> Self {
        // Taken, not borrowed: a field's `Display` may itself log.
        let mut buffers = SPARE.try_with(Cell::take).unwrap_or_default();
        buffers.service.clear();
        buffers.message.clear();
        buffers.fields.clear();
        buffers.line.clear();
        Self { style, buffers }
    }

    pub(crate) fn service(&self) -> &str {
        &self.buffers.service
    }

    pub(crate) fn set_service(&mut self, service: &str) {
        self.buffers.service.push_str(service);
    }

    pub(crate) fn has_message(&self) -> bool {
        !self.buffers.message.is_empty()
    }

    pub(crate) fn set_message(&mut self, message: fmt::Arguments<'_>) {
        let _ = self.buffers.message.write_fmt(message);
    }

    pub(crate) fn text(&mut self, key: &str, value: &str) {
        self.key(key);
        match self.style {
            Style::Json => json_string(&mut self.buffers.fields, value),
            Style::Plain | Style::Colour => pretty_value(&mut self.buffers.fields, value),
        }
    }

    pub(crate) fn formatted(&mut self, key: &str, value: fmt::Arguments<'_>) {
        let mut text = std::mem::take(&mut self.buffers.scratch);
        text.clear();
        let _ = text.write_fmt(value);
        self.text(key, &text);
        self.buffers.scratch = text;
    }

    /// A number or a boolean, which reads the same in both formats.
    pub(crate) fn scalar(&mut self, key: &str, value: impl Serialize) {
        self.key(key);
        let _ = serde_json::to_writer(&mut self.buffers.fields, &value);
    }

    pub(crate) fn json(&mut self, key: &str, json: &str) {
        if let Some(Ok(text)) = json
            .starts_with('"')
            .then(|| serde_json::from_str::<String>(json))
        {
            return self.text(key, &text);
        }
        self.key(key);
        let out = &mut self.buffers.fields;
        match self.style {
            // Raw JSON may be indented. Inside its strings, line ends are already escaped.
            Style::Json => out.extend(json.bytes().filter(|byte| !b"\r\n".contains(byte))),
            _ if json.contains(' ') => pretty_value(out, json),
            _ => escaped(out, json, is_hidden),
        }
    }

    pub(crate) fn finish(&mut self, level: Level) -> &[u8] {
        let Buffers {
            service,
            message,
            fields,
            line,
            clock,
            ..
        } = &mut self.buffers;
        let (name, label, colour) = describe(level);
        let now = clock.now();
        if self.style == Style::Json {
            push(line, ["{\"ts\":\"", now, "Z\",\"service\":"]);
            json_string(line, service);
            push(line, [",\"level\":\"", name, "\",\"msg\":"]);
            json_string(line, message);
            line.extend_from_slice(fields);
            line.push(b'}');
        } else {
            let paint = |code| {
                if self.style == Style::Colour {
                    code
                } else {
                    ""
                }
            };
            push(
                line,
                [
                    now.split_once('T').map_or(now, |(_, time)| time),
                    " ",
                    paint(CYAN),
                    "[",
                ],
            );
            escaped(line, service, is_hidden);
            push(
                line,
                [
                    "]",
                    paint(RESET),
                    " ",
                    paint(colour),
                    label,
                    paint(RESET),
                    " ",
                ],
            );
            escaped(line, message, is_hidden);
            line.extend_from_slice(fields);
        }
        line.push(b'\n');
        line
    }

    fn key(&mut self, key: &str) {
        let key = key.strip_prefix("r#").unwrap_or(key);
        let out = &mut self.buffers.fields;
        if self.style != Style::Json {
            let (dim, reset) = if self.style == Style::Colour {
                (DIM, RESET)
            } else {
                ("", "")
            };
            push(out, [" ", dim]);
            pretty_value(out, key);
            push(out, ["=", reset]);
        } else if RESERVED_KEYS.contains(&key) {
            push(out, [",\"_", key, "\":"]);
        } else {
            out.push(b',');
            json_string(out, key);
            out.push(b':');
        }
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        let Buffers {
            message, fields, ..
        } = &self.buffers;
        if message.capacity() + fields.capacity() <= MAX_KEPT_BYTES {
            let _ = SPARE.try_with(|spare| spare.set(std::mem::take(&mut self.buffers)));
        }
    }
}

/// Formats the date once a second.
#[derive(Default)]
struct Clock {
    second: u64,
    text: String,
}

impl Clock {
    /// `2026-01-31T12:34:56.789`, in UTC.
    fn now(&mut self) -> &str {
        let now = SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default();
        if self.text.is_empty() || self.second != now.as_secs() {
            self.second = now.as_secs();
            let time = jiff::Timestamp::from_second(self.second as i64).unwrap_or_default();
            self.text = format!("{time:.3}");
            self.text.pop();
        }
        let digit = |unit: u32| char::from(b'0' + (now.subsec_millis() / unit % 10) as u8);
        self.text.truncate(self.text.len().saturating_sub(3));
        self.text.extend([100, 10, 1].map(digit));
        &self.text
    }
}

/// The name in JSON, the label in a pretty line, and its colour.
fn describe(level: Level) -> (&'static str, &'static str, &'static str) {
    match level {
        Level::TRACE => ("trace", "TRACE", "\x1b[90m"),
        Level::DEBUG => ("debug", "DEBUG", "\x1b[90m"),
        Level::INFO => ("info", "INFO ", "\x1b[34m"),
        Level::WARN => ("warn", "WARN ", "\x1b[33m"),
        Level::ERROR => ("error", "ERROR", "\x1b[31m"),
    }
}

fn push<const N: usize>(out: &mut Vec<u8>, parts: [&str; N]) {
    for part in parts {
        out.extend_from_slice(part.as_bytes());
    }
}

fn json_string(out: &mut Vec<u8>, text: &str) {
    let _ = serde_json::to_writer(out, text);
}

fn pretty_value(out: &mut Vec<u8>, text: &str) {
    let is_special = |c| is_hidden(c) || c == '"';
    if !text.is_empty() && !text.contains(|c: char| is_special(c) || c.is_whitespace()) {
        return push(out, [text]);
    }
    out.push(b'"');
    escaped(out, text, |c| is_special(c) || c == '\\');
    out.push(b'"');
}

fn escaped(out: &mut Vec<u8>, text: &str, needs_escape: impl Fn(char) -> bool) {
    for c in text.chars() {
        if needs_escape(c) {
            let _ = write!(out, "{}", c.escape_default());
        } else {
            push(out, [c.encode_utf8(&mut [0; 4])]);
        }
    }
}

/// Control characters, line separators and bidirectional overrides.
fn is_hidden(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
