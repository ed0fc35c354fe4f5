//! Where the current request stands, read from the calls since the user last spoke, and what a
//! small model should be steered towards there.

use mia_agents::{Message, ModelRequest, ToolCall, ToolResult, ToolSpec};
use mia_errors::{NamedError, Result, names};

use super::primer;

/// A small model that has not got there by now only wanders.
const MAX_FAILURES: usize = 4;
const MAX_CALLS: usize = 16;

/// What the last step did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stage {
    Fresh,
    Looked,
    Changed,
    Failed,
    Refused,
}

impl Stage {
    pub(super) fn after(results: &[&ToolResult], tools: &[ToolSpec]) -> Self {
        let errors = || results.iter().filter_map(|result| result.error.as_ref());
        if results.is_empty() {
            Self::Fresh
        } else if errors().any(|error| error.name() == names::tool::PERMISSION_DENIED) {
            Self::Refused
        } else if errors().next().is_some() {
            Self::Failed
        } else if results.iter().all(|result| only_reads(&result.name, tools)) {
            Self::Looked
        } else {
            Self::Changed
        }
    }
}

pub(super) struct Task<'a> {
    pub(super) stage: Stage,
    pub(super) tools: &'a [ToolSpec],
    results: Vec<&'a ToolResult>,
    /// The calls that it is pointless to make again.
    settled: Vec<(&'a ToolCall, &'a ToolResult)>,
}

impl<'a> Task<'a> {
    pub(super) fn of(request: &'a ModelRequest) -> Self {
        let tools = &request.tools[..];
        let changed_something =
            |result: &ToolResult| result.error.is_none() && !only_reads(&result.name, tools);
        let start = request
            .messages
            .iter()
            .rposition(|message| matches!(message, Message::User(_)));
        let (mut calls, mut latest) = (&[][..], 0);
        let (mut results, mut settled) = (Vec::new(), Vec::<(_, &ToolResult)>::new());
        for message in request.messages.iter().skip(start.unwrap_or(0)) {
            match message {
                Message::User(_) => {}
                Message::Assistant(reply) => (calls, latest) = (&reply.tool_calls, results.len()),
                Message::Tool(result) => {
                    // After a change, a read or a call that failed may well end differently.
                    if changed_something(result) {
                        settled.retain(|(_, earlier)| changed_something(earlier));
                    }
                    results.push(result);
                    settled.extend(
                        calls
                            .iter()
                            .find(|call| call.id == result.call_id)
                            .zip(Some(result)),
                    );
                }
            }
        }
        Self {
            stage: Stage::after(&results[latest..], tools),
            tools,
            results,
            settled,
        }
    }

    /// In nats, added to the model's own leaning.
    pub(super) fn nudge_to_call(&self) -> f32 {
        match self.stage {
            // Worked examples are a stronger nudge, and make even a greeting lean towards a call.
            Stage::Fresh if !primer::examples(self.tools).is_empty() => -1.0,
            Stage::Fresh | Stage::Failed => 1.0,
            Stage::Looked => 0.0,
            Stage::Changed => -2.0,
            Stage::Refused => f32::NEG_INFINITY,
        }
    }

    /// Past this, the next end of a sentence ends the reply.
    pub(super) fn enough_prose_tokens(&self) -> usize {
        match self.stage {
            Stage::Fresh => usize::MAX,
            Stage::Looked => 200,
            Stage::Changed | Stage::Failed | Stage::Refused => 24,
        }
    }

    pub(super) fn without_repeats(&self, calls: Vec<ToolCall>) -> Vec<ToolCall> {
        let mut kept = Vec::<ToolCall>::new();
        for call in calls {
            let is_same =
                |other: &ToolCall| other.name == call.name && other.arguments == call.arguments;
            if !self
                .settled
                .iter()
                .map(|(call, _)| *call)
                .chain(&kept)
                .any(is_same)
            {
                kept.push(call);
            }
        }
        kept
    }

