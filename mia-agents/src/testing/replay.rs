use std::collections::HashSet;
use std::fmt;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use mia_errors::{NamedError, Result, ResultExt, names};
use mia_runtime::support::lock;
use serde_json::Value;
use similar::TextDiff;

use super::record::{Exchange, Limits, Outcome, Recording, Tape};
use super::scripted::write_whole;
use crate::{
    Context, Engine, ModelInfo, ModelRef, ModelRequest, ReplyWriter, StopReason, ToolCall,
    ToolOutput, ToolResult,
};

const LONGEST_DIFF_LINES: usize = 80;

/// An engine that plays back a [`Recording`]. Clones share their place in it.
///
/// Each exchange is played once, to the request that it was recorded for, so parallel work may ask
/// in any order. Any other request fails with `agent.replay_mismatch` and a diff.
#[derive(Clone)]
pub struct ReplayEngine {
    recording: Recording,
    /// What has not been played yet.
    tape: Arc<Mutex<Tape>>,
}

impl ReplayEngine {
    pub(super) fn new(recording: Recording, tape: Tape) -> Self {
        Self {
            recording,
            tape: Arc::new(Mutex::new(tape)),
        }
    }

    /// Fails if a recorded request was never made.
    pub fn check_finished(&self) -> Result<()> {
        let tape = lock(&self.tape);
        let Some(next) = tape.exchanges.first() else {
            return Ok(());
        };
        let (left, ending) = (
            tape.exchanges.len(),
            next.request.last().map_or("", String::as_str),
        );
        Err(self.mismatch(&format!(
            "{left} of its requests were never made. The first ends with:\n{ending}"
        )))
    }

    fn take(&self, request: &[String]) -> Result<Value> {
        let exchanges = &mut lock(&self.tape).exchanges;
        if let Some(position) = exchanges
            .iter()
            .position(|exchange| exchange.request == request)
        {
            return Ok(exchanges.remove(position).outcome);
        }
        Err(match nearest(exchanges, request) {
            Some(recorded) => {
                let diff = diff(recorded, request);
                self.mismatch(&format!("the request has changed:\n{diff}"))
                    .with("diff", diff)
            }
            None => self.mismatch("it has been played to its end, and another request came"),
        })
    }

    fn mismatch(&self, problem: &str) -> NamedError {
        let path = &self.recording.path;
        let message = format!(
            "{} does not fit (if that is meant, record it again): {problem}",
            path.display()
        );
        NamedError::new(names::agent::REPLAY_MISMATCH, message).with("path", path)
    }
}

#[async_trait]
impl Engine for ReplayEngine {
    async fn generate(
        &self,
        request: &ModelRequest,
        writer: &mut ReplyWriter,
        cx: &Context,
    ) -> Result<StopReason> {
        let (lines, masks) = self.recording.outline(request, cx);
        let mut outcome = self.take(&lines)?;
        masks.restore(&mut outcome);
        let damaged = || format!("an outcome in {} is damaged", self.recording.path.display());
        let outcome: Outcome =
            serde_json::from_value(outcome).or_named_with(names::fs::READ_FAILED, damaged)?;
        for (call, result) in outcome.own_calls {
            report(&call, result, cx).await?;
        }
        let stop = write_whole(outcome.reply.with_usage(outcome.usage), writer);
        outcome.error.map_or(Ok(stop), Err)
    }

    fn info(&self, model: &ModelRef, _: &Context) -> ModelInfo {
        let limits = lock(&self.tape).limits.get(model.model()).copied();
        limits.map_or_else(ModelInfo::default, Limits::info)
    }
}

/// Puts a call that the recorded engine ran by itself into the session. Nothing runs, so it needs
/// no permission.
async fn report(call: &ToolCall, result: ToolResult, cx: &Context) -> Result<()> {
    let ToolResult {
        text,
        attachments,
        metadata,
        error,
        ..
    } = result;
    cx.authorize(call, &[]).await?;
    cx.report_executed(
        call,
        ToolOutput {
            text,
            attachments,
            metadata,
            error,
        },
    )
    .await
}

/// The recorded request with the fewest lines that differ; of equals, the earliest.
fn nearest<'a>(exchanges: &'a [Exchange], request: &[String]) -> Option<&'a [String]> {
    let lines: HashSet<_> = request.iter().collect();
    let distance = |recorded: &&[String]| {
        lines
            .symmetric_difference(&recorded.iter().collect())
            .count()
    };
    exchanges
        .iter()
        .map(|exchange| exchange.request.as_slice())
        .min_by_key(distance)
}

fn diff(recorded: &[String], request: &[String]) -> String {
    let (recorded, request) = (recorded.join("\n") + "\n", request.join("\n") + "\n");
    let whole = TextDiff::from_lines(&recorded, &request)
        .unified_diff()
        .header("recorded", "now")
        .to_string();
    let mut lines = whole.lines();
    let start: Vec<_> = lines.by_ref().take(LONGEST_DIFF_LINES).collect();
    match lines.count() {
        0 => start.join("\n"),
        more => format!("{}\n({more} more lines)", start.join("\n")),
    }
}

impl fmt::Debug for ReplayEngine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ReplayEngine")
            .field(&self.recording.path)
            .finish()
    }
}
