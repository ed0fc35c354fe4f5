use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs::{self, Metadata};
use std::path::Path;
use std::time::SystemTime;

use mia_errors::Result;
use serde::{Deserialize, Serialize};

use super::{Git, Repository, path_of};

/// An untracked file above this size is data, not work, and is not copied.
const LARGEST_UNTRACKED: u64 = 64 << 20;

/// A path as git writes it: relative to the root, with slashes, in no certain encoding.
pub(super) type GitPath = Vec<u8>;
pub(super) type Files = BTreeMap<GitPath, Entry>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub(super) mode: String,
    pub(super) blob: String,
}

/// The files at one moment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Snapshot {
    pub(crate) tree: String,
    /// A blob that lists paths. Before the work: those that exist and are not in the tree. After
    /// it: those that may have been changed by someone else.
    pub(crate) left_out: String,
}

/// Paths, where one that ends with a slash stands for all that is in it.
pub(super) struct PathSet(HashSet<GitPath>);

impl PathSet {
    pub(super) fn contains(&self, path: &[u8]) -> bool {
        let mut folders = (0..path.len()).filter(|&at| path[at] == b'/');
        self.0.contains(path) || folders.any(|at| self.0.contains(&path[..=at]))
    }
}

impl Repository {
    pub(crate) fn snapshot_before(&self) -> Result<Snapshot> {
        let (paths, mut left_out) = self.visible(&self.root, LARGEST_UNTRACKED)?;
        let ignored = [
            "ls-files",
            "-z",
            "--others",
            "--ignored",
            "--exclude-standard",
            "--directory",
        ];
        left_out.extend(Git::of_user(&self.root).args(ignored).list()?);
        Ok(Snapshot {
            tree: self.write_tree(&self.root, paths)?,
            left_out: self.write_list(&left_out)?,
        })
    }

    /// The files of `before` stay in view and those that it left out stay out, however the work
    /// has changed what is ignored.
    pub(crate) fn snapshot_after(
        &self,
        before: &Snapshot,
        alive_until: Option<SystemTime>,
    ) -> Result<Snapshot> {
        let left_out = self.read_list(&before.left_out)?;
        let (mut paths, _) = self.visible(&self.root, LARGEST_UNTRACKED)?;
        paths.retain(|path| !left_out.contains(path));
        paths.extend(self.files(&before.tree)?.into_keys());
        let is_later = |path: &&GitPath| {
            let changed =
                || last_change(&fs::symlink_metadata(self.root.join(path_of(path))).ok()?);
            alive_until.is_some_and(|until| changed().is_some_and(|changed| changed > until))
        };
        let later: Vec<_> = paths.iter().filter(is_later).cloned().collect();
        Ok(Snapshot {
            tree: self.write_tree(&self.root, paths)?,
            left_out: self.write_list(&later)?,
        })
    }

    /// The project as it stands, with `also` even if they are ignored.
    pub(super) fn current_tree(&self, also: impl IntoIterator<Item = GitPath>) -> Result<String> {
        let (mut paths, _) = self.visible(&self.root, LARGEST_UNTRACKED)?;
        paths.extend(also);
        self.write_tree(&self.root, paths)
    }

    /// What git sees in `folder`; and apart, the untracked files above `largest` and the
    /// repositories nested in it.
    pub(super) fn visible(
        &self,
        folder: &Path,
        largest: u64,
    ) -> Result<(BTreeSet<GitPath>, Vec<GitPath>)> {
        let list = |which| {
            Git::of_user(folder)
                .args(["ls-files", "-z", "--exclude-standard", which])
                .list()
        };
        let is_out = |path: &GitPath| {
            let metadata = fs::symlink_metadata(folder.join(path_of(path)));
            path.ends_with(b"/") || metadata.is_ok_and(|file| file.len() > largest)
        };
        let (left_out, untracked): (Vec<_>, Vec<_>) =
            list("--others")?.into_iter().partition(is_out);
        Ok((
            list("--cached")?.into_iter().chain(untracked).collect(),
            left_out,
        ))
    }

