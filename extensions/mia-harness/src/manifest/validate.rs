//! Judging a frontmatter: by the schema, then by the rules that a schema cannot state.

use std::collections::HashSet;
use std::sync::LazyLock;

use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{ValidationError, Validator};
use serde_json::Value;

use super::format::{Definition, OtherKeys};
use super::problems::{MOST_PROBLEMS, Problems, place_of, suggestion};

/// Finding a resolver's input walks the lists and objects above it, once for each reference.
const MOST_VALUES: usize = 10_000;
pub(crate) const A_REFERENCE: &str = "a text, `{$ref: NAME}` or `{$resolver: NAME, input: …}`";

pub(super) static SCHEMA: LazyLock<Value> =
    LazyLock::new(|| schemars::schema_for!(Definition).to_value());
static VALIDATOR: LazyLock<Result<Validator, String>> =
    LazyLock::new(|| jsonschema::validator_for(&SCHEMA).map_err(|error| error.to_string()));

pub(super) fn check(frontmatter: &Value, problems: &mut Problems<'_>) {
    if frontmatter.as_object().is_some_and(|keys| keys.is_empty()) {
        let message = "there is no frontmatter: a manifest is YAML between two `---` lines at the very top of the file";
        return problems.add("", message);
    }
    if count_values(frontmatter) > MOST_VALUES {
        let message = "it holds more than 10,000 values; have the host register the long parts";
        return problems.add("", message);
    }
    match &*VALIDATOR {
        Ok(validator) => {
            for error in validator.iter_errors(frontmatter).take(MOST_PROBLEMS) {
                explain(&error, problems);
            }
        }
        Err(cause) => problems.add("", format!("cannot be checked: {cause}")),
    }
    let modes = unique_ids(frontmatter, "modes", problems);
    unique_ids(frontmatter, "subagents", problems);
    for (index, mode) in items(frontmatter, "modes").iter().enumerate() {
        if let Some(next) = mode["transitionsTo"].as_str()
            && !modes.contains(next)
        {
            let hint = suggestion(next, modes.iter().copied());
            let place = format!("/modes/{index}/transitionsTo");
            problems.add(&place, format!("names no mode of this harness{hint}"));
        }
        if mode.get("tools").is_some() && mode.get("additionalTools").is_some() {
            let message = "cannot stand beside `tools`, which replaces every tool; keep one";
            problems.add(&format!("/modes/{index}/additionalTools"), message);
        }
    }
}

fn count_values(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(count_values).sum(),
        Value::Object(keys) => keys.values().map(count_values).sum(),
        _ => 0,
    }
}

fn items<'v>(frontmatter: &'v Value, key: &str) -> &'v [Value] {
    frontmatter[key].as_array().map_or(&[], Vec::as_slice)
}

fn unique_ids<'v>(frontmatter: &'v Value, key: &str, problems: &mut Problems) -> HashSet<&'v str> {
    let mut ids = HashSet::new();
    for (index, item) in items(frontmatter, key).iter().enumerate() {
        if item["id"].as_str().is_some_and(|id| !ids.insert(id)) {
            let message = "is the id of an earlier one too; give each its own";
            problems.add(&format!("/{key}/{index}/id"), message);
        }
    }
    ids
}

/// Values are left out, since a resolver's input may be a secret.
fn explain(error: &ValidationError<'_>, problems: &mut Problems<'_>) {
    let place = error.instance_path().as_str();
    let message = match error.kind() {
        Kind::Required { property } => {
            let key = property.as_str().unwrap_or_default();
            let message = format!("is missing{}", example(key));
            return problems.add(&place_of(place, key), message);
        }
        Kind::AdditionalProperties { unexpected } => {
            let holder = match place {
                "/models" => Some("Models"),
                "/extensions" => Some("Extensions"),
                _ => None,
            };
            for key in unexpected.iter().take(MOST_PROBLEMS) {
                let hint = suggestion(key, keys_of(holder));
                problems.add(&place_of(place, key), format!("is not a known key{hint}"));
            }
            return;
        }
        Kind::AnyOf { .. } if place.ends_with("/tools") && error.instance().is_array() => {
            "cannot be a list; write `{$resolver: mia.tools, input: [NAME, …]}`".to_owned()
        }
        Kind::AnyOf { .. } => format!("should be {A_REFERENCE}"),
        Kind::Enum { .. } => "should be true, false or `required`".to_owned(),
        Kind::Constant { expected_value } => format!("should be {expected_value}"),
        _ if place == "/version" => "should be three numbers, such as 1.0.0".to_owned(),
        _ if place == "/id" => {
            "should be lower-case letters, digits and hyphens, a letter first".to_owned()
        }
        _ => error.masked_with("the value").to_string(),
    };
    problems.add(place, message);
}

fn example(key: &str) -> String {
    let value = match key {
        "spec" => "harness/v1",
        "version" => "1.0.0",
        "storage" => "{$ref: mia.store}",
        "models" => "{resolver: {$ref: mia.models}}",
        "resolver" => "{$ref: mia.models}",
        "agent" => "build",
        "model" => "{$ref: mia.model}",
        _ => return String::new(),
    };
    format!("; add one, such as `{key}: {value}`")
}

/// The keys of one of the schema's definitions, or of its top.
fn keys_of(definition: Option<&str>) -> impl Iterator<Item = &'static str> + use<> {
    let top: &'static Value = &SCHEMA;
    let schema = definition.map_or(top, |name| &top["$defs"][name]);
    let properties = schema["properties"].as_object().into_iter();
    properties.flat_map(|keys| keys.keys().map(String::as_str))
}

/// The format allows any further key in these places, so a slip there cannot be an error.
pub(super) fn note_unread_keys(definition: &Definition, doubts: &mut Problems<'_>) {
    let mut note = |place: String, holder: &str, other: &OtherKeys| {
        for key in other.keys().take(MOST_PROBLEMS) {
            let hint = suggestion(key, keys_of(Some(holder)));
            doubts.add(&place_of(&place, key), format!("has no effect{hint}"));
        }
    };
    for (index, mode) in definition.modes.iter().enumerate() {
        let place = format!("/modes/{index}");
        note(format!("{place}/prompt"), "Prompt", &mode.prompt.other);
        note(
            format!("{place}/builtins"),
            "Builtins",
            &mode.builtins.other,
        );
        note(place, "Mode", &mode.other);
    }
    for (index, subagent) in definition.subagents.iter().enumerate() {
        let place = format!("/subagents/{index}");
        note(format!("{place}/prompt"), "Prompt", &subagent.prompt.other);
        note(place, "Subagent", &subagent.other);
    }
}
