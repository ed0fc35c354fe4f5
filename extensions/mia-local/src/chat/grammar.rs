//! The grammars that replies are held to.

use std::fmt::Write;

use llguidance::Matcher;
use llguidance::api::TopLevelGrammar;
use mia_agents::{ToolCall, ToolSpec};
use mia_errors::{NamedError, Result, names};
use serde::Deserialize;
use serde_json::{Value, json};

use super::schema::{joined, tightened};
use crate::failure::broken;
use crate::model::Vocabulary;

pub(super) const CALLS_START: &str = "<tool_call>";
pub(super) const CALLS_END: &str = "</tool_call>";
const MAX_CALLS: usize = 4;

/// One JSON value that fits `schema`.
pub(super) fn answer(vocabulary: &Vocabulary, schema: &Value) -> Result<Matcher> {
    compile(
        vocabulary,
        TopLevelGrammar::from_json_schema(for_decoding(schema)),
    )
    .map_err(|cause| {
        let message = format!(
            "the embedded model cannot be held to this output schema ({cause}); simplify it"
        );
        NamedError::new(names::api::INVALID_REQUEST, message)
    })
}

/// A list of calls to `tools`, between its tags.
pub(super) fn calls(vocabulary: &Vocabulary, tools: &[&ToolSpec]) -> Result<Matcher> {
    let with_schemas = |schema_of: &dyn Fn(&ToolSpec) -> Value| {
        let list = format!("call (\", \" call){{0,{}}}", MAX_CALLS - 1);
        let choices = joined((0..tools.len()).map(|index| format!("tool_{index}")), " | ");
        let mut lark =
            format!("start: \"{CALLS_START}[\" {list} \"]{CALLS_END}\"\ncall: {choices}\n");
        for (index, tool) in tools.iter().enumerate() {
            let opening = Value::from(format!(
                "{{\"name\": {}, \"arguments\": ",
                Value::from(tool.name.as_str())
            ));
            let _ = writeln!(
                lark,
                "tool_{index}: {opening} arguments_{index} \"}}\"\narguments_{index}: %json {}",
                for_decoding(&schema_of(tool))
            );
        }
        compile(vocabulary, TopLevelGrammar::from_lark(lark))
    };
    // One odd schema must not take every tool away. The tool still checks its own arguments.
    let usable_schema = |tool: &ToolSpec| match answer(vocabulary, &tool.schema) {
        Ok(_) => arguments_of(tool),
        Err(_) => json!({"type": "object"}),
    };
    with_schemas(&arguments_of)
        .or_else(|_| with_schemas(&usable_schema))
        .map_err(broken)
}

/// Reads what the grammar of [`calls`] let through.
pub(super) fn parse_calls(text: &str) -> Result<Vec<ToolCall>> {
    #[derive(Deserialize)]
    struct Written {
        name: String,
        arguments: Value,
    }

    let list = text
        .trim_start_matches(CALLS_START)
        .trim_end_matches(CALLS_END);
    let written: Vec<Written> = serde_json::from_str(list).map_err(|error| {
        NamedError::new(
            names::agent::INVALID_RESPONSE,
            format!("the model's tool call cannot be read ({error}); reword the request"),
        )
    })?;
    Ok(written
        .into_iter()
        .map(|call| ToolCall::new(call.name, call.arguments))
        .collect())
}

fn arguments_of(tool: &ToolSpec) -> Value {
    let mut keywords = tool.schema.as_object().cloned().unwrap_or_default();
    keywords.entry("type").or_insert("object".into());
    keywords.into()
}

fn for_decoding(schema: &Value) -> Value {
    let mut schema = if schema == true {
        json!({})
    } else {
        tightened(schema)
    };
    if let Value::Object(keywords) = &mut schema {
        // Fixed spacing leaves nothing to decide between values, so those tokens cost no step.
        let options = json!({
            "item_separator": ", ",
            "key_separator": ": ",
            "whitespace_flexible": false,
            "coerce_one_of": true,
            "lenient": true,
        });
        keywords.insert("x-guidance".into(), options);
    }
    schema
}

fn compile(vocabulary: &Vocabulary, grammar: TopLevelGrammar) -> Result<Matcher, String> {
    let matcher = Matcher::new(vocabulary.parsers.create_parser(grammar));
    match matcher.get_error() {
        Some(error) => Err(error.lines().next().unwrap_or_default().to_owned()),
        None => Ok(matcher),
    }
}
