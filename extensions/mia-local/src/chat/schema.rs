//! JSON Schemas as a small model takes them best.

use serde_json::{Map, Value};

/// Also ends the walk through a schema that refers to itself.
const MAX_SKETCH_DEPTH: usize = 5;

/// Puts every object's required properties first, in their order, and closes it to others.
///
/// Decoding follows the order of the properties, and a model that must write a file's content
/// before its path does much worse.
pub(super) fn tightened(schema: &Value) -> Value {
    let Value::Object(keywords) = schema else {
        return schema.clone();
    };
    let entry = |(name, schema): (&String, &Value)| (name.clone(), tightened(schema));
    let mut result = Map::new();
    for (keyword, value) in keywords {
        let value = match (keyword.as_str(), value) {
            ("properties", _) => properties_of(schema).into_iter().map(entry).collect(),
            ("$defs" | "definitions", Value::Object(named)) => named.iter().map(entry).collect(),
            ("anyOf" | "oneOf" | "prefixItems", Value::Array(options)) => {
                options.iter().map(tightened).collect()
            }
            ("items" | "additionalProperties", _) => tightened(value),
            _ => value.clone(),
        };
        result.insert(keyword.clone(), value);
    }
    let is_combined = ["allOf", "anyOf", "oneOf", "$ref"]
        .iter()
        .any(|keyword| keywords.contains_key(*keyword));
    let lists_all =
        |properties: &Value| required_of(schema).all(|name| properties.get(name).is_some());
    if !is_combined && keywords.get("properties").is_some_and(lists_all) {
        result.entry("additionalProperties").or_insert(false.into());
    }
    result.into()
}

/// Leaves out optional numbers, such as offsets and time limits: the model fills them with guesses.
pub(super) fn without_optional_numbers(schema: &Value) -> Value {
    let is_number = |property: &Value| {
        matches!(
            property["type"].as_str().or(property["type"][0].as_str()),
            Some("integer" | "number")
        )
    };
    let mut result = schema.clone();
    if let Some(Value::Object(properties)) = result.get_mut("properties") {
        properties.retain(|name, property| {
            !is_number(property) || required_of(schema).any(|required| required == name)
        });
    }
    result
}

/// The required ones first.
pub(super) fn properties_of(schema: &Value) -> Vec<(&String, &Value)> {
    let mut properties: Vec<_> = schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .collect();
    properties.sort_by_cached_key(|(name, _)| {
        required_of(schema)
            .position(|required| required == *name)
            .unwrap_or(usize::MAX)
    });
    properties
}

pub(super) fn required_of(schema: &Value) -> impl Iterator<Item = &str> {
    schema["required"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
}

/// The shape of a value in few tokens, such as `{"path": string, "limit"?: integer}`.
/// References are looked up in `root`.
pub(super) fn sketch(schema: &Value, root: &Value) -> String {
    sketch_within(schema, root, MAX_SKETCH_DEPTH)
}

fn sketch_within(schema: &Value, root: &Value, depth: usize) -> String {
    let Some(depth) = depth.checked_sub(1) else {
        return "…".into();
    };
    let inner = |schema| sketch_within(schema, root, depth);
    let target = schema["$ref"]
        .as_str()
        .and_then(|target| root.pointer(target.strip_prefix('#')?));
    if let Some(target) = target {
        return inner(target);
    }
    if let Some(value) = schema.get("const") {
        return value.to_string();
    }
    if let Some(values) = schema["enum"].as_array() {
        return joined(values.iter().map(Value::to_string), " | ");
    }
    if let Some(options) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        return joined(options.iter().map(inner), " | ");
    }
    if let Some(items) = schema.get("items") {
        return format!("[{}]", inner(items));
    }
    if schema.get("properties").is_some() {
        let field = |(name, property): (&String, _)| {
            let mark = if required_of(schema).any(|required| required == name) {
                ""
            } else {
                "?"
            };
            format!("{}{mark}: {}", Value::from(name.as_str()), inner(property))
        };
        return format!(
            "{{{}}}",
            joined(properties_of(schema).into_iter().map(field), ", ")
        );
    }
    schema["type"]
        .as_str()
        .or(schema["type"][0].as_str())
        .unwrap_or("any")
        .to_owned()
}

pub(super) fn joined(parts: impl Iterator<Item = String>, separator: &str) -> String {
    parts.collect::<Vec<_>>().join(separator)
}

/// JSON with a space after each comma and colon, which is how the model saw it in training.
pub(super) fn spaced(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", joined(items.iter().map(spaced), ", ")),
        Value::Object(fields) => {
            let field = |(name, value): (&String, _)| {
                format!("{}: {}", Value::from(name.as_str()), spaced(value))
            };
            format!("{{{}}}", joined(fields.iter().map(field), ", "))
        }
        _ => value.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{sketch, tightened, without_optional_numbers};

    #[test]
    fn only_numbers_that_are_optional_are_left_out() {
        let properties = json!({"id": {"type": "integer"}, "limit": {"type": ["integer", "null"]}, "name": {"type": "string"}});
        let schema =
            without_optional_numbers(&json!({"properties": properties, "required": ["id"]}));
        assert_eq!(
            sketch(&schema, &schema),
            r#"{"id": integer, "name"?: string}"#
        );
    }

    #[test]
    fn required_properties_come_first_at_every_level() {
        let file = json!({"properties": {"append": {}, "content": {}, "path": {}}, "required": ["path", "content"]});
        let expected = r#"{"properties":{"path":{},"content":{},"append":{}},"required":["path","content"],"additionalProperties":false}"#;
        assert_eq!(tightened(&file).to_string(), expected);
        assert_eq!(
            tightened(&json!({"items": file}))["items"].to_string(),
            expected
        );
    }

    #[test]
    fn an_object_stays_open_when_its_properties_are_not_all_listed() {
        for schema in [
            json!({"type": "object"}),
            json!({"properties": {"a": {}}, "required": ["b"]}),
            json!({"properties": {"a": {}}, "additionalProperties": true}),
            json!({"properties": {"a": {}}, "allOf": [{"properties": {"b": {}}}]}),
        ] {
            assert_eq!(tightened(&schema), schema);
        }
    }

    #[test]
    fn sketches_are_short_and_end() {
        for (schema, expected) in [
            (
                json!({"properties": {"a": {"type": ["integer", "null"]}, "b": {"enum": ["x", 1]}}, "required": ["b"]}),
                r#"{"b": "x" | 1, "a"?: integer}"#,
            ),
            (json!({"items": {"$ref": "#"}}), "[[[…]]]"),
            (json!(true), "any"),
        ] {
            assert_eq!(sketch(&schema, &schema), expected);
        }
    }
}
