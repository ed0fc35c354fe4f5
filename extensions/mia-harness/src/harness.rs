//! A manifest with its references resolved.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use mia_agents::{Agents, Config, Hook, ModelRef};
use mia_errors::{NamedError, Result, names};
use mia_policy::Policy;
use mia_runtime::Store;
use schemars::JsonSchema;
use serde::Serialize;

use crate::Manifest;
use crate::manifest::format::Planning;
use crate::resolve::resource::{Heartbeat, ModelAccess, Observer, Toolset};
use crate::session::StateRules;
use crate::turn::{Builtin, ModelChoice};

/// A loaded manifest, ready to [start](crate::Harnesses::start). It is cheap to clone.
#[derive(Clone)]
pub struct Harness(Arc<(Manifest, Parts)>);

/// What a frontend shows of a mode.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ModeInfo {
    /// The name to switch to it by.
    pub id: String,
    /// The name to show.
    pub name: String,
    /// What it is for. It may be empty.
    pub description: String,
    /// The manifest's hint for its colour.
    pub color: Option<String>,
    /// The key of its agent.
    pub agent: String,
    /// Its own model. With none, it uses the session's.
    pub model: Option<ModelRef>,
    /// What it uses if the session has no model either.
    pub default_model: Option<ModelRef>,
}

pub(crate) struct Parts {
    pub storage: Storage,
    pub workspace: Option<PathBuf>,
    pub access: Option<ModelAccess>,
    pub memory: Option<Arc<dyn Hook>>,
    pub observer: Option<Observer>,
    pub heartbeats: Vec<Heartbeat>,
    pub state: StateRules,
    /// Never empty, and in the manifest's order.
    pub modes: Vec<Mode>,
    pub subagents: Vec<Subagent>,
}

pub(crate) struct Storage {
    /// `None` is the host's own.
    pub store: Option<Arc<dyn Store>>,
    /// The database, if the manifest gave its path.
    pub file: Option<PathBuf>,
}

pub(crate) struct Mode {
    pub info: ModeInfo,
    pub next: Option<String>,
    pub planning: Planning,
    pub builtins: Vec<Builtin>,
    pub model: ModelChoice,
    pub tools: Option<Toolset>,
    pub additional_tools: Option<Toolset>,
    pub ceiling: Option<Policy>,
    pub prompt: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Subagent {
    pub id: String,
    pub name: String,
    pub description: String,
    pub agent: String,
    pub model: ModelChoice,
    pub is_forked: bool,
    pub max_steps: Option<usize>,
    pub builtins: Vec<Builtin>,
    pub tools: Option<Toolset>,
    pub allowed_tools: Option<Toolset>,
    pub prompt: Vec<String>,
}

impl Harness {
    pub(crate) fn new(manifest: Manifest, parts: Parts) -> Self {
        Self(Arc::new((manifest, parts)))
    }

    /// What it was loaded from. Its warnings include those of resolving.
    pub fn manifest(&self) -> &Manifest {
        &self.0.0
    }

    /// Its modes, in the manifest's order.
    pub fn modes(&self) -> impl ExactSizeIterator<Item = &ModeInfo> + Clone {
        self.parts().modes.iter().map(|mode| &mode.info)
    }

    pub(crate) fn id(&self) -> &str {
        self.manifest().id()
    }

    pub(crate) fn parts(&self) -> &Parts {
        &self.0.1
    }

    pub(crate) fn first_mode(&self) -> &Mode {
        let mut written = self.manifest().definition.modes.iter();
        &self.parts().modes[written.position(|mode| mode.default).unwrap_or(0)]
    }

    pub(crate) fn mode(&self, id: &str) -> Result<&Mode> {
        let found = self.parts().modes.iter().find(|mode| mode.info.id == id);
        found.ok_or_else(|| {
            let known: Vec<_> = self.modes().map(|mode| mode.id.as_str()).collect();
            let (harness, known) = (self.id(), known.join(", "));
            let message =
                format!("the harness `{harness}` has no mode `{id}`; its modes are: {known}");
            NamedError::new(names::harness::NOT_FOUND, message).with("mode", id)
        })
    }

    /// The host's agents, with their sessions where this harness keeps them.
    pub(crate) fn in_storage(&self, agents: &Agents) -> Result<Agents> {
        self.check_reach(&agents.config())?;
        Ok(match &self.parts().storage.store {
            Some(store) => agents.with_store(Arc::clone(store)),
            None => agents.clone(),
        })
    }

    /// A cloned repository's manifest must not reach out of it.
    fn check_reach(&self, config: &Config) -> Result<()> {
        let parts = self.parts();
        let mut places = parts.storage.file.iter().chain(&parts.workspace);
        let outside = places.find(|place| !place.starts_with(config.root()));
        let Some(outside) = outside.filter(|_| !config.is_trusted_outright()) else {
            return Ok(());
        };
        let message = format!(
            "the harness `{}` uses {}, which is outside the project; trust the project, or name a place inside it",
            self.id(),
            outside.display()
        );
        Err(NamedError::new(names::config::HELD_BACK, message))
    }
}

impl fmt::Debug for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Harness").field(self.manifest()).finish()
    }
}
