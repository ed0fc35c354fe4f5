use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read as _};
use std::sync::Arc;

use mia_agents::{Clip, Context, Tool, ToolOutput, ToolSpec};
use mia_errors::Result;
use mia_policy::Request;
use schemars::JsonSchema;
use serde::Deserialize;

use super::attachment;
use super::disk::{self, MAX_BYTES, Place};
use super::seen::Seen;
use crate::builtin::{Call, blocking, builtin, count, excerpt, invalid, stop_if_cancelled};

const MAX_LINES: usize = 2000;
const MAX_SHOWN_BYTES: usize = 48 << 10;
const MAX_LINE_BYTES: usize = 8 << 10;
/// How much of a line is held at once: enough beyond the cut to recognise a secret that spans it.
const PIECE_BYTES: u64 = 64 << 10;

/// The `read` tool: a range of a text file's lines, or an image or PDF as an attachment.
pub fn read() -> Arc<dyn Tool> {
    builtin::<Read>(ToolSpec::of::<Read>("read", "Read a file.").read_only())
}

#[derive(Deserialize, JsonSchema)]
struct Read {
    #[serde(alias = "filePath", alias = "file_path")]
    path: String,
    /// First line
    offset: Option<usize>,
    /// Number of lines
    limit: Option<usize>,
}

impl Call for Read {
    fn needs(&self, cx: &Context) -> Result<Vec<Request>> {
        Ok(
            match Clip::is_saved_output(cx, &cx.workspace().resolve(&self.path)) {
                true => Vec::new(),
                false => vec![mia_policy::read(&self.path)],
            },
        )
    }

    async fn run(self, cx: &Context) -> Result<ToolOutput> {
        cx.until_cancelled(blocking(cx, move |cx| self.read(cx)))
            .await?
    }
}

impl Read {
    fn read(&self, cx: &Context) -> Result<ToolOutput> {
        let place = Place::of(cx, &self.path);
        let unreadable = |error| place.unreadable(error);
        let file = disk::open(&place.path).map_err(unreadable)?;
        let size = file.metadata().map_err(unreadable)?.len();
        let start = disk::read_start(&file).map_err(unreadable)?;
        cx.session_state::<Seen>().note(&place.path, &start);

        let name = &place.name;
        let output = if let Some(attached) = attachment(name, &start, size) {
            attached
        } else if let Some(text) = as_text(&start) {
            self.show(text.chain(BufReader::new(file)), &place, cx)?
                .into()
        } else {
            format!("{name} is a binary file of {size} bytes.").into()
        };
        Ok(output.with("path", name))
    }

    fn show(&self, mut source: impl BufRead, place: &Place, cx: &Context) -> Result<String> {
        let first = self.offset.unwrap_or(1).max(1);
        let limit = self
            .limit
            .filter(|&limit| limit > 0)
            .map_or(MAX_LINES, |limit| limit.min(MAX_LINES));
        let (mut shown, mut line, mut number) = (String::new(), Vec::new(), 0);
        while next_line(&mut source, &mut line, place, cx)? {
            number += 1;
            if number < first {
                continue;
            }
            if number - first == limit || shown.len() >= MAX_SHOWN_BYTES {
                return Ok(format!(
                    "{shown}[Lines {first}-{} shown. Use offset {number} for more.]",
                    number - 1
                ));
            }
            let text = String::from_utf8_lossy(&line);
            let bare = text
                .strip_suffix('\n')
                .map(|text| text.strip_suffix('\r').unwrap_or(text));
            shown += &excerpt(cx, bare.unwrap_or(&text), MAX_LINE_BYTES);
            if bare.is_some() || line.len() as u64 == PIECE_BYTES {
                shown.push('\n');
            }
        }
        match number {
            0 => Ok(format!("{} is empty.", place.name)),
            _ if number < first => Err(invalid(format!(
                "{} has only {}",
                place.name,
                count(number, "line")
            ))),
            _ => Ok(shown),
        }
    }
}

/// Puts the start of the next line in `line`, and passes over the rest. `false` at the end.
fn next_line(
    source: &mut impl BufRead,
    line: &mut Vec<u8>,
    place: &Place,
    cx: &Context,
) -> Result<bool> {
    let mut goes_on = |piece: &mut Vec<u8>| {
        stop_if_cancelled(cx)?;
        piece.clear();
        let read = source.by_ref().take(PIECE_BYTES).read_until(b'\n', piece);
        read.map_err(|error| place.unreadable(error))?;
        Result::<bool>::Ok(piece.last().is_some_and(|&last| last != b'\n'))
    };
    if goes_on(line)? {
        let mut rest = Vec::new();
        while goes_on(&mut rest)? {}
    }
    Ok(!line.is_empty())
}

/// Text in a legacy encoding is still shown, with its odd bytes replaced.
fn as_text(start: &[u8]) -> Option<io::Cursor<Cow<'_, [u8]>>> {
    let decoded = (start.len() <= MAX_BYTES).then(|| mia_runtime::text::decode(start).ok());
    let bytes = match decoded.flatten() {
        Some(text) => Cow::Owned(text.into_bytes()),
        None if start.contains(&0) => return None,
        None => Cow::Borrowed(start),
    };
    Some(io::Cursor::new(bytes))
}
