//! The `task` tool, by which a model delegates.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::Arc;

use async_trait::async_trait;
use mia_errors::{NamedError, Result, names, parse_or_error};
use mia_policy::{Action, Request};
use serde::Deserialize;
use serde_json::{Value, json};

use super::command::JobsCommand;
use crate::{
    Agent, Command, Config, Context, Delegation, Hook, ModelRef, Tool, ToolOutput, ToolSpec,
    TurnSetup,
};

const TASK: &str = "task";

/// The hook that gives each turn the `task` tool, and the user `/jobs`.
///
/// It is a hook because the tool's description lists the subagents that the turn's policy allows.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TaskTool;

impl TaskTool {
    /// The hook. A host's own tool called `task` takes its place.
    pub fn new() -> Self {
        Self
    }
}

#[async_trait]
impl Hook for TaskTool {
    async fn before_turn(&self, turn: &mut TurnSetup, cx: &Context) -> Result<()> {
        let is_taken = turn.tools.iter().any(|tool| tool.spec().name == TASK);
        let reachable = reachable_agents(cx);
        // An agent that may never delegate is not offered the tool, yet gets a refusal if it calls it.
        if !is_taken && (!reachable.is_empty() || cx.policy().always_denies(TASK)) {
            turn.tools.push(Arc::new(Task(spec(&reachable, cx))));
        }
        Ok(())
    }

    fn commands(&self, _: &Config) -> Vec<Arc<dyn Command>> {
        vec![Arc::new(JobsCommand)]
    }
}

fn reachable_agents(cx: &Context) -> Vec<&Agent> {
    let is_reachable = |agent: &&Agent| {
        agent.mode().is_subagent()
            && cx.decide(&Request::new(TASK, agent.key())).action() != Action::Deny
    };
    let agents = cx.config().agents().map(Arc::as_ref);
    agents.filter(is_reachable).collect()
}

/// Every model that the config or the host names.
fn configured_models(cx: &Context) -> BTreeSet<ModelRef> {
    let config = cx.config();
    let of_agents = config.agents().flat_map(|agent| agent.models());
    let named = (cx.models().iter())
        .chain(config.models())
        .chain(config.small_model())
        .chain(of_agents);
    let listed = config.providers().flat_map(|provider| {
        let models = provider.models.keys();
        models.map(|model| ModelRef::new(&provider.id, model))
    });
    named.cloned().chain(listed).collect()
}

fn spec(reachable: &[&Agent], cx: &Context) -> ToolSpec {
    let mut description =
        "Hand work to a subagent, which answers you and not the user. Subagents:".to_owned();
    for agent in reachable.iter().filter(|agent| !agent.is_hidden()) {
        let _ = write!(description, "\n- {}: {}", agent.name(), agent.description());
    }
    let text = |about: &str| json!({"type": "string", "description": about});
    let flag = |about: &str| json!({"type": "boolean", "description": about});
    let mut schema = json!({
        "type": "object",
        "required": ["subagent_type", "prompt"],
        "properties": {
            "subagent_type": text("The subagent's name"),
            "prompt": text("The work, with all that it needs to know"),
            "fork": flag("Show it this conversation"),
            "background": flag("Work on meanwhile; its answer comes to you when ready"),
            "task_id": {"type": "integer", "description": "Only to go on with an earlier job"},
        },
    });
    let models = configured_models(cx);
    if models.len() > 1 {
        schema["properties"]["model"] =
            json!({"type": "string", "enum": models, "description": "Only to replace its own"});
    }
    ToolSpec::new(TASK, description, schema).concurrent()
}

/// Models fill fields that they do not need with null, `""` or 0, and small ones make up a `task_id`.
#[derive(Deserialize)]
struct Arguments {
    subagent_type: String,
    prompt: String,
    /// Not in the schema, but models that learned this tool elsewhere send it.
    description: Option<String>,
    fork: Option<bool>,
    #[serde(alias = "run_in_background")]
    background: Option<bool>,
    model: Option<String>,
    #[serde(default)]
    task_id: Value,
}

