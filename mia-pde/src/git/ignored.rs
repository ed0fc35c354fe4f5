//! The ignored files that travel with a task's worktree, and those that do not.

use std::path::{Component, Path};

use mia_errors::Result;
use mia_policy::wildcard_matches;

use super::Git;
use super::snapshot::GitPath;

/// Patterns of the files that a task says it will change, relative to the repository's root.
#[derive(Debug)]
pub(super) struct Claims(Vec<String>);

impl Claims {
    /// `patterns` are relative to `folder`. A bare `*` names nothing in particular, and would
    /// carry whole build folders to and fro.
    pub(super) fn new(folder: &Path, patterns: &[String]) -> Self {
        let named = patterns.iter().filter(|pattern| *pattern != "*");
        Self(named.filter_map(|it| from_root(&folder.join(it))).collect())
    }

    /// The ignored files in `folder` that are claimed.
    pub(super) fn found_in(&self, folder: &Path) -> Result<Vec<GitPath>> {
        match self.0.is_empty() {
            true => Ok(Vec::new()),
            false => Ok(self.divide(folder)?.0),
        }
    }

    /// The ignored files in `folder`: those that are claimed, and the others.
    pub(super) fn divide(&self, folder: &Path) -> Result<(Vec<GitPath>, Vec<GitPath>)> {
        let ignored = Git::of_user(folder)
            .args(["ls-files", "-z", "--others"])
            .args(["--ignored", "--exclude-standard"])
            .list()?;
        Ok(ignored.into_iter().partition(|path| self.covers(path)))
    }

    fn covers(&self, path: &[u8]) -> bool {
        let path = String::from_utf8_lossy(path);
        let is_repository = path.ends_with('/');
        !is_repository && self.0.iter().any(|it| wildcard_matches(it, &path))
    }
}

/// `None` for a path that leaves the project.
fn from_root(path: &Path) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(parts.pop()?),
            Component::Normal(name) => parts.push(name.to_string_lossy()),
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    Some(parts.join("/"))
}
