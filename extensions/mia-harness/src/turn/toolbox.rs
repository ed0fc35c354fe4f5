//! Which tools a mode or a subagent has.

use std::sync::Arc;

use mia_agents::{Context, Tool, ToolCall, tool};
use mia_errors::{NamedError, Result, names};
use mia_policy::Request;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::plan::{SUBMIT_PLAN, SubmitPlan};
use super::subagent::SubagentTool;
use crate::resolve::resource::Toolset;
use crate::{Harness, HarnessState};

type Tools = Vec<Arc<dyn Tool>>;

/// A tool that a mode switches on and off, whatever its `tools` say.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Builtin {
    AskUser,
    TaskWrite,
    TaskCheck,
    SubmitPlan,
    Subagent,
    StateWrite,
}

pub(crate) const BUILTINS: [Builtin; 6] = [
    Builtin::AskUser,
    Builtin::TaskWrite,
    Builtin::TaskCheck,
    Builtin::SubmitPlan,
    Builtin::Subagent,
    Builtin::StateWrite,
];

impl Builtin {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::AskUser => "ask_user",
            Self::TaskWrite => "task_write",
            Self::TaskCheck => "task_check",
            Self::SubmitPlan => SUBMIT_PLAN,
            Self::Subagent => "subagent",
            Self::StateWrite => "state_write",
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        BUILTINS.into_iter().find(|it| it.name() == name)
    }
}

/// The built-ins that some work has, and what they act on.
#[derive(Clone)]
pub(super) struct Toolbox {
    pub harness: Harness,
    pub mode: String,
    pub builtins: Vec<Builtin>,
}

impl Toolbox {
    /// Leaves the tools that pass each of `limits` in turn, and adds the built-ins.
    pub(super) fn equip(&self, tools: &mut Tools, limits: &[Option<&Toolset>], cx: &Context) {
        let builtins = self
            .builtins
            .iter()
            .filter_map(|it| self.tool(*it, tools, cx));
        let builtins: Tools = builtins.collect();
        for limit in limits.iter().flatten() {
            match limit {
                Toolset::Own(own) => tools.clone_from(own),
                Toolset::Named(names) => {
                    tools.retain(|tool| names.iter().any(|it| matches_name(it, &tool.spec().name)));
                }
            }
        }
        tools.retain(|tool| Builtin::named(&tool.spec().name).is_none());
        tools.extend(builtins);
    }

    fn tool(&self, builtin: Builtin, of_host: &Tools, cx: &Context) -> Option<Arc<dyn Tool>> {
        let host_s_or = |ours: fn() -> Arc<dyn Tool>| {
            let found = of_host
                .iter()
                .find(|tool| tool.spec().name == builtin.name());
            Some(found.cloned().unwrap_or_else(ours))
        };
        let parts = self.harness.parts();
        match builtin {
            Builtin::AskUser => host_s_or(mia_tools::ask_user),
            Builtin::TaskWrite => host_s_or(mia_tools::task_write),
            Builtin::TaskCheck => host_s_or(mia_tools::task_check),
            Builtin::SubmitPlan => Some(Arc::new(SubmitPlan::new(self.clone()))),
            Builtin::Subagent if parts.subagents.is_empty() => None,
            Builtin::Subagent => Some(Arc::new(SubagentTool::new(self.clone()))),
            Builtin::StateWrite if !parts.state.is_declared => None,
            Builtin::StateWrite => Some(Arc::new(state_write(&self.harness, cx))),
        }
    }
}

/// Adds the host's tools of `more`. Those that it only names are there already.
pub(super) fn add(tools: &mut Tools, more: Option<&Toolset>) {
    if let Some(Toolset::Own(more)) = more {
        tools.retain(|tool| more.iter().all(|it| it.spec().name != tool.spec().name));
        tools.extend(more.iter().cloned());
    }
}

/// A pattern is a name, or the start of one and `*`.
pub(crate) fn matches_name(pattern: &str, name: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == pattern,
    }
}

/// An engine that brings its own tools may only do what the listed ones could.
pub(super) fn check_call(
    call: &ToolCall,
    needs: &[Request],
    cx: &Context,
    is_listed: impl Fn(&str) -> bool,
) -> Result<()> {
    let is_engine_s = cx.tool_spec(&call.name).is_none();
    let is_covered =
        |need: &Request| need.permission == "external_directory" || is_listed(&need.permission);
    if is_listed(&call.name) || (is_engine_s && !needs.is_empty() && needs.iter().all(is_covered)) {
        return Ok(());
    }
    let message = format!(
        "`{}` is not among the tools that the harness gives you here",
        call.name
    );
    Err(NamedError::new(names::tool::PERMISSION_DENIED, message).with("tool", &call.name))
}

#[derive(Deserialize, JsonSchema)]
struct StateChanges {
    /// The keys to replace, with their new values.
    changes: Map<String, Value>,
}

fn state_write(harness: &Harness, cx: &Context) -> impl Tool + use<> {
    let mut description = "Change keys of the state that all modes share.".to_owned();
    if let Some((schema, _)) = &harness.parts().state.schema {
        description.push_str(&format!(" The state must fit this JSON Schema: {schema}"));
    }
    let state = HarnessState::in_turn(harness, cx);
    tool(
        Builtin::StateWrite.name(),
        description,
        move |it: StateChanges| {
            let state = state.clone();
            async move {
                let now = state.merge(it.changes.into()).await?;
                Ok(format!("The state is now: {now}"))
            }
        },
    )
}
