//! Where the project is, and what a path in it really names.

mod glob;
mod resolve;

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::rules::Space;
pub(crate) use resolve::is_absolute;
use resolve::{Resolved, resolve};

/// The home folder of a workspace that was given none: outside every project.
const NO_HOME: &str = "/~";

/// The project's root, the working directory and the home folder. It is cheap to clone.
///
/// It is a policy's only door to the file system, through which it follows symlinks and expands
/// globs. It reads no environment variable.
#[derive(Clone, Debug)]
pub struct Workspace {
    pub(crate) anchors: Arc<Anchors>,
    pub(crate) cwd: Arc<str>,
    pub(crate) on_disk: bool,
}

/// What the meaning of a path pattern depends on. Paths are real, absolute and use `/`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Anchors {
    pub(crate) root: String,
    /// The project that the root is a copy of.
    pub(crate) original: Option<String>,
    pub(crate) home: String,
    /// Well-known folders that are reached through a symlink, with their real names.
    pub(crate) aliases: Vec<(String, String)>,
    pub(crate) ignores_case: bool,
}

impl Workspace {
    /// A project on disk. The working directory starts as its root.
    pub fn new(root: impl AsRef<Path>) -> Self {
        let root = root.as_ref();
        let root = std::path::absolute(root).unwrap_or_else(|_| root.to_owned());
        let workspace = Self::at(&root, true);
        let ignores_case = resolve::ignores_case(&workspace.anchors.root);
        workspace.with_case_insensitive(ignores_case)
    }

    /// A project that needs no disk: there are no symlinks, and no glob matches a file.
    pub fn pure(root: impl AsRef<Path>) -> Self {
        Self::at(root.as_ref(), false)
    }

    fn at(root: &Path, on_disk: bool) -> Self {
        let mut anchors = Anchors {
            root: String::new(),
            original: None,
            home: NO_HOME.to_owned(),
            aliases: Vec::new(),
            ignores_case: false,
        };
        anchors.root = anchors.learn(root, on_disk);
        if cfg!(target_os = "macos") {
            for link in ["/tmp", "/var", "/etc"] {
                anchors.learn(Path::new(link), on_disk);
            }
        }
        Self {
            cwd: anchors.root.as_str().into(),
            anchors: Arc::new(anchors),
            on_disk,
        }
    }

    /// The workspace of a copy of this project at `root`, such as a worktree. A rule about a file of
    /// the project holds for the file and for its copy, however its pattern is spelled.
    #[must_use]
    pub fn for_copy(&self, root: impl AsRef<Path>) -> Self {
        let mut anchors = Anchors::clone(&self.anchors);
        anchors.original = Some(anchors.project().to_owned());
        anchors.root = resolve(&self.cwd, &root.as_ref().to_string_lossy(), self.on_disk).path;
        Self {
            cwd: anchors.root.as_str().into(),
            anchors: Arc::new(anchors),
            on_disk: self.on_disk,
        }
    }

    /// Sets the folder that `~` and `$HOME` stand for.
    #[must_use]
    pub fn with_home(mut self, home: impl AsRef<Path>) -> Self {
        let anchors = Arc::make_mut(&mut self.anchors);
        anchors.home = anchors.learn(home.as_ref(), self.on_disk);
        self
    }

    /// Sets the folder that relative paths in requests start from. Patterns start from the root.
    #[must_use]
    pub fn with_cwd(mut self, cwd: impl AsRef<Path>) -> Self {
        let cwd = cwd.as_ref().to_string_lossy();
        self.cwd = resolve(&self.anchors.root, &cwd, self.on_disk).path.into();
        self
    }

    /// Says whether paths that differ in letter case are the same. [`Self::new`] finds that out.
    #[must_use]
    pub fn with_case_insensitive(mut self, insensitive: bool) -> Self {
        Arc::make_mut(&mut self.anchors).ignores_case = insensitive;
        self
    }

    /// The project's root, with symlinks resolved.
    pub fn root(&self) -> &Path {
        Path::new(&self.anchors.root)
    }

    /// The working directory, with symlinks resolved.
    pub fn cwd(&self) -> &Path {
        Path::new(&*self.cwd)
    }

    /// The home folder, if one was set.
    pub fn home(&self) -> Option<&Path> {
        (self.anchors.home != NO_HOME).then(|| Path::new(&self.anchors.home))
    }

    /// The absolute path that a request's subject names, which need not exist. A tool should open
    /// this path, since it is the one that was judged.
    pub fn resolve(&self, path: &str) -> PathBuf {
        self.locate(&self.expand_home(path)).path.into()
    }

    /// The same project, seen from its root and with no file in it.
    pub(crate) fn without_disk(&self) -> Self {
        Self {
            anchors: Arc::clone(&self.anchors),
            cwd: self.anchors.root.as_str().into(),
            on_disk: false,
        }
    }

    pub(crate) fn real_name(absolute: &Path) -> String {
        resolve("/", &absolute.to_string_lossy(), true).path
    }

    pub(crate) fn locate(&self, path: &str) -> Resolved {
        resolve(&self.cwd, path, self.on_disk)
    }

    /// Where a path would lead if it held no symlink.
    pub(crate) fn as_written(&self, path: &str) -> String {
        resolve(&self.cwd, path, false).path
    }

    pub(crate) fn expand_home<'a>(&self, path: &'a str) -> Cow<'a, str> {
        match path.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with(std::path::is_separator) => {
                format!("{}{rest}", self.anchors.home).into()
            }
            _ => path.into(),
        }
    }
}

impl Anchors {
    /// Where the rules take the project to be.
    pub(crate) fn project(&self) -> &str {
        self.original.as_ref().unwrap_or(&self.root)
    }

    /// The real name of a folder. If it has another, patterns may use that one too.
    fn learn(&mut self, folder: &Path, on_disk: bool) -> String {
        let folder = folder.to_string_lossy();
        let [written, real] = [false, on_disk].map(|disk| resolve("/", &folder, disk).path);
        if written != real {
            self.aliases.push((written, real.clone()));
        }
        real
    }

    pub(crate) fn fold<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.ignores_case {
            true => text.chars().flat_map(char::to_lowercase).collect(),
            false => text.into(),
        }
    }

    /// An absolute path as rules see it.
    pub(crate) fn subject<'a>(&self, path: &'a str) -> (&'a str, Space) {
        let root = self.root.trim_end_matches('/');
        let rest = path.split_at_checked(root.len());
        let rest = rest.filter(|(start, _)| self.fold(start) == self.fold(root));
        match rest.map(|(_, rest)| rest) {
            Some("" | "/") => (".", Space::Inside),
            Some(rest) if rest.starts_with('/') => (&rest[1..], Space::Inside),
            _ => (path, Space::Outside),
        }
    }
}

pub(crate) fn with_slash(folder: &str) -> String {
    format!("{}/", folder.trim_end_matches('/'))
}
