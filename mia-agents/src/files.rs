//! Saving a file as its owner had it. The built-in tools share this; it is not part of the API.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

#[derive(Clone, Copy, Debug, Default)]
enum Encoding {
    #[default]
    Utf8,
    Utf16(fn(u16) -> [u8; 2]),
}

/// How a text file is saved: its encoding, byte order mark and line ends.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    encoding: Encoding,
    has_mark: bool,
    /// What most lines end with. `None` for a file with no line end.
    line_end: Option<&'static str>,
}

impl Style {
    /// The style of `bytes`, which decode to `text`.
    pub fn of(bytes: &[u8], text: &str) -> Self {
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

    /// `text` with the file's line ends.
    pub fn with_line_ends(self, text: &str) -> String {
        match self.line_end {
            Some(line_end) => with_lf(text).replace('\n', line_end),
            None => text.to_owned(),
        }
    }

    /// The bytes to save `text` as.
    pub fn encode(self, text: &str) -> Vec<u8> {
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

/// `text` with CRLF turned into LF.
pub fn with_lf(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// Replaces or creates a file in one step, keeping its mode and, where possible, its owner.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let earlier = fs::symlink_metadata(path).ok();
    if earlier
        .as_ref()
        .is_some_and(|file| file.permissions().readonly())
    {
        return Err(io::Error::new(
            ErrorKind::PermissionDenied,
            "it is read-only",
        ));
    }
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    if earlier.is_none() {
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    }
    let mut draft = builder.prefix(".mia-").tempfile_in(folder)?;
    draft.write_all(bytes)?;
    if let Some(earlier) = earlier {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away.
            let _ = fchown(draft.as_file(), Some(earlier.uid()), Some(earlier.gid()));
        }
        draft.as_file().set_permissions(earlier.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft
        .persist(path)
        .map(drop)
        .map_err(|failure| failure.error)
}
