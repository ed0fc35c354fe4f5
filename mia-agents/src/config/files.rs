//! The files that one load reads. Each is read once, so both passes see the same text.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mia_errors::Result;
use sha2::{Digest, Sha256};

use super::document::{read_text, unreadable};

/// The most text that one load reads from disk.
const MAX_TOTAL_BYTES: usize = 64 << 20;

/// Where a path really leads, and the text there.
#[derive(Clone)]
struct Content {
    real: PathBuf,
    text: Result<Arc<str>>,
}

#[derive(Default)]
pub(super) struct Files {
    real_paths: HashMap<PathBuf, PathBuf>,
    texts: HashMap<PathBuf, Result<Arc<str>>>,
    total_bytes: usize,
    covered: BTreeMap<PathBuf, Content>,
}

impl Files {
    /// `path` with its links resolved, as far as it exists.
    pub(super) fn real(&mut self, path: &Path, resolve: impl FnOnce() -> PathBuf) -> PathBuf {
        let known = self.real_paths.entry(path.to_owned());
        known
            .or_insert_with(|| path.canonicalize().unwrap_or_else(|_| resolve()))
            .clone()
    }

    pub(super) fn text(&mut self, real: &Path) -> Result<Arc<str>> {
        let known = self.texts.entry(real.to_owned()).or_insert_with(|| {
            if self.total_bytes > MAX_TOTAL_BYTES {
                return Err(unreadable(
                    real,
                    &"the config's files come to more than 64 MiB",
                ));
            }
            let text = read_text(real)?;
            self.total_bytes += text.len();
            Ok(text.into())
        });
        known.clone()
    }

    /// Makes a file part of the fingerprint.
    pub(super) fn cover(&mut self, path: &Path, real: &Path) {
        let (real, text) = (real.to_owned(), self.text(real));
        self.covered.insert(path.to_owned(), Content { real, text });
    }

    /// The root counts too: the same `./server.js` is another program in another project.
    pub(super) fn fingerprint(&self, root: &Path) -> Option<String> {
        if self.covered.is_empty() {
            return None;
        }
        let mut digest = Sha256::new();
        let mut add = |bytes: &[u8]| {
            digest.update((bytes.len() as u64).to_le_bytes());
            digest.update(bytes);
        };
        add(root.as_os_str().as_encoded_bytes());
        // Many paths may lead to one large file, which is then hashed once.
        let mut hashed = std::collections::HashSet::new();
        for (path, Content { real, text }) in &self.covered {
            add(path.as_os_str().as_encoded_bytes());
            add(real.as_os_str().as_encoded_bytes());
            if hashed.insert(real) {
                add(text
                    .as_ref()
                    .map_or(b"\xff unreadable", |text| text.as_bytes()));
            }
        }
        let bytes = digest.finalize();
        Some(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
    }
}
