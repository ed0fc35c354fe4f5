//! Answers that must be JSON of a given shape.

use std::fmt;
use std::sync::Arc;

use mia_errors::{NamedError, Result, names, parse_or_error};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::tool::schema_of;
use crate::{Reply, StopReason};

type Check = dyn Fn(&Value) -> Result<()> + Send + Sync;

/// The shape that an answer must have: a JSON Schema for the model, and a check that decides.
#[derive(Clone)]
pub struct OutputSchema {
    schema: Value,
    check: Arc<Check>,
    repairs: u32,
}

impl OutputSchema {
    /// The shape of a `T`.
    pub fn of<T: DeserializeOwned + JsonSchema>() -> Self {
        Self::new(schema_of::<T>(), |value| {
            parse_or_error::<T>(names::agent::INVALID_RESPONSE, value).map(drop)
        })
    }

    /// Any schema, with its check. The message of the check's error is what the model is told.
    pub fn new(
        schema: Value,
        check: impl Fn(&Value) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self {
            schema,
            check: Arc::new(check),
            repairs: 2,
        }
    }

    /// Sets how often the model may correct its answer. The default is 2.
    #[must_use]
    pub fn with_repairs(mut self, repairs: u32) -> Self {
        self.repairs = repairs;
        self
    }

    /// The JSON Schema.
    pub fn schema(&self) -> &Value {
        &self.schema
    }

    pub(crate) fn instruction(&self) -> String {
        format!(
            "Give your final answer as JSON alone, fitting this JSON Schema: {}",
            self.schema
        )
    }

    fn read(&self, reply: &Reply) -> Result<Value> {
        let invalid = |message: String| NamedError::new(names::agent::INVALID_RESPONSE, message);
        if reply.stop != StopReason::Complete {
            return Err(invalid(
                "it was cut off before its end; keep it shorter".into(),
            ));
        }
        let value =
            json_in(&reply.text).map_err(|error| invalid(format!("it is not JSON: {error}")))?;
        (self.check)(&value)?;
        Ok(value)
    }
}

impl fmt::Debug for OutputSchema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("OutputSchema").field(&self.schema).finish()
    }
}

/// Counts the corrections that a model has been allowed.
pub(crate) struct Repairs<'a> {
    schema: &'a OutputSchema,
    used: u32,
}

impl<'a> Repairs<'a> {
    pub(crate) fn of(schema: &'a OutputSchema) -> Self {
        Self { schema, used: 0 }
    }

    pub(crate) fn any_used(&self) -> bool {
        self.used > 0
    }

    /// The answer, or a complaint to send back; an error once the repairs are spent.
    pub(crate) fn judge(&mut self, reply: &Reply) -> Result<Result<Value, String>> {
        let problem = match self.schema.read(reply) {
            Ok(value) => return Ok(Ok(value)),
            Err(problem) => problem,
        };
        if self.used >= self.schema.repairs {
            let message = format!(
                "the model's answer did not fit after {} tries ({}); try a stronger model or a simpler type",
                self.used + 1,
                problem.message()
            );
            let error = NamedError::new(names::agent::INVALID_RESPONSE, message);
            return Err(error.with("issues", problem.issues()).with_source(problem));
        }
        self.used += 1;
        Ok(Err(format!(
            "That answer cannot be used: {}\nSend the corrected JSON, and nothing else.",
            problem.message()
        )))
    }
}

/// The JSON in a reply, which models like to wrap in a code fence or a sentence.
fn json_in(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text).or_else(|whole_error| {
        let after_fence = text.split_once("```").map_or(text, |(_, rest)| rest);
        let Some(start) = after_fence.find(['{', '[']) else {
            return Err(whole_error);
        };
        let mut values = serde_json::Deserializer::from_str(&after_fence[start..]).into_iter();
        values.next().unwrap_or(Err(whole_error))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::json_in;

    #[test]
    fn json_is_found_inside_fences_and_sentences() {
        for (text, expected) in [
            ("42", Some(json!(42))),
            ("Here: {\"a\": 1}. Done.", Some(json!({"a": 1}))),
            (
                "See [1]:\n```json\n{\"a\": \"```\"}\n```",
                Some(json!({"a": "```"})),
            ),
            ("{\"a\": ", None),
            ("no idea", None),
        ] {
            assert_eq!(json_in(text).ok(), expected, "{text}");
        }
    }
}
