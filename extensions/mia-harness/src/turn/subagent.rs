//! The `subagent` tool, and the hook that keeps a subagent to what the manifest gives it.

use std::sync::atomic::{AtomicUsize, Ordering};

use mia_agents::{
    Context, Delegation, Hook, Tool, ToolCall, ToolOutput, ToolSpec, TurnSetup, UserMessage,
    async_trait,
};
use mia_errors::{NamedError, Result, names, parse_or_error};
use mia_policy::Request;
use serde::Deserialize;
use serde_json::{Value, json};

use super::toolbox::{Builtin, Toolbox, check_call};
use crate::harness::Subagent;

/// The permission of all delegation, so that an agent's rules on whom it may use hold here too.
const TASK: &str = "task";

#[derive(Deserialize)]
struct Errand {
    id: String,
    prompt: String,
}

pub(super) struct SubagentTool {
    spec: ToolSpec,
    toolbox: Toolbox,
}

impl SubagentTool {
    pub(super) fn new(toolbox: Toolbox) -> Self {
        let subagents = toolbox.harness.parts().subagents.iter();
        let ids: Vec<_> = subagents.clone().map(|it| &it.id).collect();
        let roster: String = subagents
            .map(|it| format!("\n- {}: {}. {}", it.id, it.name, it.description))
            .collect();
        let schema = json!({
            "type": "object",
            "properties": {"id": {"type": "string", "enum": ids}, "prompt": {"type": "string"}},
            "required": ["id", "prompt"],
        });
        let description =
            format!("Give a task to a subagent, and get its answer. The ids:{roster}");
        let spec = ToolSpec::new(Builtin::Subagent.name(), description, schema);
        let spec = spec.with_permission(TASK).concurrent();
        Self { spec, toolbox }
    }

    fn errand(&self, arguments: &Value) -> Result<(&Subagent, String)> {
        let Errand { id, prompt } = parse_or_error(names::tool::INVALID_ARGUMENTS, arguments)?;
        let subagents = &self.toolbox.harness.parts().subagents;
        let problem = match subagents.iter().find(|it| it.id == id) {
            Some(_) if prompt.trim().is_empty() => "the prompt is empty".to_owned(),
            Some(subagent) => return Ok((subagent, prompt)),
            None => {
                let ids: Vec<_> = subagents.iter().map(|it| it.id.as_str()).collect();
                format!(
                    "there is no subagent `{id}`; the ids are: {}",
                    ids.join(", ")
                )
            }
        };
        Err(NamedError::new(names::tool::INVALID_ARGUMENTS, problem))
    }
}

#[async_trait]
impl Tool for SubagentTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn needs(&self, arguments: &Value, _: &Context) -> Result<Vec<Request>> {
        let (subagent, _) = self.errand(arguments)?;
        Ok(vec![Request::new(TASK, &subagent.agent)])
    }

    async fn call(&self, arguments: &Value, cx: &Context) -> Result<ToolOutput> {
        let (subagent, prompt) = self.errand(arguments)?;
        let mut toolbox = self.toolbox.clone();
        toolbox.builtins.retain(|it| subagent.builtins.contains(it));
        let mut delegation = Delegation::new(&subagent.agent, prompt).with_hook(Confines {
            subagent: subagent.clone(),
            toolbox,
            depth: cx.depth() + 1,
            steps: AtomicUsize::new(0),
        });
        delegation.forked = subagent.is_forked;
        delegation.model.clone_from(&subagent.model.own);
        Ok(cx.delegate(delegation.resumable()).await?.text.into())
    }
}

/// It also runs in whatever the subagent delegates to, which shares its tools and its steps.
struct Confines {
    subagent: Subagent,
    toolbox: Toolbox,
    depth: usize,
    steps: AtomicUsize,
}

#[async_trait]
impl Hook for Confines {
    async fn before_turn(&self, turn: &mut TurnSetup, cx: &Context) -> Result<()> {
        let subagent = &self.subagent;
        let limits = [subagent.tools.as_ref(), subagent.allowed_tools.as_ref()];
        self.toolbox.equip(&mut turn.tools, &limits, cx);
        if cx.depth() == self.depth {
            turn.instructions.extend(subagent.prompt.iter().cloned());
            subagent.model.apply(&self.toolbox.harness, turn, cx)?;
        }
        Ok(())
    }

    async fn before_step(&self, _: &Context) -> Result<Option<UserMessage>> {
        let taken = self.steps.fetch_add(1, Ordering::AcqRel);
        let Some(most) = self.subagent.max_steps.filter(|most| taken >= *most) else {
            return Ok(None);
        };
        let id = &self.subagent.id;
        let message = format!(
            "the subagent `{id}` used its {most} steps without answering; give it a smaller task"
        );
        Err(NamedError::new(names::session::LIMIT_REACHED, message).with("steps", most))
    }

    async fn before_tool(&self, call: &ToolCall, needs: &[Request], cx: &Context) -> Result<()> {
        match (&self.subagent.tools, &self.subagent.allowed_tools) {
            (None, None) => Ok(()),
            _ => check_call(call, needs, cx, |name| cx.tool_spec(name).is_some()),
        }
    }
}
