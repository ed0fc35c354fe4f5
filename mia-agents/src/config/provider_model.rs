//! The entries under a provider's `models`, in the spellings of OpenCode 1 and 2.

use mia_errors::Result;
use serde_json::{Map, Value};

use super::Field;
use super::pass::Pass;
use super::settings::optional;

/// What a config says of one model.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ModelConfig {
    /// The id to send to the provider.
    pub id: String,
    /// The size of the context, in tokens.
    pub context_limit: Option<u32>,
    /// The longest reply, in tokens.
    pub output_limit: Option<u32>,
    /// Whether it can look at images, if `modalities`, `capabilities` or `attachment` says.
    pub sees_images: Option<bool>,
    /// The price.
    pub cost: Option<ModelCost>,
    /// Options for the provider.
    pub options: Map<String, Value>,
    /// Further options for each variant, by its name.
    pub variants: Map<String, Value>,
}

/// Prices in US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ModelCost {
    /// For input.
    pub input: f64,
    /// For output.
    pub output: f64,
    /// For input that is read from the cache.
    pub cache_read: Option<f64>,
    /// For input that is written to the cache.
    pub cache_write: Option<f64>,
}

impl ModelConfig {
    pub(super) fn read(pass: &mut Pass<'_>, name: &str, entry: &Field<'_>) -> Self {
        let mut limit = |key| {
            let tokens = optional(pass, &entry.get("limit")?, key, |it| {
                it.whole_number(0..=u32::MAX)
            });
            tokens.filter(|tokens| *tokens > 0)
        };
        let id = entry
            .get_any(&["modelID", "id"])
            .and_then(|id| id.text().ok());
        Self {
            context_limit: limit("context"),
            output_limit: limit("output"),
            id: id.unwrap_or(name).to_owned(),
            cost: optional(pass, entry, "cost", cost),
            sees_images: sees_images(entry),
            options: options(entry),
            variants: entry
                .get("variants")
                .map(|it| variants(&it))
                .unwrap_or_default(),
        }
    }
}

fn sees_images(entry: &Field<'_>) -> Option<bool> {
    let inputs = |key| entry.get(key)?.get("input").filter(Field::is_list);
    match inputs("modalities").or_else(|| inputs("capabilities")) {
        Some(kinds) => Some(
            kinds
                .items()
                .iter()
                .any(|it| it.text().is_ok_and(|it| it == "image")),
        ),
        None => entry.get("attachment")?.to_json().as_bool(),
    }
}

fn object(field: Option<Field<'_>>) -> Map<String, Value> {
    match field.map(|it| it.to_json()) {
        Some(Value::Object(object)) => object,
        _ => Map::new(),
    }
}

fn options(entry: &Field<'_>) -> Map<String, Value> {
    let mut options = object(entry.get_any(&["options", "settings"]));
    options.extend(
        entry
            .get("body")
            .map(|body| ("extraBody".to_owned(), body.to_json())),
    );
    options
}

fn variants(field: &Field<'_>) -> Map<String, Value> {
    if !field.is_list() {
        return object(Some(field.clone()));
    }
    let variant =
        |it: &Field<'_>| Some((it.get("id")?.text().ok()?.to_owned(), options(it).into()));
    field.items().iter().filter_map(variant).collect()
}

/// Of a list of price tiers, the first is the plain price.
fn cost(field: &Field<'_>) -> Result<ModelCost> {
    let tier = field.items().into_iter().next().filter(Field::is_object);
    let tier = tier.ok_or_else(|| field.invalid("an object with `input` and `output`"))?;
    let price = |price: Option<Field<'_>>| price.map(|it| it.number(0.0..=f64::MAX)).transpose();
    let cached = |flat, nested| price(tier.get(flat).or_else(|| tier.get("cache")?.get(nested)));
    Ok(ModelCost {
        input: price(tier.get("input"))?.unwrap_or_default(),
        output: price(tier.get("output"))?.unwrap_or_default(),
        cache_read: cached("cache_read", "read")?,
        cache_write: cached("cache_write", "write")?,
    })
}
