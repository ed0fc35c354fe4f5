//! The seam through which an extension reads keys and files of its own, within trust.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use mia_errors::{NamedError, Result};
use mia_policy::Source;
use schemars::{Schema, SchemaGenerator};

use super::layer::{Loaded, Origin};
use super::pass::Pass;
use super::patch::Patch;
use super::provider::Providers;
use super::substitute::substitute;
use super::{ConfigFolder, Document, Field, Layer, agent_entry};
use crate::agent::Agent;
use crate::values::Values;

/// Takes part in loading: it reads keys and files of its own, and adds agents, defaults and
/// typed settings. Its agents lie above the built-in ones and below every `agent` entry.
///
/// Extensions run in the order added. Each may be called twice in a load: once to learn which of
/// the project's files it reads, and again if those turn out to be trusted.
///
/// ```
/// use mia_agents::config::ExtensionContext;
/// use mia_agents::{Agent, Config};
/// use mia_policy::Source;
///
/// let team = |context: &mut ExtensionContext<'_, '_>| {
///     if let Some(layer) = context.plugin("my-team") {
///         context.add(layer, Agent::new("oracle").with_temperature(0.1), Source::BuiltIn);
///     }
///     Ok(())
/// };
/// let json = r#"{ "plugin": ["my-team@2"], "agent": { "oracle": { "temperature": 0.5 } } }"#;
/// let config = Config::loader(".").bare().json(json).extension(team).load()?;
/// assert_eq!(config.agent("oracle")?.temperature(), Some(0.5));
/// # Ok::<(), mia_errors::NamedError>(())
/// ```
#[allow(unused_variables, reason = "the names document the arguments")]
pub trait Extension: Send + Sync {
    /// Adds agents and settings. An error fails the load.
    fn contribute(&self, context: &mut ExtensionContext<'_, '_>) -> Result<()> {
        Ok(())
    }

    /// Layers of defaults in the format of `mia-code.json`, each on the word of a [`Layer`].
    ///
    /// They lie under every file, and above those of earlier extensions. They cannot set up a
    /// provider, and their placeholders are not filled in. This runs before any `contribute`.
    fn underlays(&self, context: &mut ExtensionContext<'_, '_>) -> Result<Vec<(Layer, Document)>> {
        Ok(Vec::new())
    }

    /// Its top-level keys, for [`ConfigLoader::json_schema`](super::ConfigLoader::json_schema).
    fn schema(&self, generator: &mut SchemaGenerator) -> Vec<(&'static str, Schema)> {
        Vec::new()
    }
}

impl<F> Extension for F
where
    F: Fn(&mut ExtensionContext<'_, '_>) -> Result<()> + Send + Sync,
{
    fn contribute(&self, context: &mut ExtensionContext<'_, '_>) -> Result<()> {
        self(context)
    }
}

/// What an [`Extension`] sees of the config, and its way to files. Reading through it keeps the
/// project's files within trust and in the fingerprint.
pub struct ExtensionContext<'p, 'a> {
    pub(super) pass: &'p mut Pass<'a>,
    pub(super) providers: &'p Providers,
    pub(super) plugins: &'p [(String, bool)],
    pub(super) layers: &'p [Loaded],
    pub(super) gathered: &'p mut Gathered,
}

/// What the extensions have added in one reading.
#[derive(Default)]
pub(super) struct Gathered {
    pub patches: Vec<Patch>,
    pub provided: Values,
}

