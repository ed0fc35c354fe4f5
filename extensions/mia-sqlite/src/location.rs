//! The store's files, and who may read them.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// `store.db` and `-wal` give `store.db-wal`.
pub(crate) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Creates what is missing of `folder`, for this user alone, so that it survives a power cut.
pub(crate) fn create_private_folder(folder: &Path) -> io::Result<()> {
    let missing = folder
        .ancestors()
        .take_while(|folder| !folder.exists())
        .count();
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    for parent in folder.ancestors().skip(1).take(missing) {
        // Not every system can sync a folder.
        let _ = File::open(parent).and_then(|parent| parent.sync_all());
    }
    Ok(())
}

/// Has git ignore a folder that holds nothing else. Inside a project, the store would otherwise be
/// committed, or put back to an earlier state by an undo.
pub(crate) fn hide_from_git(folder: &Path) -> io::Result<()> {
    if folder.read_dir()?.next().is_some() {
        return Ok(());
    }
    let mut file = private_file()
        .create(true)
        .truncate(false)
        .open(folder.join(".gitignore"))?;
    file.write_all(b"*\n")
}

/// Options that read and write, and give a new file to this user alone.
pub(crate) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true);
    options
}
