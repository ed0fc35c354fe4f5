//! The OpenAPI document of a table of routes.

use mia_errors::NamedError;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::route::{Output, Route};

const SCHEMAS: &str = "#/components/schemas";

pub(super) fn document(table: &[Route], mount: &str) -> Value {
    let mut generator = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = SCHEMAS.into())
        .into_generator();
    let mut paths = json!({});
    for route in table {
        let method = route.operation.method.as_str().to_ascii_lowercase();
        paths[route.operation.path][method] = operation(route, &mut generator);
    }
    let mut schemas = generator.take_definitions(true);
    schemas.extend(event_schemas());
    json!({
        "openapi": "3.1.0",
        "info": { "title": "mia", "version": env!("CARGO_PKG_VERSION") },
        "servers": [{ "url": mount }],
        "security": [{ "bearer": [] }],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": { "bearer": { "type": "http", "scheme": "bearer" } },
        },
    })
}

fn operation(route: &Route, generator: &mut SchemaGenerator) -> Value {
    let input = (route.input)(generator).to_value();
    let mut operation = json!({
        "operationId": route.operation.id,
        "summary": route.operation.summary,
        "parameters": parameters(route, &input),
        "responses": {
            route.operation.status.as_str(): success(&route.output, generator),
            "default": {
                "description": "An error, with the status that goes with its name.",
                "content": { "application/json": { "schema": generator.subschema_for::<NamedError>() } },
            },
        },
    });
    if route.operation.has_body() {
        operation["requestBody"] = json!({
            "required": input.get("required").or(input.get("oneOf")).is_some(),
            "content": { "application/json": { "schema": input } },
        });
    }
    operation
}

fn parameters(route: &Route, input: &Value) -> Vec<Value> {
    let mut parameters = Vec::new();
    if route.operation.path.contains("{id}") {
        let schema = json!({ "type": "string", "minLength": 1 });
        parameters.push(json!({ "name": "id", "in": "path", "required": true, "schema": schema }));
    }
    if !route.operation.has_body() {
        for (name, schema) in input["properties"].as_object().into_iter().flatten() {
            let mut schema = schema.clone();
            // A query has no way to say `null`.
            if let Some(first) = schema["type"].get(0).cloned() {
                schema["type"] = first;
            }
            parameters.push(json!({ "name": name, "in": "query", "schema": schema }));
        }
    }
    if matches!(route.output, Output::Events) {
        parameters.push(json!({
            "name": "Last-Event-ID",
            "in": "header",
            "description": "The id of the last event received. It comes before `after`.",
            "schema": { "type": "integer", "minimum": 0 },
        }));
    }
    parameters
}

fn success(output: &Output, generator: &mut SchemaGenerator) -> Value {
    match output {
        Output::Json(schema) => json!({
            "description": "Success.",
            "content": { "application/json": { "schema": schema(generator) } },
        }),
        Output::Events => json!({
            "description": "Each `data` is an `Event`. A stored one has its `seq` as its `id`.",
            "content": { "text/event-stream": { "schema": { "type": "string" } } },
        }),
    }
}

/// The schema `Event`, and its parts under a prefix, since they were named apart from the routes' types.
fn event_schemas() -> Map<String, Value> {
    let text = crate::event_schema().to_string();
    let moved = text.replace("\"#/$defs/", &format!("\"{SCHEMAS}/Event."));
    let mut event: Map<String, Value> = serde_json::from_str(&moved).unwrap_or_default();
    event.remove("$schema");
    let mut schemas = Map::new();
    if let Some(Value::Object(parts)) = event.remove("$defs") {
        let parts = parts.into_iter();
        schemas.extend(parts.map(|(name, part)| (format!("Event.{name}"), part)));
    }
    schemas.insert("Event".to_owned(), event.into());
    schemas
}
