//! JSON Schemas, cut down to what a provider takes. Whatever is cut moves into the description, so
//! the model still reads it; the host's own check of the reply uses the whole schema.

use serde_json::{Map, Value, json};

use crate::json::{Lenient, in_order, merge, to_text};

/// Keywords that tell a model nothing.
const NOISE: [&str; 4] = ["$schema", "$comment", "$id", "title"];

/// A tool's schema with the root that all providers insist on: an object with `properties`.
pub(crate) fn of_arguments(schema: &Value) -> Value {
    let mut root = schema.as_object().cloned().unwrap_or_default();
    root.remove("$schema");
    root.insert("type".into(), "object".into());
    // OpenAI and Anthropic refuse a union at the root, so its members' fields become optional ones.
    let mut properties = json!({});
    for keyword in ["allOf", "anyOf", "oneOf"] {
        let Some(members) = root.remove(keyword) else {
            continue;
        };
        for (name, field) in members
            .list()
            .iter()
            .filter_map(|m| m["properties"].as_object())
            .flatten()
        {
            properties[name] = match properties[name].take() {
                Value::Null => field.clone(),
                earlier if earlier == *field => earlier,
                earlier => json!({"anyOf": [earlier, field]}),
            };
        }
        describe(&mut root, &json!({keyword: members}));
    }
    if let Some(own @ Value::Object(_)) = root.get("properties") {
        merge(&mut properties, own);
    }
    root.insert("properties".into(), properties);
    root.into()
}

/// The schema for Gemini's `parametersJsonSchema` and `responseJsonSchema`.
pub(crate) fn for_gemini(schema: &Value) -> Value {
    rewrite(schema, &mut |node| {
        if node.contains_key("$ref") {
            return node.retain(|keyword, _| keyword.starts_with('$'));
        }
        if let Some(only) = node.remove("const") {
            node.insert("enum".into(), json!([only]));
        }
        keep(node, |keyword, value| match keyword {
            "enum" => value.list().iter().all(|v| v.is_string() || v.is_number()),
            "format" => matches!(value.text(), "date-time" | "date" | "time"),
            "$defs"
            | "$anchor"
            | "type"
            | "items"
            | "prefixItems"
            | "minItems"
            | "maxItems"
            | "minimum"
            | "maximum"
            | "anyOf"
            | "properties"
            | "additionalProperties"
            | "required" => true,
            _ => false,
        });
        let Some(Value::Object(properties)) = node.get("properties") else {
            return;
        };
        let required = node.get("required").map_or(&[][..], Lenient::list);
        let order: Value = in_order(properties, required)
            .into_iter()
            .map(|(name, _)| name.as_str())
            .collect();
        let known = required
            .iter()
            .filter(|name| properties.contains_key(name.text()));
        let known: Value = known.cloned().collect();
        node.extend([
            ("propertyOrdering".into(), order),
            ("required".into(), known),
        ]);
    })
}

/// The schema for Anthropic's structured output, which closes every object. `None` if that would
/// change its meaning: it holds a map, or a value of any type.
pub(crate) fn for_anthropic(schema: &Value) -> Option<Value> {
    const FORMATS: [&str; 10] = [
        "date-time",
        "time",
        "date",
        "duration",
        "email",
        "hostname",
        "uri",
        "ipv4",
        "ipv6",
        "uuid",
    ];
    let mut is_faithful = true;
    let strict = rewrite(schema, &mut |node| {
        let kind = node.get("type").unwrap_or(&Value::Null);
        let is_object = kind == "object" || kind.list().iter().any(|kind| kind == "object");
        let is_typed = ["type", "$ref", "anyOf", "allOf", "enum", "const"]
            .iter()
            .any(|k| node.contains_key(*k));
        let is_closed = node.get("additionalProperties") == Some(&Value::Bool(false));
        is_faithful &= is_typed && (!is_object || is_closed || node.contains_key("properties"));
        keep(node, |keyword, value| match keyword {
            "format" => FORMATS.contains(&value.text()),
            "minItems" => value.count() <= 1,
            "$defs"
            | "$ref"
            | "type"
            | "enum"
            | "const"
            | "anyOf"
            | "allOf"
            | "items"
            | "properties"
            | "additionalProperties"
            | "required" => true,
            _ => false,
        });
        if is_object {
            node.insert("additionalProperties".into(), false.into());
        }
    });
    is_faithful.then_some(strict)
}

/// Applies `change` to each subschema, innermost first, in one spelling: `$defs` and `anyOf`.
fn rewrite(schema: &Value, change: &mut dyn FnMut(&mut Map<String, Value>)) -> Value {
    let mut node = Map::new();
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let keyword = match keyword.as_str() {
            "definitions" => "$defs",
            "oneOf" if schema["anyOf"].is_null() => "anyOf",
            other => other,
        };
        let value = match (keyword, value) {
            ("properties" | "$defs", Value::Object(named)) => named
                .iter()
                .map(|(name, schema)| (name.clone(), rewrite(schema, change)))
                .collect(),
            ("anyOf" | "allOf" | "prefixItems" | "items", Value::Array(members)) => members
                .iter()
                .map(|schema| rewrite(schema, change))
                .collect(),
            ("items", Value::Object(_) | Value::Bool(true))
            | ("additionalProperties", Value::Object(_)) => rewrite(value, change),
            ("$ref", Value::String(target)) => target.replace("#/definitions/", "#/$defs/").into(),
            _ => value.clone(),
        };
        node.insert(keyword.to_owned(), value);
    }
    // An `allOf` of one is how older generators put a description beside a reference.
    if let Some([Value::Object(only)]) = node.get("allOf").map(Lenient::list) {
        let inner = only.clone();
        node.remove("allOf");
        for (keyword, value) in inner {
            node.entry(keyword).or_insert(value);
        }
    }
    change(&mut node);
    node.into()
}

fn keep(node: &mut Map<String, Value>, is_taken: impl Fn(&str, &Value) -> bool) {
    let mut cut = Map::new();
    node.retain(|keyword, value| {
        let stays = keyword == "description" || is_taken(keyword, value);
        if !stays && !NOISE.contains(&keyword.as_str()) && keyword != "propertyOrdering" {
            cut.insert(keyword.clone(), value.take());
        }
        stays
    });
    if !cut.is_empty() {
        describe(node, &cut.into());
    }
}

fn describe(node: &mut Map<String, Value>, cut: &Value) {
    let before = node.get("description").map_or("", Lenient::text);
    let description = format!("{before} {}", to_text(cut));
    node.insert("description".into(), description.trim_start().into());
}
