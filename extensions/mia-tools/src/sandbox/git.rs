//! The git folder of a project that keeps it elsewhere: a worktree or a submodule.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::files::open;

/// A command can rewrite the project's `.git` file, so the folder that it names must point back.
pub(super) fn shared_folder(root: &Path) -> Option<PathBuf> {
    let link = root.join(".git");
    let own = path_in(&link, "gitdir:")?;
    if own.starts_with(root) {
        return None;
    }
    if own.parent()?.ends_with("worktrees") && path_in(&own.join("gitdir"), "")? == link {
        return own
            .ancestors()
            .nth(2)
            .map(Path::to_owned)
            .filter(|it| is_git_folder(it));
    }
    (is_git_folder(&own) && path_in(&own.join("config"), "worktree =")? == root).then_some(own)
}

fn is_git_folder(folder: &Path) -> bool {
    folder.join("HEAD").is_file() && folder.join("objects").is_dir()
}

/// The real path that follows `key` on a line of `file`, from that file's folder.
fn path_in(file: &Path, key: &str) -> Option<PathBuf> {
    let mut text = String::new();
    open(file)
        .ok()?
        .take(64 << 10)
        .read_to_string(&mut text)
        .ok()?;
    let path = text
        .lines()
        .find_map(|line| line.trim().strip_prefix(key))?;
    file.parent()?.join(path.trim()).canonicalize().ok()
}
