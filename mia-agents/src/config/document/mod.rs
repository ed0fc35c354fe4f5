//! Tolerant readers for JSONC, YAML and Markdown that remember where each value was written.

mod field;
mod jsonc;
mod markdown;
mod node;
mod repair;
mod yaml;

use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use mia_errors::{NamedError, Result, names};

pub use field::Field;
pub(crate) use field::{nearest, same_key, shortened};
pub(super) use jsonc::{DIALECT, with_placeholders_masked};
pub(crate) use markdown::declared_name;
pub(crate) use node::{Kind, Node};

const MAX_FILE_BYTES: usize = 4 << 20;
const MAX_DEPTH: usize = 64;

/// A parsed config file. Keys keep their order, and every value knows its line.
///
/// ```
/// use mia_agents::config::Document;
///
/// let document = Document::from_jsonc("{\n  \"retries\": 3, // enough\n}", "team.jsonc")?;
/// let retries = document.root().get("retries").ok_or("no retries")?;
/// assert_eq!(retries.whole_number(0..=9)?, 3);
/// assert!(retries.flag().is_err_and(|error| error.message().starts_with("team.jsonc:2: ")));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Document {
    pub(crate) node: Node,
    body: String,
    warnings: Vec<NamedError>,
}

impl Document {
    /// Reads a file as its extension says: `.md` is Markdown, `.yaml` and `.yml` are YAML, and
    /// anything else is JSONC. UTF-16 and byte order marks are understood.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::parse(&read_text(path)?, path)
    }

    pub(crate) fn parse(text: &str, path: &Path) -> Result<Self> {
        if has_extension(path, &["md", "markdown"]) {
            Self::from_markdown(text, path)
        } else if has_extension(path, &["yaml", "yml"]) {
            Self::from_yaml(text, path)
        } else {
            Self::from_jsonc(text, path)
        }
    }

    /// Parses JSON with comments and trailing commas. `file` names the text in messages.
    pub fn from_jsonc(text: &str, file: impl AsRef<Path>) -> Result<Self> {
        Reading::run(text, file.as_ref(), |reading, text| {
            Ok((jsonc::parse(reading, text)?, ""))
        })
    }

    /// Parses YAML, and forgives tabs, unquoted colons in values and unquoted `*` in keys.
    pub fn from_yaml(text: &str, file: impl AsRef<Path>) -> Result<Self> {
        Reading::run(text, file.as_ref(), |reading, text| {
            Ok((yaml::parse(reading, text, 0)?, ""))
        })
    }

    /// Parses Markdown: its YAML frontmatter is the [root](Self::root), and the rest the
    /// [body](Self::body).
    pub fn from_markdown(text: &str, file: impl AsRef<Path>) -> Result<Self> {
        Reading::run(text, file.as_ref(), markdown::parse)
    }

    /// The top value. An empty document is an empty object.
    pub fn root(&self) -> Field<'_> {
        Field::root(&self.node)
    }

    /// The trimmed text below a Markdown file's frontmatter.
    pub fn body(&self) -> &str {
        &self.body
    }

    /// What was read but looks unintended, such as a repeated key.
    pub fn warnings(&self) -> &[NamedError] {
        &self.warnings
    }

    /// Lays `later` over this document: objects merge deeply, and other values are replaced.
    pub fn merge(&mut self, later: Document) {
        self.node.merge(later.node);
        self.warnings.extend(later.warnings);
    }

    pub(crate) fn file(&self) -> &Path {
        &self.node.file
    }
}

// Values may be secrets.
impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Document").field(&self.file()).finish()
    }
}

/// The state that the parsers share while they read one file.
struct Reading {
    file: Arc<Path>,
    warnings: Vec<NamedError>,
}

impl Reading {
    fn run(
        text: &str,
        file: &Path,
        parse: impl for<'t> FnOnce(&mut Self, &'t str) -> Result<(Node, &'t str)>,
    ) -> Result<Document> {
        if text.len() > MAX_FILE_BYTES {
            return Err(too_large(file));
        }
        let mut reading = Self {
            file: file.into(),
            warnings: Vec::new(),
        };
        let text = unix_lines(text.trim_start_matches('\u{feff}'));
        let (node, body) = parse(&mut reading, &text).map_err(|error| {
            match text.trim_start().starts_with("```") {
                true => reading.failure(
                    1,
                    1,
                    "the text is inside a Markdown code fence: remove the ``` lines",
                ),
                false => error,
            }
        })?;
        Ok(Document {
            node,
            body: body.trim().to_owned(),
            warnings: reading.warnings,
        })
    }

    fn node(&self, kind: Kind, line: usize) -> Node {
        Node::new(kind, self.file.clone(), line)
    }

    fn failure(&self, line: usize, column: usize, cause: impl fmt::Display) -> NamedError {
        let file = self.file.display().to_string();
        let message = format!("{file}:{line}:{column}: {cause}");
        NamedError::new(names::config::PARSE_FAILED, message)
            .with("file", file)
            .with("line", line)
            .with("column", column)
    }

    fn too_deep(&self, line: usize, column: usize) -> NamedError {
        let cause = format!("values are nested more than {MAX_DEPTH} levels deep");
        self.failure(line, column, cause)
    }

    /// An object. As in JavaScript, a repeated key takes the new value and keeps the old position.
    fn object(&mut self, entries: Vec<(String, Node)>, line: usize) -> Node {
        const MAX_WARNINGS: usize = 20;
        let entries = node::combine(entries, |key, first, again| {
            if self.warnings.len() < MAX_WARNINGS {
                let note = format!("{key:?} is repeated, and replaces line {}", first.line);
                let warning = again.error(names::config::SUSPICIOUS_KEY, note);
                self.warnings.push(warning.with("field", key));
            }
            *first = again;
        });
        self.node(Kind::Map(entries), line)
    }
}

fn unix_lines(text: &str) -> std::borrow::Cow<'_, str> {
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text.into()
    }
}

pub(crate) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let found = path.extension().unwrap_or_default();
    extensions.iter().any(|one| found.eq_ignore_ascii_case(one))
}

/// Reads a regular file of at most 4 MiB as text with Unix line ends.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let bytes = read_bytes(path).map_err(|error| unreadable(path, &error))?;
    Ok(unix_lines(&decode(&bytes, path)?).into_owned())
}

pub(super) fn decode(bytes: &[u8], path: &Path) -> Result<String> {
    if bytes.len() > MAX_FILE_BYTES {
        return Err(too_large(path));
    }
    mia_runtime::text::decode(bytes).map_err(|cause| {
        let message = format!("{}: {}", path.display(), cause.message());
        NamedError::new(names::config::PARSE_FAILED, message)
            .with("file", path.display().to_string())
    })
}

pub(super) fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe would block, and a device may never end.
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let limit = MAX_FILE_BYTES as u64 + 1;
    let mut bytes = Vec::with_capacity(metadata.len().min(limit) as usize);
    File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(crate) fn unreadable(path: &Path, cause: &dyn fmt::Display) -> NamedError {
    let message = format!("cannot read {}: {cause}", path.display());
    NamedError::new(names::config::FILE_UNREADABLE, message)
        .with("file", path.display().to_string())
}

fn too_large(path: &Path) -> NamedError {
    unreadable(path, &"it is larger than the limit of 4 MiB")
}
