//! One pass over the layers, from files to a [`Config`].

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use mia_errors::{NamedError, Result, names};
use mia_policy::{Policy, Rule, Source};
use serde_json::Value;

use super::discover::Place;
use super::document::{Kind, Node};
use super::draft::Drafts;
use super::extension::Gathered;
use super::layer::{self, Content, Loaded, Origin};
use super::pass::{Access, Pass};
use super::patch::Patch;
use super::policies::{Policies, Stack};
use super::provider::Providers;
use super::settings::{Settings, StoreConfig};
use super::{
    Config, Document, ExtensionContext, Field, agent_entry, instructions, keys, mcp, rules, screen,
};
use crate::agent::builtin::EXPLORE;

pub(super) fn resolve(mut pass: Pass<'_>) -> Result<Config> {
    let pass = &mut pass;
    let mut layers = load_layers(pass)?;
    let providers = providers(pass, &layers)?;
    let plugins = plugins(&layers);
    let mut gathered = extend(pass, &mut layers, &providers, &plugins)?;
    let values: Vec<_> = (layers.iter())
        .filter_map(|layer| Some((layer.origin.trusted, layer::mergeable(&layer.settings()?))))
        .collect();
    let with_trust = |trusted| {
        values
            .iter()
            .filter(move |it| it.0 == trusted)
            .map(|it| it.1.clone())
    };
    let (trusted_values, untrusted_values) = (merge(with_trust(true)), merge(with_trust(false)));

    let baseline_settings = Settings::read(pass, &Field::root(&trusted_values), &providers)?;
    let screened = values.iter().map(|(trusted, node)| match trusted {
        true => Ok(node.clone()),
        false => screen::settings(pass, node, &baseline_settings, &providers),
    });
    let merged = merge(screened.collect::<Result<Vec<_>>>()?);
    let settings = Settings::read(pass, &Field::root(&merged), &providers)?;

    let mut patches = std::mem::take(&mut gathered.patches);
    patches.extend(own_patches(pass, &layers, &providers)?);
    let baseline = baseline(pass, &layers, &mut patches, baseline_settings, &providers)?;
    let stack = stack(pass, layers.iter(), patches, settings.clone(), &providers)?;
    let drafts = stack.drafts.clone();
    warn_of_agents(pass, &drafts, &settings);
    let policies = Policies::new(stack, baseline, bounds(pass, &layers)?);

    let mcp_servers = mcp::servers(pass, &Field::root(&merged));
    let instructions = instructions::collect(pass, &layers);
    let skill_folders = instructions::skill_folders(pass, &layers);

    let mut notes = distinct(&pass.warnings);
    let first_held_back = notes.len();
    notes.extend(distinct(&pass.held_back));
    let mut seen = HashSet::new();
    let secrets = pass
        .secrets
        .iter()
        .filter(|it| !it.expose().is_empty() && seen.insert(it.expose()));
    Ok(Config {
        loader: Arc::new(pass.loader.clone()),
        provided: gathered.provided,
        workspace: pass.workspace.clone(),
        environment: pass.environment.clone(),
        agents: agents(&drafts, &settings),
        drafts,
        policies,
        settings,
        providers: providers.usable,
        mcp_servers,
        instructions,
        skill_folders,
        plugins: BTreeSet::from_iter(plugins.into_iter().map(|(name, _)| name))
            .into_iter()
            .collect(),
        files: files(pass),
        secrets: secrets.cloned().collect(),
        secret_variables: pass.secret_variables.clone(),
        merged,
        sections: sections(&trusted_values),
        untrusted_sections: sections(&untrusted_values),
        trusted: pass.access != Access::Untrusted,
        trusted_outright: false,
        fingerprint: None,
        notes,
        first_held_back,
        warnings: OnceLock::new(),
    })
}

/// Reads the user's and the host's layers first: their rules say what the project may pull in.
fn load_layers(pass: &mut Pass<'_>) -> Result<Vec<Loaded>> {
    let (places, loader) = (pass.places, pass.loader);
    let load = |pass: &mut Pass<'_>, from_project: bool| {
        let sources = places.sources.iter().enumerate();
        let mut loaded = Vec::new();
        for (position, (place, layer)) in
            sources.filter(|(_, it)| it.1.is_project() == from_project)
        {
            let origin = Origin::of(*layer, pass);
            loaded.extend(layer::load(pass, place, origin)?.map(|layer| (position, layer)));
        }
        Ok::<_, NamedError>(loaded)
    };
    let mut layers = load(pass, false)?;
    for (index, text) in loader.texts.iter().enumerate() {
        let name = if index == 0 {
            "<code>".to_owned()
        } else {
            format!("<code {}>", index + 1)
        };
        let layer = layer::settings(pass, Document::from_jsonc(text, name)?, Origin::HOST)?;
        layers.push((usize::MAX, layer));
    }
    if pass.access == Access::Untrusted {
        let shared = shared_rules(pass, layers.iter().map(|(_, layer)| layer))?;
        let gate = shared
            .into_iter()
            .fold(Policy::builder().defaults(), |it, rules| it.layer(rules));
        let bounds = bounds(pass, layers.iter().map(|(_, layer)| layer))?;
        pass.gate = bounds
            .iter()
            .fold(gate.build()?, |gate, bound| gate.bounded_by(bound));
    }
    layers.extend(load(pass, true)?);
    layers.sort_by_key(|(position, _)| *position);
    Ok(layers.into_iter().map(|(_, layer)| layer).collect())
}

