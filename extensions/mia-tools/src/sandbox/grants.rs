//! What one command may write to.

use std::path::{Path, PathBuf};

use mia_agents::Context;
use mia_policy::{Action, Approval};
use tokio::process::Command;

use super::{approved, caches, git};

const DEVICES: [&str; 9] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
    "/dev/shm",
];

/// The real paths of the files and folders to grant.
pub(super) fn writable(
    command: &Command,
    line: &str,
    approvals: &[Approval],
    cx: &Context,
) -> Vec<PathBuf> {
    let root = cx.workspace().root();
    let mut paths = Vec::from(DEVICES.map(PathBuf::from));
    let made = configured(cx).into_iter().chain(caches::of(command));
    paths.extend(
        made.filter(|path| is_sound(path, cx))
            .inspect(|path| create_if_missing(path)),
    );
    paths.extend(approved::folders(line, approvals, cx));

    let may_edit = may_edit_project(cx);
    if may_edit {
        paths.push(root.to_owned());
        paths.extend(git::shared_folder(root));
    }
    let real = paths
        .into_iter()
        .filter_map(|path| path.canonicalize().ok());
    // Landlock only grants, so a folder that holds the project would open the project too.
    real.filter(|path| may_edit || !root.starts_with(path))
        .collect()
}

/// Whether some file of the project can be edited, shown by a path that the policy does not deny.
fn may_edit_project(cx: &Context) -> bool {
    let (policy, workspace) = (cx.policy(), cx.workspace());
    let patterns = policy
        .rules()
        .filter(|rule| rule.action != Action::Deny)
        .map(|rule| rule.pattern.as_str());
    let is_editable = |pattern: &str| {
        let example = pattern
            .trim_start_matches("**/")
            .replace("$HOME", "~")
            .replace(['*', '?'], "x");
        let example = match example.starts_with('~') {
            true => workspace.resolve(&example),
            false => workspace.resolve(&workspace.root().join(example).to_string_lossy()),
        };
        example.starts_with(workspace.root()) && may_edit(&example, cx)
    };
    !policy.always_denies("edit") && std::iter::once("*").chain(patterns).any(is_editable)
}

pub(super) fn may_edit(path: &Path, cx: &Context) -> bool {
    cx.decide(&mia_policy::edit(path.to_string_lossy()))
        .action()
        != Action::Deny
}

/// In a worktree, a configured folder of the project means the worktree's own.
fn configured(cx: &Context) -> Vec<PathBuf> {
    let (config, root) = (cx.config(), cx.workspace().root());
    let rebased = |folder: &PathBuf| {
        folder
            .strip_prefix(config.root())
            .map_or(folder.clone(), |rest| root.join(rest))
    };
    config.sandbox().folders.iter().map(rebased).collect()
}

/// An agent can make symlinks in the project, and must not steer a grant with one.
fn is_sound(path: &Path, cx: &Context) -> bool {
    let workspace = cx.workspace();
    !path.starts_with(workspace.root()) || workspace.resolve(&path.to_string_lossy()) == path
}

/// Only what exists can be granted.
pub(super) fn create_if_missing(folder: &Path) {
    if !folder.exists() {
        // If this fails, so would the command's own attempt, with a better message.
        let _ = std::fs::create_dir_all(folder);
    }
}
