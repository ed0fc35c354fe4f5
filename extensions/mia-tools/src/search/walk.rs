//! The entries of a folder that git would see, in order of name.
//!
//! ripgrep's matcher decides what is ignored, but its walker is not used: it reads any `.gitignore`
//! to its end, and a repository can hold one that is a link to an endless device.

use std::fs::{self, FileType};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::files::open;

/// Weakest first.
const IGNORE_FILES: [&str; 3] = [".git/info/exclude", ".gitignore", ".ignore"];
const MAX_IGNORE_FILE_BYTES: u64 = 1 << 20;

/// It yields an error for a folder that cannot be read, and never follows a symlink.
pub(super) struct Walk {
    /// The folders above the start, and then those on the way to the current entry.
    levels: Vec<Level>,
    unopened: Option<PathBuf>,
    descends: bool,
}

struct Level {
    ignored: Gitignore,
    last_first: Vec<(PathBuf, FileType)>,
}

impl Walk {
    /// Ignore files count from the root of the repository, or without one from that of `project`.
    pub(super) fn new(start: &Path, project: &Path, descends: bool) -> Self {
        let repository = start
            .ancestors()
            .find(|folder| folder.join(".git").exists());
        let above = start
            .ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(repository.unwrap_or(project)));
        let level = |folder| Level {
            ignored: ignored_in(folder),
            last_first: Vec::new(),
        };
        let mut levels: Vec<_> = above.map(level).collect();
        levels.reverse();
        Self {
            levels,
            unopened: Some(start.to_owned()),
            descends,
        }
    }

    fn enter(&mut self, folder: &Path) -> io::Result<()> {
        let entries = fs::read_dir(folder)?
            .flatten()
            .filter(|entry| entry.file_name() != ".git");
        let mut last_first: Vec<_> = entries
            .filter_map(|entry| Some((entry.path(), entry.file_type().ok()?)))
            .collect();
        last_first
            .sort_unstable_by(|(left, _), (right, _)| right.as_os_str().cmp(left.as_os_str()));
        self.levels.push(Level {
            ignored: ignored_in(folder),
            last_first,
        });
        Ok(())
    }

    fn is_ignored(&self, path: &Path, kind: FileType) -> bool {
        let mut nearest_first = self
            .levels
            .iter()
            .rev()
            .map(|level| level.ignored.matched(path, kind.is_dir()));
        nearest_first
            .find(|verdict| !verdict.is_none())
            .is_some_and(|verdict| verdict.is_ignore())
    }
}

impl Iterator for Walk {
    type Item = io::Result<(PathBuf, FileType)>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(Err(error)) = self.unopened.take().map(|folder| self.enter(&folder)) {
            return Some(Err(error));
        }
        loop {
            let Some((path, kind)) = self.levels.last_mut()?.last_first.pop() else {
                self.levels.pop();
                continue;
            };
            if !self.is_ignored(&path, kind) {
                self.unopened = (self.descends && kind.is_dir()).then(|| path.clone());
                return Some(Ok((path, kind)));
            }
        }
    }
}

fn ignored_in(folder: &Path) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    for text in IGNORE_FILES
        .iter()
        .filter_map(|name| text_of(&folder.join(name)))
    {
        for line in text.lines() {
            // Git passes over a malformed pattern too.
            let _ = builder.add_line(None, line);
        }
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

fn text_of(file: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    open(file)
        .ok()?
        .take(MAX_IGNORE_FILE_BYTES)
        .read_to_end(&mut bytes)
        .ok()?;
    Some(
        mia_runtime::text::decode(&bytes)
            .unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into_owned()),
    )
}
