//! Layers of rules, compiled into one [`Table`] for each permission.

mod index;
mod patterns;
mod table;

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, PoisonError, RwLock};

pub(crate) use patterns::{Space, wildcards};
pub(crate) use table::{Ruling, Table};

use crate::Rule;
use crate::workspace::Anchors;

/// Permission names can come from a model, so the cache of tables must not grow without end.
const MAX_TABLES: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LayerKind {
    Defaults,
    File,
    Limits,
    Plain,
}

/// A rule's place in its [`RuleSet`].
pub(crate) type RuleId = usize;

/// The rules of one builder.
pub(crate) struct RuleSet {
    rules: Arc<[Arc<Rule>]>,
    layers: Vec<(LayerKind, Range<RuleId>)>,
    pub(crate) guard: bool,
    tables: RwLock<BTreeMap<String, Vec<Arc<Table>>>>,
}

impl RuleSet {
    pub(crate) fn new(layers: impl Iterator<Item = (LayerKind, Vec<Rule>)>, guard: bool) -> Self {
        let mut rules = Vec::new();
        let mut ranges: Vec<(LayerKind, Range<RuleId>)> = Vec::new();
        for (kind, layer) in layers {
            let start = rules.len();
            rules.extend(layer.into_iter().map(Arc::new));
            match ranges.last_mut() {
                Some((LayerKind::Plain, last)) if kind == LayerKind::Plain => {
                    last.end = rules.len()
                }
                _ => ranges.push((kind, start..rules.len())),
            }
        }
        Self {
            rules: rules.into(),
            layers: ranges,
            guard,
            tables: RwLock::default(),
        }
    }

    pub(crate) fn rules(&self) -> &[Arc<Rule>] {
        &self.rules
    }

    pub(crate) fn is_limit(&self, rule: RuleId) -> bool {
        let mut layers = self.layers.iter();
        layers.any(|(kind, range)| *kind == LayerKind::Limits && range.contains(&rule))
    }

    /// The table of a canonical permission. With `anchors`, its patterns are read as paths.
    pub(crate) fn table(&self, permission: &str, anchors: Option<&Arc<Anchors>>) -> Arc<Table> {
        let tables = self.tables.read().unwrap_or_else(PoisonError::into_inner);
        let mut known = tables.get(permission).into_iter().flatten();
        if let Some(table) = known.find(|table| table.anchors.as_ref() == anchors) {
            return Arc::clone(table);
        }
        drop(tables);
        let table = Arc::new(Table::new(self, permission, anchors.cloned()));
        let mut tables = self.tables.write().unwrap_or_else(PoisonError::into_inner);
        if tables.values().map(Vec::len).sum::<usize>() >= MAX_TABLES {
            tables.clear();
        }
        let known = tables.entry(permission.to_owned()).or_default();
        known.push(Arc::clone(&table));
        table
    }
}

impl fmt::Debug for RuleSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut set = f.debug_struct("RuleSet");
        set.field("rules", &self.rules).field("guard", &self.guard);
        set.finish_non_exhaustive()
    }
}