fn merge(nodes: impl IntoIterator<Item = Node>) -> Node {
    let mut merged = Node::new(Kind::Map(Vec::new()), Path::new("").into(), 0);
    nodes.into_iter().for_each(|node| merged.merge(node));
    merged
}

fn providers(pass: &mut Pass<'_>, layers: &[Loaded]) -> Result<Providers> {
    let trusted = layers.iter().filter(|layer| layer.origin.trusted);
    let trusted_values = merge(trusted.filter_map(|it| Some(layer::mergeable(&it.settings()?))));
    let trusted_values = Field::root(&trusted_values);
    let mut providers = Providers::read(pass, &trusted_values);
    providers.filter(pass, &trusted_values);
    for layer in layers {
        let Some(root) = layer.settings() else {
            continue;
        };
        providers.apply_policies(&root)?;
        if !layer.origin.trusted {
            providers.filter(pass, &root);
            let held = root.get_all(&["provider", "providers"]);
            let ids = held.iter().flat_map(|it| it.entries().unwrap_or_default());
            providers.withhold(ids.map(|(id, _)| id));
        }
    }
    Ok(providers)
}

/// Runs the extensions, and puts their underlays at the bottom of `layers`.
fn extend(
    pass: &mut Pass<'_>,
    layers: &mut Vec<Loaded>,
    providers: &Providers,
    plugins: &[(String, bool)],
) -> Result<Gathered> {
    let extensions = &pass.loader.extensions;
    let (mut gathered, mut underlaid) = (Gathered::default(), 0);
    for extension in extensions {
        let underlays = extension.underlays(&mut ExtensionContext {
            pass,
            providers,
            plugins,
            layers,
            gathered: &mut gathered,
        })?;
        for (layer, document) in underlays {
            let (origin, content) = (Origin::of(layer, pass), Content::Settings(document));
            layers.insert(underlaid, Loaded { origin, content });
            underlaid += 1;
        }
    }
    for extension in extensions {
        extension.contribute(&mut ExtensionContext {
            pass,
            providers,
            plugins,
            layers,
            gathered: &mut gathered,
        })?;
    }
    Ok(gathered)
}

/// What the layers' `agent` entries and the host's code say.
fn own_patches(
    pass: &mut Pass<'_>,
    layers: &[Loaded],
    providers: &Providers,
) -> Result<Vec<Patch>> {
    let (loader, mut patches) = (pass.loader, Vec::new());
    for layer in layers {
        patches.extend(agent_entry::patches(pass, providers, layer)?);
    }
    let from_code = loader.agents.iter().cloned();
    patches.extend(
        from_code.map(|agent| Patch::from_code(agent, Origin::HOST, Source::Code, providers)),
    );
    Ok(patches)
}

/// The stack without an untrusted project, against which that project's patches are screened.
fn baseline(
    pass: &mut Pass<'_>,
    layers: &[Loaded],
    patches: &mut [Patch],
    settings: Settings,
    providers: &Providers,
) -> Result<Option<Stack>> {
    if layers.iter().all(|it| it.origin.trusted) && patches.iter().all(|it| it.origin.trusted) {
        return Ok(None);
    }
    let trusted = patches
        .iter()
        .filter(|it| it.origin.trusted)
        .cloned()
        .collect();
    let layers = layers.iter().filter(|it| it.origin.trusted);
    let baseline = stack(pass, layers, trusted, settings, providers)?;
    for patch in patches.iter_mut().filter(|it| !it.origin.trusted) {
        screen::agent(pass, patch, &baseline.drafts);
    }
    Ok(Some(baseline))
}

