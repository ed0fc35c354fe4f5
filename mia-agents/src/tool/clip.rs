//! Output of any length, in bounded memory.

use std::collections::{HashSet, VecDeque};
use std::fmt;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use mia_runtime::support::lock;
use mia_runtime::{Lazy, Secrets};
use tempfile::{TempDir, TempPath};

use crate::Context;

/// How much of each end is kept.
const END_BYTES: usize = 8 << 10;
const MAX_FILE_BYTES: usize = 16 << 20;
const MAX_FILES: usize = 32;
/// Only an endless run of overlapping secrets is held back this long.
const MAX_HELD_BYTES: usize = 1 << 20;

/// A tool's output, without secrets, and cut to its first and last 8 KiB.
///
/// An output that is cut is also saved, up to 16 MiB, in a private file that a note in the text
/// names. An instance keeps its latest 32 such files, until it is disposed.
pub struct Clip {
    cx: Context,
    secrets: Secrets,
    shelf: Option<Arc<Shelf>>,
    /// The start of a character whose other bytes are still to come.
    undecoded: Vec<u8>,
    /// Text that may turn out to be the start of a secret.
    held: String,
    end_bytes: usize,
    head: String,
    tail: String,
    total: usize,
    saved: Option<Saved>,
}

impl Clip {
    /// An empty output.
    pub async fn new(cx: &Context) -> Self {
        let declare = || {
            let shelf = Lazy::new("saved output", || async { Ok(Shelf::default()) });
            shelf.with_disposer(|shelf: Arc<Shelf>| async move {
                *lock(&shelf.0) = Files::default();
                Ok(())
            })
        };
        Self {
            cx: cx.clone(),
            secrets: cx.agents().log().secrets().clone(),
            shelf: cx.agents().instance().state(declare).await.ok(),
            undecoded: Vec::new(),
            held: String::new(),
            end_bytes: END_BYTES,
            head: String::new(),
            tail: String::new(),
            total: 0,
            saved: None,
        }
    }

    /// Cuts only an output of more than `bytes`, instead of 16 KiB. Call it before any is added.
    #[must_use]
    pub fn with_limit(mut self, bytes: usize) -> Self {
        self.end_bytes = bytes.min(MAX_FILE_BYTES) / 2;
        self
    }

    /// Clips a text that is already whole.
    pub async fn text(cx: &Context, text: &str) -> String {
        let mut clip = Self::new(cx).await;
        for chunk in text.as_bytes().chunks(64 << 10) {
            clip.push(chunk);
        }
        clip.finish()
    }

    /// Whether `path` is where an output of this session was saved. Reading it needs no approval.
    pub fn is_saved_output(cx: &Context, path: &Path) -> bool {
        lock(&cx.session_state::<SavedPaths>().0).contains(path)
    }

    /// Adds bytes that may be split anywhere, and returns the new text that is safe to show.
    pub fn push(&mut self, bytes: &[u8]) -> String {
        self.undecoded.extend_from_slice(bytes);
        let whole = self.undecoded.len() - unfinished_character(&self.undecoded);
        self.held += &String::from_utf8_lossy(&self.undecoded[..whole]);
        self.undecoded.drain(..whole);
        match self.secrets.settled_len(&self.held) {
            settled if self.held.len() - settled < MAX_HELD_BYTES => self.release(settled),
            _ => self.release(self.held.len()),
        }
    }

    /// At the end of the output, returns the text that [`push`](Self::push) held back.
    pub fn flush(&mut self) -> String {
        self.held += &String::from_utf8_lossy(&std::mem::take(&mut self.undecoded));
        self.release(self.held.len())
    }

