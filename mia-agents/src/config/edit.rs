//! Adding to a config file. An edit only ever inserts text, so all that was there stays as it was.

use std::fmt;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use jsonc_parser::ast::{Object, ObjectProp, Value};
use jsonc_parser::{CollectOptions, parse_to_ast};
use mia_errors::{NamedError, Result, ResultExt, names};
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};

use super::Document;
use super::document::{
    DIALECT, decode, read_bytes, same_key, unreadable, with_placeholders_masked,
};
use crate::files::{Style, replace};

const DEFAULT_INDENT: &str = "  ";
const LINE_ENDS: [char; 2] = ['\r', '\n'];

/// Adds values to a JSON or JSONC config, and keeps its comments, order, layout, encoding and line
/// ends.
///
/// ```
/// use mia_agents::config::ConfigEditor;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("mia-code.jsonc");
/// std::fs::write(&path, "{\n  \"maxParallel\": 2 // a small machine\n}\n")?;
/// let mut editor = ConfigEditor::open(&path)?;
/// assert!(!editor.add(&["maxParallel"], &8)?);
/// assert!(editor.add(&["maxMessages"], &40)?);
/// editor.save()?;
/// assert_eq!(
///     std::fs::read_to_string(&path)?,
///     "{\n  \"maxParallel\": 2, // a small machine\n  \"maxMessages\": 40\n}\n"
/// );
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct ConfigEditor {
    path: PathBuf,
    /// What the file held when it was opened, if it existed.
    opened: Option<Vec<u8>>,
    style: Style,
    text: String,
    is_changed: bool,
}

impl ConfigEditor {
    /// Reads the file at `path`. One that does not exist counts as empty.
    pub fn open(path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        let opened = content(&path).map_err(|error| unreadable(&path, &error))?;
        let bytes = opened.as_deref().unwrap_or_default();
        let text = decode(bytes, &path)?;
        Document::from_jsonc(&text, &path)?;
        Ok(Self {
            style: Style::of(bytes, &text),
            path,
            opened,
            text,
            is_changed: false,
        })
    }

    /// Sets the value at `keys`, such as `["agent", "reviewer"]`, unless the file has one there.
    /// It says whether it did. Objects on the way are made as needed, and keys are compared as the
    /// config's reader compares them.
    pub fn add(&mut self, keys: &[&str], value: &impl Serialize) -> Result<bool> {
        let unusable = || self.refusal("cannot be edited: add the setting by hand");
        let masked = with_placeholders_masked(&self.text).ok_or_else(unusable)?;
        let parsed = parse_to_ast(&masked, &CollectOptions::default(), &DIALECT);
        let top = match parsed.map_err(|_| unusable())?.value {
            Some(Value::Object(top)) => top,
            Some(_) => return Err(self.refusal("does not hold an object: wrap it in { }")),
            None => return self.add_to_blank(keys, value),
        };
        let (mut object, mut found) = (&top, 0);
        while let Some(existing) = keys.get(found).and_then(|key| property(object, key)) {
            found += 1;
            match &existing.value {
                _ if found == keys.len() => return Ok(false),
                Value::Object(inner) => object = inner,
                _ => {
                    let place = keys[..found].join(".");
                    return Err(self.refusal(&format!(
                        "has a `{place}` that is not an object: make it one, or remove it"
                    )));
                }
            }
        }
        let Some((key, inner)) = keys[found..].split_first() else {
            return Ok(false);
        };
        let first = top.properties.first();
        let unit = first.and_then(|first| indent_before(&self.text, first.range.start));
        let entry = Entry {
            key,
            value: Nested { keys: inner, value },
            unit: unit.filter(|it| !it.is_empty()).unwrap_or(DEFAULT_INDENT),
        };
        let is_one_line = first.is_some() && !masked[top.range.start..top.range.end].contains('\n');
        let mut edited = self.text.clone();
        // The later one first, so that the offset of the other holds.
        for (at, text) in entry.insertions(&self.text, object, is_one_line)? {
            edited.insert_str(at, &self.style.with_line_ends(&text));
        }
        // What would pass a limit of the reader must not be saved.
        Document::from_jsonc(&edited, &self.path)?;
        (self.text, self.is_changed) = (edited, true);
        Ok(true)
    }

    /// The file's text as it would be saved.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Replaces the file in one step, if anything was added. A link is followed, and the file keeps
    /// its mode. It fails if someone has changed the file since it was opened.
    pub fn save(self) -> Result<()> {
        if !self.is_changed {
            return Ok(());
        }
        let write = || {
            if content(&self.path)? != self.opened {
                return Err(io::Error::other("it has changed meanwhile; try again"));
            }
            let real = match self.path.symlink_metadata() {
                Ok(_) => self.path.canonicalize()?,
                Err(_) => std::path::absolute(&self.path)?,
            };
            replace(&real, &self.style.encode(&self.text))
        };
        write().or_named_with(names::fs::WRITE_FAILED, || {
            format!("cannot save {}", self.path.display())
        })
    }

