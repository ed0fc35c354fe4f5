//! Working through the tool calls of one reply.

use futures_util::future::join_all;
use mia_errors::{NamedError, Result, names};
use mia_runtime::Secrets;
use serde_json::Value;

use crate::context::{interrupted_before_start, interrupted_midway};
use crate::{Context, Question, StopReason, ToolCall, ToolResult};

/// How many calls of one reply run at once.
const MAX_CONCURRENT: usize = 16;
const FAILURES_BEFORE_ASKING: u32 = 3;
const KEEP_GOING: &str = "Keep going";

/// Runs the calls that have not begun. Neighbours that may overlap do; the others keep their order.
pub(super) async fn run_waiting(
    cx: &Context,
    stop: StopReason,
    repetition: &mut Repetition,
) -> Result<()> {
    let calls = cx.transcript(|transcript| transcript.runnable_calls());
    let is_concurrent =
        |call: &ToolCall| cx.tool_spec(&call.name).is_some_and(|spec| spec.concurrent);
    let batches: Vec<_> = calls
        .chunk_by(|left, right| is_concurrent(left) && is_concurrent(right))
        .flat_map(|neighbours| neighbours.chunks(MAX_CONCURRENT))
        .collect();
    for batch in batches {
        let runs: Vec<_> = batch.iter().map(|call| run_one(cx, call, stop)).collect();
        for (call, result) in batch.iter().zip(join_all(runs).await) {
            repetition.observe(call, result?, stop);
        }
    }
    repetition.check(cx).await
}

async fn run_one(cx: &Context, call: &ToolCall, stop: StopReason) -> Result<ToolResult> {
    if stop == StopReason::Complete {
        return cx.run_call(call).await;
    }
    let message =
        "your reply was cut off before its end, so this call did not run; send a smaller one";
    cx.settle(
        call,
        NamedError::new(names::tool::INVALID_ARGUMENTS, message).into(),
    )
    .await
}

/// Gives a result to each call that a resumed turn cannot take up: one that began and never ended,
/// and one whose arguments were stored without a secret, and so are not those that the model sent.
pub(super) async fn abandon_in_flight(cx: &Context) -> Result<()> {
    abandon_begun(cx).await?;
    for call in cx.transcript(|transcript| transcript.waiting_calls()) {
        if call.arguments.to_string().contains(Secrets::MARK) {
            let message = format!(
                "this call did not run: the session was interrupted, and a secret in its arguments was stored as {}; send it again, reading the secret from a variable or a file",
                Secrets::MARK
            );
            let error = NamedError::new(names::tool::INVALID_ARGUMENTS, message);
            cx.settle(&call, error.into()).await?;
        }
    }
    Ok(())
}

/// Gives a result to each call that began and never ended, so that none is repeated in silence.
async fn abandon_begun(cx: &Context) -> Result<()> {
    for call in cx.transcript(|transcript| transcript.calls_in_flight()) {
        cx.settle(&call, interrupted_midway().into()).await?;
    }
    Ok(())
}

/// Gives a result to every call that has none, so that any provider accepts the history.
pub(super) async fn abandon_unfinished(cx: &Context) -> Result<()> {
    abandon_begun(cx).await?;
    for call in cx.transcript(|transcript| transcript.delegating_calls()) {
        cx.settle(&call, interrupted_midway().into()).await?;
    }
    for call in cx.transcript(|transcript| transcript.waiting_calls()) {
        cx.settle(&call, interrupted_before_start().into()).await?;
    }
    Ok(())
}

/// Notices a model that keeps making the same failing call.
#[derive(Default)]
pub(super) struct Repetition {
    failure: Option<(String, Value, NamedError)>,
    count: u32,
}

impl Repetition {
    fn observe(&mut self, call: &ToolCall, result: ToolResult, stop: StopReason) {
        let Some(error) = result.error else {
            *self = Self::default();
            return;
        };
        // Calls that were cut off differ only in where the cut fell.
        let arguments = if stop == StopReason::Complete {
            &call.arguments
        } else {
            &Value::Null
        };
        let earlier = self.failure.as_ref();
        let is_same =
            earlier.is_some_and(|(name, before, _)| *name == call.name && before == arguments);
        self.count = if is_same { self.count + 1 } else { 1 };
        self.failure = Some((call.name.clone(), arguments.clone(), error));
    }

    async fn check(&mut self, cx: &Context) -> Result<()> {
        if self.count < FAILURES_BEFORE_ASKING {
            return Ok(());
        }
        let Some((tool, _, error)) = std::mem::take(self).failure else {
            return Ok(());
        };
        let problem = format!(
            "the same `{tool}` call failed {FAILURES_BEFORE_ASKING} times running ({})",
            error.message()
        );
        let question = Question::new(format!("The agent seems stuck: {problem}."))
            .with_choices([KEEP_GOING, "Stop"]);
        let answer = cx.ask(question).await?;
        if answer.is_some_and(|answer| answer.trim().eq_ignore_ascii_case(KEEP_GOING)) {
            return Ok(());
        }
        let message = format!("{problem}; remove the cause, or reword the request");
        Err(NamedError::new(names::agent::STUCK, message)
            .with("tool", tool)
            .with("cause", &error)
            .with_source(error))
    }
}
