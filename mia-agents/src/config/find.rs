//! Finds files by glob or by folder, within limits.

use std::fs;
use std::path::{Component, Path, PathBuf};

use mia_policy::wildcard_matches;

/// The most folder entries that one walk, or all of a config's globs, look at.
pub(super) const MAX_ENTRIES: usize = 200_000;
const MAX_DEPTH: usize = 32;

/// The files that `pattern` names from `base`, sorted. `**` stands for any number of folders,
/// and leaves out hidden ones, linked ones and `node_modules`.
pub(crate) fn glob(base: &Path, pattern: &Path, budget: &mut usize) -> Vec<PathBuf> {
    if pattern.components().count() > 2 * MAX_DEPTH {
        return Vec::new();
    }
    let mut found = vec![base.to_owned()];
    for part in pattern
        .components()
        .filter(|part| *part != Component::CurDir)
    {
        let name = part.as_os_str().to_string_lossy();
        if name == "**" {
            found = with_subfolders(found, budget);
        } else if name.contains(['*', '?']) {
            let entries = found.iter().flat_map(|folder| list(folder, budget));
            found = entries
                .filter(|path| wildcard_matches(&name, &file_name(path)))
                .collect();
        } else {
            found.iter_mut().for_each(|path| path.push(part));
        }
    }
    found.retain(|path| path.is_file());
    found.sort();
    found.dedup();
    found
}

fn with_subfolders(mut folders: Vec<PathBuf>, budget: &mut usize) -> Vec<PathBuf> {
    let mut next = 0;
    while let Some(folder) = folders.get(next) {
        let inner = list(folder, budget).into_iter().filter(|path| {
            let name = file_name(path);
            !name.starts_with('.') && name != "node_modules" && path.is_dir() && !path.is_symlink()
        });
        folders.extend(inner);
        next += 1;
    }
    folders
}

/// Every file below `folder` that is not hidden, sorted. Links are followed, each folder once.
pub(crate) fn walk(folder: &Path) -> Vec<PathBuf> {
    let mut budget = MAX_ENTRIES;
    let (mut files, mut seen) = (Vec::new(), std::collections::HashSet::new());
    let mut pending = vec![(folder.to_owned(), 0)];
    while let Some((folder, depth)) = pending.pop() {
        if depth > MAX_DEPTH || !folder.canonicalize().is_ok_and(|real| seen.insert(real)) {
            continue;
        }
        for path in list(&folder, &mut budget) {
            match path.is_dir() {
                _ if file_name(&path).starts_with('.') => {}
                true => pending.push((path, depth + 1)),
                false => files.push(path),
            }
        }
    }
    files.sort();
    files
}

fn list(folder: &Path, budget: &mut usize) -> Vec<PathBuf> {
    if *budget == 0 {
        return Vec::new();
    }
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.take(*budget).map(|entry| entry.path()).collect();
    *budget -= paths.len();
    paths.sort();
    paths
}

fn file_name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}
