//! Expands a shell glob on disk.

use std::fs;

use super::{Workspace, with_slash};
use crate::wildcard::Wildcard;

impl Workspace {
    /// The paths that `glob` matches from `folder`, in order. `None` if that cannot be told: there
    /// is no disk, a name is not UTF-8, or more than `budget` names would have to be read.
    pub(crate) fn glob(
        &self,
        folder: &str,
        glob: &Wildcard,
        budget: &mut usize,
    ) -> Option<Vec<String>> {
        if !self.on_disk {
            return None;
        }
        let start = if glob.head().starts_with(b"/") {
            "/"
        } else {
            folder
        };
        let mut paths = vec![start.to_owned()];
        for name in glob.names().filter(|name| name.len() > 0) {
            let mut next = Vec::new();
            for path in &paths {
                *budget = budget.checked_sub(1)?;
                let names = match name.as_text() {
                    Some(name) => vec![name.to_owned()],
                    None => matching_names(path, &name, budget)?,
                };
                next.extend(names.iter().map(|name| with_slash(path) + name));
            }
            paths = next;
        }
        paths.retain(|path| fs::symlink_metadata(path).is_ok());
        paths.sort_unstable();
        Some(paths)
    }
}

fn matching_names(folder: &str, pattern: &Wildcard, budget: &mut usize) -> Option<Vec<String>> {
    let shows_hidden = pattern.head().starts_with(b".");
    // Older shells let `.*` match `..`.
    let mut names = vec!["..".to_owned()];
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        *budget = budget.checked_sub(1)?;
        names.push(entry.file_name().into_string().ok()?);
    }
    names.retain(|name| (shows_hidden || !name.starts_with('.')) && pattern.matches(name));
    Some(names)
}
