//! What runs do with git, for work that is not a run. It is for mia's own crates: it is not part
//! of the API, and may change in any release.

use std::path::{Path, PathBuf};

use mia_errors::Result;
use mia_policy::Workspace;
use serde::{Deserialize, Serialize};

use super::snapshot::differences;
use super::{Repository, Snapshot, blocking};
use crate::UndoReport;
use crate::file_name::file_name;

/// Snapshots and worktrees of a project that is in git.
///
/// All is kept in `.git/mia`: the user's index, branches and stash are never touched. Paths are
/// relative to the repository's root, and ignored files are left out.
#[derive(Clone, Debug)]
pub struct ProjectFiles {
    repository: Repository,
    directory: PathBuf,
}

/// A project's files at one moment. It can be stored, and used by another process.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileSnapshot(Snapshot);

impl ProjectFiles {
    /// The project that `directory` is in. `None` if git does not track it.
    pub async fn find(directory: &Path) -> Result<Option<Self>> {
        let directory = directory.to_owned();
        blocking(move || {
            Ok(Repository::find(&directory)?.map(|repository| Self {
                repository,
                directory,
            }))
        })
        .await
    }

    /// Records the files as they are.
    pub async fn snapshot(&self) -> Result<FileSnapshot> {
        self.with(|it| it.snapshot_before().map(FileSnapshot)).await
    }

    /// Records the files again, and names those that were made, changed or deleted since `before`.
    pub async fn changes_since(
        &self,
        before: &FileSnapshot,
    ) -> Result<(FileSnapshot, Vec<String>)> {
        let before = before.0.clone();
        self.with(move |it| {
            let after = it.snapshot_after(&before, None)?;
            let (old, new) = (it.files(&before.tree)?, it.files(&after.tree)?);
            let paths = differences(&old, &new).map(|path| String::from_utf8_lossy(path).into());
            let paths = paths.collect();
            Ok((FileSnapshot(after), paths))
        })
        .await
    }

    /// Takes back what changed between two snapshots, but not in files that have changed since.
    pub async fn undo(&self, before: &FileSnapshot, after: &FileSnapshot) -> Result<UndoReport> {
        let period = [(before.0.clone(), after.0.clone())];
        let directory = self.directory.clone();
        self.with(move |it| it.undo(&period, &directory)).await
    }

    /// The worktree called `name`: the one that is there, or a copy of the project as it stands.
    /// Files that match `also` are copied even if they are ignored.
    pub async fn worktree(&self, name: &str, also: &[String]) -> Result<Workspace> {
        let (name, also) = (file_name(name), also.to_vec());
        let copy = self
            .with(move |it| it.worktree(&name, &also, false))
            .await?;
        Ok(Workspace::new(copy.root).with_cwd(copy.directory))
    }

    /// Brings all of a worktree's changes into the project, and removes it. Returns its ignored
    /// files that do not match `also`, which are gone with it.
    ///
    /// If they clash with changes made meanwhile, none is applied: the error is `task.conflict`,
    /// and its `worktree` says where they are kept.
    pub async fn merge(&self, name: &str, also: &[String]) -> Result<Vec<String>> {
        let (name, also) = (file_name(name), also.to_vec());
        self.with(move |it| {
            let copy = it.worktree(&name, &also, false)?;
            let is_free = |attempt: &u32| !copy.place_aside(*attempt).exists();
            let dropped = it.merge(&copy, (1..u32::MAX).find(is_free).unwrap_or_default())?;
            it.discard(&name).map(|()| dropped)
        })
        .await
    }

    /// Removes a worktree, with its changes.
    pub async fn discard(&self, name: &str) -> Result<()> {
        let name = file_name(name);
        self.with(move |it| it.discard(&name)).await
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Repository) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let repository = self.repository.clone();
        blocking(move || work(&repository)).await
    }
}
