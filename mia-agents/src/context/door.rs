//! The one door that every tool call passes: hooks, then the policy, then the approver.

use std::sync::atomic::Ordering;
use std::time::Duration;

use mia_errors::{NamedError, Result, names};
use mia_policy::{Action, Decision, Request};
use mia_runtime::support::catch_panic;
use serde_json::Value;
use tracing::Instrument;

use super::Context;
use crate::engine::new_call_id;
use crate::events::{ToolFinished, ToolStarted};
use crate::{CallLabel, Tool, ToolCall, ToolOutput, ToolResult, telemetry};

/// How long a cancelled tool may take to stop: a second more than a child process is given.
const CANCELLATION_GRACE: Duration = Duration::from_secs(4);

impl Context {
    /// Calls a tool as this agent, through the same checks as a model's call.
    ///
    /// A refusal or a failure is the result's `error`. `Err` means that the store failed.
    pub async fn call_tool(&self, name: &str, arguments: Value) -> Result<ToolResult> {
        let call = ToolCall::new(name, arguments).with_id(new_call_id());
        self.run_call(&call).await
    }

    /// For an engine that runs its own tools: checks a call before the engine runs it.
    ///
    /// `Ok` means that it may run, and that its start is recorded: the reply is then never retried
    /// or passed to another model. Follow it with [`report_executed`](Self::report_executed). A
    /// refusal is recorded here, and its message is what the model should be told.
    pub async fn authorize(&self, call: &ToolCall, needs: &[Request]) -> Result<()> {
        if let Err(refusal) = self.permit(call, needs, None).await {
            self.settle(call, refusal.clone().into()).await?;
            return Err(refusal);
        }
        self.frame
            .calls_run_by_engine
            .fetch_add(1, Ordering::AcqRel);
        self.record_start(call).await
    }

    /// For an engine that runs its own tools: records how an authorised call ended.
    pub async fn report_executed(&self, call: &ToolCall, output: ToolOutput) -> Result<()> {
        self.frame
            .calls_run_by_engine
            .fetch_add(1, Ordering::AcqRel);
        self.settle(call, output).await.map(drop)
    }

    pub(crate) async fn run_call(&self, call: &ToolCall) -> Result<ToolResult> {
        let cx = Self {
            call_id: Some(call.id.as_str().into()),
            ..self.clone()
        };
        let span = telemetry::tool_span(call);
        let attempt = catch_panic(names::tool::EXECUTION_FAILED, &call.name, cx.attempt(call));
        let output = attempt.instrument(span.clone()).await;
        let output = output.unwrap_or_else(ToolOutput::from);
        telemetry::record_error(&span, output.error.as_ref());
        cx.settle(call, output).await
    }

    async fn attempt(&self, call: &ToolCall) -> Result<ToolOutput> {
        let tool = self
            .tool(&call.name)
            .ok_or_else(|| self.no_such_tool(call))?;
        let needs = self.needs_of(tool.as_ref(), call)?;
        self.permit(call, &needs, Some(tool.as_ref())).await?;
        self.record_start(call).await?;
        let overdue = async {
            self.cancelled().await;
            tokio::time::sleep(CANCELLATION_GRACE).await;
        };
        let output = tokio::select! {
            biased;
            output = tool.call(&call.arguments, self) => output,
            () = overdue => Err(interrupted_midway()),
        };
        output.map_err(|error| match error.name() {
            names::session::CANCELLED => interrupted_midway(),
            _ => error,
        })
    }

    fn needs_of(&self, tool: &dyn Tool, call: &ToolCall) -> Result<Vec<Request>> {
        let own = &tool.spec().permission;
        let stated = match &call.arguments {
            Value::Object(_) => tool.needs(&call.arguments, self),
            other => Err(not_an_object(other)),
        };
        let mut needs = match stated {
            Ok(needs) => needs,
            // Asking the model to mend its arguments would only earn a refusal a step later.
            Err(_) if self.policy().always_denies(own) => Vec::new(),
            Err(error) => return Err(error),
        };
        if !needs.iter().any(|need| need.permission == *own) {
            needs.push(Request::new(own.as_str(), "*"));
        }
        Ok(needs)
    }

