//! The seam through which an extension adds agents from files of its own.

use std::fmt;
use std::path::Path;

use mia_errors::{NamedError, Result};
use mia_policy::Source;

use super::layer::{Loaded, Origin};
use super::pass::Pass;
use super::patch::Patch;
use super::provider::Providers;
use super::substitute::substitute;
use super::{ConfigFolder, Document, Field, Layer, agent_entry};
use crate::agent::Agent;

/// Adds agents above the built-in ones and below the config's own `agent` entries.
///
/// It may be called twice in a load: once to learn which of the project's files it reads, and
/// again if those turn out to be trusted.
///
/// ```
/// use mia_agents::config::RosterContext;
/// use mia_agents::{Agent, Config};
/// use mia_policy::Source;
///
/// let team = |context: &mut RosterContext<'_, '_>| {
///     if let Some(layer) = context.plugin("my-team") {
///         context.add(layer, Agent::new("oracle").with_temperature(0.1), Source::BuiltIn);
///     }
///     Ok(())
/// };
/// let json = r#"{ "plugin": ["my-team@2"], "agent": { "oracle": { "temperature": 0.5 } } }"#;
/// let config = Config::loader(".").bare().json(json).roster(team).load()?;
/// assert_eq!(config.agent("oracle")?.temperature(), Some(0.5));
/// # Ok::<(), mia_errors::NamedError>(())
/// ```
pub trait RosterSource: Send + Sync {
    /// Adds the agents. An error fails the load.
    fn contribute(&self, context: &mut RosterContext<'_, '_>) -> Result<()>;
}

impl<F> RosterSource for F
where
    F: Fn(&mut RosterContext<'_, '_>) -> Result<()> + Send + Sync,
{
    fn contribute(&self, context: &mut RosterContext<'_, '_>) -> Result<()> {
        self(context)
    }
}

/// What a [`RosterSource`] sees of the config, and its way to files. Reading through it keeps the
/// project's files within trust and in the fingerprint.
pub struct RosterContext<'p, 'a> {
    pub(super) pass: &'p mut Pass<'a>,
    pub(super) providers: &'p Providers,
    pub(super) plugins: &'p [(String, bool)],
    pub(super) layers: &'p [Loaded],
    pub(super) patches: Vec<Patch>,
}

impl<'p> RosterContext<'p, '_> {
    /// The config folders that exist, weakest first.
    pub fn folders(&self) -> &'p [ConfigFolder] {
        &self.pass.places.folders
    }

    /// Whether a `plugin` entry names this package, and if so the layer to add its agents from:
    /// the project's, if nothing else names it.
    pub fn plugin(&self, package: &str) -> Option<Layer> {
        let entries = self.plugins.iter().filter(|(name, _)| name == package);
        let from_project = entries.map(|(_, from_project)| *from_project).min()?;
        Some(if from_project {
            Layer::ProjectOpenCode
        } else {
            Layer::UserOpenCode
        })
    }

    /// Each layer's value for a top-level key, weakest first. The host's counts as the user's.
    pub fn sections(&self, key: &str) -> Vec<(Layer, Field<'p>)> {
        let section = |it: &'p Loaded| Some((it.origin.layer(), it.settings()?.get(key)?));
        self.layers.iter().filter_map(section).collect()
    }

    /// A variable of the loader's environment.
    pub fn env(&self, name: &str) -> Option<&str> {
        self.pass.environment.get(name).map(String::as_str)
    }

    /// Whether the project's files may loosen things in this reading.
    pub fn is_trusted(&self) -> bool {
        self.pass.trusts(true)
    }

    /// Reads a file in `folder` as [`Document::read`] does, and fills in its placeholders.
    /// `None` if it does not exist or is held back.
    pub fn read(
        &mut self,
        folder: &ConfigFolder,
        name: impl AsRef<Path>,
    ) -> Result<Option<Document>> {
        let Some(text) = self.read_text(folder, &name)? else {
            return Ok(None);
        };
        let mut document = Document::parse(&text, &folder.path.join(name))?;
        substitute(self.pass, &mut document.node, folder.layer.is_project());
        self.pass.warnings.extend_from_slice(document.warnings());
        Ok(Some(document))
    }

    /// The text of a file in `folder`. `None` if it does not exist or is held back.
    pub fn read_text(
        &mut self,
        folder: &ConfigFolder,
        name: impl AsRef<Path>,
    ) -> Result<Option<String>> {
        let path = folder.path.join(name);
        if path.symlink_metadata().is_err() {
            return Ok(None);
        }
        let text = self.pass.read_config(&path, folder.layer.is_project())?;
        Ok(text.map(|text| text.to_string()))
    }

    /// Adds or changes an agent on the word of `layer`. An untrusted project's word
    /// can only tighten.
    pub fn add(&mut self, layer: Layer, mut agent: Agent, source: Source) {
        let origin = Origin::of(layer, self.pass);
        if !origin.trusted
            && agent
                .models
                .iter()
                .any(|it| self.providers.runs_a_program(it))
        {
            let field = format!("agent.{}.model", agent.key());
            self.pass
                .hold_at(&source, &field, super::pass::RUNS_A_PROGRAM);
            agent.models.clear();
        }
        self.patches
            .push(Patch::from_code(agent, origin, source, self.providers));
    }

    /// Adds or changes an agent from an entry in the format of `agent.<key>`, read from a file in
    /// `layer`. If the entry is invalid, that agent is skipped with a warning.
    pub fn add_entry(&mut self, layer: Layer, key: &str, entry: &Field<'_>) {
        let origin = Origin::of(layer, self.pass);
        let patch = agent_entry::patch(self.pass, self.providers, origin, key, entry);
        self.patches.push(patch);
    }

    /// Adds to the config's warnings.
    pub fn warn(&mut self, warning: NamedError) {
        self.pass.warnings.push(warning);
    }
}

impl fmt::Debug for RosterContext<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RosterContext")
            .field("folders", &self.folders())
            .finish_non_exhaustive()
    }
}