    /// For a file that holds comments at most.
    fn add_to_blank(&mut self, keys: &[&str], value: &impl Serialize) -> Result<bool> {
        let ends_line = self.text.is_empty() || self.text.ends_with(LINE_ENDS);
        let object = if ends_line { "{}\n" } else { "\n{}\n" };
        self.text.push_str(&self.style.with_line_ends(object));
        self.add(keys, value)
    }

    fn refusal(&self, cause: &str) -> NamedError {
        let file = self.path.display().to_string();
        NamedError::new(names::config::INVALID_FIELD, format!("{file} {cause}")).with("file", file)
    }
}

// The text may hold secrets.
impl fmt::Debug for ConfigEditor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ConfigEditor").field(&self.path).finish()
    }
}

fn content(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match read_bytes(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}

/// The property that the reader takes for `key`: of repeated ones, the last.
fn property<'o, 't>(object: &'o Object<'t>, key: &str) -> Option<&'o ObjectProp<'t>> {
    let all = || object.properties.iter();
    (all().rfind(|it| it.name.as_str() == key))
        .or_else(|| all().rfind(|it| same_key(it.name.as_str(), key)))
}

/// A property that is about to be written.
struct Entry<'a, T> {
    key: &'a str,
    value: Nested<'a, T>,
    /// One level of the file's indentation.
    unit: &'a str,
}

impl<T: Serialize> Entry<'_, T> {
    /// What to insert where, to make this the last property of `object`. The later place is first.
    fn insertions(
        &self,
        text: &str,
        object: &Object<'_>,
        is_one_line: bool,
    ) -> Result<Vec<(usize, String)>> {
        let brace = object.range.end - 1;
        let last = object.properties.last();
        let has_trailing_comma = last.is_some_and(|it| starts_with_comma(&text[it.range.end..]));
        let comma = if has_trailing_comma { "," } else { "" };
        let content_end = text[..brace].trim_end().len();
        let line_end = text[content_end..brace].find(LINE_ENDS);

        let outer = indent_of_line(text, brace);
        let indent = last.and_then(|it| indent_before(text, it.range.start));
        let indent = indent.map_or_else(|| format!("{outer}{}", self.unit), str::to_owned);
        let on_own_line = || {
            let lines = format!("\n{}{comma}", self.written(true)?);
            Ok::<_, NamedError>(lines.replace('\n', &format!("\n{indent}")))
        };
        let entry = match line_end {
            Some(offset) => (content_end + offset, on_own_line()?),
            None if last.is_some() => (content_end, format!(" {}{comma}", self.written(false)?)),
            None if is_one_line => (content_end, self.written(false)?),
            None => (content_end, format!("{}\n{outer}", on_own_line()?)),
        };
        let unseparated = last.filter(|_| !has_trailing_comma);
        let separator = unseparated.map(|it| (it.range.end, ",".to_owned()));
        Ok([entry].into_iter().chain(separator).collect())
    }

    fn written(&self, on_several_lines: bool) -> Result<String> {
        let mut value = Vec::new();
        let written = if on_several_lines {
            let layout = PrettyFormatter::with_indent(self.unit.as_bytes());
            (self.value).serialize(&mut Serializer::with_formatter(&mut value, layout))
        } else {
            serde_json::to_writer(&mut value, &self.value)
        };
        written.or_named(names::config::INVALID_FIELD)?;
        let key = serde_json::Value::from(self.key);
        Ok(format!("{key}: {}", String::from_utf8_lossy(&value)))
    }
}

/// `value` inside one object for each key.
struct Nested<'a, T> {
    keys: &'a [&'a str],
    value: &'a T,
}

impl<T: Serialize> Serialize for Nested<'_, T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let value = self.value;
        match self.keys.split_first() {
            Some((key, keys)) => serializer.collect_map([(key, Nested { keys, value })]),
            None => value.serialize(serializer),
        }
    }
}

/// Whether a comma comes next, past space and comments.
fn starts_with_comma(mut text: &str) -> bool {
    loop {
        text = text.trim_start();
        let rest = match text.split_at_checked(2) {
            Some(("//", comment)) => comment.split_once(LINE_ENDS),
            Some(("/*", comment)) => comment.split_once("*/"),
            _ => return text.starts_with(','),
        };
        text = rest.unwrap_or_default().1;
    }
}

fn indent_of_line(text: &str, at: usize) -> &str {
    let line = text[..at].rsplit(LINE_ENDS).next().unwrap_or_default();
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// The indentation of what starts at `at`, if that is the first thing on its line.
fn indent_before(text: &str, at: usize) -> Option<&str> {
    let before = text[..at].trim_end_matches([' ', '\t']);
    before.ends_with(LINE_ENDS).then(|| &text[before.len()..at])
}
