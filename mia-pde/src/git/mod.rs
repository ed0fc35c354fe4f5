//! Snapshots, undo and worktrees, through git's plumbing.
//!
//! The user's repository is only ever read. All that is written goes to a private one in
//! `.git/mia`, which borrows the user's objects and has no hooks, filters or line-end conversion:
//! what it restores is what it recorded, byte for byte. Everything here blocks.

mod command;
mod ignored;
mod project;
mod restore;
mod snapshot;
mod undo;
mod worktree;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use mia_errors::{Result, ResultExt, names};

use command::{Git, path_of};
pub use project::{FileSnapshot, ProjectFiles};
pub(crate) use snapshot::Snapshot;
pub(crate) use worktree::Worktree;

const AS_IT_IS: &str = "* -text -filter -ident -working-tree-encoding\n";

#[derive(Clone, Debug)]
pub(crate) struct Repository {
    root: PathBuf,
    /// The run's directory, relative to the root.
    prefix: PathBuf,
    /// The user's `.git` folder, shared by all of the user's worktrees.
    common: PathBuf,
    private: PathBuf,
    object_format: String,
}

impl Repository {
    /// The repository that tracks `directory`, if there is one.
    pub(crate) fn find(directory: &Path) -> Result<Option<Self>> {
        let real = directory
            .canonicalize()
            .unwrap_or_else(|_| directory.to_owned());
        if !real.ancestors().any(|folder| folder.join(".git").exists()) {
            return Ok(None);
        }
        let ask = |question| Git::of_user(&real).args(["rev-parse", question]).line();
        let root = path_of(&ask("--show-toplevel")?);
        let prefix = path_of(&ask("--show-prefix")?);
        if prefix != Path::new("")
            && Git::of_user(&real)
                .args(["check-ignore", "-q", "."])
                .run()
                .is_ok()
        {
            return Ok(None);
        }
        let common = real.join(path_of(&ask("--git-common-dir")?));
        let common = common.canonicalize().or_named(names::fs::READ_FAILED)?;
        Ok(Some(Self {
            private: common.join("mia"),
            object_format: String::from_utf8_lossy(&ask("--show-object-format")?).into_owned(),
            root,
            prefix,
            common,
        }))
    }

    /// Makes the private repository, unless it is there.
    fn prepare(&self) -> Result<()> {
        if self.private.is_dir() {
            return Ok(());
        }
        let draft = tempfile::tempdir_in(&self.common).or_named(names::fs::WRITE_FAILED)?;
        let folder = draft.path().join("mia");
        self.init(draft.path(), &["--bare", "mia"], &folder, &self.common)?;
        for name in ["alive", "scratch", "work"] {
            make_folder(&folder.join(name))?;
        }
        // It holds copies of files that may be private.
        #[cfg(unix)]
        fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .or_named(names::fs::WRITE_FAILED)?;
        match fs::rename(&folder, &self.private) {
            // Another process was quicker.
            Err(_) if self.private.is_dir() => Ok(()),
            renamed => renamed.or_named(names::fs::WRITE_FAILED),
        }
    }

    /// Runs `git init` in `place`, which makes `git_folder`, and lends that the objects of `lender`.
    fn init(
        &self,
        place: &Path,
        arguments: &[&str],
        git_folder: &Path,
        lender: &Path,
    ) -> Result<()> {
        let format = format!("--object-format={}", self.object_format);
        Git::pristine(place)
            .args(["init", "--quiet", "--template=", &format])
            .args(arguments)
            .run()?;
        write(&git_folder.join("info/attributes"), AS_IT_IS.as_bytes())?;
        let objects = lender.join("objects");
        write(
            &git_folder.join("objects/info/alternates"),
            objects.as_os_str().as_encoded_bytes(),
        )
    }

    /// Git in the private repository, with `folder` as its working tree.
    fn git(&self, folder: &Path) -> Git {
        Git::pristine(folder)
            .env("GIT_DIR", &self.private)
            .env("GIT_WORK_TREE", folder)
    }

    fn scratch(&self) -> Result<tempfile::TempDir> {
        self.prepare()?;
        tempfile::tempdir_in(self.private.join("scratch")).or_named(names::fs::WRITE_FAILED)
    }

    pub(crate) fn pulse(&self, name: &str) -> Pulse {
        Pulse(self.private.join("alive").join(name))
    }
}

/// A file whose time says until when a run was alive. After a kill, that is what tells the run's
/// changes from later ones.
pub(crate) struct Pulse(PathBuf);

impl Pulse {
    pub(crate) const INTERVAL: Duration = Duration::from_millis(50);

    /// If it fails, an undo leaves more files alone.
    pub(crate) fn beat(&self) {
        let file = fs::File::options().create(true).append(true).open(&self.0);
        let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
    }

    pub(crate) fn last(&self) -> SystemTime {
        let modified = fs::metadata(&self.0).and_then(|file| file.modified());
        modified.unwrap_or(UNIX_EPOCH)
    }
}

pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .or_named(names::run::GIT_FAILED)?
}

fn make_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).or_named_with(names::fs::WRITE_FAILED, || path.display().to_string())
}

fn write(path: &Path, content: &[u8]) -> Result<()> {
    path.parent().map_or(Ok(()), make_folder)?;
    fs::write(path, content).or_named_with(names::fs::WRITE_FAILED, || path.display().to_string())
}