impl Arguments {
    fn parse(arguments: &Value) -> Result<Self> {
        parse_or_error(names::tool::INVALID_ARGUMENTS, arguments)
    }

    fn into_delegation(self, cx: &Context) -> Result<Delegation> {
        if self.prompt.trim().is_empty() {
            return Err(invalid("`prompt` is empty; say what the subagent is to do"));
        }
        let agent = subagent_called(&self.subagent_type, cx)?;
        let mut delegation = Delegation::new(agent.key(), self.prompt).resumable();
        delegation.description = self.description.unwrap_or_default();
        delegation.forked = self.fork.unwrap_or_default();
        delegation.continues = earlier_task(&self.task_id, agent.key(), cx);
        let model = self.model.filter(|model| !model.trim().is_empty());
        delegation.model = model.map(|name| model_called(&name, cx)).transpose()?;
        Ok(delegation)
    }
}

fn subagent_called<'a>(name: &str, cx: &'a Context) -> Result<&'a Agent> {
    let name = name.trim().trim_start_matches('@');
    let problem = match cx.config().find_agent(name) {
        Ok(agent) if agent.mode().is_subagent() => return Ok(agent),
        Ok(_) => format!("`{name}` is a primary agent, and takes no tasks"),
        Err(error) => error.message().to_owned(),
    };
    let reachable = reachable_agents(cx).into_iter();
    let listed = reachable.filter(|agent| !agent.is_hidden());
    let names: Vec<_> = listed.map(Agent::name).collect();
    let message = format!("{problem}; the subagents are: [{}]", names.join(", "));
    Err(NamedError::new(names::agent::NOT_FOUND, message).with("agent", name))
}

fn model_called(name: &str, cx: &Context) -> Result<ModelRef> {
    let (model, configured) = (name.parse().ok(), configured_models(cx));
    model.filter(|it| configured.contains(it)).ok_or_else(|| {
        let names: Vec<_> = configured.iter().map(ToString::to_string).collect();
        invalid(format!(
            "`{name}` is not a configured model; leave `model` out, or use one of: [{}]",
            names.join(", ")
        ))
    })
}

/// `None` unless `task_id` names earlier work of `agent`.
fn earlier_task(task_id: &Value, agent: &str, cx: &Context) -> Option<usize> {
    let id = match task_id {
        Value::String(text) => text.trim().parse().ok()?,
        other => usize::try_from(other.as_u64()?).ok()?,
    };
    let entry = cx.transcript(|transcript| transcript.subagents.before_this_step(id).cloned())?;
    (entry.started.agent == agent).then_some(id)
}

fn invalid(message: impl Into<String>) -> NamedError {
    NamedError::new(names::tool::INVALID_ARGUMENTS, message)
}

struct Task(ToolSpec);

#[async_trait]
impl Tool for Task {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    fn needs(&self, arguments: &Value, cx: &Context) -> Result<Vec<Request>> {
        let delegation = Arguments::parse(arguments)?.into_delegation(cx)?;
        Ok(vec![Request::new(TASK, delegation.agent)])
    }

    async fn preview(&self, arguments: &Value, _: &Context) -> Option<String> {
        Some(Arguments::parse(arguments).ok()?.prompt)
    }

    async fn call(&self, arguments: &Value, cx: &Context) -> Result<ToolOutput> {
        let arguments = Arguments::parse(arguments)?;
        let in_background = arguments.background.unwrap_or_default();
        let delegation = arguments.into_delegation(cx)?;
        if in_background {
            let id = cx.start_job(delegation).await?;
            let text = format!(
                "Started as job {id}. Its result will come to you in a message. Do other work \
                 meanwhile, or end your reply; do not start it again."
            );
            return Ok(ToolOutput::new(text).with("jobId", id));
        }
        let answer = cx.delegate(delegation).await?;
        Ok(match answer.text.trim() {
            "" => "The subagent ended without a word.".into(),
            _ => answer.text.into(),
        })
    }
}