    /// The tools to try when `repeats` is all that the model offers after a failure. A failed read
    /// never turns into a change, nor a failed edit into an overwrite.
    pub(super) fn alternatives_to(&self, repeats: &[ToolCall]) -> Vec<&'a ToolSpec> {
        let tried = self
            .tools
            .iter()
            .filter(|tool| repeats.iter().any(|call| call.name == tool.name));
        let differs = |tool: &ToolSpec, tried: &ToolSpec| {
            tool.permission != tried.permission && (tool.read_only || !tried.read_only)
        };
        let is_alternative = |tool: &&ToolSpec| {
            self.stage == Stage::Failed && tried.clone().all(|tried| differs(tool, tried))
        };
        self.tools.iter().filter(is_alternative).collect()
    }

    pub(super) fn check_progress(&self) -> Result<()> {
        let is_failing = self.stage == Stage::Failed && self.errors().count() >= MAX_FAILURES;
        match is_failing || self.results.len() > MAX_CALLS {
            true => Err(self.stuck()),
            false => Ok(()),
        }
    }

    /// Made to answer when it would rather repeat a failing call, the model claims success.
    pub(super) fn check_may_answer(&self) -> Result<()> {
        match self.stage {
            Stage::Failed => Err(self.stuck()),
            _ => Ok(()),
        }
    }

    fn errors(&self) -> impl Iterator<Item = &NamedError> {
        self.results
            .iter()
            .filter_map(|result| result.error.as_ref())
    }

    fn stuck(&self) -> NamedError {
        let cause = self.errors().last().map_or_else(
            || format!("it made {} calls", self.results.len()),
            |error| error.message().to_owned(),
        );
        let message = format!(
            "the embedded model found no way forward ({cause}); make the request smaller and more exact, or use a larger model"
        );
        NamedError::new(names::agent::STUCK, message)
    }
}

fn only_reads(name: &str, tools: &[ToolSpec]) -> bool {
    tools.iter().any(|tool| tool.name == name && tool.read_only)
}

#[cfg(test)]
mod tests {
    use mia_agents::{Message, ModelRequest, Reply, ToolCall, ToolOutput, ToolResult, ToolSpec};
    use mia_errors::{NamedError, names};
    use serde_json::json;

    use super::{Stage, Task};

    fn call(name: &str) -> ToolCall {
        ToolCall::new(name, json!({})).with_id(name)
    }

    /// A step is a tool's name, with `!` if it failed or `?` if it was denied; `|` is a new request.
    fn after(steps: &str) -> ModelRequest {
        let mut request = ModelRequest::new("", "Go");
        let tool = |name| ToolSpec::new(name, "", json!({}));
        request.tools = [
            tool("read").read_only(),
            tool("list").read_only(),
            tool("edit"),
            tool("write").with_permission("edit"),
            tool("bash"),
        ]
        .into();
        for step in steps.split_whitespace() {
            let output = match step.chars().last() {
                Some('|') => {
                    request.messages.push(Message::user("Again"));
                    continue;
                }
                Some('!') => NamedError::new(names::tool::EXECUTION_FAILED, "no").into(),
                Some('?') => NamedError::new(names::tool::PERMISSION_DENIED, "no").into(),
                _ => ToolOutput::from("ok"),
            };
            let call = call(step.trim_end_matches(['!', '?']));
            request
                .messages
                .push(Message::Assistant(Reply::new("").with_call(call.clone())));
            request
                .messages
                .push(Message::Tool(ToolResult::new(&call, output)));
        }
        request
    }

    #[test]
    fn a_call_is_made_again_only_when_it_may_end_differently() {
        for (steps, stage, still_worth_making) in [
            ("", Stage::Fresh, "read edit bash"),
            ("read", Stage::Looked, "edit bash"),
            ("read edit", Stage::Changed, "read bash"),
            ("read bash!", Stage::Failed, "edit"),
            ("bash! edit", Stage::Changed, "read bash"),
            ("edit bash", Stage::Changed, "read"),
            ("edit?", Stage::Refused, "read bash"),
            ("edit bash |", Stage::Fresh, "read edit bash"),
        ] {
            let request = after(steps);
            let task = Task::of(&request);
            let kept = task.without_repeats(["read", "edit", "edit", "bash"].map(call).into());
            let kept: Vec<_> = kept.into_iter().map(|call| call.name).collect();
            assert_eq!(
                (task.stage, &*kept.join(" ")),
                (stage, still_worth_making),
                "{steps}"
            );
        }
    }

    #[test]
    fn a_second_choice_is_never_more_destructive() {
        for (steps, repeated, expected) in [
            ("read!", "read", "list"),
            ("edit!", "edit", "read list bash"),
            ("edit?", "edit", ""),
            ("read", "read", ""),
        ] {
            let request = after(steps);
            let names: Vec<_> = Task::of(&request)
                .alternatives_to(&[call(repeated)])
                .iter()
                .map(|tool| &*tool.name)
                .collect();
            assert_eq!(names.join(" "), expected, "{steps}");
        }
    }

    #[test]
    fn failing_or_wandering_on_is_stuck() {
        for (steps, is_stuck) in [
            ("edit! read bash! edit!", false),
            ("edit! read bash! edit! bash!", true),
            (&"read ".repeat(17), true),
        ] {
            assert_eq!(
                Task::of(&after(steps)).check_progress().is_err(),
                is_stuck,
                "{steps}"
            );
        }
    }
}
