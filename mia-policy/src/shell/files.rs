//! From an argument to the paths that it names.

use super::arg::{Arg, Value};
use super::spelling::base_name;
use super::{Analysis, Finding};
use crate::request::{EDIT, READ};
use crate::workspace::{is_absolute, with_slash};

/// How much of what a path names is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extent {
    File,
    /// All below it too, if it is a folder now.
    IfFolder,
    /// All below it too, unless it is a plain file now.
    Tree,
}

impl Extent {
    pub(super) fn tree_if(is_recursive: bool) -> Self {
        if is_recursive { Self::Tree } else { Self::File }
    }
}

impl Analysis<'_> {
    pub(super) fn access(&mut self, permission: &'static str, arg: &Arg, extent: Extent) {
        for path in self.paths(permission, arg) {
            let is_tree = self.is_tree(&path, extent);
            self.use_path(permission, path, is_tree);
        }
    }

    /// `cp`, `mv` and `ln`: into a folder, each source keeps its name.
    pub(super) fn transfer(
        &mut self,
        sources: &[&Arg],
        target: &Arg,
        is_into: bool,
        extent: Extent,
    ) {
        let paths: Vec<_> = sources
            .iter()
            .flat_map(|source| self.paths(READ, source))
            .collect();
        let are_known = sources
            .iter()
            .all(|source| !matches!(source.value, Value::Unknown));
        for target in self.paths(EDIT, target) {
            let is_into = is_into || sources.len() > 1 || self.workspace.locate(&target).is_folder;
            if is_into && !are_known {
                self.use_path(EDIT, target.clone(), true);
            } else if paths.is_empty() {
                self.use_path(EDIT, target.clone(), extent == Extent::Tree);
            }
            for source in &paths {
                let name = base_name(source.trim_end_matches('/'));
                let path = if is_into {
                    with_slash(&target) + name
                } else {
                    target.clone()
                };
                if !self.use_path(EDIT, path, self.is_tree(source, extent)) {
                    return;
                }
            }
        }
        for path in paths {
            let is_tree = self.is_tree(&path, extent);
            self.use_path(READ, path, is_tree);
        }
    }

    fn is_tree(&self, path: &str, extent: Extent) -> bool {
        match extent {
            Extent::File => false,
            Extent::IfFolder => self.workspace.locate(path).is_folder,
            Extent::Tree => !self.workspace.locate(path).is_file(),
        }
    }

    /// Whether the analysis may go on.
    fn use_path(&mut self, permission: &'static str, path: String, is_tree: bool) -> bool {
        if permission == EDIT {
            self.written.insert(self.workspace.as_written(&path));
        }
        let may_go_on = self.spend(path.len() / 8);
        if may_go_on {
            self.findings.push(Finding::Path {
                permission,
                path,
                is_tree,
            });
        }
        may_go_on
    }

    /// `path` from each folder that the command may run in.
    pub(super) fn absolute(&self, path: &str) -> Vec<String> {
        match is_absolute(path) {
            true => vec![path.to_owned()],
            false => self
                .folders
                .known
                .iter()
                .map(|folder| with_slash(folder) + path)
                .collect(),
        }
    }

    /// The absolute paths that `arg` is known to name. If there may be others, that is recorded.
    fn paths(&mut self, permission: &'static str, arg: &Arg) -> Vec<String> {
        let (paths, is_complete) = match &arg.value {
            _ if self.limit.is_some() => return Vec::new(),
            Value::Pipe => return Vec::new(),
            Value::Unknown => (Vec::new(), false),
            Value::Glob(glob, literal) => {
                let mut is_complete = !self.variables.is_set("GLOBIGNORE");
                let mut paths = Vec::new();
                for folder in &self.folders.known {
                    let found = self.workspace.glob(folder, glob, &mut self.glob_budget);
                    is_complete &= found.is_some();
                    paths.extend(found.into_iter().flatten());
                }
                let is_placed = is_absolute(literal) || !self.folders.is_open;
                (
                    if paths.is_empty() {
                        self.absolute(literal)
                    } else {
                        paths
                    },
                    is_complete && is_placed,
                )
            }
            Value::Text | Value::Path(_) => match arg.path().unwrap_or_default() {
                "" | "-" | "/dev/null" | "/dev/zero" | "/dev/random" | "/dev/urandom"
                | "/dev/tty" => return Vec::new(),
                "/dev/stdout" | "/dev/stderr" | "/dev/fd/1" | "/dev/fd/2" => return Vec::new(),
                "/dev/stdin" | "/dev/fd/0" if permission == READ => return Vec::new(),
                // These open again, in any mode, whatever the descriptor was opened for.
                path if path == "/dev/stdin" || path.starts_with("/dev/fd/") => (Vec::new(), false),
                path => (
                    self.absolute(path),
                    is_absolute(path) || !self.folders.is_open,
                ),
            },
        };
        if (!is_complete || self.has_linked) && self.spend(arg.text.len()) {
            let text = arg.written().to_owned();
            self.findings
                .push(Finding::UnknownPath { permission, text });
        }
        paths
    }
}