    /// The text for the model.
    pub fn finish(mut self) -> String {
        self.flush();
        if self.total <= 2 * self.end_bytes {
            return self.head + &self.tail;
        }
        let tail = last(&self.tail, self.end_bytes);
        let cut = self.total - self.head.len() - tail.len();
        let rest = match &self.saved {
            Some(saved) if saved.length == self.total => {
                format!(" All of it is in {}", saved.path.display())
            }
            Some(saved) => format!(
                " The first {} bytes are in {}",
                saved.length,
                saved.path.display()
            ),
            None => String::new(),
        };
        format!(
            "{}\n[{cut} bytes of output are left out.{rest}]\n{tail}",
            self.head
        )
    }

    fn release(&mut self, length: usize) -> String {
        let text = self.secrets.redact(&self.held[..length]).into_owned();
        self.held.drain(..length);
        self.keep(&text);
        text
    }

    fn keep(&mut self, text: &str) {
        if self.total + text.len() > 2 * self.end_bytes
            && let Some(shelf) = self.shelf.take()
        {
            self.saved = self.start_saving(&shelf).ok();
        }
        if let Some(saved) = &mut self.saved {
            saved.append(text);
        }
        let (start, rest) =
            text.split_at(text.floor_char_boundary(self.end_bytes.saturating_sub(self.total)));
        self.total += text.len();
        self.head += start;
        self.tail += rest;
        if self.tail.len() > 4 * self.end_bytes {
            self.tail = last(&self.tail, self.end_bytes).to_owned();
        }
    }

    fn start_saving(&self, shelf: &Shelf) -> io::Result<Saved> {
        let (file, path) = shelf.new_file()?;
        lock(&self.cx.session_state::<SavedPaths>().0).insert(path.clone());
        let mut saved = Saved {
            file: Some(file),
            path,
            length: 0,
        };
        saved.append(&self.head);
        saved.append(&self.tail);
        Ok(saved)
    }
}

impl fmt::Debug for Clip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Clip")
            .field("total", &self.total)
            .finish_non_exhaustive()
    }
}

fn last(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// How many bytes at the end are the start of a UTF-8 character.
fn unfinished_character(bytes: &[u8]) -> usize {
    let is_unfinished = |&length: &usize| {
        let error = str::from_utf8(&bytes[bytes.len() - length..]).err();
        error.is_some_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    (1..=bytes.len().min(3)).find(is_unfinished).unwrap_or(0)
}

struct Saved {
    /// `None` once the file or the disk is full.
    file: Option<File>,
    path: PathBuf,
    length: usize,
}

impl Saved {
    fn append(&mut self, text: &str) {
        let Some(file) = &mut self.file else {
            return;
        };
        let fitting = &text[..text.floor_char_boundary(MAX_FILE_BYTES - self.length)];
        let written = file
            .write_all(fitting.as_bytes())
            .map_or(0, |()| fitting.len());
        self.length += written;
        if written < text.len() {
            self.file = None;
        }
    }
}

#[derive(Default)]
struct SavedPaths(Mutex<HashSet<PathBuf>>);

#[derive(Default)]
struct Shelf(Mutex<Files>);

#[derive(Default)]
struct Files {
    oldest_first: VecDeque<TempPath>,
    folder: Option<TempDir>,
}

impl Shelf {
    fn new_file(&self) -> io::Result<(File, PathBuf)> {
        let mut files = lock(&self.0);
        let folder = match files.folder.take().filter(|folder| folder.path().is_dir()) {
            Some(folder) => folder,
            None => private_folder()?,
        };
        let folder = files.folder.insert(folder);
        let file = tempfile::Builder::new()
            .prefix("")
            .suffix(".txt")
            .tempfile_in(folder.path())?;
        let (file, path) = file.into_parts();
        let name = path.to_path_buf();
        files.oldest_first.push_back(path);
        if files.oldest_first.len() > MAX_FILES {
            files.oldest_first.pop_front();
        }
        Ok((file, name))
    }
}

fn private_folder() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    // By its real name, which is the one that a tool will be asked to read.
    builder
        .prefix("mia-output-")
        .tempdir_in(std::env::temp_dir().canonicalize()?)
}
