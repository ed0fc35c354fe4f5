//! Layered configuration: mia's own files, OpenCode's, and what the host passes in code.
//!
//! A [`ConfigLoader`] finds and reads the layers, and gives a [`Config`]: agents, a policy for
//! each, providers and settings. An [`Extension`] reads keys and files of its own, and adds agents,
//! defaults and settings.
//!
//! ```
//! use mia_agents::Config;
//! use mia_policy::{Action, edit};
//!
//! let config = Config::loader(".")
//!     .bare()
//!     .json(r#"{ "permission": { "edit": { "*.lock": "deny" } } }"#)
//!     .load()?;
//! let decision = config.policy("build")?.decide(&edit("Cargo.lock"), config.workspace());
//! assert_eq!(decision.action(), Action::Deny);
//! # Ok::<(), mia_errors::NamedError>(())
//! ```

mod agent_entry;
mod catalogue;
mod choices;
mod discover;
mod document;
mod draft;
mod edit;
mod extension;
mod files;
mod find;
mod instructions;
mod keys;
mod layer;
mod loader;
mod mcp;
mod pass;
mod patch;
mod policies;
mod provider;
mod provider_model;
mod resolve;
mod rules;
mod schema;
mod screen;
mod settings;
mod slips;
mod substitute;
mod tool_lists;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use mia_errors::{NamedError, Result};
use mia_policy::{Policy, Source, Workspace};
use mia_runtime::Secret;
use serde_json::Value;

pub use discover::{ConfigFolder, Layer};
pub use document::{Document, Field};
pub use edit::ConfigEditor;
pub use extension::{Extension, ExtensionContext};
pub use loader::{ConfigLoader, Trust};
pub use mcp::{McpServer, McpTransport};
pub use provider::{ProviderConfig, WireFormat};
pub use provider_model::{ModelConfig, ModelCost};
pub use rules::read_ceiling;
pub use settings::{SandboxConfig, SandboxMode, StoreConfig};

pub(crate) use choices::ScopedConfigs;
pub(crate) use instructions::Instruction;
pub(crate) use rules::as_meant;
pub(crate) use slips::permission_meant;

use crate::agent::{Agent, ModelRef};
use crate::values::Values;
use document::Node;
use draft::Drafts;
use policies::Policies;
use settings::Settings;

/// Environment variables by name.
type Environment = BTreeMap<String, String>;

/// Everything that the layers resolve to. It does not change: load again to see new files.
#[derive(Clone)]
pub struct Config {
    loader: Arc<ConfigLoader>,
    provided: Values,
    workspace: Workspace,
    environment: Arc<Environment>,
    agents: BTreeMap<String, Arc<Agent>>,
    drafts: Arc<Drafts>,
    policies: Policies,
    settings: Settings,
    providers: BTreeMap<String, ProviderConfig>,
    mcp_servers: Vec<McpServer>,
    pub(crate) instructions: Vec<Instruction>,
    skill_folders: Vec<PathBuf>,
    plugins: Vec<String>,
    files: Vec<PathBuf>,
    secrets: Vec<Secret>,
    secret_variables: BTreeSet<String>,
    merged: Node,
    sections: BTreeMap<String, Value>,
    untrusted_sections: BTreeMap<String, Value>,
    trusted: bool,
    trusted_outright: bool,
    fingerprint: Option<String>,
    /// What loading found, the held-back settings last.
    notes: Vec<NamedError>,
    first_held_back: usize,
    /// The notes, then the held-back rules. Finding those takes a comparison of policies.
    warnings: OnceLock<Vec<NamedError>>,
}

impl Config {
    /// A loader for the project that `directory` is in.
    pub fn loader(directory: impl Into<PathBuf>) -> ConfigLoader {
        ConfigLoader::new(directory.into())
    }

    /// The repository's root, or the working directory outside git.
    pub fn root(&self) -> &Path {
        self.workspace.root()
    }

    /// The working directory.
    pub fn cwd(&self) -> &Path {
        self.workspace.cwd()
    }

    /// Where policies judge paths.
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// The usable agents by key, hidden ones included.
    pub fn agents(&self) -> impl ExactSizeIterator<Item = &Arc<Agent>> + Clone {
        self.agents.values()
    }

    /// One agent. The error, `agent.not_found`, says why it was skipped or names the nearest key.
    pub fn agent(&self, key: &str) -> Result<&Arc<Agent>> {
        self.agents
            .get(key)
            .ok_or_else(|| self.drafts.not_found(key))
    }

    /// The agent that a person or a model means: the one with this key, or else the only one with
    /// this key or [name](Agent::name) in any letter case.
    pub fn find_agent(&self, key_or_name: &str) -> Result<&Arc<Agent>> {
        // The key of a disabled or skipped agent must not lead to another.
        if self.drafts.0.contains_key(key_or_name) {
            return self.agent(key_or_name);
        }
        let wanted = key_or_name.to_lowercase();
        let mut named = self.agents().filter(|it| {
            [it.key(), it.name()]
                .map(str::to_lowercase)
                .contains(&wanted)
        });
        match (named.next(), named.next()) {
            (Some(only), None) => Ok(only),
            _ => self.agent(key_or_name),
        }
    }

    /// An agent's whole policy, within the host's ceiling.
    pub fn policy(&self, key: &str) -> Result<&Policy> {
        self.policies.of(key)
    }

    /// What bounds every agent.
    pub(crate) fn ceilings(&self) -> &[Policy] {
        &self.policies.bounds
    }

    /// The agent that a new session starts with: `default_agent`, else `build`.
    pub fn default_agent(&self) -> Result<&Arc<Agent>> {
        self.agent(self.drafts.default_agent(&self.settings)?)
    }

