//! Fetching a model into the cache, resumably.

use std::fs::TryLockError;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use aws_lc_rs::digest;
use mia_errors::{NamedError, Result};
use reqwest::StatusCode;
use tokio::fs;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::client::{Client, RemoteFile, interrupted, refused};
use super::{Hub, Layout};
use crate::failure::unsupported;
use crate::model::{Architecture, is_model_file, is_weights_file, required_file_missing_from};

const BUFFER_BYTES: usize = 1 << 20;
const LOCK_POLL: Duration = Duration::from_millis(250);

/// A model that is not in the cache yet. Nothing is fetched before [`run`](Self::run).
#[derive(Debug)]
#[must_use = "nothing is downloaded until `run` is called"]
pub struct Download {
    client: Client,
    layout: Layout,
    commit: String,
    files: Vec<RemoteFile>,
}

/// How far a download has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The bytes on disk, those of earlier attempts included.
    pub done_bytes: u64,
    /// The size of the whole model.
    pub total_bytes: u64,
}

impl Download {
    pub(crate) async fn prepare(hub: &Hub, repository: &str) -> Result<Self> {
        let client = Client::new(hub, repository).await?;
        let commit = client.head().await?;
        let mut files = client.list(&commit).await?;
        files.retain(|file| is_model_file(&file.name));
        if let Some(name) =
            required_file_missing_from(|name| files.iter().any(|file| file.name == name))
        {
            return Err(unsupported(format!("{repository} has no {name}")));
        }
        files.sort_by_key(|file| is_weights_file(&file.name));
        Ok(Self {
            client,
            layout: hub.layout(repository),
            commit,
            files,
        })
    }

    /// The model's name on the hub, as `OWNER/NAME`.
    pub fn repository(&self) -> &str {
        &self.client.repository
    }

    /// The folder in the cache that it goes to.
    pub fn destination(&self) -> &Path {
        &self.layout.root
    }

    /// The size of the whole model.
    pub fn total_bytes(&self) -> u64 {
        self.files
            .iter()
            .map(|file| file.size)
            .fold(0, u64::saturating_add)
    }

    /// What is left to fetch, which is less than the total after an interrupted attempt.
    pub fn remaining_bytes(&self) -> u64 {
        let remaining = |file: &RemoteFile| {
            let places = [
                self.link(file),
                self.layout.blob(file.id()),
                self.layout.partial_blob(file.id()),
            ];
            file.size
                .saturating_sub(places.iter().find_map(|path| length_of(path)).unwrap_or(0))
        };
        self.files
            .iter()
            .map(remaining)
            .fold(0, u64::saturating_add)
    }

    /// Fetches the model, and returns the folder that holds it.
    ///
    /// If this fails or is dropped, the next attempt goes on from where it stopped. An
    /// architecture that cannot run is refused before the weights are fetched.
    pub async fn run(&self, mut on_progress: impl FnMut(Progress) + Send) -> Result<PathBuf> {
        let folder = self.layout.snapshot(&self.commit);
        let total_bytes = self.total_bytes();
        let mut before = 0_u64;
        for file in &self.files {
            if is_weights_file(&file.name) {
                Architecture::read(&folder)?;
            }
            let mut report = |bytes| {
                on_progress(Progress {
                    done_bytes: before.saturating_add(bytes),
                    total_bytes,
                });
            };
            self.provide(file, &mut report).await?;
            report(file.size);
            before = before.saturating_add(file.size);
        }
        let main_ref = self.layout.main_ref();
        create_parent(&main_ref).await?;
        fs::write(&main_ref, &self.commit)
            .await
            .map_err(cannot_write(&main_ref))?;
        Ok(folder)
    }

    fn link(&self, file: &RemoteFile) -> PathBuf {
        self.layout.snapshot(&self.commit).join(&file.name)
    }

