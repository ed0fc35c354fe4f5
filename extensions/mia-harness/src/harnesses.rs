//! The harnesses that a host has loaded.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Arc, Mutex};

use mia_agents::{Agents, Context, Session};
use mia_errors::{NamedError, Result, names};
use mia_runtime::StreamId;
use mia_runtime::support::lock;

use crate::folder::{self, Candidate};
use crate::resolve::resolve;
use crate::session::{OpenSessions, Standing, StandingReader};
use crate::{Harness, HarnessSession, HarnessState, Manifest, Resolvers};

/// Loads and starts harnesses. Add a clone as the last hook: it holds each of their turns to its
/// mode, whichever frontend takes the turn, and offers `/harness`. Clones share what is loaded.
#[derive(Clone, Default)]
pub struct Harnesses {
    resolvers: Arc<Resolvers>,
    reads_project: bool,
    loaded: Arc<Mutex<BTreeMap<String, Harness>>>,
    pub(crate) open: OpenSessions,
}

impl Harnesses {
    /// Starts with none, and reads nothing by itself.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also knows the manifests in the project's `.harness` folder. Each loads when first asked for.
    pub fn of_project() -> Self {
        Self {
            reads_project: true,
            ..Self::default()
        }
    }

    /// Resolves references with these, instead of the built-in entries alone.
    #[must_use]
    pub fn with_resolvers(mut self, resolvers: Resolvers) -> Self {
        self.resolvers = Arc::new(resolvers);
        self
    }

    /// Resolves a manifest's references, and registers it by its id. It starts nothing.
    ///
    /// `harness.unresolved` lists every reference that failed. An id that another file has is
    /// `harness.invalid`; loading the same file again replaces it from the next turn on.
    pub fn load(&self, manifest: Manifest, agents: &Agents) -> Result<Harness> {
        folder::check_unique(&manifest)?;
        let harness = resolve(manifest, &self.resolvers, agents)?;
        let mut loaded = lock(&self.loaded);
        if let Some(earlier) = loaded.get(harness.id()).map(Harness::manifest)
            && !folder::is_same_file(earlier.file(), harness.manifest().file())
        {
            return Err(folder::id_taken(harness.manifest(), earlier.file()));
        }
        loaded.insert(harness.id().to_owned(), harness.clone());
        Ok(harness)
    }

    /// The ids of those that are loaded or in the project's folder, sorted.
    pub fn ids(&self, agents: &Agents) -> Result<Vec<String>> {
        let mut ids: BTreeSet<_> = lock(&self.loaded).keys().cloned().collect();
        ids.extend(self.candidates(agents)?.into_iter().map(|it| it.id));
        Ok(ids.into_iter().collect())
    }

    /// The harness with this id.
    pub fn get(&self, id: &str, agents: &Agents) -> Result<Harness> {
        if let Some(harness) = lock(&self.loaded).get(id) {
            return Ok(harness.clone());
        }
        if let Some(found) = self.candidates(agents)?.into_iter().find(|it| it.id == id) {
            return self.load(found.into_manifest()?, agents);
        }
        let advice = match self.ids(agents)? {
            ids if !ids.is_empty() => format!("the harnesses are: {}", ids.join(", ")),
            _ if self.reads_project => format!("write its manifest in {}/", folder::FOLDER),
            _ => "load its manifest first".to_owned(),
        };
        let message = format!("there is no harness `{id}`; {advice}");
        Err(NamedError::new(names::harness::NOT_FOUND, message).with("harness", id))
    }

    /// Starts a session in the harness's first mode, with its `initialState` and its heartbeats.
    pub async fn start(&self, id: &str, agents: &Agents) -> Result<HarnessSession> {
        let harness = self.for_session(id, agents)?;
        let mut new_session =
            (harness.in_storage(agents)?.new_session()).agent(&harness.first_mode().info.agent);
        if let Some(folder) = &harness.parts().workspace {
            new_session = new_session.cwd(folder);
        }
        let running = HarnessSession::new(harness, new_session.await?).kept_open(&self.open);
        running.begin().await?;
        Ok(running)
    }

    /// Takes up a session of this harness, in any process, in the mode and state that it was left in.
    pub async fn resume(
        &self,
        id: &str,
        session: &StreamId,
        agents: &Agents,
    ) -> Result<HarnessSession> {
        let harness = self.for_session(id, agents)?;
        let session = harness.in_storage(agents)?.session(session).await?;
        let running = HarnessSession::new(harness, session).kept_open(&self.open);
        running.take_up().await?;
        Ok(running)
    }

    /// The harness, mode and state of a session that was opened some other way, if it follows one.
    /// Nothing is recorded, and no heartbeat starts.
    pub async fn of_session(&self, session: &Session) -> Result<Option<HarnessSession>> {
        let (agents, reader) = (session.agents(), StandingReader::default());
        let Some(standing) = reader.read(agents.log(), session.id()).await? else {
            return Ok(None);
        };
        let harness = self.get(&standing.harness, agents)?;
        Ok(Some(HarnessSession::new(harness, session.clone())))
    }

    /// For a tool or a hook: the state of the harness that this work belongs to, if any.
    pub async fn state(&self, cx: &Context) -> Result<Option<HarnessState>> {
        let Some(standing) = Standing::in_turn(cx).await? else {
            return Ok(None);
        };
        let harness = self.get(&standing.harness, cx.agents())?;
        Ok(Some(HarnessState::in_turn(&harness, cx)))
    }

    pub(crate) fn limits_models(&self) -> bool {
        let loaded = lock(&self.loaded);
        loaded.values().any(|it| it.parts().access.is_some())
    }

    /// Without the hook, a session would look like a harness's and keep none of its limits.
    fn for_session(&self, id: &str, agents: &Agents) -> Result<Harness> {
        if !agents
            .commands()
            .iter()
            .any(|it| it.name == crate::command::NAME)
        {
            let message =
                "these agents would not keep to a harness; add `Harnesses` to them as a hook";
            return Err(NamedError::new(names::api::INVALID_REQUEST, message));
        }
        self.get(id, agents)
    }

    fn candidates(&self, agents: &Agents) -> Result<Vec<Candidate>> {
        match self.reads_project {
            true => folder::candidates(&agents.config().root().join(folder::FOLDER)),
            false => Ok(Vec::new()),
        }
    }
}

impl fmt::Debug for Harnesses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Harnesses")
            .field("loaded", &lock(&self.loaded).keys())
            .finish_non_exhaustive()
    }
}
