//! A change to a file, as a question of approval and a tool's result tell of it.

use super::ToolResult;
use crate::events::PermissionAsked;

const NO_FILE: &str = "/dev/null";

/// A change to one file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diff {
    /// The file, as the tool names it: relative to the working directory, if it is inside it.
    pub path: String,
    /// Whether the change creates the file.
    pub is_new: bool,
    /// The whole as a unified diff.
    pub text: String,
}

/// One stretch of a [`Diff`], with the unchanged lines around it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hunk {
    /// Where it starts in the changed file, from 1.
    pub line: usize,
    /// The stretch as it was.
    pub before: String,
    /// The stretch as it becomes.
    pub after: String,
}

impl Diff {
    fn parse(text: &str) -> Option<Self> {
        let mut lines = text.lines();
        let old = lines.next()?.strip_prefix("--- ")?;
        Some(Self {
            path: lines.next()?.strip_prefix("+++ ")?.to_owned(),
            is_new: old == NO_FILE,
            text: text.to_owned(),
        })
    }

    /// The changed stretches, for a frontend that draws two sides.
    pub fn hunks(&self) -> Vec<Hunk> {
        let mut hunks: Vec<Hunk> = Vec::new();
        let mut lines = self.body().peekable();
        while let Some(mut line) = lines.next() {
            if let Some(ranges) = line.strip_prefix("@@ ") {
                let new = ranges.split([' ', ',']).find(|word| word.starts_with('+'));
                hunks.push(Hunk {
                    line: new.and_then(|new| new.parse().ok()).unwrap_or(1).max(1),
                    ..Hunk::default()
                });
                continue;
            }
            if lines.next_if(|next| next.starts_with('\\')).is_some() {
                line = line.strip_suffix('\n').unwrap_or(line);
            }
            if let Some(((mark, content), hunk)) = line.split_at_checked(1).zip(hunks.last_mut()) {
                if matches!(mark, " " | "-") {
                    hunk.before.push_str(content);
                }
                if matches!(mark, " " | "+") {
                    hunk.after.push_str(content);
                }
            }
        }
        hunks
    }

    /// How many lines it adds, and how many it removes.
    pub fn counts(&self) -> (usize, usize) {
        let marked = |mark| self.body().filter(|line| line.starts_with(mark)).count();
        (marked('+'), marked('-'))
    }

    fn body(&self) -> impl Iterator<Item = &str> {
        self.text.split_inclusive('\n').skip(2)
    }
}

impl ToolResult {
    /// The change that the call made, if its `diff` detail is a unified diff.
    pub fn diff(&self) -> Option<Diff> {
        Diff::parse(self.metadata.get("diff")?.as_str()?)
    }
}

impl PermissionAsked {
    /// The change that the call would make, if its preview is a unified diff.
    pub fn diff(&self) -> Option<Diff> {
        Diff::parse(self.preview.as_deref()?)
    }
}