    async fn provide(
        &self,
        file: &RemoteFile,
        report: &mut (impl FnMut(u64) + Send),
    ) -> Result<()> {
        let _lock = lock(&self.layout.lock(file.id())).await?;
        let (link, blob) = (self.link(file), self.layout.blob(file.id()));
        if length_of(&link) == Some(file.size) {
            return Ok(());
        }
        if length_of(&blob) != Some(file.size) {
            let partial = self.layout.partial_blob(file.id());
            create_parent(&partial).await?;
            self.fill(file, &partial, report).await?;
            verify(file, &partial).await?;
            fs::rename(&partial, &blob)
                .await
                .map_err(cannot_write(&blob))?;
        }
        create_parent(&link).await?;
        // A link that is in the way dangles or is stale; if it stays, the next step says why.
        let _ = fs::remove_file(&link).await;
        #[cfg(unix)]
        if fs::symlink(Path::new("../../blobs").join(file.id()), &link)
            .await
            .is_ok()
        {
            return Ok(());
        }
        fs::rename(&blob, &link).await.map_err(cannot_write(&link))
    }

    async fn fill(
        &self,
        file: &RemoteFile,
        partial: &Path,
        report: &mut (impl FnMut(u64) + Send),
    ) -> Result<()> {
        let mut done = length_of(partial)
            .filter(|length| *length <= file.size)
            .unwrap_or(0);
        if done == file.size && done > 0 {
            return Ok(());
        }
        let mut response = self.client.fetch(&self.commit, &file.name, done).await?;
        if response.status() != StatusCode::PARTIAL_CONTENT {
            done = 0;
        }
        let opening = fs::OpenOptions::new()
            .create(true)
            .write(true)
            .append(done > 0)
            .truncate(done == 0)
            .open(partial)
            .await;
        let mut output = opening.map_err(cannot_write(partial))?;
        report(done);
        let ending = loop {
            match response.chunk().await {
                Ok(Some(chunk)) if done + chunk.len() as u64 <= file.size => {
                    output
                        .write_all(&chunk)
                        .await
                        .map_err(cannot_write(partial))?;
                    done += chunk.len() as u64;
                    report(done);
                }
                Ok(None) if done == file.size => break Ok(()),
                Ok(_) => {
                    let (name, size) = (&file.name, file.size);
                    break Err(refused(format!(
                        "the hub did not send the {size} bytes that it lists for {name}; try again"
                    )));
                }
                Err(error) => break Err(interrupted(error)),
            }
        };
        output.flush().await.map_err(cannot_write(partial))?;
        output.sync_all().await.map_err(cannot_write(partial))?;
        ending
    }
}

/// A damaged file is deleted, so that the next attempt starts afresh.
async fn verify(file: &RemoteFile, path: &Path) -> Result<()> {
    let Some(expected) = file.sha256() else {
        return Ok(());
    };
    if sha256_of(path)
        .await
        .map_err(cannot_write(path))?
        .eq_ignore_ascii_case(expected)
    {
        return Ok(());
    }
    fs::remove_file(path).await.map_err(cannot_write(path))?;
    Err(refused(format!(
        "{} arrived damaged (its checksum differs) and was deleted; try again",
        file.name
    )))
}

async fn sha256_of(path: &Path) -> io::Result<String> {
    let mut file = fs::File::open(path).await?;
    let mut hash = digest::Context::new(&digest::SHA256);
    let mut buffer = vec![0; BUFFER_BYTES];
    while let length @ 1.. = file.read(&mut buffer).await? {
        hash.update(&buffer[..length]);
    }
    Ok(hash
        .finish()
        .as_ref()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect())
}

/// Waits until no other process is fetching the same file.
async fn lock(path: &Path) -> Result<std::fs::File> {
    create_parent(path).await?;
    let file = fs::File::create(path)
        .await
        .map_err(cannot_write(path))?
        .into_std()
        .await;
    // Where the file system has no locks, the checksum is the guard.
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        tokio::time::sleep(LOCK_POLL).await;
    }
    Ok(file)
}

async fn create_parent(path: &Path) -> Result<()> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent)
        .await
        .map_err(cannot_write(parent))
}

fn length_of(path: &Path) -> Option<u64> {
    path.metadata().ok().map(|metadata| metadata.len())
}

fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> NamedError {
    move |error| {
        let path = path.display();
        refused(format!(
            "cannot save {path}: {error}. Make room, or set HF_HOME to another folder"
        ))
        .with_source(error)
    }
}
