//! The host's own files in the data folder, which only the user may read.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

/// Adds a line in one write, so that two processes never mix theirs.
pub(crate) fn append(path: &Path, line: &str) -> io::Result<()> {
    open(path)?.write_all(format!("{line}\n").as_bytes())
}

/// Opens the file for appending, and makes it and its folder if they are missing.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    let (mut folder, mut file) = (DirBuilder::new(), OpenOptions::new());
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    }
    folder
        .recursive(true)
        .create(path.parent().unwrap_or(path))?;
    file.create(true).append(true).open(path)
}
