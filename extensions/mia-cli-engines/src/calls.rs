//! The tool calls of one step: each is authorised before it runs, and reported when it ends.

use std::collections::HashSet;

use mia_agents::{Clip, Context, ModelRequest, ToolCall, ToolOutput};
use mia_errors::{NamedError, Result, names};
use mia_policy::Request;

use crate::access::{CLI_TOOL, make_unjudged_calls_ask};
use crate::program::Program;

/// The program's tools, each with the permission that it falls under.
pub(crate) type Toolbox = [(&'static str, &'static str)];

/// The tools to offer: none if the request has none, and never one that is always denied.
pub(crate) fn offered(tools: &Toolbox, request: &ModelRequest, cx: &Context) -> Vec<&'static str> {
    let policy = cx.policy();
    let is_usable =
        |permission: &str| !request.tools.is_empty() && !policy.always_denies(permission);
    let usable = tools.iter().filter(|(_, permission)| is_usable(permission));
    usable.map(|(name, _)| *name).collect()
}

pub(crate) enum Verdict {
    Allowed,
    /// With what the model should be told.
    Refused(String),
}

pub(crate) struct Calls<'a> {
    program: &'static Program,
    cx: &'a Context,
    may_use_tools: bool,
    running: Vec<ToolCall>,
    /// The ids of the calls that are none of the policy's business.
    exempt: HashSet<String>,
}

impl<'a> Calls<'a> {
    pub(crate) fn new(program: &'static Program, request: &ModelRequest, cx: &'a Context) -> Self {
        Self {
            program,
            cx,
            may_use_tools: !request.tools.is_empty(),
            running: Vec::new(),
            exempt: HashSet::new(),
        }
    }

    pub(crate) fn is_any_running(&self) -> bool {
        !self.running.is_empty()
    }

    pub(crate) fn exempt(&mut self, id: &str) {
        self.exempt.insert(id.to_owned());
    }

    pub(crate) async fn judge(&mut self, call: ToolCall, needs: &[Request]) -> Result<Verdict> {
        if !self.may_use_tools {
            return Ok(Verdict::Refused(
                "No tools are available. Answer without them.".into(),
            ));
        }
        // `claude` asks a second time about files that it finds sensitive.
        if self.running.contains(&call) {
            return Ok(Verdict::Allowed);
        }
        if needs.iter().any(|need| need.permission == CLI_TOOL) {
            make_unjudged_calls_ask(self.cx);
        }
        match self.cx.authorize(&call, needs).await {
            Ok(()) => {
                self.running.retain(|earlier| earlier.id != call.id);
                self.running.push(call);
                Ok(Verdict::Allowed)
            }
            Err(error) if error.name().module() == "store" => Err(error),
            Err(refusal) => Ok(Verdict::Refused(refusal.message().to_owned())),
        }
    }

    /// Records a call's end. A call that succeeded without our leave ends the step.
    pub(crate) async fn finish(&mut self, id: &str, text: &str, has_failed: bool) -> Result<()> {
        let Some(position) = self.running.iter().position(|call| call.id == id) else {
            return match has_failed || self.exempt.contains(id) {
                true => Ok(()),
                false => Err(self
                    .program
                    .out_of_control("ran a tool without permission")
                    .with("callId", id)),
            };
        };
        let call = self.running.remove(position);
        let mut output = ToolOutput::new(Clip::text(self.cx, text).await);
        if has_failed {
            let message = format!("`{}` failed: {}", call.name, output.text);
            output = output.with_error(NamedError::new(names::tool::EXECUTION_FAILED, message));
        }
        self.cx.report_executed(&call, output).await
    }

    /// Closes the calls whose end the program never told.
    pub(crate) async fn abandon(self) -> Result<()> {
        for call in self.running {
            let message = format!(
                "`{}` ended while this call ran, so its outcome is unknown; check what it did \
                 before repeating it",
                self.program.name
            );
            let error = NamedError::new(names::tool::INTERRUPTED, message);
            self.cx.report_executed(&call, error.into()).await?;
        }
        Ok(())
    }
}
