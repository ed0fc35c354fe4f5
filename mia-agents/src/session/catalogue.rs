//! Creating, opening, listing and deleting sessions.

use std::collections::HashSet;
use std::path::PathBuf;

use futures_util::future::BoxFuture;
use mia_errors::{NamedError, Result, names};
use mia_runtime::support::{lock, now_in_millis};
use mia_runtime::{EventSink, StreamId};
use serde_json::{Map, Value};

use super::{Advance, Session, Transcript};
use crate::events::{MessageAdded, SessionCreated};
use crate::{Agents, History};

const ID_PREFIX: &str = "ses";

impl Agents {
    /// Prepares a new session. Await it to create it.
    pub fn new_session(&self) -> NewSession {
        NewSession {
            agents: self.clone(),
            id: None,
            agent: None,
            cwd: None,
            parent: None,
            metadata: Map::new(),
            history: History::default(),
        }
    }

    /// Opens a stored session. That of a subagent or of a run's task can only be read: a turn, a
    /// command or any other change is `session.read_only`.
    pub async fn session(&self, id: &StreamId) -> Result<Session> {
        let mut session = Session::new(self.clone(), id.clone(), Transcript::default());
        let transcript = self.reported(session.current().await)?;
        session.reserved_for = transcript.created.as_ref().and_then(|it| it.parent.clone());
        *lock(&session.cached) = transcript;
        Ok(session)
    }

    /// Opens a stored session on behalf of its [`parent`](NewSession::parent), which may change it.
    ///
    /// It is for the code that does the parent's work, and that gives each turn the parent's
    /// ceilings. An id that a user names goes to [`session`](Self::session).
    pub async fn child_session(&self, parent: &StreamId, id: &StreamId) -> Result<Session> {
        let mut session = self.session(id).await?;
        if session.reserved_for.as_ref() == Some(parent) {
            session.reserved_for = None;
        }
        Ok(session)
    }

    /// How each session of this scope began, oldest first. Those of subagents and of a run's tasks
    /// have a `parent`. One whose beginning is damaged is left out.
    pub async fn sessions(&self) -> Result<Vec<SessionCreated>> {
        let log = self.log();
        let mut sessions = Vec::new();
        for id in self.reported(log.list(ID_PREFIX).await)? {
            match log.store().read(log.scope(), &id, 0, 1).await {
                Ok(first) => sessions.extend(
                    first
                        .iter()
                        .filter_map(|event| event.get::<SessionCreated>()),
                ),
                Err(error) if error.name() == names::store::CORRUPTED => {}
                Err(error) => return Err(self.report(error)),
            }
        }
        sessions.sort_by_key(|session| session.created_at);
        Ok(sessions)
    }

    /// The session or run that `id` works for in the end: itself, if it has no parent.
    pub(super) async fn top_of(&self, mut id: StreamId) -> Result<StreamId> {
        let (log, mut seen) = (self.log(), HashSet::new());
        while id.as_str().starts_with(ID_PREFIX) && seen.insert(id.clone()) {
            let first = log.store().read(log.scope(), &id, 0, 1).await?;
            let created = first.iter().find_map(|it| it.get::<SessionCreated>());
            match created.and_then(|it| it.parent) {
                Some(parent) => id = parent,
                None => break,
            }
        }
        Ok(id)
    }

    /// Deletes a session, and the sessions of its subagents.
    pub async fn delete_session(&self, id: &StreamId) -> Result<()> {
        let mut all = self.sessions().await?;
        let handle = |id: &StreamId| Session::new(self.clone(), id.clone(), Transcript::default());
        if !all.iter().any(|session| session.session_id == *id) {
            return Err(self.report(handle(id).not_found()));
        }
        let mut doomed = vec![id.clone()];
        while let Some(id) = doomed.pop() {
            // First, so that a session which is busy keeps its jobs.
            let deleted = self.log().delete(&id).await;
            self.reported(deleted.map_err(|error| handle(&id).explain(error)))?;
            if !self.running_jobs_of(&id).is_empty() {
                self.stop_jobs_of(&id).await;
                // They may have delegated since the list was made.
                all = self.sessions().await?;
            }
            for hook in self.hooks() {
                self.reported(hook.session_deleted(&id, self).await)?;
            }
            let children = all
                .iter()
                .filter(|session| session.parent.as_ref() == Some(&id));
            doomed.extend(children.map(|session| session.session_id.clone()));
        }
        Ok(())
    }
}

/// A session that is about to be created. Await it to create it.
#[derive(Debug)]
#[must_use = "the session is created when this is awaited"]
pub struct NewSession {
    agents: Agents,
    id: Option<StreamId>,
    agent: Option<String>,
    cwd: Option<PathBuf>,
    parent: Option<StreamId>,
    metadata: Map<String, Value>,
    history: History,
}

impl NewSession {
    /// Starts with this agent instead of the default one.
    pub fn agent(mut self, key: impl Into<String>) -> Self {
        self.agent = Some(key.into());
        self
    }

    /// Works in this folder instead of the one that the config was loaded from.
    pub fn cwd(mut self, cwd: impl Into<PathBuf>) -> Self {
        self.cwd = Some(cwd.into());
        self
    }

    /// Adds a note of the host's own, such as a title.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }

    /// Starts with these messages.
    pub fn history(mut self, history: History) -> Self {
        self.history = history;
        self
    }

    /// Says which session or run this one works for. It shares that one's remembered approvals,
    /// and is opened again with [`Agents::child_session`].
    pub fn parent(mut self, parent: StreamId) -> Self {
        self.parent = Some(parent);
        self
    }

    /// The id that the session will have, for a caller that must record it first.
    pub fn reserve_id(&mut self) -> &StreamId {
        self.id.get_or_insert_with(|| StreamId::random(ID_PREFIX))
    }

    /// Uses an id that [`reserve_id`](Self::reserve_id) gave earlier.
    pub fn id(mut self, id: StreamId) -> Self {
        self.id = Some(id);
        self
    }

    async fn create(mut self) -> Result<Session> {
        let config = self.agents.config();
        let agent = match &self.agent {
            Some(key) => config.agent(key)?,
            None => config.default_agent()?,
        };
        let id = self.reserve_id().clone();
        let (journal, earlier) = self.agents.log().open(&id, 0, EventSink::none()).await?;
        if !earlier.is_empty() {
            let message = format!("the session `{id}` exists already; open it instead");
            return Err(NamedError::new(names::store::CONFLICT, message).with("sessionId", &id));
        }
        let created = SessionCreated {
            session_id: id.clone(),
            agent: agent.key().to_owned(),
            cwd: self
                .cwd
                .map_or_else(|| config.cwd().to_owned(), |cwd| config.cwd().join(cwd)),
            parent: self.parent,
            metadata: self.metadata,
            created_at: now_in_millis(),
        };
        let mut transcript = Transcript::default();
        journal.record(&created);
        created.apply(&mut transcript);
        for message in self.history.iter() {
            journal.record(&MessageAdded {
                message: message.clone(),
            });
        }
        transcript.history = self.history;
        let session = Session::new(self.agents, id, Transcript::default());
        session.put_back(&journal, transcript).await?;
        Ok(session)
    }
}

impl IntoFuture for NewSession {
    type Output = Result<Session>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let agents = self.agents.clone();
        Box::pin(async move { agents.reported(self.create().await) })
    }
}
