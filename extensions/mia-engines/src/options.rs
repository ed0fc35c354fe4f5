//! The provider options of an agent or a model.
//!
//! Every unknown key of an agent file lands among them, and after a fallback they meet another
//! provider than they were written for. So each format picks the ones that it knows, and only
//! `extraBody` is passed on unread.

use serde_json::{Map, Value};

use crate::json::merge;

#[derive(Clone, Copy)]
pub(crate) struct Options<'a>(pub(crate) &'a Map<String, Value>);

impl<'a> Options<'a> {
    /// The option `name`, whether it is written in camelCase or in snake_case.
    pub(crate) fn get(self, name: &str) -> Option<&'a Value> {
        let mut options = self.0.iter();
        options.find_map(|(key, value)| (same_name(key, name) && !value.is_null()).then_some(value))
    }

    /// Copies each of `names` that is set into `object`, spelled as in `names`.
    pub(crate) fn copy(self, names: &[&str], object: &mut Value) {
        for name in names {
            crate::json::set(object, name, self.get(name).cloned());
        }
    }

    pub(crate) fn apply_extra_body(self, body: &mut Value) {
        if let Some(patch) = self.get("extraBody").filter(|patch| patch.is_object()) {
            merge(body, patch);
        }
    }
}

pub(crate) fn same_name(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        let letters = name.bytes().filter(|&byte| byte != b'_');
        letters.map(|byte| byte.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}