    /// Stores those of `paths` that are files or symlinks in `folder`.
    pub(super) fn write_tree(&self, folder: &Path, mut paths: BTreeSet<GitPath>) -> Result<String> {
        let mut real_folders = HashMap::new();
        paths.retain(|path| is_file(folder, &path_of(path), &mut real_folders));
        let scratch = self.scratch()?;
        let (index, cache) = (scratch.path().join("index"), self.private.join("index"));
        // The last index spares reading unchanged files. A link keeps its time, by which git knows
        // which of its entries to doubt.
        let is_project = folder == self.root;
        let is_cached = is_project && fs::hard_link(&cache, &index).is_ok();
        let tree = match self.fill_index(folder, &index, &paths) {
            Err(_) if is_cached && fs::remove_file(&index).is_ok() => {
                self.fill_index(folder, &index, &paths)
            }
            filled => filled,
        }?;
        if is_project {
            let _ = fs::rename(&index, &cache);
        }
        Ok(tree)
    }

    fn fill_index(&self, folder: &Path, index: &Path, paths: &BTreeSet<GitPath>) -> Result<String> {
        let git = || self.git(folder).index(index);
        let mut stale = git().args(["ls-files", "-z"]).list()?;
        stale.retain(|path| !paths.contains(path));
        if !stale.is_empty() {
            git()
                .args(["update-index", "--force-remove", "-z", "--stdin"])
                .records(stale)
                .run()?;
        }
        git()
            .args([
                "update-index",
                "--add",
                "--remove",
                "--replace",
                "-z",
                "--stdin",
            ])
            .records(paths)
            .run()?;
        git().args(["write-tree"]).id()
    }

    pub(super) fn files(&self, tree: &str) -> Result<Files> {
        let records = self
            .git(&self.root)
            .args(["ls-tree", "-r", "-z", "--end-of-options", tree])
            .list()?;
        let parse = |record: &Vec<u8>| {
            let tab = record.iter().position(|&byte| byte == b'\t')?;
            let mut words = str::from_utf8(&record[..tab])
                .ok()?
                .split(' ')
                .map(str::to_owned);
            let (mode, blob) = (words.next()?, words.next_back()?);
            Some((record[tab + 1..].to_vec(), Entry { mode, blob }))
        };
        Ok(records.iter().filter_map(parse).collect())
    }

    fn write_list(&self, paths: &[GitPath]) -> Result<String> {
        self.git(&self.root)
            .args(["hash-object", "-w", "--stdin"])
            .records(paths)
            .id()
    }

    pub(super) fn read_list(&self, blob: &str) -> Result<PathSet> {
        let paths = self
            .git(&self.root)
            .args(["cat-file", "blob", "--end-of-options", blob])
            .list()?;
        Ok(PathSet(paths.into_iter().collect()))
    }
}

/// The paths at which `one` and `other` differ.
pub(super) fn differences<'f>(
    one: &'f Files,
    other: &'f Files,
) -> impl Iterator<Item = &'f GitPath> {
    let changed = one
        .iter()
        .filter(|(path, entry)| other.get(*path) != Some(entry));
    changed
        .map(|(path, _)| path)
        .chain(other.keys().filter(|path| !one.contains_key(*path)))
}

/// Whether `path` is a file or a symlink that is reached through no symlink.
fn is_file(
    folder: &Path,
    path: &Path,
    real_folders: &mut HashMap<std::path::PathBuf, bool>,
) -> bool {
    let kind = |path: &Path| fs::symlink_metadata(folder.join(path)).map(|it| it.file_type());
    let parent = path.parent().unwrap_or(Path::new(""));
    let is_real = |part: &Path| part == Path::new("") || kind(part).is_ok_and(|it| it.is_dir());
    *real_folders
        .entry(parent.to_owned())
        .or_insert_with(|| parent.ancestors().all(is_real))
        && kind(path).is_ok_and(|it| it.is_file() || it.is_symlink())
}

/// Moving or copying a file can keep its modification time, but not its change time.
#[cfg(unix)]
fn last_change(file: &Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let since_epoch = std::time::Duration::new(
        file.ctime().try_into().ok()?,
        file.ctime_nsec().try_into().ok()?,
    );
    std::time::UNIX_EPOCH.checked_add(since_epoch)
}

#[cfg(not(unix))]
fn last_change(file: &Metadata) -> Option<SystemTime> {
    file.modified().ok()
}
