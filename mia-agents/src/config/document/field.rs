use std::fmt;
use std::ops::RangeInclusive;
use std::path::Path;

use mia_errors::{ErrorName, NamedError, Result, names};
use mia_policy::Source;
use serde_json::Value;

use super::{Kind, Node};

/// One value of a [`Document`](super::Document), with its place.
///
/// A reader's error is `config.invalid_field`, and gives the file, line, field, value and what
/// was expected.
#[derive(Clone)]
pub struct Field<'a> {
    pub(crate) node: &'a Node,
    path: String,
}

impl<'a> Field<'a> {
    pub(crate) fn root(node: &'a Node) -> Self {
        let path = String::new();
        Self { node, path }
    }

    pub(crate) fn child(&self, key: &str, node: &'a Node) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        let path = [&self.path, dot, shortened(key)].concat();
        Self { node, path }
    }

    /// The way to this value from the top, such as `agent.review.model`.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The file and line.
    pub fn source(&self) -> Source {
        self.node.source()
    }

    pub(crate) fn folder(&self) -> &'a Path {
        self.node.file.parent().unwrap_or(Path::new(""))
    }

    /// An object's value for `key`, unless it is null. Letter case, `_` and `-` do not count, so
    /// `topP` finds `top_p`.
    pub fn get(&self, key: &str) -> Option<Self> {
        let Kind::Map(entries) = &self.node.kind else {
            return None;
        };
        let set = || entries.iter().filter(|(_, node)| !node.is_unset());
        let (written, node) = (set().find(|(written, _)| written == key))
            .or_else(|| set().find(|(written, _)| same_key(written, key)))?;
        Some(self.child(written, node))
    }

    /// The value of the first of `keys` that is set.
    pub(crate) fn get_any(&self, keys: &[&str]) -> Option<Self> {
        keys.iter().find_map(|key| self.get(key))
    }

    /// The value for every spelling of `keys`, in written order. Rules are read this way, so
    /// that none is passed over.
    pub(crate) fn get_all(&self, keys: &[&str]) -> Vec<Self> {
        let Kind::Map(entries) = &self.node.kind else {
            return Vec::new();
        };
        (entries.iter())
            .filter(|(written, _)| keys.iter().any(|key| same_key(written, key)))
            .filter(|(_, node)| !matches!(node.kind, Kind::Null))
            .map(|(written, node)| self.child(written, node))
            .collect()
    }

    /// Whether this is an object.
    pub fn is_object(&self) -> bool {
        matches!(self.node.kind, Kind::Map(_))
    }

    /// Whether this is a list.
    pub fn is_list(&self) -> bool {
        matches!(self.node.kind, Kind::List(_))
    }

    /// An object's keys and values, in written order.
    pub fn entries(&self) -> Result<Vec<(&'a str, Self)>> {
        match &self.node.kind {
            Kind::Map(entries) => Ok((entries.iter())
                .map(|(key, node)| (key.as_str(), self.child(key, node)))
                .collect()),
            Kind::Null | Kind::Withheld => Ok(Vec::new()),
            _ => Err(self.invalid("an object")),
        }
    }

    /// A list's items. Any other value counts as a list of one.
    pub fn items(&self) -> Vec<Self> {
        let Kind::List(items) = &self.node.kind else {
            return vec![self.clone()];
        };
        let item = |(index, node)| Self {
            node,
            path: format!("{}[{index}]", self.path),
        };
        items.iter().enumerate().map(item).collect()
    }

    /// Text. A number or a boolean counts as the text that spells it.
    pub fn text(&self) -> Result<&'a str> {
        match &self.node.kind {
            Kind::Text(text) | Kind::Number(text) => Ok(text),
            Kind::Bool(flag) => Ok(if *flag { "true" } else { "false" }),
            Kind::Withheld => Ok(""),
            _ => Err(self.invalid("text")),
        }
    }

    /// A list of texts, or one text.
    pub fn texts(&self) -> Result<Vec<&'a str>> {
        self.items().iter().map(Self::text).collect()
    }

    /// A boolean, which may be quoted or written as `yes`, `no`, `on` or `off`.
    pub fn flag(&self) -> Result<bool> {
        let words = [
            ("true", true),
            ("false", false),
            ("yes", true),
            ("no", false),
            ("on", true),
            ("off", false),
        ];
        self.one_of(&words, "true or false")
    }

    /// The meaning of whichever of `words` this is, in any letter case.
    pub fn one_of<T: Copy>(&self, words: &[(&str, T)], expected: &str) -> Result<T> {
        let text = self.text().map_err(|_| self.invalid(expected))?.trim();
        (words.iter())
            .find(|(word, _)| word.eq_ignore_ascii_case(text))
            .map(|(_, meaning)| *meaning)
            .ok_or_else(|| self.invalid(expected))
    }

    /// A number within `range`. It may be quoted.
    pub fn number(&self, range: RangeInclusive<f64>) -> Result<f64> {
        let number = self.as_number().filter(|number| range.contains(number));
        number.ok_or_else(|| self.out_of_range("number", range))
    }

    /// A whole number within `range`. It may be quoted.
    pub fn whole_number(&self, range: RangeInclusive<u32>) -> Result<u32> {
        let range = f64::from(*range.start())..=f64::from(*range.end());
        match self.as_number() {
            Some(number) if number.fract() == 0.0 && range.contains(&number) => Ok(number as u32),
            _ => Err(self.out_of_range("whole number", range)),
        }
    }

    fn as_number(&self) -> Option<f64> {
        self.text().ok()?.trim().parse().ok()
    }

    fn out_of_range(&self, kind: &str, range: RangeInclusive<f64>) -> NamedError {
        let (least, most) = range.into_inner();
        if most >= f64::from(u32::MAX) {
            self.invalid(&format!("a {kind} of {least} or more"))
        } else {
            self.invalid(&format!("a {kind} from {least} to {most}"))
        }
    }

    /// The value as JSON.
    pub fn to_json(&self) -> Value {
        self.node.to_json()
    }

    /// The error for a value that is not what was `expected`.
    pub fn invalid(&self, expected: &str) -> NamedError {
        let (value, shown) = self.shown();
        let note = match &self.node.kind {
            Kind::Broken(cause) => format!("cannot be filled in: {cause}"),
            _ => format!("is {shown}, but should be {expected}"),
        };
        self.error(names::config::INVALID_FIELD, &note)
            .with("value", value)
            .with("expected", expected)
    }

    /// An error that reads "file:line: `field` note".
    pub(crate) fn error(&self, name: ErrorName<'static>, note: &str) -> NamedError {
        let note = match self.path.as_str() {
            "" => format!("the document {note}"),
            path => format!("`{path}` {note}"),
        };
        self.node.error(name, note).with("field", &self.path)
    }

    /// The value for an error's metadata and for its message.
    fn shown(&self) -> (Value, String) {
        const MAX_CHARS: usize = 80;
        let value = match (&self.node.written, &self.node.kind) {
            (Some(written), _) => Value::from(&**written),
            (_, Kind::Map(_)) => return (Value::Null, "an object".into()),
            (_, Kind::List(_)) => return (Value::Null, "a list".into()),
            (_, Kind::Null) => return (Value::Null, "empty".into()),
            _ if self.may_be_secret() => return (Value::Null, "of the wrong kind".into()),
            (_, Kind::Text(text)) => text.chars().take(MAX_CHARS).collect::<String>().into(),
            _ => self.to_json(),
        };
        let shown = value.to_string();
        (value, shown)
    }

    fn may_be_secret(&self) -> bool {
        let path = self.path.to_ascii_lowercase();
        let ends = ["apikey", "api_key", "headers", "environment", ".env", "url"];
        ends.iter().any(|end| path.ends_with(end))
    }

    /// A warning for each key of this object that is a near miss of one in `known`.
    pub fn near_misses(&self, known: &[&str]) -> Vec<NamedError> {
        let entries = self.entries().unwrap_or_default();
        (entries.iter())
            .filter_map(|(key, field)| field.near_miss(key, known))
            .collect()
    }

    pub(crate) fn near_miss(&self, key: &str, known: &[&str]) -> Option<NamedError> {
        if known.iter().any(|known| same_key(key, known)) {
            return None;
        }
        nearest(key, known.iter().copied()).map(|meant| self.meant(meant))
    }

    pub(crate) fn meant(&self, key: &str) -> NamedError {
        let note = format!("is not a known key: did you mean `{key}`?");
        self.error(names::config::SUSPICIOUS_KEY, &note)
            .with("suggestion", key)
    }
}

// The value may be a secret.
impl fmt::Debug for Field<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut tuple = f.debug_tuple("Field");
        tuple.field(&self.path).field(&self.source()).finish()
    }
}

/// As much of a key as a path shows. Each value below a key has a copy.
pub(crate) fn shortened(key: &str) -> &str {
    &key[..key.floor_char_boundary(200)]
}

pub(crate) fn same_key(one: &str, other: &str) -> bool {
    fn letters(key: &str) -> impl Iterator<Item = u8> {
        let kept = key.bytes().filter(|byte| !b"_- ".contains(byte));
        kept.map(|byte| byte.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}

/// The candidate that `word` is most likely a slip for.
pub(crate) fn nearest<'c>(
    word: &str,
    candidates: impl Iterator<Item = &'c str>,
) -> Option<&'c str> {
    let word = word.to_lowercase();
    let most = if word.len() < 8 { 1 } else { 2 };
    candidates
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= most)
        .map(|candidate| {
            (
                strsim::osa_distance(&word, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|(distance, _)| *distance <= most)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}
