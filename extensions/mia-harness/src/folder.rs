//! The manifests in a `.harness` folder.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use mia_agents::config::Document;
use mia_errors::{Issue, NamedError, Result, ResultExt, names};

use crate::Manifest;
use crate::manifest::problems::in_file;

pub(crate) const FOLDER: &str = ".harness";

/// A file that is meant as a manifest. It is not yet judged, so that a broken one stops no other.
pub(crate) struct Candidate {
    /// The id that it declares, or else its file's name.
    pub id: String,
    pub file: PathBuf,
    document: Result<Document>,
}

impl Candidate {
    pub(crate) fn into_manifest(self) -> Result<Manifest> {
        Manifest::of(self.document?, &self.file)
    }
}

/// The Markdown files in `folder` that have frontmatter, by name.
pub(crate) fn candidates(folder: &Path) -> Result<Vec<Candidate>> {
    let listed = std::fs::read_dir(folder).and_then(|entries| {
        let paths = entries.map(|entry| Ok(entry?.path()));
        paths.collect::<std::io::Result<Vec<_>>>()
    });
    let mut files = match listed {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Vec::new()
        }
        listed => listed.or_named_with(names::fs::READ_FAILED, || {
            format!("cannot list {}", folder.display())
        })?,
    };
    files.sort();
    Ok(files.into_iter().filter_map(candidate).collect())
}

fn candidate(file: PathBuf) -> Option<Candidate> {
    let name = file.file_stem()?.to_string_lossy().into_owned();
    // Editors and archivers leave hidden copies.
    if name.starts_with('.') || !file.extension()?.eq_ignore_ascii_case("md") {
        return None;
    }
    let document = Document::read(&file);
    let declared = match document.as_ref().map(Document::root) {
        Ok(root) if root.entries().is_ok_and(|keys| keys.is_empty()) => return None,
        Ok(root) => root.get("id").and_then(|id| id.text().ok()),
        Err(_) => None,
    };
    let id = declared.map_or(name, str::to_owned);
    Some(Candidate { id, file, document })
}

/// Refuses a manifest of a `.harness` folder if another file there has its id.
pub(crate) fn check_unique(manifest: &Manifest) -> Result<()> {
    let file = manifest.file();
    let Some(folder) = file.parent().filter(|folder| folder.ends_with(FOLDER)) else {
        return Ok(());
    };
    let is_twin = |it: &Candidate| it.id == manifest.id() && !is_same_file(&it.file, file);
    match candidates(folder)?.into_iter().find(is_twin) {
        Some(twin) => Err(id_taken(manifest, &twin.file)),
        None => Ok(()),
    }
}

pub(crate) fn is_same_file(one: &Path, other: &Path) -> bool {
    one == other || matches!((one.canonicalize(), other.canonicalize()), (Ok(a), Ok(b)) if a == b)
}

pub(crate) fn id_taken(manifest: &Manifest, by: &Path) -> NamedError {
    let message = format!("is the id of {} too; give each its own", by.display());
    in_file(
        names::harness::INVALID,
        manifest.file(),
        &[Issue::new("id", message)],
    )
}
