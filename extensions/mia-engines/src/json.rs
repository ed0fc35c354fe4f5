//! Lenient reading of what servers send, and ordered writing of what they are sent.

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

/// Reads a field that may be missing, `null` or of another type as if it were empty.
pub(crate) trait Lenient {
    fn text(&self) -> &str;
    fn list(&self) -> &[Value];
    fn count(&self) -> u64;
}

impl Lenient for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn list(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn count(&self) -> u64 {
        self.as_u64().unwrap_or_default()
    }
}

/// Sets a field of an object, if there is a value for it.
pub(crate) fn set(object: &mut Value, key: &str, value: Option<impl Into<Value>>) {
    if let (Value::Object(fields), Some(value)) = (object, value) {
        fields.insert(key.to_owned(), value.into());
    }
}

/// Applies a JSON merge patch (RFC 7386): objects merge, and `null` removes a field.
pub(crate) fn merge(target: &mut Value, patch: &Value) {
    let (Value::Object(fields), Value::Object(changes)) = (&mut *target, patch) else {
        return target.clone_from(patch);
    };
    for (key, change) in changes {
        if change.is_null() {
            fields.remove(key);
        } else {
            merge(fields.entry(key).or_insert(Value::Null), change);
        }
    }
}

/// `value` as text, with the `properties` of each schema in it in the order of its `required`.
///
/// Models write fields in the order that they are given, and llama.cpp's grammars force it. A small
/// model that must write a file's `content` before its `path` loses its way.
pub(crate) fn to_text(value: &Value) -> String {
    to_text_starting_with(value, &[])
}

/// Like [`to_text`], with the keys named in `first` ahead of the others.
pub(crate) fn to_text_starting_with(value: &Value, first: &[Value]) -> String {
    serde_json::to_string(&Ordered { value, first }).unwrap_or_default()
}

/// The fields named in `first`, and then the others by name. Sorting keeps the result the same
/// whether or not some crate in the build turns on `serde_json/preserve_order`.
pub(crate) fn in_order<'a>(
    fields: &'a Map<String, Value>,
    first: &[Value],
) -> Vec<(&'a String, &'a Value)> {
    let mut fields: Vec<_> = fields.iter().collect();
    fields.sort_by_cached_key(|&(key, _)| {
        let rank = first.iter().position(|name| name == key);
        (rank.unwrap_or(usize::MAX), key)
    });
    fields
}

struct Ordered<'a> {
    value: &'a Value,
    first: &'a [Value],
}

impl Serialize for Ordered<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.value {
            Value::Array(items) => {
                serializer.collect_seq(items.iter().map(|value| Ordered { value, first: &[] }))
            }
            Value::Object(fields) => {
                let fields = in_order(fields, self.first).into_iter();
                serializer.collect_map(fields.map(|(key, value)| {
                    let first = match key.as_str() {
                        "properties" => self.value["required"].list(),
                        _ => &[],
                    };
                    (key, Ordered { value, first })
                }))
            }
            scalar => scalar.serialize(serializer),
        }
    }
}
