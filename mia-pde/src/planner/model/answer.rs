//! What the model answers, and what makes an answer unusable.

use mia_agents::OutputSchema;
use mia_errors::{Issue, NamedError, Result, names, parse_or_error};
use serde::Deserialize;
use serde_json::json;

use crate::planner::{Dependencies, Reason};
use crate::render::cut;

#[derive(Debug, Deserialize)]
pub(super) struct Steps {
    pub(super) steps: Vec<ModelStep>,
}

#[derive(Debug, Deserialize)]
pub(super) struct ModelStep {
    #[serde(rename = "do")]
    pub(super) text: String,
    /// Step numbers, from 1.
    #[serde(default)]
    needs: Vec<usize>,
}

/// Some engines ignore the schema's own limit, which is tighter.
const MOST_STEPS: usize = 1100;

impl Steps {
    pub(super) fn schema(
        most: usize,
        check: impl Fn(&Self) -> Result<()> + Send + Sync + 'static,
    ) -> OutputSchema {
        // The keys are in alphabetical order, so that "do" is written first in any JSON map.
        let step = json!({
            "type": "object",
            "properties": {
                "do": {"type": "string"},
                "needs": {"type": "array", "items": {"type": "integer"}, "maxItems": 8},
            },
            "required": ["do", "needs"],
            "additionalProperties": false,
        });
        let schema = json!({
            "type": "object",
            "properties": {"steps": {"type": "array", "items": step, "minItems": 1, "maxItems": most}},
            "required": ["steps"],
            "additionalProperties": false,
        });
        OutputSchema::new(schema, move |value| {
            let steps: Self = parse_or_error(names::agent::INVALID_RESPONSE, value)?;
            steps.validate()?;
            check(&steps)
        })
    }

    /// Each wait, as the indices of the step and of what it needs. A step's need of itself means
    /// nothing, and is not worth a repair.
    pub(super) fn waits(&self) -> impl Iterator<Item = (usize, usize)> {
        let all = self.steps.iter().enumerate();
        let waits = all
            .flat_map(|(index, step)| step.needs.iter().map(move |it| (index, it.wrapping_sub(1))));
        waits.filter(|(index, needs)| index != needs)
    }

    pub(super) fn in_a_line(&self) -> String {
        let texts: Vec<_> = self
            .steps
            .iter()
            .take(4)
            .map(|step| cut(&step.text, 300))
            .collect();
        texts.join("; ")
    }

    fn validate(&self) -> Result<()> {
        let count = self.steps.len();
        if !(1..=MOST_STEPS).contains(&count) {
            return Err(unusable(
                "steps",
                format!("give between 1 and {MOST_STEPS} steps"),
            ));
        }
        if let Some(blank) = self
            .steps
            .iter()
            .position(|it| !it.text.contains(char::is_alphanumeric))
        {
            return Err(unusable(format!("steps[{blank}].do"), "say what to do"));
        }
        let mut order = Dependencies::among(count);
        for (index, needs) in self.waits() {
            let (path, number) = (format!("steps[{index}].needs"), needs.wrapping_add(1));
            if needs >= count {
                return Err(unusable(
                    path,
                    format!("there is no step {number}; the steps are 1 to {count}"),
                ));
            }
            if !order.add(index, needs, Reason::Judged) {
                return Err(unusable(
                    path,
                    format!("steps {} and {number} need each other", index + 1),
                ));
            }
        }
        Ok(())
    }
}

pub(super) fn unusable(path: impl Into<String>, message: impl Into<String>) -> NamedError {
    NamedError::from_issues(names::agent::INVALID_RESPONSE, &[Issue::new(path, message)])
}