impl<'p> ExtensionContext<'p, '_> {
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

    /// Each layer's values for these top-level keys, weakest first. The host's layers count as
    /// the user's. Use one that is not [trusted](Self::trusts) only to restrict.
    pub fn sections(&self, keys: &[&str]) -> Vec<(Layer, Field<'p>)> {
        let sections = |layer: &'p Loaded| {
            let roots = layer.settings().into_iter();
            let fields = roots.flat_map(|root| root.get_all(keys));
            let set = fields.filter(|field| !field.node.is_unset());
            set.map(|field| (layer.origin.layer(), field))
        };
        self.layers.iter().flat_map(sections).collect()
    }

    /// The MCP servers that trusted layers name, enabled or not.
    pub fn mcp_server_names(&self) -> Vec<String> {
        let trusted = self.sections(&["mcp"]).into_iter();
        let trusted = trusted.filter(|(layer, _)| self.trusts(*layer));
        let names = trusted.flat_map(|(_, mcp)| {
            let servers = super::layer::flat_servers(&mcp);
            let entries = Field::root(&servers).entries().unwrap_or_default();
            Vec::from_iter(entries.into_iter().map(|(name, _)| name.to_owned()))
        });
        names.collect()
    }

    /// What was chosen for `name` with [`Agents::choose`](crate::Agents::choose).
    ///
    /// Read the same files whatever it is: the fingerprint must not depend on a choice.
    pub fn choice(&self, name: &str) -> Option<&'p str> {
        self.pass.loader.choices.get(name).map(String::as_str)
    }

    /// A variable of the loader's environment.
    pub fn env(&self, name: &str) -> Option<&str> {
        self.pass.environment.get(name).map(String::as_str)
    }

    /// Whether `layer` may loosen things in this reading.
    pub fn trusts(&self, layer: Layer) -> bool {
        self.pass.trusts(layer.is_project())
    }

    /// Reports that `field` has no effect until the project is trusted, as it would do `what`,
    /// such as "switch the gate off".
    pub fn hold(&mut self, field: &Field<'_>, what: &str) {
        self.pass.hold(field, what);
    }

    /// Whether `field`, a model, may be used on the word of `layer`. An untrusted project cannot
    /// name one that starts a program or a download: that is held back.
    pub fn admits_model(&mut self, layer: Layer, field: &Field<'_>) -> bool {
        let runs = |model| self.providers.runs_a_program(&model);
        let is_held = !self.trusts(layer) && field.model().is_ok_and(runs);
        if is_held {
            self.hold(field, super::pass::RUNS_A_PROGRAM);
        }
        !is_held
    }

    /// Leaves a value for later extensions and for [`Config::provided`](super::Config::provided).
    /// One of each type.
    pub fn provide<T: Send + Sync + 'static>(&mut self, value: T) {
        self.gathered.provided.insert(Arc::new(value));
    }

    /// The value of this type that was provided earlier in this reading.
    pub fn provided<T: Send + Sync + 'static>(&self) -> Option<Arc<T>> {
        self.gathered.provided.get()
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
        let patch = Patch::from_code(agent, origin, source, self.providers);
        self.gathered.patches.push(patch);
    }

    /// Adds or changes an agent from an entry in the format of `agent.<key>`, read from a file in
    /// `layer`. If the entry is invalid, that agent is skipped with a warning.
    pub fn add_entry(&mut self, layer: Layer, key: &str, entry: &Field<'_>) {
        let origin = Origin::of(layer, self.pass);
        let patch = agent_entry::patch(self.pass, self.providers, origin, key, entry);
        self.gathered.patches.push(patch);
    }

    /// Like [`add_entry`](Self::add_entry), for a format in which only `fields` have that meaning.
    pub fn add_fields(&mut self, layer: Layer, key: &str, entry: &Field<'_>, fields: &[&str]) {
        let Ok(entries) = entry.entries() else {
            return self.add_entry(layer, key, entry);
        };
        let kept = (entries.into_iter())
            .filter(|(name, _)| super::keys::is_one_of(name, fields))
            .map(|(name, field)| (name.to_owned(), field.node.clone()));
        let node = entry.node.object_here(kept.collect());
        self.add_entry(layer, key, &Field::root(&node).child(entry.path(), &node));
    }

    /// Skips an agent, because of a `problem` with what `layer` says of it.
    pub fn skip(&mut self, layer: Layer, key: &str, problem: NamedError) {
        let mut patch = Patch::new(Agent::new(key), Origin::of(layer, self.pass));
        patch.problems.push(problem);
        self.gathered.patches.push(patch);
    }

    /// Has sessions start with this agent in place of `build`, unless `default_agent` is set.
    pub fn put_in_charge(&mut self, layer: Layer, key: &str) {
        let mut patch = Patch::new(Agent::new(key), Origin::of(layer, self.pass));
        patch.is_in_charge = true;
        self.gathered.patches.push(patch);
    }

    /// Adds to the config's warnings.
    pub fn warn(&mut self, warning: NamedError) {
        self.pass.warnings.push(warning);
    }
}

impl fmt::Debug for ExtensionContext<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ExtensionContext")
            .field("folders", &self.folders())
            .finish_non_exhaustive()
    }
}
