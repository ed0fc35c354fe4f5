//! Opening and replacing files without hanging on, or destroying, what is not a plain file.

use std::fs::{self, File, Metadata, TryLockError};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use mia_agents::Context;
use mia_errors::{NamedError, names};

/// The largest file that is held in memory whole.
pub(super) const MAX_BYTES: usize = 16 << 20;

/// A path as the policy judged it, and as the model is told of it.
pub(crate) struct Place {
    pub(crate) path: PathBuf,
    pub(crate) name: String,
}

impl Place {
    pub(crate) fn of(cx: &Context, path: &str) -> Self {
        Self::at(cx, cx.workspace().resolve(path))
    }

    pub(crate) fn at(cx: &Context, path: PathBuf) -> Self {
        let name = match path
            .strip_prefix(cx.cwd())
            .unwrap_or(&path)
            .to_string_lossy()
        {
            name if name.is_empty() => ".".to_owned(),
            name => name.into_owned(),
        };
        Self { path, name }
    }

    pub(crate) fn unreadable(&self, error: io::Error) -> NamedError {
        let message = match error.kind() {
            ErrorKind::NotFound => format!("{} does not exist", self.name),
            _ => format!("{} cannot be read: {error}", self.name),
        };
        NamedError::new(names::fs::READ_FAILED, message)
            .with("path", &self.name)
            .with_source(error)
    }

    pub(super) fn unwritable(&self, error: io::Error) -> NamedError {
        let message = format!("{} cannot be written: {error}", self.name);
        NamedError::new(names::fs::WRITE_FAILED, message)
            .with("path", &self.name)
            .with_source(error)
    }
}

/// Opens a plain file for reading. It never follows a last symlink or waits for a writer.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    // Opening a device can have an effect of its own, so the first look comes before it.
    require_plain(&fs::symlink_metadata(path)?)?;
    let mut options = File::options();
    #[cfg(unix)]
    {
        use rustix::fs::OFlags;
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY;
        std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, flags.bits().cast_signed());
    }
    let file = options.read(true).open(path)?;
    require_plain(&file.metadata()?)?;
    Ok(file)
}

fn require_plain(metadata: &Metadata) -> io::Result<()> {
    let cause = match metadata.file_type() {
        kind if kind.is_file() => return Ok(()),
        kind if kind.is_dir() => "it is a folder, not a file",
        kind if kind.is_symlink() => "it is a symlink that cannot be followed",
        _ => "it is a pipe, socket or device, not a file",
    };
    Err(io::Error::other(cause))
}

/// The file's content, or one byte more than [`MAX_BYTES`] of it.
pub(super) fn read_start(file: &File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Keeps other agents, in any process, from changing a file of this folder at the same moment.
///
/// The lock is advisory, so work goes on without it where it is unsupported or held for long.
pub(super) fn lock_folder_of(path: &Path) -> Option<File> {
    let folder = path.parent().filter(|folder| folder.is_dir())?;
    let folder = File::open(folder).ok()?;
    for _ in 0..2000 {
        match folder.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(5)),
            outcome => return outcome.ok().map(|()| folder),
        }
    }
    None
}
