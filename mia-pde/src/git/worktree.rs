//! A copy of the project for one task, and its way back.

use std::fs;
use std::path::{Path, PathBuf};

use mia_errors::{NamedError, Result, ResultExt, names};

use super::ignored::Claims;
use super::restore::Edits;
use super::snapshot::{Entry, GitPath, differences};
use super::{Git, Repository, make_folder, write};
use crate::plan::quoted;

/// It is a repository of its own, so that git works in it and the user's has no trace of it.
#[derive(Debug)]
pub(crate) struct Worktree {
    pub(crate) root: PathBuf,
    /// The counterpart of the run's directory.
    pub(crate) directory: PathBuf,
    /// The tree that it began from.
    base: String,
    /// Files that are copied in and come back even if they are ignored.
    claims: Claims,
}

impl Worktree {
    /// Where it is kept if that attempt's merge fails.
    pub(super) fn place_aside(&self, attempt: u32) -> PathBuf {
        self.root.with_extension(format!("conflict-{attempt}"))
    }
}

impl Repository {
    /// The worktree called `name`: the one that is there, or a copy of the project as it stands.
    /// If it `has_work`, a new copy will only do when that work was merged.
    pub(crate) fn worktree(
        &self,
        name: &str,
        claims: &[String],
        has_work: bool,
    ) -> Result<Worktree> {
        let root = self.private.join("work").join(name);
        let claims = Claims::new(&self.prefix, claims);
        let base = match fs::read_to_string(base_file(&root)) {
            Ok(base) if !base.is_empty() && root.is_dir() => base,
            _ if has_work && !self.merge_mark(&root).exists() => {
                let message = format!(
                    "its worktree, {}, was set aside or deleted before it was merged; resume to redo the task",
                    root.display()
                );
                return Err(NamedError::new(names::task::CONFLICT, message));
            }
            _ => self.copy_to(&root, &claims)?,
        };
        let directory = root.join(&self.prefix).components().collect::<PathBuf>();
        make_folder(&directory)?;
        Ok(Worktree {
            root,
            directory,
            base,
            claims,
        })
    }

    fn copy_to(&self, root: &Path, claims: &Claims) -> Result<String> {
        let base = self.current_tree(claims.found_in(&self.root)?)?;
        let _ = fs::remove_dir_all(root);
        make_folder(root)?;
        self.init(root, &[], &root.join(".git"), &self.private)?;
        let excluded = fs::read(self.common.join("info/exclude")).unwrap_or_default();
        write(&root.join(".git/info/exclude"), &excluded)?;
        let git =
            || Git::pristine(root).args(["-c", "user.name=mia", "-c", "user.email=mia@localhost"]);
        let commit = git()
            .args([
                "commit-tree",
                "-m",
                "The project when the task began",
                &base,
            ])
            .id()?;
        git().args(["reset", "--quiet", "--hard", &commit]).run()?;
        // Written last and removed first, so that half a worktree is never taken for a whole one.
        write(&base_file(root), base.as_bytes())?;
        Ok(base)
    }

