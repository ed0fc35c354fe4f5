use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mia_errors::Result;
use mia_policy::{Policy, Workspace};

use super::choices::Choices;
use super::discover::{self, Layer};
use super::document::unreadable;
use super::files::Files;
use super::pass::{Access, Pass};
use super::{Config, Environment, Extension, resolve};
use crate::agent::{Agent, ModelRef};

/// Whether a project's own files may do more than tighten.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trust {
    /// They may not.
    #[default]
    Untrusted,
    /// They may, whatever they hold.
    Trusted,
    /// They may while their [fingerprint](Config::fingerprint) is one of these.
    Remembered(Vec<String>),
}

impl From<bool> for Trust {
    fn from(trusted: bool) -> Self {
        if trusted {
            Self::Trusted
        } else {
            Self::Untrusted
        }
    }
}

/// Says which layers to read, and holds the host's own. See [`Config::loader`].
#[derive(Clone)]
#[must_use]
pub struct ConfigLoader {
    directory: PathBuf,
    home: Option<PathBuf>,
    environment: Option<Arc<Environment>>,
    trust: Trust,
    bare: bool,
    hermetic: bool,
    pub(super) layers: Vec<Layer>,
    pub(super) texts: Vec<String>,
    pub(super) agents: Vec<Agent>,
    pub(super) models: Vec<ModelRef>,
    pub(super) ceilings: Vec<Policy>,
    pub(super) served: Vec<String>,
    pub(super) extensions: Vec<Arc<dyn Extension>>,
    pub(super) choices: Choices,
}

impl ConfigLoader {
    pub(super) fn new(directory: PathBuf) -> Self {
        Self {
            directory,
            home: None,
            environment: None,
            trust: Trust::Untrusted,
            bare: false,
            hermetic: false,
            layers: Layer::ALL.to_vec(),
            texts: Vec::new(),
            agents: Vec::new(),
            models: Vec::new(),
            ceilings: Vec::new(),
            served: Vec::new(),
            extensions: Vec::new(),
            choices: Choices::new(),
        }
    }

    /// Adds an agent, or changes the one with its key. Code is the strongest layer.
    pub fn agent(self, agent: Agent) -> Self {
        self.agents([agent])
    }

    /// Adds several agents.
    pub fn agents(mut self, agents: impl IntoIterator<Item = Agent>) -> Self {
        self.agents.extend(agents);
        self
    }

    /// Adds a layer in the format of `mia-code.json`, above every file.
    pub fn json(mut self, text: impl Into<String>) -> Self {
        self.texts.push(text.into());
        self
    }

    /// Replaces the top-level `model`. Each further call adds a fallback.
    pub fn model(mut self, model: ModelRef) -> Self {
        self.models.push(model);
        self
    }

    /// Bounds every agent, whatever any config says: the stricter answer wins. See
    /// [`Policy::ceiling`] and [`read_ceiling`](super::read_ceiling).
    pub fn ceiling(mut self, ceiling: Policy) -> Self {
        self.ceilings.push(ceiling);
        self
    }

    /// Says whether the project is trusted. It is not, by default.
    pub fn trust(mut self, trust: impl Into<Trust>) -> Self {
        self.trust = trust.into();
        self
    }

    /// Declares a provider id that the host serves with an engine of its own.
    pub fn serves(mut self, provider: impl Into<String>) -> Self {
        self.served.push(provider.into());
        self
    }

    /// Has an extension take part in every load.
    pub fn extension(mut self, extension: impl Extension + 'static) -> Self {
        self.extensions.push(Arc::new(extension));
        self
    }

    /// The JSON Schema of `mia-code.json`, with the keys of this loader's extensions.
    pub fn json_schema(&self) -> serde_json::Value {
        super::schema::generate(&self.extensions)
    }

    pub(super) fn with_choices(&self, choices: &Choices) -> Self {
        Self {
            choices: choices.clone(),
            ..self.clone()
        }
    }

    /// Switches off one layer on disk.
    pub fn without(mut self, layer: Layer) -> Self {
        self.layers.retain(|kept| *kept != layer);
        self
    }

