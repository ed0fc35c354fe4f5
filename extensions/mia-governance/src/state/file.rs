//! The state in a JSON file that the user names: `{"mia": {SCOPE: {KEY: document}}}`.
//!
//! Other top-level keys are kept, since the OpenCode plugin may be told to use the same file.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use mia_errors::{NamedError, Result, ResultExt, names};
use mia_runtime::{Scope, StreamId, text};
use serde_json::{Map, Value};

const OURS: &str = "mia";

#[derive(Clone)]
pub(super) struct StateFile {
    path: PathBuf,
    scope: Scope,
}

/// The file's content, which no one else changes while this lives.
pub(super) struct Opened {
    file: StateFile,
    content: Value,
    _lock: File,
}

impl StateFile {
    /// A folder stands for `governance.json` in it.
    pub(super) fn new(mut path: PathBuf, scope: Scope) -> Self {
        if path.is_dir() {
            path.push("governance.json");
        }
        Self { path, scope }
    }

    pub(super) async fn open(&self) -> Result<Opened> {
        let file = self.clone();
        blocking(move || {
            Ok(Opened {
                _lock: file.writing(lock(&file.path))?,
                content: file.content()?,
                file,
            })
        })
        .await
    }

    fn content(&self) -> Result<Value> {
        let path = self.path.display();
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read.or_named_with(names::fs::READ_FAILED, || path.to_string())?,
        };
        let content = text::decode(&bytes)
            .ok()
            .and_then(|text| match text.trim() {
                "" => Some(Value::Object(Map::new())),
                text => serde_json::from_str(text).ok(),
            });
        let is_sound = |content: &Value| {
            let holders = [&content[OURS], &content[OURS][self.scope.as_str()]];
            content.is_object() && holders.iter().all(|it| it.is_object() || it.is_null())
        };
        content.filter(is_sound).ok_or_else(|| {
            let message = format!(
                "{path} does not hold the gate's state; move it away, or set `persistence.path` to another file"
            );
            NamedError::new(names::store::CORRUPTED, message)
        })
    }

    fn writing<T>(&self, outcome: io::Result<T>) -> Result<T> {
        let path = self.path.display();
        let context = || format!("{path} (`persistence.path`) cannot be written");
        outcome.or_named_with(names::fs::WRITE_FAILED, context)
    }
}

impl Opened {
    fn documents(&self) -> Option<&Map<String, Value>> {
        self.content[OURS][self.file.scope.as_str()].as_object()
    }

    pub(super) fn get(&self, key: &StreamId) -> Option<Value> {
        self.documents()?.get(key.as_str()).cloned()
    }

    pub(super) fn keys(&self) -> Vec<StreamId> {
        let keys = self.documents().into_iter().flat_map(Map::keys);
        keys.map(|key| key.as_str().into()).collect()
    }

    /// Replaces or removes one document.
    pub(super) async fn save(mut self, key: &StreamId, document: Option<Value>) -> Result<()> {
        let documents = &mut self.content[OURS][self.file.scope.as_str()];
        match (document, documents.as_object_mut()) {
            (Some(document), _) => documents[key.as_str()] = document,
            (None, Some(documents)) => drop(documents.remove(key.as_str())),
            (None, None) => return Ok(()),
        }
        blocking(move || self.write()).await
    }

    fn write(self) -> Result<()> {
        self.file.writing(replace(&self.file.path, &self.content))
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let finished = tokio::task::spawn_blocking(work).await;
    finished.or_named(names::fs::WRITE_FAILED)?
}

/// Locks a file beside `path`, since `path` itself is replaced.
fn lock(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let lock = File::create(path.with_added_extension("lock"))?;
    lock.lock()?;
    Ok(lock)
}

fn replace(path: &Path, content: &Value) -> io::Result<()> {
    let draft = path.with_added_extension("new");
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options
        .write(true)
        .create(true)
        .truncate(true)
        .open(&draft)?;
    file.write_all(&serde_json::to_vec(content)?)?;
    file.sync_all()?;
    fs::rename(draft, path)
}
