use std::borrow::Cow;
use std::error::Error;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use mia_errors::{NamedError, Result, ResultExt, names};
use serde_json::value::RawValue;

use crate::events::Json;

const REDACTED: &str = "[redacted]";

/// Shorter values turn up in ordinary text too often to be taken out of it.
const MIN_BYTES: usize = 8;

/// What people give a local server that wants a key and checks none, as `is_placeholder` spells it.
const PLACEHOLDERS: [&str; 18] = [
    "anything",
    "dummyapikey",
    "dummykey",
    "llamacpp",
    "llamafile",
    "lmstudio",
    "localai",
    "noapikey",
    "noapikeyneeded",
    "noapikeyrequired",
    "nokey",
    "nokeyneeded",
    "nokeyrequired",
    "notneeded",
    "notrequired",
    "notused",
    "ollama",
    "placeholder",
];

/// A key, token or password. It cannot be printed or serialised by accident.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(Arc<str>);

impl Secret {
    /// Wraps a value.
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into().into())
    }

    /// The value itself.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(value: String) -> Self {
        Self::new(value)
    }
}

impl From<&str> for Secret {
    fn from(value: &str) -> Self {
        Self::new(value)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(REDACTED)
    }
}

/// The values to replace with `[redacted]` in text that leaves the program. Clones share one set.
#[derive(Clone, Default)]
pub struct Secrets(Arc<RwLock<Vec<Needle>>>);

struct Needle {
    plain: String,
    in_json: String,
}

impl Needle {
    /// Where it begins, if it lies across `cut` or may do so once `text` goes on.
    fn start_across(&self, text: &str, cut: usize) -> Option<usize> {
        let fits = |&start: &usize| {
            text.as_bytes()[start..]
                .iter()
                .zip(self.plain.as_bytes())
                .all(|(a, b)| a == b)
        };
        ((cut + 1).saturating_sub(self.plain.len())..cut).find(fits)
    }
}

impl Secrets {
    /// What stands where a secret was.
    pub const MARK: &'static str = REDACTED;

    /// An empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a secret, unless it is under 8 bytes long or a well-known placeholder such as
    /// `lm-studio` or `not-needed`.
    pub fn add(&self, secret: &Secret) {
        let value = secret.expose().trim();
        if value.len() < MIN_BYTES || is_placeholder(value) {
            return;
        }
        let mut needles = self.0.write().unwrap_or_else(PoisonError::into_inner);
        // Text often holds JSON, such as a file that a tool read.
        for plain in [value.to_owned(), escape(value)] {
            if needles.iter().all(|needle| needle.plain != plain) {
                needles.push(Needle {
                    in_json: escape(&plain),
                    plain,
                });
            }
        }
    }

    /// `text` without the secrets.
    pub fn redact<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut found: Vec<Range<usize>> = Vec::new();
        for needle in self
            .needles()
            .iter()
            .filter(|needle| text.contains(&needle.plain))
        {
            let matches = text.match_indices(&needle.plain);
            found.extend(matches.map(|(start, hit)| start..start + hit.len()));
        }
        if found.is_empty() {
            return Cow::Borrowed(text);
        }
        // Secrets can overlap, and replacing one first would leave part of the other.
        found.sort_unstable_by_key(|range| range.start);
        let mut clean = String::with_capacity(text.len());
        let mut done = 0;
        for range in found {
            if range.start >= done {
                clean.push_str(&text[done..range.start]);
                clean.push_str(REDACTED);
            }
            done = done.max(range.end);
        }
        Cow::Owned(clean + &text[done..])
    }

    /// For text that arrives in pieces: the length of the longest start of `text` that can be
    /// redacted alone, whatever follows. Keep the rest, and put it before the next piece.
    pub fn settled_len(&self, text: &str) -> usize {
        let needles = self.needles();
        let mut cut = text.len();
        while let Some(start) = needles
            .iter()
            .filter_map(|needle| needle.start_across(text, cut))
            .min()
        {
            cut = start;
        }
        cut
    }

    /// `error` without the secrets. If it held one anywhere, its source chain is left off.
    pub fn redact_error(&self, error: NamedError) -> NamedError {
        if self.needles().is_empty() {
            return error;
        }
        let json = serde_json::to_string(&error).unwrap_or_default();
        let mut sources = std::iter::successors(error.source(), |&source| source.source());
        let leaks = |source: &dyn Error| self.occur_in(&format!("{source} {source:?}"));
        if !self.occur_in(&json) && !sources.any(leaks) {
            return error;
        }
        serde_json::from_str(&self.redact_strings(&json))
            .unwrap_or_else(|_| NamedError::new(names::bus::INVALID_PAYLOAD, REDACTED))
    }

    pub(crate) fn redact_json(&self, json: Json) -> Result<Json> {
        if !self.occur_in(json.as_str()) {
            return Ok(json);
        }
        let redacted = RawValue::from_string(self.redact_strings(json.as_str()));
        redacted
            .map(Json::from)
            .or_named(names::bus::INVALID_PAYLOAD)
    }

    fn occur_in(&self, json: &str) -> bool {
        self.needles()
            .iter()
            .any(|needle| json.contains(&needle.in_json))
    }

    /// Works string by string, since a match in the raw text could span JSON's own syntax.
    fn redact_strings(&self, mut json: &str) -> String {
        let mut clean = String::with_capacity(json.len());
        while let Some(quote) = json.find('"') {
            let mut strings =
                serde_json::Deserializer::from_str(&json[quote..]).into_iter::<String>();
            let Some(Ok(text)) = strings.next() else {
                return clean;
            };
            clean.extend([&json[..=quote], &escape(&self.redact(&text)), "\""]);
            json = &json[quote + strings.byte_offset()..];
        }
        clean + json
    }

    fn needles(&self) -> RwLockReadGuard<'_, Vec<Needle>> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_placeholder(value: &str) -> bool {
    let value = value.to_ascii_lowercase();
    let words = value.strip_prefix("sk-").unwrap_or(&value);
    PLACEHOLDERS.contains(&words.replace(['-', '_', '.', ' '], "").as_str())
}

/// `text` as it stands between the quotes of a JSON string.
fn escape(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

impl FromIterator<Secret> for Secrets {
    fn from_iter<I: IntoIterator<Item = Secret>>(secrets: I) -> Self {
        let set = Self::new();
        secrets.into_iter().for_each(|secret| set.add(&secret));
        set
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}