    /// Uses these variables in place of the process's environment.
    pub fn env<K, V>(mut self, variables: impl IntoIterator<Item = (K, V)>) -> Self
    where
        K: Into<String>,
        V: Into<String>,
    {
        let variables = variables.into_iter().map(|(k, v)| (k.into(), v.into()));
        self.environment = Some(Arc::new(variables.collect()));
        self
    }

    /// Uses this home folder in place of `$HOME`, and ignores the process's `XDG_*` variables.
    pub fn home(mut self, home: impl Into<PathBuf>) -> Self {
        self.home = Some(home.into());
        self
    }

    /// Reads nothing from disk or from the process's environment. The directory is the root.
    pub fn bare(mut self) -> Self {
        self.bare = true;
        self.layers.clear();
        self.environment.get_or_insert_default();
        self
    }

    /// Reads the project's files, as trusted, and nothing outside it: not the home folder, not
    /// the environment. The result is the same on every machine.
    pub fn hermetic(mut self) -> Self {
        self.hermetic = true;
        self.environment = Some(Arc::default());
        // Rules and requests that start with `~` need a folder to agree on.
        self.home("/nonexistent/home")
            .without(Layer::UserOpenCode)
            .without(Layer::User)
    }

    /// Reads the layers. Call it again to reload.
    ///
    /// It fails if a file does not parse, or if top-level rules are invalid. An invalid agent
    /// is only skipped, with a [warning](Config::warnings).
    pub fn load(&self) -> Result<Config> {
        let environment = self.environment();
        let workspace = self.workspace(&environment)?;
        let places = discover::places(&self.layers, &workspace, &environment);
        let mut files = Files::default();
        let run = |access, files: &mut Files| {
            let pass = Pass::new(self, &workspace, &environment, &places, access, files);
            resolve::resolve(pass)
        };
        if self.hermetic {
            return run(Access::Hermetic, &mut files);
        }
        // Only reading the project shows which files trust would unlock. Both passes see the
        // same bytes, so what is trusted is what was fingerprinted.
        let untrusted = run(Access::Untrusted, &mut files);
        let fingerprint = files.fingerprint(workspace.root());
        let trusted = match (&self.trust, &fingerprint) {
            (Trust::Trusted, _) => true,
            (Trust::Remembered(known), Some(found)) => untrusted.is_ok() && known.contains(found),
            _ => false,
        };
        let mut config = match trusted && fingerprint.is_some() {
            true => run(Access::Trusted, &mut files)?,
            false => untrusted?,
        };
        (config.trusted, config.fingerprint) = (trusted, fingerprint);
        config.trusted_outright = self.trust == Trust::Trusted;
        Ok(config)
    }

    fn environment(&self) -> Arc<Environment> {
        self.environment.clone().unwrap_or_else(|| {
            let variables = std::env::vars_os()
                .filter_map(|(k, v)| Some((k.into_string().ok()?, v.into_string().ok()?)))
                .filter(|(name, _)| self.home.is_none() || !name.starts_with("XDG_"));
            Arc::new(variables.collect())
        })
    }

    fn workspace(&self, environment: &Environment) -> Result<Workspace> {
        let workspace = if self.bare {
            Workspace::new(&self.directory)
        } else {
            let cwd = self.directory.canonicalize();
            let cwd = cwd.map_err(|error| unreadable(&self.directory, &error))?;
            if !cwd.is_dir() {
                return Err(unreadable(&self.directory, &"it is not a folder"));
            }
            let root = cwd.ancestors().find(|folder| folder.join(".git").exists());
            Workspace::new(root.unwrap_or(&cwd)).with_cwd(&cwd)
        };
        let named = ["HOME", "USERPROFILE"]
            .iter()
            .filter_map(|name| environment.get(*name));
        let home = (self.home.as_deref()).or(named.map(Path::new).find(|home| home.is_absolute()));
        Ok(match home {
            Some(home) => workspace.with_home(home),
            None => workspace,
        })
    }
}

// The environment and the host's layers may hold secrets.
impl fmt::Debug for ConfigLoader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConfigLoader")
            .field("directory", &self.directory)
            .field("layers", &self.layers)
            .field("trust", &self.trust)
            .finish_non_exhaustive()
    }
}