    /// The agent that runs a plan's tasks: `executor`, else `build`.
    pub fn executor(&self) -> Result<&Arc<Agent>> {
        self.agent(self.drafts.executor(&self.settings)?)
    }

    /// Why each invalid agent was left out. These are among the [warnings](Self::warnings) too.
    pub fn skipped_agents(&self) -> impl Iterator<Item = (&str, &NamedError)> {
        self.drafts.skipped()
    }

    /// The top-level `model`, in fallback order. Empty if none is set.
    pub fn models(&self) -> &[ModelRef] {
        &self.settings.models
    }

    /// The model for quick jobs, such as exploring.
    pub fn small_model(&self) -> Option<&ModelRef> {
        self.settings.small_models.first()
    }

    /// A current model of the first well-known provider that has a key, for when none is configured.
    pub fn model_from_environment(&self) -> Option<ModelRef> {
        catalogue::model_for_a_key(&self.providers)
    }

    /// A provider that is configured, well known, or served by the host.
    pub fn provider(&self, id: &str) -> Option<&ProviderConfig> {
        self.providers.get(id)
    }

    /// Every provider, by id.
    pub fn providers(&self) -> impl Iterator<Item = &ProviderConfig> {
        self.providers.values()
    }

    /// The MCP servers that are enabled.
    pub fn mcp_servers(&self) -> &[McpServer] {
        &self.mcp_servers
    }

    /// How shell commands are confined.
    pub fn sandbox(&self) -> &SandboxConfig {
        &self.settings.sandbox
    }

    /// Where sessions and runs are kept.
    pub fn store(&self) -> &StoreConfig {
        &self.settings.store
    }

    /// Where a host keeps files of its own, such as what the user trusts: `MIA_DATA_DIR`, else
    /// `mia-code` in `XDG_DATA_HOME`. No config file can move it, and agents ask before they change it.
    pub fn data_folder(&self) -> Option<&Path> {
        self.settings.data_folder.as_deref()
    }

    /// The most tasks that run at once, if set.
    pub fn max_parallel(&self) -> Option<usize> {
        self.settings.max_parallel.map(|most| most as usize)
    }

    /// The most messages in a request before old ones are pruned: 80 unless set.
    pub fn max_messages(&self) -> usize {
        self.settings.max_messages as usize
    }

    /// Whether destructive commands ask although a rule allows them. On unless switched off.
    pub fn permission_guard(&self) -> bool {
        self.settings.guard
    }

    /// The existing folders that hold skills, weakest first.
    pub fn skill_folders(&self) -> &[PathBuf] {
        &self.skill_folders
    }

    /// The packages that `plugin` entries name, without versions. None of them is run.
    pub fn plugins(&self) -> &[String] {
        &self.plugins
    }

    /// The config files that were read, weakest first.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Provider keys and other secret values, to be kept out of logs and events.
    pub fn secrets(&self) -> Vec<Secret> {
        self.secrets.clone()
    }

    /// The environment variables to remove before an agent's command runs.
    pub fn secret_variables(&self) -> impl Iterator<Item = &str> {
        self.secret_variables.iter().map(String::as_str)
    }

    /// A variable of the environment that the config was loaded in. A bare config has none.
    pub fn env(&self, name: &str) -> Option<&str> {
        self.environment.get(name).map(String::as_str)
    }

    /// The merged value of a top-level key that mia itself does not use. An untrusted project
    /// has no part in it.
    pub fn section(&self, key: &str) -> Option<&Value> {
        self.sections.get(key)
    }

    /// What an untrusted project wrote under such a key. Use it only to restrict.
    pub fn untrusted_section(&self, key: &str) -> Option<&Value> {
        self.untrusted_sections.get(key)
    }

    /// The value of this type that an [`Extension`] provided.
    pub fn provided<T: Send + Sync + 'static>(&self) -> Option<Arc<T>> {
        self.provided.get()
    }

    /// Where a value was set, such as `["agent", "explore", "model"]` or `["sandbox", "mode"]`.
    /// A value that nothing sets is built in. Rules carry their own source.
    pub fn source(&self, path: &[&str]) -> Source {
        let found = match path {
            ["agent", key, field @ ..] => self.drafts.source(key, field),
            _ => (path.iter())
                .try_fold(Field::root(&self.merged), |field, key| field.get(key))
                .map(|field| field.source()),
        };
        found.unwrap_or(Source::BuiltIn)
    }

    /// Whether the host trusts the project's files.
    pub fn is_trusted(&self) -> bool {
        self.trusted
    }

    /// Whether the host trusts the project whatever it holds, as [`Trust::Trusted`] says. Only
    /// that extends to files which the [fingerprint](Self::fingerprint) does not cover.
    pub fn is_trusted_outright(&self) -> bool {
        self.trusted_outright
    }

    /// A digest of the project's place and of every file that trust unlocks, for
    /// [`Trust::Remembered`]. `None` if there is no such file.
    pub fn fingerprint(&self) -> Option<&str> {
        self.fingerprint.as_deref()
    }

    /// What the project asks for that has no effect until it is trusted, as `config.held_back`.
    pub fn held_back(&self) -> &[NamedError] {
        &self.warnings()[self.first_held_back..]
    }

    /// Skipped agents, ignored values, likely typos and what was [held back](Self::held_back).
    pub fn warnings(&self) -> &[NamedError] {
        self.warnings.get_or_init(|| {
            let rules = self.policies.held_back();
            self.notes.iter().cloned().chain(rules).collect()
        })
    }
}

// The environment and the raw sections may hold secrets.
impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("root", &self.root())
            .field("files", &self.files)
            .field("agents", &self.agents.keys())
            .field("trusted", &self.trusted)
            .finish_non_exhaustive()
    }
}
