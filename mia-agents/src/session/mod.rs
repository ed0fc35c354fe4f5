//! Sessions: a history, an active agent, and turns.

mod calls;
mod catalogue;
mod exchange;
mod prompt;
mod summary;
mod transcript;
mod turn;
mod turn_loop;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use futures_util::future::join;
use mia_errors::{NamedError, Result, names};
use mia_runtime::support::lock;
use mia_runtime::{Event, EventSink, EventType, Journal, StreamId};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

pub use catalogue::NewSession;
pub(crate) use prompt::ClaimedTurn;
pub use prompt::{Answer, Prompt};
pub use summary::SessionSummary;
pub(crate) use transcript::{Advance, Transcript};
pub use turn::Turn;

use crate::events::{AgentSwitched, FeatureRequired, HistoryPruned};
use crate::values::Values;
use crate::{Agents, History, Mode, Usage, UserMessage};

/// How many events are read at a time.
const PAGE: usize = 512;

/// A conversation with agents, kept in the store. Clones are handles to the same session.
#[derive(Clone)]
pub struct Session {
    agents: Agents,
    id: StreamId,
    /// The state as of some stored event. A turn takes it and puts it back only after a clean end,
    /// so it is never ahead of the store.
    cached: Arc<Mutex<Transcript>>,
    tool_state: Arc<Mutex<Values>>,
    /// The session's parent, if this handle was opened by anyone else and so can only read.
    reserved_for: Option<StreamId>,
}

/// A session as it stands.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SessionState {
    /// The key of the active agent.
    pub agent: String,
    /// The working directory.
    pub cwd: PathBuf,
    /// The host's own notes.
    pub metadata: Map<String, Value>,
    /// Every message, none pruned.
    pub history: History,
    /// What the session has used, subagents included.
    pub usage: Usage,
    /// The figures of the latest pruning, if there has been any.
    pub pruning: Option<HistoryPruned>,
}

impl Session {
    fn new(agents: Agents, id: StreamId, transcript: Transcript) -> Self {
        Self {
            agents,
            id,
            cached: Arc::new(Mutex::new(transcript)),
            tool_state: Arc::default(),
            reserved_for: None,
        }
    }

    /// The id by which [`Agents::session`] opens it again, in any process.
    pub fn id(&self) -> &StreamId {
        &self.id
    }

    /// The agents that it belongs to.
    pub fn agents(&self) -> &Agents {
        &self.agents
    }

    /// Prepares a turn. Await it for the answer, or [`start`](Prompt::start) it for its events.
    pub fn prompt(&self, input: impl Into<UserMessage>) -> Prompt {
        Prompt::new(self.clone(), Some(input.into()))
    }

    /// Prepares to go on with a turn that was interrupted, from its last recorded step.
    ///
    /// No recorded reply is paid for again, and no recorded call is repeated. If a call began and
    /// has no recorded end, the model is told that its outcome is unknown. If the last turn had its
    /// answer, that answer is returned. Before any turn, it is `session.nothing_to_resume`.
    pub fn resume(&self) -> Prompt {
        Prompt::new(self.clone(), None)
    }

    /// The session as the store has it now.
    pub async fn state(&self) -> Result<SessionState> {
        let transcript = self.agents.reported(self.current().await)?;
        Ok(SessionState {
            history: transcript.closed_history(),
            metadata: transcript
                .created
                .map(|created| created.metadata)
                .unwrap_or_default(),
            agent: transcript.agent,
            cwd: transcript.cwd,
            usage: transcript.usage,
            pruning: transcript.pruning,
        })
    }

    /// Every stored event, oldest first. A feature folds its own state from them.
    pub async fn events(&self) -> Result<Vec<Event>> {
        let events = match self.agents.log().read(&self.id, 0).await {
            Ok(events) if events.is_empty() => Err(self.not_found()),
            read => read.map_err(|error| self.explain(error)),
        };
        self.agents.reported(events)
    }

    /// Stores a feature's own event between turns. Within one, use [`Context::record`](crate::Context::record).
    pub async fn record(&self, event: &(impl EventType + Sync)) -> Result<()> {
        let recording = async {
            let (journal, transcript) = self.take(EventSink::none()).await?;
            journal.record(event);
            // The cache stays behind the event, so that the next reader folds it in.
            journal.close().await?;
            *lock(&self.cached) = transcript;
            Ok(())
        };
        self.agents.reported(recording.await)
    }

    /// For a feature whose limits must hold wherever the session is opened: from now on it and its
    /// subagents take turns only where a hook [provides](crate::Hook::provides) that feature.
    pub async fn require(&self, feature: &str) -> Result<()> {
        let feature = feature.to_owned();
        self.record(&FeatureRequired { feature }).await
    }

