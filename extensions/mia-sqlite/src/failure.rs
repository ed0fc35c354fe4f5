//! What can go wrong with the file, and what to tell its owner.

use std::io::{self, ErrorKind};
use std::path::Path;

use mia_errors::{NamedError, names};
use rusqlite::{ErrorCode, ffi};

#[derive(Debug)]
pub(crate) enum Failure {
    Sqlite(rusqlite::Error),
    Io(io::Error),
    Damaged(String),
    TooNew(i32),
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl Failure {
    pub(crate) fn is_busy(&self) -> bool {
        matches!(self, Self::Sqlite(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy))
    }

    pub(crate) fn named(&self, path: &Path) -> NamedError {
        let cause = self.cause();
        let (name, problem) = match self {
            Self::TooNew(_) => (
                names::store::TOO_NEW,
                format!(
                    "is from a newer version of mia ({cause}); upgrade, or use another data folder"
                ),
            ),
            _ if self.is_full() => (
                names::store::FULL,
                format!(
                    "cannot grow, as its disk is full or a quota is reached ({cause}); free some space and resume"
                ),
            ),
            _ if self.is_damaged() => (
                names::store::CORRUPTED,
                format!(
                    "is damaged ({cause}); restore it from a backup, or move it away to start an empty one"
                ),
            ),
            _ if self.is_busy() => (
                names::store::UNAVAILABLE,
                "stays locked by another process; end or continue that process".to_owned(),
            ),
            _ => (
                names::store::UNAVAILABLE,
                format!(
                    "cannot be used ({cause}); check that it is a file that you may write, or use another data folder"
                ),
            ),
        };
        let path = path.display().to_string();
        NamedError::new(name, format!("the store `{path}` {problem}")).with("path", path)
    }

    fn cause(&self) -> String {
        match self {
            Self::Sqlite(error) => error.to_string(),
            Self::Io(error) => error.to_string(),
            Self::Damaged(cause) => cause.clone(),
            Self::TooNew(version) => format!("schema {version}"),
        }
    }

    fn is_full(&self) -> bool {
        match self {
            Self::Io(error) => matches!(
                error.kind(),
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge
            ),
            // SQLite calls only ENOSPC "full". A quota or a file size limit is a failed write.
            Self::Sqlite(rusqlite::Error::SqliteFailure(error, _)) => matches!(
                error.extended_code.get(),
                ffi::SQLITE_FULL | ffi::SQLITE_IOERR_WRITE | ffi::SQLITE_IOERR_SHMSIZE
            ),
            _ => false,
        }
    }

    fn is_damaged(&self) -> bool {
        use rusqlite::Error::{InvalidColumnType, SqliteFailure, Utf8Error};
        match self {
            Self::Sqlite(SqliteFailure(error, _)) => {
                matches!(
                    error.code,
                    ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase
                )
            }
            Self::Sqlite(InvalidColumnType(..) | Utf8Error(..)) | Self::Damaged(_) => true,
            _ => false,
        }
    }
}