    /// Brings all of the worktree's changes into the project, or none. Doing it twice is harmless.
    /// It returns the paths that are no part of that, and are gone with the worktree.
    pub(crate) fn merge(&self, worktree: &Worktree, attempt: u32) -> Result<Vec<String>> {
        let base = self.files(&worktree.base)?;
        let (mut paths, nested) = self.visible(&worktree.root, u64::MAX)?;
        let (claimed, unclaimed) = worktree.claims.divide(&worktree.root)?;
        paths.extend(base.keys().cloned().chain(claimed));
        let dropped = unclaimed
            .iter()
            .chain(&nested)
            .filter(|it| !paths.contains(*it));
        let dropped = dropped
            .map(|it| String::from_utf8_lossy(it).into_owned())
            .collect();
        let theirs = self.files(&self.write_tree(&worktree.root, paths)?)?;
        let ours = self.files(&self.current_tree(differences(&base, &theirs).cloned())?)?;

        let (mut edits, mut conflicts) = (Edits::new(), Vec::new());
        for path in differences(&base, &theirs).filter(|path| ours.get(*path) != theirs.get(*path))
        {
            let merged = match [&base, &ours, &theirs].map(|files| files.get(path)) {
                [base, ours, theirs] if base == ours => Some(theirs.cloned()),
                [Some(base), Some(ours), Some(theirs)] => {
                    self.merge_file(base, ours, theirs)?.map(Some)
                }
                _ => None,
            };
            match merged {
                Some(entry) => drop(edits.insert(path.clone(), entry)),
                None => conflicts.push(path.clone()),
            }
        }
        conflicts.extend(self.obstructed(&edits, &ours));
        if !conflicts.is_empty() {
            return Err(set_aside(worktree, attempt, &conflicts));
        }
        self.apply(&edits, &self.root.join(&self.prefix))?;
        write(&self.merge_mark(&worktree.root), b"")?;
        fs::remove_file(base_file(&worktree.root)).or_named(names::fs::WRITE_FAILED)?;
        let _ = fs::remove_dir_all(&worktree.root);
        Ok(dropped)
    }

    /// Removes the worktree called `name`, with its changes.
    pub(super) fn discard(&self, name: &str) -> Result<()> {
        let root = self.private.join("work").join(name);
        let _ = fs::remove_file(self.merge_mark(&root));
        let _ = fs::remove_file(base_file(&root));
        match fs::remove_dir_all(&root) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            removed => {
                removed.or_named_with(names::fs::WRITE_FAILED, || root.display().to_string())
            }
        }
    }

    fn merge_mark(&self, root: &Path) -> PathBuf {
        self.private
            .join("merged")
            .join(root.file_name().unwrap_or_default())
    }

    /// Both sides' changes to one text file, or `None` if they clash.
    fn merge_file(&self, base: &Entry, ours: &Entry, theirs: &Entry) -> Result<Option<Entry>> {
        let sides = [("ours", ours), ("base", base), ("theirs", theirs)];
        if !sides.iter().all(|(_, entry)| entry.mode.starts_with("100")) {
            return Ok(None);
        }
        let scratch = self.scratch()?;
        let git = || self.git(scratch.path());
        for (name, entry) in sides {
            write(
                &scratch.path().join(name),
                &git().args(["cat-file", "blob", &entry.blob]).run()?,
            )?;
        }
        if !git()
            .args(["merge-file", "--quiet", "ours", "base", "theirs"])
            .output()?
            .status
            .success()
        {
            return Ok(None);
        }
        Ok(Some(Entry {
            mode: if theirs.mode == base.mode {
                &ours.mode
            } else {
                &theirs.mode
            }
            .clone(),
            blob: git()
                .args(["hash-object", "-w", "--no-filters", "ours"])
                .id()?,
        }))
    }
}

/// Keeps a worktree that cannot be merged under another name, so that a new attempt starts afresh.
fn set_aside(worktree: &Worktree, attempt: u32, conflicts: &[GitPath]) -> NamedError {
    let aside = worktree.place_aside(attempt);
    let kept = match fs::rename(&worktree.root, &aside) {
        Ok(()) => &aside,
        Err(_) => &worktree.root,
    };
    let files: Vec<_> = conflicts
        .iter()
        .map(|path| String::from_utf8_lossy(path))
        .collect();
    let named: Vec<_> = files.iter().take(5).map(|file| quoted(file)).collect();
    let message = format!(
        "its changes to {} clash with changes made meanwhile, so none were applied. They are kept in {}; copy them from there, or resume to redo the task on the files as they are now",
        named.join(", "),
        kept.display()
    );
    NamedError::new(names::task::CONFLICT, message)
        .with("files", &files)
        .with("worktree", kept.to_string_lossy())
}

fn base_file(root: &Path) -> PathBuf {
    root.join(".git/mia-base")
}
