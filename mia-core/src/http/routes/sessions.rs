//! Sessions, between their turns.

use mia_agents::events::SessionCreated;
use mia_agents::{CommandOutput, Session, SessionState, SessionSummary};
use mia_errors::{NamedError, Result, names};
use mia_runtime::StreamId;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Nothing;
use crate::http::call::Call;

pub(super) async fn find(call: &Call, id: &StreamId) -> Result<SessionCreated> {
    call.opening(id).await?.ok_or_else(|| {
        let message = "there is no such session; list the sessions, or create one";
        NamedError::new(names::session::NOT_FOUND, message).with("sessionId", id)
    })
}

/// The path's session, to be changed.
pub(super) async fn open(call: &Call) -> Result<Session> {
    find(call, &call.id).await?;
    let (handles, key) = (&call.live().handles, call.key(&call.id));
    let session = match handles.get(&key) {
        Some(session) => session,
        None => call.mia.session(&call.id).await?,
    };
    handles.keep(key, session.clone());
    Ok(session)
}

#[derive(Serialize, JsonSchema)]
pub(super) struct SessionList {
    sessions: Vec<SessionSummary>,
}

pub(super) async fn list(call: Call, _: Nothing) -> Result<SessionList> {
    let sessions = call.mia.agents().session_summaries().await?;
    Ok(SessionList { sessions })
}

/// A session as it stands.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Session")]
pub(super) struct SessionView {
    session_id: StreamId,
    #[serde(flatten)]
    state: SessionState,
}

async fn view(session: &Session) -> Result<SessionView> {
    Ok(SessionView {
        session_id: session.id().clone(),
        state: session.state().await?,
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewSession {
    /// The key of its first agent, instead of the default one.
    agent: Option<String>,
    /// What lists call it, instead of its first prompt.
    title: Option<String>,
    /// The client's own notes. They are kept under `client` in the session's metadata.
    #[serde(default)]
    metadata: Map<String, Value>,
}

pub(super) async fn create(call: Call, wanted: NewSession) -> Result<SessionView> {
    let mut session = call.mia.new_session();
    if let Some(key) = wanted.agent {
        if !call.mia.config().agent(&key)?.mode().is_primary() {
            let message = format!("`{key}` is a subagent; choose a primary agent, and mention it");
            return Err(NamedError::new(names::agent::NOT_FOUND, message).with("agent", key));
        }
        session = session.agent(key);
    }
    if let Some(title) = wanted.title {
        session = session.metadata("title", title);
    }
    // Hooks trust the other keys to be the host's.
    if !wanted.metadata.is_empty() {
        session = session.metadata("client", wanted.metadata);
    }
    view(&session.await?).await
}

pub(super) async fn read(call: Call, _: Nothing) -> Result<SessionView> {
    find(&call, &call.id).await?;
    view(&call.mia.session(&call.id).await?).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Changes {
    /// The key of the agent that takes the next turns.
    agent: Option<String>,
}

pub(super) async fn update(call: Call, changes: Changes) -> Result<SessionView> {
    let session = open(&call).await?;
    if let Some(agent) = changes.agent {
        call.live().works.let_finish(&call.key(&call.id)).await;
        session.switch_agent(&agent).await?;
    }
    view(&session).await
}

pub(super) async fn delete(call: Call, _: Nothing) -> Result<Nothing> {
    let (live, key) = (call.live(), call.key(&call.id));
    // A host may tidy these away, but a client would take a part out of work that can be resumed.
    if let Some(parent) = find(&call, &call.id).await?.parent {
        let message = format!("this session works for `{parent}`, and cannot be deleted alone");
        let error = NamedError::new(names::session::READ_ONLY, message);
        return Err(error.with("sessionId", &call.id).with("parent", parent));
    }
    live.works.let_finish(&key).await;
    call.mia.agents().delete_session(&call.id).await?;
    live.handles.forget(&key);
    live.hub.close(&key);
    Ok(Nothing {})
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Line {
    /// What the user typed, such as `/lazy status`.
    line: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct CommandResult {
    /// Null if the line is no command. Send it as a prompt then.
    output: Option<CommandOutput>,
}

pub(super) async fn command(call: Call, typed: Line) -> Result<CommandResult> {
    let session = open(&call).await?;
    if !call.caller.has_commands {
        return Ok(CommandResult { output: None });
    }
    let output = match session.command(&typed.line).await {
        Err(error) if error.name() == names::session::BUSY => {
            call.live().works.let_finish(&call.key(&call.id)).await;
            session.command(&typed.line).await
        }
        output => output,
    };
    Ok(CommandResult { output: output? })
}
