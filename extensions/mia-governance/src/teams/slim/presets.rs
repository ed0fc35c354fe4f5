//! Which presets are in force, and so which entries speak of each agent.

use std::collections::{BTreeMap, BTreeSet};

use mia_agents::config::{ExtensionContext, Field, Layer};
use mia_errors::{NamedError, names};

use super::overrides::Entry;
use super::{SlimFiles, key_of};

/// The name of the choice that `/preset` makes.
pub(crate) const PRESET_CHOICE: &str = "preset";
const VARIABLE: &str = "OH_MY_OPENCODE_SLIM_PRESET";

#[derive(Default)]
pub(crate) struct Presets {
    pub(crate) names: Vec<String>,
    pub(crate) active: Option<String>,
}

impl Presets {
    /// The preset with this name, if need be in another letter case.
    pub(crate) fn find(&self, name: &str) -> Option<&str> {
        let names = || self.names.iter().map(String::as_str);
        (names().find(|it| *it == name))
            .or_else(|| names().find(|it| it.eq_ignore_ascii_case(name.trim())))
    }

    pub(crate) fn expected(&self) -> String {
        let names: Vec<_> = self.names.iter().take(20).map(String::as_str).collect();
        match names.as_slice() {
            [] => "a name under `presets`, which is empty".to_owned(),
            names => format!("one of the presets: {}", names.join(", ")),
        }
    }
}

/// The presets, and each agent's entries, weakest first.
pub(super) fn resolve<'f>(
    context: &mut ExtensionContext<'_, '_>,
    files: &'f SlimFiles,
) -> (Presets, BTreeMap<String, Vec<Entry<'f>>>) {
    let mut defined: Vec<(&str, Layer, Field<'f>)> = Vec::new();
    for (layer, presets) in files.values(&["presets"]) {
        let named = entries_or_warn(context, &presets).into_iter();
        defined.extend(named.map(|(name, agents)| (name, layer, agents)));
    }
    let mut seen = BTreeSet::new();
    let names = defined.iter().map(|(name, ..)| *name);
    let mut presets = Presets {
        names: (names.filter(|it| seen.insert(*it)).map(str::to_owned)).collect(),
        active: None,
    };
    let blocks_of = |wanted: &str| -> Vec<(Layer, Field<'f>)> {
        let blocks = defined.iter().filter(|(name, ..)| *name == wanted);
        blocks.map(|(_, layer, it)| (*layer, it.clone())).collect()
    };

    let mut entries = BTreeMap::new();
    let stated = stated(context, files, &presets);
    if let Some((name, chosen_by)) = &stated {
        for (layer, agents) in blocks_of(name) {
            // The user's preset is no more trusted than whoever picked it.
            let layer = if context.trusts(*chosen_by) {
                layer
            } else {
                *chosen_by
            };
            add(context, &mut entries, layer, &agents);
        }
    }
    let running = context.choice(PRESET_CHOICE);
    let running = running.and_then(|it| presets.find(it)).map(str::to_owned);
    let mut of_running = BTreeMap::new();
    for (layer, agents) in running.iter().flat_map(|name| blocks_of(name)) {
        add(context, &mut of_running, layer, &agents);
    }
    for (key, later) in &of_running {
        if later.iter().any(|entry| entry.field.get("model").is_some()) {
            let earlier = entries.get_mut(key).into_iter().flatten();
            earlier.for_each(|entry: &mut Entry<'_>| entry.is_model_replaced = true);
        }
    }
    for (layer, agents) in files.values(&["agents"]) {
        add(context, &mut entries, layer, &agents);
    }
    for (key, later) in of_running {
        entries.entry(key).or_default().extend(later);
    }
    presets.active = running.or(stated.map(|(name, _)| name));
    (presets, entries)
}

/// The preset that the environment or the files name, and on whose word.
fn stated(
    context: &mut ExtensionContext<'_, '_>,
    files: &SlimFiles,
    presets: &Presets,
) -> Option<(String, Layer)> {
    if let Some(name) = context.env(VARIABLE).filter(|it| !it.trim().is_empty()) {
        let found = presets.find(name);
        if found.is_none() {
            let message = format!(
                "{VARIABLE} is {name:?}, but should be {}",
                presets.expected()
            );
            context.warn(NamedError::new(names::config::INVALID_FIELD, message));
        }
        return found.map(|name| (name.to_owned(), Layer::UserOpenCode));
    }
    let mut chosen: Option<(Layer, Field<'_>)> = None;
    for (layer, field) in files.values(&["preset"]) {
        match &chosen {
            _ if field.text().is_ok_and(|name| name.trim().is_empty()) => {}
            Some((by, earlier)) if context.trusts(*by) && !context.trusts(layer) => {
                if earlier.text().ok() != field.text().ok() {
                    context.hold(&field, "replace the preset that you chose");
                }
            }
            _ => chosen = Some((layer, field)),
        }
    }
    let (layer, field) = chosen?;
    let found = field.text().ok().and_then(|name| presets.find(name));
    if found.is_none() {
        context.warn(field.invalid(&presets.expected()));
    }
    found.map(|name| (name.to_owned(), layer))
}

fn add<'f>(
    context: &mut ExtensionContext<'_, '_>,
    entries: &mut BTreeMap<String, Vec<Entry<'f>>>,
    layer: Layer,
    agents: &Field<'f>,
) {
    for (name, field) in entries_or_warn(context, agents) {
        entries.entry(key_of(name)).or_default().push(Entry {
            layer,
            field,
            is_model_replaced: false,
        });
    }
}

/// An object's entries, without notes such as `"//": "…"`.
fn entries_or_warn<'f>(
    context: &mut ExtensionContext<'_, '_>,
    object: &Field<'f>,
) -> Vec<(&'f str, Field<'f>)> {
    let entries = object.entries().map_err(|error| context.warn(error));
    let mut entries = entries.unwrap_or_default();
    entries.retain(|(key, entry)| entry.is_object() || !key.starts_with(['$', '/', '_']));
    entries
}