    async fn permit(
        &self,
        call: &ToolCall,
        needs: &[Request],
        tool: Option<&dyn Tool>,
    ) -> Result<()> {
        let checks = async {
            for hook in self.hooks() {
                hook.before_tool(call, needs, self).await?;
            }
            let mut undecided = Vec::new();
            for need in needs {
                let decision = self.decide(need);
                match decision.action() {
                    Action::Allow => {}
                    Action::Ask => undecided.push(need),
                    Action::Deny => return Err(self.refusal(call, &decision, "")),
                }
            }
            if undecided.is_empty() {
                return Ok(());
            }
            Box::pin(self.seek_approval(call, &undecided, tool)).await
        };
        let checked = self.until_cancelled(checks).await;
        checked.unwrap_or_else(|_| Err(interrupted_before_start()))
    }

    pub(super) fn label(&self, call: &ToolCall) -> CallLabel {
        call.label_without(self.agents().log().secrets())
    }

    async fn record_start(&self, call: &ToolCall) -> Result<()> {
        self.advance(ToolStarted {
            call: call.clone(),
            label: self.label(call),
        });
        self.commit().await
    }

    /// Records how `call` ended.
    pub(crate) async fn settle(&self, call: &ToolCall, output: ToolOutput) -> Result<ToolResult> {
        let mut result = ToolResult::new(call, output);
        for hook in self.hooks() {
            hook.after_tool(call, &mut result, self).await;
        }
        let secrets = self.agents().log().secrets();
        if let std::borrow::Cow::Owned(redacted) = secrets.redact(&result.text) {
            result.text = redacted;
        }
        result.error = result.error.map(|error| self.agents().report(error));
        self.advance(ToolFinished {
            result: result.clone(),
            label: self.label(call),
        });
        self.commit().await?;
        Ok(result)
    }

    pub(super) fn refusal(&self, call: &ToolCall, decision: &Decision, remark: &str) -> NamedError {
        let agent = self.agent().key();
        let message = format!(
            "the agent `{agent}` may not make this `{}` call: {decision}{remark}",
            call.name
        );
        NamedError::new(names::tool::PERMISSION_DENIED, message)
            .with("agent", agent)
            .with("tool", &call.name)
            .with("action", decision.action())
            .with("decision", decision)
    }

    fn no_such_tool(&self, call: &ToolCall) -> NamedError {
        let policy = self.policy();
        let specs = self.tools().iter().map(|tool| tool.spec());
        let offered: Vec<_> = specs
            .filter(|spec| !policy.always_denies(&spec.permission))
            .map(|spec| spec.name.as_str())
            .collect();
        let message = format!(
            "there is no tool `{}`; the tools are: [{}]",
            call.name,
            offered.join(", ")
        );
        NamedError::new(names::tool::NOT_FOUND, message).with("tool", &call.name)
    }
}

fn not_an_object(arguments: &Value) -> NamedError {
    let syntax = arguments
        .as_str()
        .and_then(|text| serde_json::from_str::<Value>(text).err());
    let detail = syntax
        .map(|error| format!(" ({error})"))
        .unwrap_or_default();
    let message = format!("the arguments must be one JSON object{detail}; send the call again");
    NamedError::new(names::tool::INVALID_ARGUMENTS, message)
}

pub(crate) fn interrupted_before_start() -> NamedError {
    NamedError::new(
        names::tool::INTERRUPTED,
        "interrupted before it started; it did not run",
    )
}

pub(crate) fn interrupted_midway() -> NamedError {
    NamedError::new(
        names::tool::INTERRUPTED,
        "interrupted while it ran, so its outcome is unknown; check what it did before repeating it",
    )
}
