//! Changing the project's files from one recorded state to another.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use mia_errors::{Result, ResultExt, names};

use super::snapshot::{Entry, Files, GitPath};
use super::{Repository, make_folder, path_of};

/// What each path is to hold. `None` removes it.
pub(super) type Edits = BTreeMap<GitPath, Option<Entry>>;

impl Repository {
    /// The paths that `edits` cannot write without destroying something that is not in `current`,
    /// or that it does not remove.
    pub(super) fn obstructed(&self, edits: &Edits, current: &Files) -> Vec<GitPath> {
        let removals = edits.iter().filter(|(_, entry)| entry.is_none());
        let removed: HashSet<_> = removals
            .map(|(path, _)| self.root.join(path_of(path)))
            .collect();
        let is_obstructed = |path: &GitPath| {
            let target = self.root.join(path_of(path));
            let mut parents = target.ancestors().skip(1).take_while(|it| *it != self.root);
            let in_the_way = |it: &Path| fs::symlink_metadata(it).is_ok_and(|it| !it.is_dir());
            if parents.clone().any(|parent| removed.contains(parent)) {
                return false;
            }
            parents.any(in_the_way)
                || !(current.contains_key(path) || is_cleared(&target, &removed))
        };
        let writes = edits.iter().filter(|(_, entry)| entry.is_some());
        writes
            .map(|(path, _)| path)
            .filter(|path| is_obstructed(path))
            .cloned()
            .collect()
    }

    /// Everything is written out aside first, so a full disk changes nothing, and each file is
    /// then replaced in one step. Folders that become empty go, apart from `keep`.
    pub(super) fn apply(&self, edits: &Edits, keep: &Path) -> Result<()> {
        let scratch = self.scratch()?;
        let staged = scratch.path().join("files");
        let writes = || {
            edits
                .iter()
                .filter_map(|(path, entry)| Some((path, entry.as_ref()?)))
        };
        self.check_out(writes(), &staged, &scratch.path().join("index"))?;
        let keep = keep.canonicalize().unwrap_or_else(|_| keep.to_owned());
        for (path, _) in edits.iter().filter(|(_, entry)| entry.is_none()) {
            let target = self.root.join(path_of(path));
            fs::remove_file(&target)
                .or_named_with(names::fs::WRITE_FAILED, || target.display().to_string())?;
            let parents = target
                .ancestors()
                .skip(1)
                .take_while(|it| !keep.starts_with(it));
            parents
                .take_while(|parent| fs::remove_dir(parent).is_ok())
                .for_each(drop);
        }
        for (path, _) in writes() {
            let (source, target) = (staged.join(path_of(path)), self.root.join(path_of(path)));
            target.parent().map_or(Ok(()), make_folder)?;
            replace(&source, &target)
                .or_named_with(names::fs::WRITE_FAILED, || target.display().to_string())?;
        }
        Ok(())
    }

    fn check_out<'e>(
        &self,
        files: impl Iterator<Item = (&'e GitPath, &'e Entry)>,
        folder: &Path,
        index: &Path,
    ) -> Result<()> {
        make_folder(folder)?;
        let line = |(path, entry): (&GitPath, &Entry)| {
            [format!("{} {}\t", entry.mode, entry.blob).as_bytes(), path].concat()
        };
        let git = || self.git(folder).index(index);
        git()
            .args(["update-index", "-z", "--index-info"])
            .records(files.map(line))
            .run()?;
        git().args(["checkout-index", "--all"]).run().map(drop)
    }
}

/// Whether no file is left at or under `path` once `removed` are gone.
fn is_cleared(path: &Path, removed: &HashSet<PathBuf>) -> bool {
    let mut open = vec![path.to_owned()];
    while let Some(path) = open.pop() {
        match fs::symlink_metadata(&path) {
            Ok(it) if it.is_dir() => match fs::read_dir(&path) {
                Ok(entries) => open.extend(entries.flatten().map(|entry| entry.path())),
                Err(_) => return false,
            },
            Ok(_) if !removed.contains(&path) => return false,
            _ => {}
        }
    }
    true
}

fn replace(source: &Path, target: &Path) -> std::io::Result<()> {
    let staged = fs::symlink_metadata(source)?;
    match fs::symlink_metadata(target) {
        Ok(old) if old.is_dir() => fs::remove_dir(target)?,
        Ok(old) if old.is_file() && staged.is_file() => {
            fs::set_permissions(source, carried_over(&old, &staged))?
        }
        _ => {}
    }
    match fs::rename(source, target) {
        Err(error) if error.kind() == std::io::ErrorKind::CrossesDevices && staged.is_file() => {
            let beside = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(target))?;
            fs::copy(source, &beside)?;
            beside
                .persist(target)
                .map(drop)
                .map_err(|error| error.error)
        }
        renamed => renamed,
    }
}

/// Git knows only whether a file is executable. A private file must stay private.
#[cfg(unix)]
fn carried_over(old: &fs::Metadata, new: &fs::Metadata) -> fs::Permissions {
    use std::os::unix::fs::PermissionsExt;
    let old = old.permissions().mode();
    fs::Permissions::from_mode(
        match (old & 0o100 != 0, new.permissions().mode() & 0o100 != 0) {
            (false, true) => old | (old & 0o444) >> 2,
            (true, false) => old & !0o111,
            _ => old,
        },
    )
}

#[cfg(not(unix))]
fn carried_over(old: &fs::Metadata, _: &fs::Metadata) -> fs::Permissions {
    old.permissions()
}
