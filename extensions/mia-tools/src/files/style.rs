//! How a text file is saved: its encoding, byte order mark and line ends.

#[derive(Clone, Copy, Default)]
enum Encoding {
    #[default]
    Utf8,
    Utf16(fn(u16) -> [u8; 2]),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Style {
    encoding: Encoding,
    has_mark: bool,
    /// What most lines end with. `None` for a file with no line end.
    line_end: Option<&'static str>,
}

impl Style {
    /// The style of `bytes`, which decode to `text`.
    pub(super) fn of(bytes: &[u8], text: &str) -> Self {
        let little = Encoding::Utf16(u16::to_le_bytes);
        let big = Encoding::Utf16(u16::to_be_bytes);
        let (encoding, has_mark) = match bytes {
            [0xEF, 0xBB, 0xBF, ..] => (Encoding::Utf8, true),
            [0xFF, 0xFE, ..] => (little, true),
            [0xFE, 0xFF, ..] => (big, true),
            _ if bytes == text.as_bytes() => (Encoding::Utf8, false),
            _ if bytes == little.encode(text) => (little, false),
            _ => (big, false),
        };
        let (lines, crlf_lines) = (text.matches('\n').count(), text.matches("\r\n").count());
        let line_end = if crlf_lines * 2 > lines { "\r\n" } else { "\n" };
        Self {
            encoding,
            has_mark,
            line_end: (lines > 0).then_some(line_end),
        }
    }

    pub(super) fn with_line_ends(self, text: &str) -> String {
        match self.line_end {
            Some(line_end) => with_lf(text).replace('\n', line_end),
            None => text.to_owned(),
        }
    }

    pub(super) fn encode(self, text: &str) -> Vec<u8> {
        match self.has_mark && !text.starts_with('\u{feff}') {
            true => self.encoding.encode(&format!("\u{feff}{text}")),
            false => self.encoding.encode(text),
        }
    }
}

impl Encoding {
    fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf8 => text.into(),
            Self::Utf16(bytes_of) => text.encode_utf16().flat_map(bytes_of).collect(),
        }
    }
}

pub(super) fn with_lf(text: &str) -> String {
    text.replace("\r\n", "\n")
}
