//! What the clones of a context share, and how one is put together.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};

use mia_errors::{NamedError, Result};
use mia_policy::{Policy, Workspace};
use mia_runtime::support::AbortOnDrop;
use mia_runtime::{EventLog, EventSink, EventType, Journal, StreamId};
use tokio_util::sync::CancellationToken;

use super::Context;
use crate::session::Transcript;
use crate::values::Values;
use crate::{Agent, Agents, Config, ModelRef, Tool, TurnOptions, Usage};

pub(crate) struct Frame {
    pub(super) agents: Agents,
    pub(super) config: Arc<Config>,
    pub(super) agent: Arc<Agent>,
    pub(super) stream: StreamId,
    pub(super) lineage: Lineage,
    pub(super) options: TurnOptions,
    pub(super) workspace: Workspace,
    pub(super) relocated: OnceLock<Workspace>,
    pub(super) stop: Arc<Stop>,
    pub(super) is_handing_over: AtomicBool,
    pub(super) outlet: Outlet,
    pub(super) bounds: Mutex<Bounds>,
    pub(super) transcript: Mutex<Transcript>,
    pub(super) session_state: Arc<Mutex<Values>>,
    pub(super) tools: OnceLock<Vec<Arc<dyn Tool>>>,
    pub(super) usage: Mutex<Usage>,
    pub(super) calls_run_by_engine: AtomicUsize,
    /// Held while the approver is asked, so that one "always" settles the calls that wait behind it.
    pub(super) asking: tokio::sync::Mutex<()>,
    /// Held while a subagent's start or end is recorded. It lists the jobs that this turn has run.
    pub(super) delegating: tokio::sync::Mutex<BTreeSet<usize>>,
}

/// What ends the work early. The agents that take one turn after each other share it.
#[derive(Default)]
pub(super) struct Stop {
    pub(super) cancellation: CancellationToken,
    pub(super) reason: OnceLock<NamedError>,
    pub(super) timers: Mutex<Vec<AbortOnDrop>>,
}

pub(super) struct Bounds {
    pub(super) policy: Policy,
    /// The ceilings added since this agent took up the work.
    pub(super) added: Vec<Policy>,
    /// Those of them that bind the next agent too.
    pub(super) lasting: Vec<Policy>,
}

/// Where a piece of work stands in a chain of delegation.
#[derive(Clone)]
pub(crate) struct Lineage {
    pub(crate) root: StreamId,
    pub(crate) depth: usize,
    /// The parent's models, for a subagent that names none.
    pub(crate) models: Vec<ModelRef>,
}

impl Lineage {
    pub(crate) fn rooted_at(root: StreamId) -> Self {
        Self {
            root,
            depth: 0,
            models: Vec::new(),
        }
    }
}

/// Where a context's events go.
#[derive(Clone)]
pub(crate) enum Outlet {
    Stored(Journal),
    Unstored(EventLog, StreamId, EventSink),
}

impl Outlet {
    fn stream(&self) -> &StreamId {
        match self {
            Self::Stored(journal) => journal.stream(),
            Self::Unstored(_, stream, _) => stream,
        }
    }

    pub(super) fn show(&self, event: &impl EventType) {
        match self {
            Self::Stored(journal) => journal.show(event),
            Self::Unstored(log, stream, sink) => log.show(stream, event, sink),
        }
    }

    pub(super) fn record(&self, event: &impl EventType) {
        match self {
            Self::Stored(journal) => journal.record(event),
            Self::Unstored(..) => self.show(event),
        }
    }

    pub(super) async fn commit(&self) -> Result<()> {
        match self {
            Self::Stored(journal) => journal.commit().await,
            Self::Unstored(..) => Ok(()),
        }
    }
}

impl Frame {
    pub(crate) fn new(
        agents: &Agents,
        agent_key: &str,
        options: TurnOptions,
        outlet: Outlet,
        lineage: Lineage,
    ) -> Result<Self> {
        let config = agents.config();
        let own_policy = config.policy(agent_key)?.clone();
        let ceilings = options.ceilings.iter();
        let policy = ceilings.fold(own_policy, |policy, ceiling| policy.bounded_by(ceiling));
        for (_, key) in &options.api_keys {
            agents.log().secrets().add(key);
        }
        Ok(Self {
            agents: agents.clone(),
            agent: Arc::clone(config.agent(agent_key)?),
            stream: outlet.stream().clone(),
            lineage,
            workspace: options
                .workspace
                .as_ref()
                .unwrap_or(config.workspace())
                .clone(),
            stop: Arc::new(Stop {
                cancellation: options
                    .cancellation
                    .as_ref()
                    .map(CancellationToken::child_token)
                    .unwrap_or_default(),
                ..Stop::default()
            }),
            is_handing_over: AtomicBool::new(false),
            relocated: OnceLock::new(),
            outlet,
            bounds: Mutex::new(Bounds {
                policy,
                added: Vec::new(),
                lasting: Vec::new(),
            }),
            transcript: Mutex::default(),
            session_state: Arc::default(),
            tools: OnceLock::new(),
            usage: Mutex::default(),
            calls_run_by_engine: AtomicUsize::new(0),
            asking: tokio::sync::Mutex::new(()),
            delegating: tokio::sync::Mutex::default(),
            options,
            config,
        })
    }

    pub(crate) fn in_session(mut self, transcript: Transcript, state: Arc<Mutex<Values>>) -> Self {
        if self.options.workspace.is_none() && transcript.cwd != self.workspace.cwd() {
            self.workspace = self.workspace.with_cwd(&transcript.cwd);
        }
        self.transcript = Mutex::new(transcript);
        self.session_state = state;
        self
    }

    pub(crate) fn into_context(self) -> Context {
        let choices = [
            &self.options.models,
            self.agent.models(),
            &self.lineage.models,
        ];
        let models = choices.into_iter().find(|models| !models.is_empty());
        Context {
            models: models.map_or_else(|| self.agents.default_models().into(), Into::into),
            call_id: None,
            frame: Arc::new(self),
        }
    }
}
