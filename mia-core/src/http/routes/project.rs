//! What belongs to no one session or run.

use mia_agents::{CommandSpec, Consent, Mode};
use mia_errors::Result;
use mia_pde::{Plan, PlanRequest};
use mia_runtime::StreamId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Nothing, sessions};
use crate::http::call::{Call, shutting_down};

pub(super) async fn openapi(call: Call, _: Nothing) -> Result<Value> {
    Ok(crate::http::openapi::document(&super::table(), &call.mount))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Focus {
    /// The session whose state the snapshot includes.
    session: Option<StreamId>,
}

/// How the caller's scope stands.
#[derive(Serialize, JsonSchema)]
pub(super) struct Health {
    /// The sessions and runs that this server has in progress.
    working: Vec<StreamId>,
    /// How many approvals wait.
    approvals: usize,
    /// The gate's mode, what needs the user, and the session's stage, jobs and pruning.
    #[cfg(feature = "governance")]
    governance: mia_governance::HealthSnapshot,
}

pub(super) async fn health(call: Call, focus: Focus) -> Result<Health> {
    if let Some(session) = &focus.session {
        sessions::find(&call, session).await?;
    }
    #[cfg(feature = "governance")]
    let governance = {
        let session = match &focus.session {
            Some(id) => Some(call.mia.session(id).await?),
            None => None,
        };
        call.mia.governance().snapshot(session.as_ref()).await?
    };
    let (live, scope) = (call.live(), call.log().scope());
    Ok(Health {
        working: live.works.of(scope),
        approvals: live.desk.of_scope(scope).len(),
        #[cfg(feature = "governance")]
        governance,
    })
}

#[derive(Serialize, JsonSchema)]
pub(super) struct AgentList {
    agents: Vec<AgentSummary>,
    /// The key of the agent that a new session starts with.
    default: String,
}

#[derive(Serialize, JsonSchema)]
struct AgentSummary {
    key: String,
    name: String,
    description: String,
    /// A session cannot be given to a `subagent`.
    mode: Mode,
}

pub(super) async fn agents(call: Call, _: Nothing) -> Result<AgentList> {
    let config = call.mia.config();
    let shown = config.agents().filter(|agent| !agent.is_hidden());
    let agents = shown.map(|agent| AgentSummary {
        key: agent.key().to_owned(),
        name: agent.name().to_owned(),
        description: agent.description().to_owned(),
        mode: agent.mode(),
    });
    Ok(AgentList {
        agents: agents.collect(),
        default: config.default_agent()?.key().to_owned(),
    })
}

#[derive(Serialize, JsonSchema)]
pub(super) struct CommandList {
    commands: Vec<CommandSpec>,
}

pub(super) async fn commands(call: Call, _: Nothing) -> Result<CommandList> {
    let commands = match call.caller.has_commands {
        true => call.mia.agents().commands(),
        false => Vec::new(),
    };
    Ok(CommandList { commands })
}

pub(super) async fn decompose(call: Call, request: PlanRequest) -> Result<Plan> {
    request.validate()?;
    // The host's own approver is not the caller's to reach.
    let nobody = Consent::no("Nobody can be asked while a request is only planned.");
    let options = call.caller.options().clone().with_approver(nobody);
    let planning = call.mia.decompose(request.with_options(options));
    let stopping = &call.live().works.stopping;
    let planned = stopping.run_until_cancelled(planning).await;
    planned.ok_or_else(shutting_down)?
}