fn stack<'l>(
    pass: &mut Pass<'_>,
    layers: impl Iterator<Item = &'l Loaded>,
    patches: Vec<Patch>,
    settings: Settings,
    providers: &Providers,
) -> Result<Stack> {
    let shared = shared_rules(pass, layers)?;
    let drafts = Drafts::fold(patches, providers, shared.iter().map(Vec::len).sum())?;
    let mut protected = pass.places.user_folders.clone();
    let data_folder = settings.data_folder.as_ref();
    let store_folder = match &settings.store {
        StoreConfig::Folder(folder) if Some(folder) != data_folder => Some(folder),
        _ => None,
    };
    for folder in data_folder.into_iter().chain(store_folder) {
        let inside = folder.strip_prefix(pass.workspace.root()).ok();
        protected.push(
            inside
                .filter(|it| *it != Path::new(""))
                .unwrap_or(folder)
                .to_owned(),
        );
    }
    Ok(Stack::new(
        shared,
        drafts,
        settings,
        protected,
        pass.workspace.clone(),
    ))
}

fn shared_rules<'l>(
    pass: &mut Pass<'_>,
    layers: impl Iterator<Item = &'l Loaded>,
) -> Result<Vec<Vec<Rule>>> {
    let (mut shared, mut count) = (Vec::new(), 0);
    for root in layers.filter_map(Loaded::settings) {
        if let Some(tools) = root
            .get("tools")
            .filter(|it| !it.is_object() && !it.items().is_empty())
        {
            return Err(tools.invalid("an object that gives each tool true or false"));
        }
        let rules = rules::own_rules(&root, &mut pass.warnings)?;
        count += rules.len();
        if count > rules::MAX_RULES {
            let note = format!("with the layers below it {}", rules::too_many(count));
            return Err(root.error(names::config::INVALID_FIELD, &note));
        }
        shared.push(rules);
    }
    Ok(shared)
}

fn bounds<'l>(
    pass: &Pass<'_>,
    layers: impl IntoIterator<Item = &'l Loaded>,
) -> Result<Vec<Policy>> {
    let mut bounds = pass.loader.ceilings.clone();
    for root in layers.into_iter().filter_map(Loaded::settings) {
        let rules = rules::tool_policies(&root)?;
        bounds.extend((!rules.is_empty()).then(|| Policy::ceiling(rules)));
    }
    Ok(bounds)
}

fn warn_of_agents(pass: &mut Pass<'_>, drafts: &Drafts, settings: &Settings) {
    pass.warnings
        .extend(drafts.skipped().map(|(_, why)| why.clone()));
    if settings.default_agent.is_some() {
        pass.or_warn(drafts.default_agent(settings));
    }
    if settings.executor.is_some() {
        pass.or_warn(drafts.executor(settings));
    }
}

fn agents(drafts: &Drafts, settings: &Settings) -> BTreeMap<String, Arc<crate::Agent>> {
    let agents = drafts.usable().map(|(key, draft)| {
        let mut agent = draft.agent.clone();
        if key == EXPLORE && agent.models.is_empty() {
            agent.models.clone_from(&settings.small_models);
        }
        (key.to_owned(), Arc::new(agent))
    });
    agents.collect()
}

/// An entry is a name, `[name, options]` or `{package}`, and the name may end in `@version`.
/// Each comes with whether the project wrote it.
fn plugins(layers: &[Loaded]) -> Vec<(String, bool)> {
    let name = |entry: Field<'_>| {
        let name = entry
            .get("package")
            .or_else(|| entry.items().into_iter().next())?
            .text()
            .ok()?;
        let version = name
            .match_indices('@')
            .find(|(at, _)| *at > 0 && !name[..*at].ends_with('/'));
        Some(version.map_or(name, |(at, _)| &name[..at]).to_owned())
    };
    let mut plugins = Vec::new();
    for layer in layers {
        let lists = layer
            .settings()
            .map(|root| root.get_all(&["plugin", "plugins"]));
        let names = lists
            .iter()
            .flatten()
            .flat_map(Field::items)
            .filter_map(name);
        plugins.extend(names.map(|name| (name, layer.origin.from_project)));
    }
    plugins
}

fn sections(values: &Node) -> BTreeMap<String, Value> {
    let entries = Field::root(values)
        .entries()
        .unwrap_or_default()
        .into_iter();
    let others = entries.filter(|(key, _)| keys::top_level(key).is_none());
    others
        .map(|(key, field)| (key.to_owned(), field.to_json()))
        .collect()
}

fn files(pass: &Pass<'_>) -> Vec<std::path::PathBuf> {
    let files = pass
        .places
        .sources
        .iter()
        .filter_map(|(place, _)| match place {
            Place::File(path) | Place::Agent { path, .. } => Some(path.clone()),
            Place::Content(_) | Place::Permission(_) => None,
        });
    files.collect()
}

/// Some layers are read more than once, with and without the project.
fn distinct(notes: &[NamedError]) -> Vec<NamedError> {
    let mut seen = HashSet::new();
    notes
        .iter()
        .filter(|note| seen.insert(note.message()))
        .cloned()
        .collect()
}
