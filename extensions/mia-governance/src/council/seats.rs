//! Who sits on a council.

use std::collections::BTreeMap;

use mia_agents::ModelRef;
use mia_agents::config::{ExtensionContext, Field, Layer};

use crate::own_keys::{self, optional};

#[derive(Default)]
pub(super) struct Seat {
    pub(super) name: String,
    /// In fallback order.
    pub(super) models: Vec<ModelRef>,
    pub(super) prompt: Option<String>,
}

/// A block or an entry, and the layer that wrote it.
pub(super) type Written<'f> = (Layer, Field<'f>);

/// One preset's valid seats, in the order first written.
pub(super) fn read<'f>(
    context: &mut ExtensionContext<'_, '_>,
    blocks: &[Written<'f>],
) -> Vec<Seat> {
    let mut order = Vec::new();
    let mut written: BTreeMap<&str, Vec<Written<'f>>> = BTreeMap::new();
    for (layer, block) in blocks {
        let nested = block
            .get("councillors")
            .filter(|it| it.get("model").is_none());
        let entries = nested.as_ref().unwrap_or(block).entries();
        let entries = entries.map_err(|problem| context.warn(problem));
        // Older files named the model that wrote the synthesis as if it had a seat.
        for (name, entry) in entries.into_iter().flatten().filter(|it| it.0 != "master") {
            let entries = written.entry(name).or_default();
            order.extend(entries.is_empty().then_some(name));
            entries.push((*layer, entry));
        }
    }
    let seats = order
        .into_iter()
        .filter_map(|name| seat(context, name, written.get(name)?));
    seats.collect()
}

fn seat(
    context: &mut ExtensionContext<'_, '_>,
    name: &str,
    entries: &[Written<'_>],
) -> Option<Seat> {
    let (mut seat, mut variant, mut names_a_model) = (Seat::default(), None, false);
    for (layer, entry) in entries {
        for slip in entry.near_misses(&["model", "variant", "prompt"]) {
            context.warn(slip);
        }
        if let Some(models) = entry.get("model").filter(|it| !it.items().is_empty()) {
            seat.models = own_keys::models(context, *layer, &models);
            names_a_model = true;
        }
        let mut text = |key| optional(context, entry, &[key], Field::text).map(|it| it.1);
        variant = text("variant").or(variant);
        seat.prompt = text("prompt").map(str::to_owned).or(seat.prompt);
    }
    if !names_a_model {
        let (_, entry) = entries.last()?;
        context.warn(entry.invalid("a seat with a `model`"));
    }
    for model in &mut seat.models {
        if let (None, Some(variant)) = (model.variant(), variant) {
            *model = model.clone().with_variant(variant);
        }
    }
    seat.name = mia_runtime::text::one_line(name).into_owned();
    (!seat.models.is_empty()).then_some(seat)
}
