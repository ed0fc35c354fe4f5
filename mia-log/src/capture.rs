//! Turns a macro's arguments into `tracing` values.
//!
//! The macro calls `capture` on `&&&&Capture(&value)`. Method lookup strips one `&` at a time, so the
//! first of the traits below that fits the value's type is used.

use std::borrow::Borrow;
use std::error::Error;

use mia_errors::NamedError;
use serde::Serialize;
use tracing::field::{DisplayValue, Empty, Value, display};

use crate::Log;

/// One field's value.
#[derive(Debug)]
pub struct Capture<'a, T: ?Sized>(pub &'a T);

/// A `NamedError` gives its message, and adds `errorName` and its metadata.
pub trait AsNamed<'a> {
    /// The value for `tracing`.
    fn capture(&self, key: &'static str, fields: &mut RuntimeFields<'_>) -> &'a str;
}

impl<'a, T: Borrow<NamedError>> AsNamed<'a> for &&&Capture<'a, T> {
    fn capture(&self, _: &'static str, fields: &mut RuntimeFields<'_>) -> &'a str {
        let error: &NamedError = self.0.borrow();
        fields.add_unless_given("errorName", &error.name().as_str());
        for (key, value) in error.metadata() {
            fields.add_unless_given(key, value);
        }
        error.message()
    }
}

/// Numbers, booleans and text go through as they are.
pub trait AsNative<'a, T: ?Sized> {
    /// The value for `tracing`.
    fn capture(&self, key: &'static str, fields: &mut RuntimeFields<'_>) -> &'a T;
}

impl<'a, T: Value + ?Sized> AsNative<'a, T> for &&Capture<'a, T> {
    #[inline]
    fn capture(&self, _: &'static str, _: &mut RuntimeFields<'_>) -> &'a T {
        self.0
    }
}

/// Any other error gives its message.
pub trait AsError<'a, T: Error + ?Sized> {
    /// The value for `tracing`.
    fn capture(&self, key: &'static str, fields: &mut RuntimeFields<'_>) -> DisplayValue<&'a T>;
}

impl<'a, T: Error + ?Sized> AsError<'a, T> for &Capture<'a, T> {
    fn capture(&self, _: &'static str, _: &mut RuntimeFields<'_>) -> DisplayValue<&'a T> {
        display(self.0)
    }
}

/// Everything else keeps its JSON type by joining the run-time fields.
pub trait AsJson {
    /// The value for `tracing`.
    fn capture(&self, key: &'static str, fields: &mut RuntimeFields<'_>) -> Empty;
}

impl<T: Serialize + ?Sized> AsJson for Capture<'_, T> {
    fn capture(&self, key: &'static str, fields: &mut RuntimeFields<'_>) -> Empty {
        fields.added.push((key.to_owned(), to_json(self.0)));
        Empty
    }
}

/// The fields of one record that `tracing` cannot carry one by one.
#[derive(Debug)]
pub struct RuntimeFields<'a> {
    log: &'a Log,
    /// The keys written in the call. They win over metadata, which wins over bound fields.
    given: &'static [&'static str],
    added: Vec<(String, String)>,
}

impl<'a> RuntimeFields<'a> {
    /// Starts with the fields bound to `log`.
    #[inline]
    pub fn new(log: &'a Log, given: &'static [&'static str]) -> Self {
        Self {
            log,
            given,
            added: Vec::new(),
        }
    }

    /// All of them as one JSON object, if there are any.
    pub fn to_json(&self) -> Option<String> {
        let bound = self.log.bound().iter().filter(|(key, _)| !self.has(key));
        let mut object = String::new();
        for (key, value) in bound.chain(&self.added) {
            let before = if object.is_empty() { "{" } else { "," };
            object.extend([before, &to_json(key), ":", value]);
        }
        (!object.is_empty()).then(|| object + "}")
    }

    fn add_unless_given(&mut self, key: &str, value: &impl Serialize) {
        if !self.has(key) {
            self.added.push((key.to_owned(), to_json(value)));
        }
    }

    fn has(&self, key: &str) -> bool {
        self.given.contains(&key) || self.added.iter().any(|(added, _)| added == key)
    }
}

pub(crate) fn to_json(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).unwrap_or_else(|error| {
        serde_json::Value::from(format!("(not representable: {error})")).to_string()
    })
}
