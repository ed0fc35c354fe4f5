use std::collections::HashMap;
use std::fmt;
use std::mem;
use std::path::Path;
use std::sync::Arc;

use mia_errors::{ErrorName, NamedError};
use mia_policy::Source;
use serde_json::Value;

/// A value, and the place where it was written. In an object, that is the line of its key.
#[derive(Clone)]
pub(crate) struct Node {
    pub kind: Kind,
    pub file: Arc<Path>,
    pub line: usize,
    /// The text before substitution. Messages show this, as the result may be a secret.
    pub written: Option<Box<str>>,
}

#[derive(Clone)]
pub(crate) enum Kind {
    Null,
    Bool(bool),
    /// As written, so that `name: 1.10` keeps its zero.
    Number(String),
    Text(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
    /// A substitution that an untrusted project may not make. It counts as unset.
    Withheld,
    /// A substitution that failed. It is an error only for whoever uses the value.
    Broken(String),
}

impl Node {
    pub(crate) fn new(kind: Kind, file: Arc<Path>, line: usize) -> Self {
        Self {
            kind,
            file,
            line,
            written: None,
        }
    }

    pub(crate) fn source(&self) -> Source {
        Source::file(&*self.file, self.line)
    }

    /// An error that points at this value's line.
    pub(crate) fn error(&self, name: ErrorName<'static>, note: impl fmt::Display) -> NamedError {
        let file = self.file.display().to_string();
        NamedError::new(name, format!("{file}:{}: {note}", self.line))
            .with("file", file)
            .with("line", self.line)
    }

    pub(crate) fn is_unset(&self) -> bool {
        matches!(self.kind, Kind::Null | Kind::Withheld)
    }

    /// An object in the same place as this value.
    pub(crate) fn object_here(&self, entries: Vec<(String, Node)>) -> Self {
        Self::new(Kind::Map(entries), self.file.clone(), self.line)
    }

    /// An object's entries, with those that share a key merged.
    pub(crate) fn merge_repeats(entries: Vec<(String, Node)>) -> Vec<(String, Node)> {
        combine(entries, |_, old, new| old.merge(new))
    }

    pub(crate) fn merge(&mut self, mut later: Node) {
        match (&mut self.kind, &mut later.kind) {
            (Kind::Map(entries), Kind::Map(more)) => {
                entries.append(more);
                *entries = Self::merge_repeats(mem::take(entries));
            }
            (_, Kind::Withheld) => {}
            _ => *self = later,
        }
    }

    pub(crate) fn to_json(&self) -> Value {
        match &self.kind {
            Kind::Null | Kind::Withheld | Kind::Broken(_) => Value::Null,
            Kind::Bool(flag) => Value::Bool(*flag),
            Kind::Number(text) => text.parse().map_or(Value::Null, Value::Number),
            Kind::Text(text) => Value::String(text.clone()),
            Kind::List(items) => items.iter().map(Self::to_json).collect(),
            Kind::Map(entries) => {
                let entries = entries
                    .iter()
                    .map(|(key, node)| (key.clone(), node.to_json()));
                Value::Object(entries.collect())
            }
        }
    }
}

/// Keeps each key once, at its first position. `repeated` folds a later value into the first.
pub(super) fn combine(
    entries: Vec<(String, Node)>,
    mut repeated: impl FnMut(&str, &mut Node, Node),
) -> Vec<(String, Node)> {
    let mut positions = HashMap::with_capacity(entries.len());
    let targets: Vec<usize> = (entries.iter())
        .map(|(key, _)| {
            let next = positions.len();
            *positions.entry(key.as_str()).or_insert(next)
        })
        .collect();
    if positions.len() == entries.len() {
        return entries;
    }
    let mut kept: Vec<(String, Node)> = Vec::new();
    for (target, (key, node)) in targets.into_iter().zip(entries) {
        match kept.get_mut(target) {
            Some((_, first)) => repeated(&key, first, node),
            None => kept.push((key, node)),
        }
    }
    kept
}
