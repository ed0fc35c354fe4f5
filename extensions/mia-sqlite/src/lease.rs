//! A lease is an operating system lock on a small file, so it ends when its owner dies.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use mia_errors::{NamedError, Result, names};
use mia_runtime::{Lease, Scope, StreamId};
use sha2::{Digest, Sha256};

use crate::location::{beside, create_private_folder, private_file};

/// Locked shared to take a lease and alone to sweep, so that no one mistakes the sweeper for an owner.
const GATE: &str = "gate";

pub(crate) struct Leases {
    folder: PathBuf,
    is_swept: bool,
}

impl Leases {
    pub(crate) fn beside(store: &Path) -> Self {
        Self {
            folder: beside(store, "-leases"),
            is_swept: false,
        }
    }

    pub(crate) fn take(
        &mut self,
        scope: &Scope,
        stream: &StreamId,
    ) -> io::Result<Result<FileLease>> {
        create_private_folder(&self.folder)?;
        let gate = Lock::open(&self.folder.join(GATE))?;
        if !self.is_swept && gate.try_take()? {
            self.sweep();
            gate.0.unlock()?;
        }
        gate.0.lock_shared()?;

        let path = self.folder.join(file_name(scope, stream));
        loop {
            let lock = Lock::open(&path)?;
            if !lock.try_take()? {
                return Ok(Err(leased(stream, &path)));
            }
            // Its last owner may have removed the file since we opened it.
            if !lock.is_removed()? {
                // Only for the message that others get. The padding covers an earlier owner's id.
                let _ = (&lock.0).write_all(format!("{:<10}\n", std::process::id()).as_bytes());
                return Ok(Ok(FileLease { path, _lock: lock }));
            }
        }
    }

    /// Removes the files of owners that died.
    fn sweep(&mut self) {
        self.is_swept = true;
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        for path in entries
            .filter(|entry| entry.file_name() != GATE)
            .map(|entry| entry.path())
        {
            if let Ok(lock) = Lock::open(&path)
                && lock.try_take().unwrap_or(false)
            {
                let _ = fs::remove_file(path);
            }
        }
    }
}

fn file_name(scope: &Scope, stream: &StreamId) -> String {
    let digest = Sha256::digest(format!("{}:{scope}{stream}", scope.as_str().len()));
    digest
        .iter()
        .take(16)
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

fn leased(stream: &StreamId, path: &Path) -> NamedError {
    let pid = fs::read_to_string(path)
        .ok()
        .and_then(|text| text.trim().parse::<u32>().ok());
    let owner = pid.map_or("another owner".to_owned(), |pid| format!("process {pid}"));
    let message = format!("`{stream}` is in use by {owner}; wait for it to finish, or stop it");
    NamedError::new(names::store::LEASED, message)
        .with("stream", stream)
        .with("pid", pid)
}

struct Lock(File);

impl Lock {
    fn open(path: &Path) -> io::Result<Self> {
        private_file().create(true).open(path).map(Self)
    }

    fn try_take(&self) -> io::Result<bool> {
        match self.0.try_lock() {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    fn is_removed(&self) -> io::Result<bool> {
        #[cfg(unix)]
        return Ok(std::os::unix::fs::MetadataExt::nlink(&self.0.metadata()?) == 0);
        #[cfg(not(unix))]
        Ok(false)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child that is being spawned holds a copy until its `exec`.
        let _ = self.0.unlock();
    }
}

pub(crate) struct FileLease {
    path: PathBuf,
    _lock: Lock,
}

impl Lease for FileLease {}

impl Drop for FileLease {
    fn drop(&mut self) {
        // Elsewhere the next owner could not tell that the file is gone, so the sweep removes it.
        if cfg!(unix) {
            let _ = fs::remove_file(&self.path);
        }
    }
}
