//! Stand-ins for what changes from run to run.
//!
//! Folders and ids get a name each, such as `<<root>>` or `<<id2>>`. A reply that repeats one is
//! stored with that name, and replayed with the value that the name has then.

use std::path::Path;

use mia_runtime::Secrets;
use serde_json::Value;

use crate::Context;

const UUID: &str = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
/// In a shape, `9` is any digit and `x` any hexadecimal one. The longer come first.
const DATES: [&str; 3] = ["9999-99-99T99:99:99", "9999-99-99 99:99:99", "9999-99-99"];

pub(crate) struct Masks {
    /// Each value with its stand-in.
    known: Vec<(String, String)>,
    temporary_folders: Vec<String>,
    secrets: Secrets,
}

impl Masks {
    pub(super) fn of(cx: &Context) -> Self {
        let text = |path: &Path| {
            let text = path.to_str().filter(|_| path.parent().is_some())?;
            Some(text.trim_end_matches(['/', '\\']).to_owned())
        };
        let folders = [
            (Some(cx.workspace().root()), "<<root>>"),
            (Some(cx.config().root()), "<<project>>"),
            (cx.workspace().home(), "<<home>>"),
        ];
        let known = folders
            .into_iter()
            .filter_map(|(path, name)| Some((text(path?)?, name.to_owned())));
        let platform = (
            format!("Platform: {}", std::env::consts::OS),
            "Platform: <<platform>>".to_owned(),
        );
        let temporary = std::env::temp_dir();
        let spellings = temporary.canonicalize().into_iter().chain([temporary]);
        Self {
            known: known.chain([platform]).collect(),
            temporary_folders: spellings.filter_map(|path| text(&path)).collect(),
            secrets: cx.agents().log().secrets().clone(),
        }
    }

    /// Hides dates, known values and new ones, which become known.
    pub(super) fn hide_in_request(&mut self, text: &str) -> String {
        replace_words(&self.secrets.clone().redact(text), |rest| {
            let known = self.known_at(rest);
            let is_longer =
                |&(length, _): &(usize, _)| known.as_ref().is_none_or(|(known, _)| length > *known);
            let Some((length, kind)) = self.generated_at(rest).filter(is_longer) else {
                return known.or_else(|| Some((date_at(rest)?, "<<date>>".to_owned())));
            };
            let earlier = self
                .known
                .iter()
                .filter(|(_, name)| name[2..].starts_with(kind))
                .count();
            let name = format!("<<{kind}{}>>", earlier + 1);
            self.known.push((rest[..length].to_owned(), name.clone()));
            Some((length, name))
        })
    }

    /// Hides only what the request held, since nothing else could be put back.
    pub(super) fn hide_in_reply(&self, text: &str) -> String {
        replace_words(&self.secrets.redact(text), |rest| self.known_at(rest))
    }

    pub(crate) fn restore(&self, value: &mut Value) {
        rewrite_strings(value, &mut |text| {
            let known = self.known.iter();
            known.fold(text.to_owned(), |text, (value, name)| {
                text.replace(name, value)
            })
        });
    }

    /// The length and stand-in of the longest known value that `text` starts with.
    fn known_at(&self, text: &str) -> Option<(usize, String)> {
        let is_here = |value: &str| {
            text.strip_prefix(value)
                .is_some_and(|after| name_length(after) == 0)
        };
        // Of equals, `max_by_key` takes the last.
        let here = self.known.iter().rev().filter(|(value, _)| is_here(value));
        here.max_by_key(|(value, _)| value.len())
            .map(|(value, name)| (value.len(), name.clone()))
    }

    /// The length and kind of the temporary folder or id that `text` starts with.
    fn generated_at(&self, text: &str) -> Option<(usize, &'static str)> {
        let folder = self.temporary_folders.iter().find_map(|parent| {
            let inside = text.strip_prefix(parent)?.strip_prefix(['/', '\\'])?;
            let name = &inside[..name_length(inside)];
            let looks_random = name.contains("tmp") || name.contains(|c: char| c.is_ascii_digit());
            looks_random.then_some(parent.len() + 1 + name.len())
        });
        folder
            .map(|length| (length, "temp"))
            .or_else(|| Some((id_at(text)?, "id")))
    }
}

/// The length of the file name that `text` starts with. A full stop at its end is the sentence's.
fn name_length(text: &str) -> usize {
    let end = text.find(|c: char| !c.is_alphanumeric() && !matches!(c, '.' | '_' | '-'));
    text[..end.unwrap_or(text.len())]
        .trim_end_matches('.')
        .len()
}

/// The length of a UUID, or of a short prefix, an underscore and a long random part.
fn id_at(text: &str) -> Option<usize> {
    let run = |text: &str, test: fn(&u8) -> bool| text.bytes().take_while(test).count();
    let prefix = run(text, u8::is_ascii_lowercase);
    let Some(tail) = text[prefix..]
        .strip_prefix('_')
        .filter(|_| (2..=8).contains(&prefix))
    else {
        return has_shape(text, UUID).then_some(UUID.len());
    };
    let random = &tail[..run(tail, u8::is_ascii_alphanumeric)];
    (random.len() >= 16 && random.contains(|c: char| c.is_ascii_digit()))
        .then_some(prefix + 1 + random.len())
}

fn date_at(text: &str) -> Option<usize> {
    let length = DATES
        .into_iter()
        .find(|shape| has_shape(text, shape))?
        .len();
    let fraction = text[length..]
        .strip_prefix('.')
        .map(|rest| rest.bytes().take_while(u8::is_ascii_digit).count());
    Some(
        length
            + fraction
                .filter(|&digits| digits > 0)
                .map_or(0, |digits| digits + 1),
    )
}

fn has_shape(text: &str, shape: &str) -> bool {
    let fits = |(byte, wanted): (u8, u8)| match wanted {
        b'9' => byte.is_ascii_digit(),
        b'x' => byte.is_ascii_hexdigit(),
        _ => byte == wanted,
    };
    text.len() >= shape.len() && text.bytes().zip(shape.bytes()).all(fits)
}

/// Offers `replace` each place where no word is under way. It gives a length, and what goes there.
fn replace_words(
    mut rest: &str,
    mut replace: impl FnMut(&str) -> Option<(usize, String)>,
) -> String {
    let mut done = String::with_capacity(rest.len());
    while let Some(next) = rest.chars().next() {
        let is_in_word = done.ends_with(char::is_alphanumeric);
        let length = match (!is_in_word).then(|| replace(rest)).flatten() {
            Some((length, stand_in)) => {
                done.push_str(&stand_in);
                length
            }
            None => {
                done.push(next);
                next.len_utf8()
            }
        };
        rest = &rest[length..];
    }
    done
}

/// Rewrites every string in `value`, keys included.
pub(super) fn rewrite_strings(value: &mut Value, rewrite: &mut dyn FnMut(&str) -> String) {
    match value {
        Value::String(text) => *text = rewrite(text),
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| rewrite_strings(item, rewrite)),
        Value::Object(fields) => {
            for (key, mut field) in std::mem::take(fields) {
                let key = rewrite(&key);
                rewrite_strings(&mut field, rewrite);
                fields.insert(key, field);
            }
        }
        _ => {}
    }
}