    /// Makes another primary agent the active one, by its key or name. The history stays; the
    /// prompt, tools, model and policy change with the next turn.
    pub async fn switch_agent(&self, key: &str) -> Result<()> {
        let switching = async {
            let config = self.agents.config();
            let agent = config.find_agent(key)?;
            if agent.mode() == Mode::Subagent {
                let message =
                    format!("`{key}` is a subagent: delegate to it, or give it the mode `all`");
                return Err(NamedError::new(names::agent::NOT_FOUND, message).with("agent", key));
            }
            let (journal, mut transcript) = self.take(EventSink::none()).await?;
            let switched = AgentSwitched {
                from: transcript.agent.clone(),
                to: agent.key().to_owned(),
            };
            journal.record(&switched);
            switched.apply(&mut transcript);
            self.put_back(&journal, transcript).await
        };
        self.agents.reported(switching.await)
    }

    /// A new session that starts with a copy of this one's agent, history and metadata.
    pub async fn fork(&self) -> Result<Self> {
        let state = self.state().await?;
        let fork = self
            .agents
            .new_session()
            .agent(state.agent)
            .cwd(state.cwd)
            .history(state.history);
        let notes = state.metadata.into_iter();
        notes
            .fold(fork, |fork, (key, value)| fork.metadata(key, value))
            .await
    }

    pub(crate) async fn current(&self) -> Result<Transcript> {
        let mut transcript = lock(&self.cached).clone();
        let mut page = self.read_page(transcript.last_seq).await?;
        while page.len() == PAGE {
            // The store reads on while this page is folded in.
            let next = self.read_page(transcript.last_seq + PAGE as u64);
            let (next, folded) = join(next, async { transcript.replay(&page) }).await;
            page = folded.and(next)?;
        }
        transcript.replay(&page)?;
        self.check_exists(&transcript)?;
        Ok(transcript)
    }

    async fn read_page(&self, after_seq: u64) -> Result<Vec<Event>> {
        let log = self.agents.log();
        let page = log.store().read(log.scope(), &self.id, after_seq, PAGE);
        page.await.map_err(|error| self.explain(error))
    }

    /// Fails with `session.read_only` if this handle can only read. Every change checks it; call it
    /// before work whose outcome is to be recorded here.
    pub fn check_writable(&self) -> Result<()> {
        // Outside its parent's work, a session would be rid of that parent's ceilings.
        let Some(parent) = &self.reserved_for else {
            return Ok(());
        };
        let message = format!(
            "the session `{}` works for `{parent}`, and can only be read; go on with that one",
            self.id
        );
        let error = NamedError::new(names::session::READ_ONLY, message);
        Err(error.with("sessionId", &self.id).with("parent", parent))
    }

    /// Becomes the session's one writer, and brings its state up to date.
    async fn take(&self, sink: EventSink) -> Result<(Journal, Transcript)> {
        self.check_writable()?;
        let mut transcript = std::mem::take(&mut *lock(&self.cached));
        let opened = self
            .agents
            .log()
            .open(&self.id, transcript.last_seq, sink)
            .await;
        let (journal, newer) = opened.map_err(|error| self.explain(error))?;
        transcript.replay(&newer)?;
        self.check_exists(&transcript)?;
        Ok((journal, transcript))
    }

    async fn put_back(&self, journal: &Journal, mut transcript: Transcript) -> Result<()> {
        journal.close().await?;
        transcript.last_seq = journal.last_seq();
        *lock(&self.cached) = transcript;
        Ok(())
    }

    fn check_exists(&self, transcript: &Transcript) -> Result<()> {
        match transcript.created {
            Some(_) => Ok(()),
            None => Err(self.not_found()),
        }
    }

    fn not_found(&self) -> NamedError {
        let message = format!(
            "this project has no session `{}`; list its sessions, or start a new one",
            self.id
        );
        NamedError::new(names::session::NOT_FOUND, message).with("sessionId", &self.id)
    }

    /// Restates a store's error in terms of the session.
    fn explain(&self, error: NamedError) -> NamedError {
        match error.name() {
            names::store::LEASED => {
                let message = format!(
                    "the session `{}` is in a turn; wait for it, or cancel it",
                    self.id
                );
                NamedError::new(names::session::BUSY, message).with("sessionId", &self.id)
            }
            // The stream ends before an event that this handle has seen: it was deleted.
            names::store::CONFLICT => self.not_found(),
            names::store::CORRUPTED => transcript::corrupted(&self.id, error),
            _ => error,
        }
    }
}

impl std::fmt::Debug for Session {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Session").field(&self.id).finish()
    }
}
