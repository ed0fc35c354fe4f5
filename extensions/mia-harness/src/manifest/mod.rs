//! Reading and validating a manifest.

pub(crate) mod format;
pub(crate) mod problems;
mod validate;

use std::path::{Path, PathBuf};

use mia_agents::config::Document;
use mia_errors::{Issue, NamedError, Result, names, parse_or_error};
use serde_json::Value;

use format::Definition;
use problems::{Problems, in_file};
pub(crate) use validate::A_REFERENCE;

/// A manifest that keeps the format's rules. Its references are not yet resolved:
/// [`Harnesses::load`](crate::Harnesses::load) does that.
pub struct Manifest {
    pub(crate) definition: Definition,
    pub(crate) document: Document,
    file: PathBuf,
    warnings: Vec<NamedError>,
}

impl Manifest {
    /// Reads a Markdown file, or a YAML or JSON file that holds the frontmatter alone.
    /// `harness.invalid` lists every problem, up to 100.
    pub fn read(file: impl AsRef<Path>) -> Result<Self> {
        Self::of(Document::read(&file)?, file.as_ref())
    }

    /// The same for Markdown text. `file` names it in messages.
    pub fn parse(text: &str, file: impl AsRef<Path>) -> Result<Self> {
        Self::of(Document::from_markdown(text, &file)?, file.as_ref())
    }

    /// The JSON Schema of the frontmatter, for editors.
    pub fn schema() -> Value {
        validate::SCHEMA.clone()
    }

    pub(crate) fn of(document: Document, file: &Path) -> Result<Self> {
        let frontmatter = document.root().to_json();
        let mut problems = Problems::of(&document);
        validate::check(&frontmatter, &mut problems);
        if !problems.is_empty() {
            let issues = problems.into_issues();
            return Err(in_file(names::harness::INVALID, file, &issues));
        }
        let definition = parse_or_error(names::harness::INVALID, &frontmatter)?;
        let mut doubts = Problems::of(&document);
        validate::note_unread_keys(&definition, &mut doubts);
        let mut warnings = document.warnings().to_vec();
        warnings.extend(as_warnings(file, doubts.into_issues()));
        Ok(Self {
            definition,
            document,
            file: file.to_owned(),
            warnings,
        })
    }

    /// The name to start it by.
    pub fn id(&self) -> &str {
        &self.definition.id
    }

    /// The name to show.
    pub fn name(&self) -> &str {
        &self.definition.name
    }

    /// What it is for. It may be empty.
    pub fn description(&self) -> &str {
        self.definition.description.trim()
    }

    /// Its own version, such as `1.0.0`.
    pub fn version(&self) -> &str {
        &self.definition.version
    }

    /// Where it was read from.
    pub fn file(&self) -> &Path {
        &self.file
    }

    /// The whole frontmatter, with the parts that are for the host, such as `extensions`.
    pub fn frontmatter(&self) -> Value {
        self.document.root().to_json()
    }

    /// The text below the frontmatter. It is for people, and no model sees it.
    pub fn body(&self) -> &str {
        self.document.body()
    }

    /// What is allowed and looks unintended, such as a key that has no effect.
    pub fn warnings(&self) -> &[NamedError] {
        &self.warnings
    }

    pub(crate) fn warn_of(&mut self, doubts: Vec<Issue>) {
        self.warnings.extend(as_warnings(&self.file, doubts));
    }
}

fn as_warnings(file: &Path, doubts: Vec<Issue>) -> impl Iterator<Item = NamedError> {
    let warning = move |doubt| in_file(names::config::SUSPICIOUS_KEY, file, &[doubt]);
    doubts.into_iter().map(warning)
}

// A resolver's input may be a secret.
impl std::fmt::Debug for Manifest {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Manifest")
            .field("id", &self.id())
            .field("file", &self.file)
            .finish_non_exhaustive()
    }
}
