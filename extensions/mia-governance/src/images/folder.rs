//! `.opencode/lazy/images/<session>/<hash>.<ext>`.
//!
//! A cloned repository decides what is at that path, so no link is followed, and only files that
//! are named like ours are removed.

use std::io;
use std::path::{Path, PathBuf};

use base64::Engine as _;
use mia_agents::Attachment;
use mia_errors::{NamedError, Result, names};
use sha2::{Digest, Sha256};
use tokio::fs;
use tokio::io::AsyncWriteExt;

const PLACE: [&str; 3] = [".opencode", "lazy", "images"];
const HASH_BYTES: usize = 16;

pub(super) struct Folder {
    root: PathBuf,
}

impl Folder {
    pub(super) fn of(project_root: &Path) -> Self {
        Self {
            root: project_root.to_owned(),
        }
    }

    /// Saves `image` unless it is there already.
    pub(super) async fn save(&self, session: &str, image: &Attachment) -> Result<PathBuf> {
        let saving = async {
            let mut folder = self.root.clone();
            for name in PLACE.into_iter().chain([plain_name(session)?]) {
                folder.push(name);
                unless_present(fs::create_dir(&folder).await)?;
                if !is_real_folder(&folder).await {
                    return Err(io::Error::other(format!("`{name}` is a link or a file")));
                }
            }
            let path = folder.join(file_name(image));
            if !fs::symlink_metadata(&path)
                .await
                .is_ok_and(|it| it.is_file())
            {
                unless_present(write_new(&folder.with_file_name(".gitignore"), b"*\n").await)?;
                let bytes = base64::prelude::BASE64_STANDARD.decode(&image.base64);
                // A file under its final name is whole, wherever the process dies.
                let partial = path.with_extension(mia_runtime::StreamId::random("part").as_str());
                write_new(&partial, &bytes.map_err(io::Error::other)?).await?;
                fs::rename(&partial, &path).await?;
            }
            Ok(path)
        };
        saving
            .await
            .map_err(|error| self.failure("save an image in", error))
    }

    /// The sessions that have a folder.
    pub(super) async fn sessions(&self) -> Result<Vec<String>> {
        let Some(folder) = self.existing(None).await else {
            return Ok(Vec::new());
        };
        names_in(&folder)
            .await
            .map_err(|error| self.failure("list", error))
    }

    pub(super) async fn remove(&self, session: &str) -> Result<()> {
        let Some(folder) = self.existing(Some(session)).await else {
            return Ok(());
        };
        let removing = async {
            let names = names_in(&folder).await?;
            for name in names.iter().filter(|name| is_ours(name)) {
                fs::remove_file(folder.join(name)).await?;
            }
            match names.iter().all(|name| is_ours(name)) {
                true => fs::remove_dir(&folder).await,
                false => Ok(()),
            }
        };
        removing
            .await
            .map_err(|error| self.failure("remove images from", error))
    }

    async fn existing(&self, session: Option<&str>) -> Option<PathBuf> {
        let mut folder = self.root.clone();
        for name in PLACE.into_iter().chain(session) {
            folder.push(name);
            if !is_real_folder(&folder).await {
                return None;
            }
        }
        session
            .is_none_or(|it| plain_name(it).is_ok())
            .then_some(folder)
    }

    fn failure(&self, action: &str, error: io::Error) -> NamedError {
        let path = self.root.join(PLACE.join("/"));
        let message = format!(
            "could not {action} {} ({error}); it has to be a folder that can be written",
            path.display()
        );
        NamedError::new(names::store::UNAVAILABLE, message).with_source(error)
    }
}

/// A host may choose a session's id, and it must not lead out of the folder.
fn plain_name(session: &str) -> io::Result<&str> {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || matches!(it, '_' | '-');
    match !session.is_empty() && session.chars().all(is_plain) {
        true => Ok(session),
        false => Err(io::Error::other("the session's id is no plain file name")),
    }
}

fn file_name(image: &Attachment) -> String {
    let digest = Sha256::digest(image.base64.as_bytes());
    let hash: String = digest
        .iter()
        .take(HASH_BYTES)
        .map(|it| format!("{it:02x}"))
        .collect();
    let subtype = image.media_type.trim_start_matches("image/").chars();
    let extension: String = subtype
        .take_while(char::is_ascii_alphanumeric)
        .take(8)
        .collect();
    match extension.to_lowercase().as_str() {
        "" => format!("{hash}.img"),
        "jpeg" => format!("{hash}.jpg"),
        extension => format!("{hash}.{extension}"),
    }
}

fn is_ours(name: &str) -> bool {
    let is_hash =
        |it: &str| it.len() == 2 * HASH_BYTES && it.chars().all(|it| it.is_ascii_hexdigit());
    name.split_once('.').is_some_and(|(stem, _)| is_hash(stem))
}

async fn is_real_folder(path: &Path) -> bool {
    fs::symlink_metadata(path).await.is_ok_and(|it| it.is_dir())
}

async fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let (mut entries, mut names) = (fs::read_dir(folder).await?, Vec::new());
    while let Some(entry) = entries.next_entry().await? {
        names.push(entry.file_name().to_string_lossy().into_owned());
    }
    Ok(names)
}

async fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = fs::File::create_new(path).await?;
    file.write_all(bytes).await?;
    file.flush().await
}

fn unless_present(created: io::Result<()>) -> io::Result<()> {
    match created {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        other => other,
    }
}
