//! Answers the editor's requests, side by side.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use agent_client_protocol::Error;
use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{self as wire, ClientRequest, SessionId};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use mia_agents::CancellationToken;
use mia_errors::{NamedError, Result, names};
use mia_runtime::StreamId;
use mia_runtime::support::lock;
use serde::Serialize;
use tokio::sync::mpsc::UnboundedReceiver;

use super::conversation::Conversation;
use super::editor::Editor;
use super::link::{Connection, Incoming, rpc_error};
use super::projects::{Projects, resolved};
use super::{Settings, prompt};
use crate::Mia;

pub(super) struct Server<Open> {
    settings: Settings,
    projects: Projects<Open>,
    capabilities: Mutex<wire::ClientCapabilities>,
    conversations: Mutex<HashMap<SessionId, Arc<Conversation>>>,
    stopping: CancellationToken,
}

/// What `session/new`, `session/load` and `session/resume` have in common.
struct Opening {
    stored: Option<SessionId>,
    replays: bool,
    cwd: PathBuf,
    mcp_servers: Vec<wire::McpServer>,
}

impl<Open, F> Server<Open>
where
    Open: Fn(PathBuf) -> F,
    F: Future<Output = Result<Mia>>,
{
    pub(super) fn new(settings: Settings, projects: Projects<Open>) -> Self {
        Self {
            stopping: settings.shutdown.child_token(),
            settings,
            projects,
            capabilities: Mutex::default(),
            conversations: Mutex::default(),
        }
    }

    pub(super) async fn serve(&self, mut inbox: UnboundedReceiver<Incoming>) -> Result<()> {
        // These begin in the order of their arrival, so a cancellation finds the prompt before it.
        let mut pending = FuturesUnordered::new();
        loop {
            tokio::select! {
                Some(()) = pending.next() => {}
                () = self.stopping.cancelled() => break,
                incoming = inbox.recv() => match incoming {
                    Some(Incoming::Ended) | None => break,
                    Some(incoming) => pending.push(self.handle(incoming)),
                },
            }
        }
        self.stopping.cancel();
        while pending.next().await.is_some() {}
        lock(&self.conversations).clear();
        self.projects.dispose().await
    }

    async fn handle(&self, incoming: Incoming) {
        match incoming {
            Incoming::Request(parts) => {
                let (request, responder, connection) = *parts;
                Box::pin(self.answer(request, responder, connection)).await;
            }
            Incoming::Cancel(cancel) => {
                if let Ok(conversation) = self.conversation(&cancel.session_id) {
                    conversation.cancel();
                }
            }
            Incoming::Ended => {}
        }
    }

    async fn answer(&self, request: ClientRequest, responder: Responder, connection: Connection) {
        let opening = match request {
            ClientRequest::NewSessionRequest(new) => Opening {
                stored: None,
                replays: false,
                cwd: new.cwd,
                mcp_servers: new.mcp_servers,
            },
            ClientRequest::LoadSessionRequest(load) => Opening {
                stored: Some(load.session_id),
                replays: true,
                cwd: load.cwd,
                mcp_servers: load.mcp_servers,
            },
            ClientRequest::ResumeSessionRequest(resume) => Opening {
                stored: Some(resume.session_id),
                replays: false,
                cwd: resume.cwd,
                mcp_servers: resume.mcp_servers,
            },
            other => return self.answer_other(other, responder).await,
        };
        let is_new = opening.stored.is_none();
        let conversation = match self.open(opening, connection).await {
            Ok(conversation) => conversation,
            Err(error) => return respond::<()>(responder, Err(error)),
        };
        let (id, modes) = (conversation.editor.session_id(), conversation.modes());
        if is_new {
            respond(
                responder,
                Ok(wire::NewSessionResponse::new(id).modes(modes)),
            );
        } else {
            // The answer to a resume has the same form.
            respond(responder, Ok(wire::LoadSessionResponse::new().modes(modes)));
        }
        // Before the answer, the editor would not know the session.
        conversation.offer_commands();
    }

    async fn answer_other(&self, request: ClientRequest, responder: Responder) {
        match request {
            ClientRequest::InitializeRequest(request) => {
                *lock(&self.capabilities) = request.client_capabilities;
                respond(responder, Ok(self.introduction()));
            }
            ClientRequest::PromptRequest(request) => {
                let withdrawal = responder.cancellation();
                let answering = async {
                    let conversation = self.conversation(&request.session_id)?;
                    let withdrawn = withdrawal.cancelled();
                    prompt::answer(&conversation, request.prompt, &self.settings, withdrawn).await
                };
                respond(responder, answering.await.map(wire::PromptResponse::new));
            }
            ClientRequest::SetSessionModeRequest(request) => {
                let setting = async {
                    let conversation = self.conversation(&request.session_id)?;
                    conversation.set_mode(&request.mode_id.0).await?;
                    Ok(wire::SetSessionModeResponse::new())
                };
                respond(responder, setting.await);
            }
            ClientRequest::ListSessionsRequest(request) => {
                respond(responder, self.list(request.cwd).await);
            }
            ClientRequest::CloseSessionRequest(request) => {
                self.close(&request.session_id).await;
                respond(responder, Ok(wire::CloseSessionResponse::new()));
            }
            _ => drop(responder.respond_with_error(Error::method_not_found())),
        }
    }

    fn introduction(&self) -> wire::InitializeResponse {
        let prompts = wire::PromptCapabilities::new();
        let sessions = wire::SessionCapabilities::new()
            .list(wire::SessionListCapabilities::new())
            .resume(wire::SessionResumeCapabilities::new())
            .close(wire::SessionCloseCapabilities::new());
        let capabilities = wire::AgentCapabilities::new()
            .load_session(true)
            .prompt_capabilities(prompts.image(true).embedded_context(true))
            .mcp_capabilities(wire::McpCapabilities::new().http(true))
            .session_capabilities(sessions);
        let Settings { name, version, .. } = &self.settings;
        wire::InitializeResponse::new(ProtocolVersion::V1)
            .agent_capabilities(capabilities)
            .agent_info(wire::Implementation::new(name, version))
    }

    async fn open(&self, opening: Opening, connection: Connection) -> Result<Arc<Conversation>> {
        let mia = self.project(&opening.cwd).await?;
        let session = match &opening.stored {
            Some(id) => {
                let session = mia.session(&StreamId::new(&*id.0)).await?;
                self.close(id).await;
                session
            }
            None => mia.new_session().cwd(resolved(&opening.cwd)?).await?,
        };
        let editor = Editor::new(connection, session.id(), &lock(&self.capabilities));
        let stopping = self.stopping.child_token();
        let conversation = Conversation::open(mia, session, editor, &opening.cwd, stopping).await?;
        let options = self.settings.turn_options.clone();
        let conversation = Arc::new(conversation.equipped(options, opening.mcp_servers));
        if opening.replays {
            conversation.replay().await?;
        }
        let id = conversation.editor.session_id();
        lock(&self.conversations).insert(id, Arc::clone(&conversation));
        Ok(conversation)
    }

    async fn close(&self, id: &SessionId) {
        let closed = lock(&self.conversations).remove(id);
        if let Some(conversation) = closed {
            conversation.close().await;
        }
    }

    /// The sessions of one folder, or else of those that are open.
    async fn list(&self, cwd: Option<PathBuf>) -> Result<wire::ListSessionsResponse> {
        let folders = match cwd {
            Some(cwd) => vec![cwd],
            None => self.projects.folders().await,
        };
        let mut listed = Vec::new();
        for cwd in folders {
            let (mia, folder) = (self.project(&cwd).await?, resolved(&cwd)?);
            let summaries = mia.agents().session_summaries().await?.into_iter();
            listed.extend(summaries.filter(|it| it.cwd == folder).map(|summary| {
                let id = summary.session_id.to_string();
                wire::SessionInfo::new(id, &cwd).title(summary.title)
            }));
        }
        Ok(wire::ListSessionsResponse::new(listed))
    }

    /// A host may take long over it, as with a download, which must not keep the server alive.
    async fn project(&self, cwd: &Path) -> Result<Mia> {
        tokio::select! {
            biased;
            mia = self.projects.of(cwd) => mia,
            () = self.stopping.cancelled() => {
                Err(NamedError::new(names::session::CANCELLED, "the agent is stopping"))
            }
        }
    }

    fn conversation(&self, id: &SessionId) -> Result<Arc<Conversation>> {
        lock(&self.conversations).get(id).cloned().ok_or_else(|| {
            let message = format!("the session `{id}` is not open; load it, or start a new one");
            NamedError::new(names::session::NOT_FOUND, message).with("sessionId", id)
        })
    }
}

fn respond<T: Serialize>(responder: Responder, outcome: Result<T>) {
    let answer = match outcome {
        Ok(answer) => serde_json::to_value(answer).map_err(Error::into_internal_error),
        Err(error) => Err(rpc_error(&error)),
    };
    // If the connection is gone, its own end reports that.
    let _ = responder.respond_with_result(answer);
}
