//! Where the store is, and who may read it.

use std::ffi::OsString;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use mia_errors::{NamedError, Result, names};

pub(crate) fn default_path(variable: impl Fn(&str) -> Option<OsString>) -> Result<PathBuf> {
    let folder = |name| {
        variable(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let absolute = |name| folder(name).filter(|path| path.is_absolute());
    let data_home = || {
        absolute("XDG_DATA_HOME")
            .or_else(|| absolute("LOCALAPPDATA").filter(|_| cfg!(windows)))
            .or_else(|| Some(absolute("HOME")?.join(".local/share")))
    };
    match folder("MIA_DATA_DIR").or_else(|| Some(data_home()?.join("mia-code"))) {
        Some(folder) => Ok(folder.join("store.db")),
        None => {
            let message = "there is no home folder to keep sessions and runs in; set MIA_DATA_DIR";
            Err(NamedError::new(names::store::UNAVAILABLE, message).with_retryable(false))
        }
    }
}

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

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_setting_wins() {
        for (variables, expected) in [
            (
                "MIA_DATA_DIR=/m XDG_DATA_HOME=/x HOME=/h",
                Some("/m/store.db"),
            ),
            (
                "MIA_DATA_DIR= XDG_DATA_HOME=/x HOME=/h",
                Some("/x/mia-code/store.db"),
            ),
            (
                "XDG_DATA_HOME=relative HOME=/h",
                Some("/h/.local/share/mia-code/store.db"),
            ),
            ("HOME=", None),
        ] {
            let value = |name: &str| {
                variables
                    .split(' ')
                    .find_map(|pair| pair.strip_prefix(&format!("{name}=")))
            };
            let path = default_path(|name| value(name).map(OsString::from));
            assert_eq!(path.ok(), expected.map(PathBuf::from), "{variables}");
        }
    }
}
