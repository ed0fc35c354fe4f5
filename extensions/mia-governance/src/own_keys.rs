//! Keys that stand at the top of a config, or inside its governance block.

use mia_agents::ModelRef;
use mia_agents::config::{ExtensionContext, Field, Layer};
use mia_errors::Result;

/// Each layer's values for `key`, weakest first.
pub(crate) fn values<'p>(context: &ExtensionContext<'p, '_>, key: &str) -> Vec<(Layer, Field<'p>)> {
    let sections = context.sections(&[key, "lazyopencode", "governance"]);
    let values = sections.into_iter().filter_map(|(layer, section)| {
        match section.path().eq_ignore_ascii_case(key) {
            true => Some((layer, section)),
            false => Some((layer, section.get(key)?)),
        }
    });
    values.collect()
}

/// The value under the first of `keys` that is set. An invalid one is a warning, and counts as unset.
pub(crate) fn optional<'f, T>(
    context: &mut ExtensionContext<'_, '_>,
    holder: &Field<'f>,
    keys: &[&str],
    read: impl FnOnce(&Field<'f>) -> Result<T>,
) -> Option<(Field<'f>, T)> {
    let field = keys.iter().find_map(|key| holder.get(key))?;
    let value = read(&field).map_err(|problem| context.warn(problem)).ok()?;
    Some((field, value))
}

/// A model, or a list in fallback order, without those that are invalid or that `layer` may not name.
pub(crate) fn models(
    context: &mut ExtensionContext<'_, '_>,
    layer: Layer,
    field: &Field<'_>,
) -> Vec<ModelRef> {
    let admitted = field.items().into_iter().filter_map(|item| {
        let model = item.model().map_err(|problem| context.warn(problem)).ok()?;
        context.admits_model(layer, &item).then_some(model)
    });
    admitted.collect()
}

/// Warns if `object` is none, and of each key that is a near miss of one in `known`.
pub(crate) fn check(context: &mut ExtensionContext<'_, '_>, object: &Field<'_>, known: &[&str]) {
    let problems = object.entries().err().into_iter();
    for problem in problems.chain(object.near_misses(known)) {
        context.warn(problem);
    }
}

/// The JSON Schema of what [`models`] reads.
pub(crate) fn models_schema(description: &str) -> serde_json::Value {
    serde_json::json!({ "description": description, "type": ["string", "object", "array"] })
}
