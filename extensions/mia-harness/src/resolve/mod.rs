//! Turning a manifest's references into the host's things.

mod lookup;
mod modes;
mod registry;
pub(crate) mod resource;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use mia_agents::{Agents, Config};
use mia_errors::{Result, names};
use mia_runtime::MemoryStore;
use mia_sqlite::SqliteStore;
use serde_json::json;

pub use registry::Resolvers;
pub use resource::Resource;

use crate::harness::{Parts, Storage};
use crate::manifest::format::Definition;
use crate::manifest::problems::in_file;
use crate::session::StateRules;
use crate::{Harness, Manifest};
use lookup::{Literal, Lookup, mismatch, unusable};
use resource::Kind;

/// Resolves every reference, and reports all that fail. It opens and starts nothing.
pub(crate) fn resolve(
    mut manifest: Manifest,
    resolvers: &Resolvers,
    agents: &Agents,
) -> Result<Harness> {
    let mut lookup = Lookup::new(&manifest, resolvers, agents);
    let parts = parts(&manifest.definition, &mut lookup);
    let (problems, doubts) = (lookup.problems.into_issues(), lookup.doubts.into_issues());
    match parts.filter(|_| problems.is_empty()) {
        Some(parts) => {
            manifest.warn_of(doubts);
            Ok(Harness::new(manifest, parts))
        }
        None => Err(in_file(
            names::harness::UNRESOLVED,
            manifest.file(),
            &problems,
        )),
    }
}

/// Takes a reference that can only name one kind of the host's things.
macro_rules! take {
    ($lookup:expr, $place:expr, $reference:expr, $kind:ident, $noun:literal) => {
        $lookup.take($place, $reference, Literal::Name, |found| match found {
            Kind::$kind(it) => Ok(it),
            other => Err(mismatch(&other, $noun)),
        })
    };
}
use take;

/// `None`, or a part that is left out, means that a problem was noted.
fn parts(definition: &Definition, lookup: &mut Lookup<'_>) -> Option<Parts> {
    let config = lookup.agents.config();
    let as_storage = |found| storage(found, &config);
    let storage = lookup.take(
        "/storage",
        &definition.storage,
        Literal::NameOrText,
        as_storage,
    );
    let workspace = definition.workspace.as_ref().and_then(|it| {
        lookup.take("/workspace", it, Literal::Text, |found| {
            folder(found, &config)
        })
    });
    let models = &definition.models;
    let find_model = take!(
        lookup,
        "/models/resolver",
        &models.resolver,
        ModelResolver,
        "a model resolver"
    );
    let access = (models.access.as_ref()).and_then(|it| {
        take!(
            lookup,
            "/models/access",
            it,
            ModelAccess,
            "a model access check"
        )
    });
    let memory = (definition.memory.as_ref())
        .and_then(|it| take!(lookup, "/memory", it, Memory, "a memory"));
    let observer = (definition.observability.as_ref())
        .and_then(|it| take!(lookup, "/observability", it, Observer, "an observer"));
    let mut heartbeats = Vec::new();
    for (index, reference) in definition.heartbeats.iter().enumerate() {
        let place = format!("/heartbeats/{index}");
        match take!(lookup, &place, reference, Heartbeat, "a heartbeat") {
            Some(it) if it.interval.is_zero() => {
                lookup.problems.add(&place, "its interval is zero")
            }
            found => heartbeats.extend(found),
        }
    }
    let state = state_rules(definition, lookup);
    let (modes, subagents) = modes::resolve(definition, find_model.as_ref(), lookup);
    Some(Parts {
        storage: storage?,
        workspace,
        access,
        memory,
        observer,
        heartbeats,
        state,
        modes,
        subagents,
    })
}

fn storage(found: Kind, config: &Config) -> Result<Storage> {
    let text = match found {
        Kind::Store(store) => return Ok(Storage { store, file: None }),
        Kind::Text(text) => text,
        other => return Err(mismatch(&other, "a store")),
    };
    if text == "memory" {
        return Ok(Storage {
            store: Some(Arc::new(MemoryStore::new())),
            file: None,
        });
    }
    let Some(path) = text.strip_prefix("fs://").filter(|path| !path.is_empty()) else {
        let message =
            "should be `memory`, `fs://PATH`, `{$ref: mia.store}` or a store of the host's";
        return Err(unusable(message));
    };
    let extension = Path::new(path).extension().unwrap_or_default();
    let file = match ["db", "sqlite", "sqlite3"]
        .iter()
        .any(|it| extension == *it)
    {
        true => locate(path, config),
        false => locate(&format!("{path}/store.db"), config),
    };
    Ok(Storage {
        store: Some(Arc::new(SqliteStore::new(&file))),
        file: Some(file),
    })
}

fn folder(found: Kind, config: &Config) -> Result<PathBuf> {
    let Kind::Text(path) = &found else {
        return Err(mismatch(&found, "a folder's path"));
    };
    let folder = locate(path, config);
    match folder.is_dir() {
        true => Ok(folder),
        false => Err(unusable("there is no such folder; create it")),
    }
}

/// Where a path from the project's root really leads.
fn locate(path: &str, config: &Config) -> PathBuf {
    let workspace = config.workspace().clone();
    workspace.with_cwd(config.root()).resolve(path)
}

fn state_rules(definition: &Definition, lookup: &mut Lookup<'_>) -> StateRules {
    let schema = definition.state_schema.as_ref().and_then(|reference| {
        lookup.take("/stateSchema", reference, Literal::NameOrText, |found| {
            let schema = match found {
                Kind::Json(schema) => schema,
                Kind::Text(text) => serde_json::from_str(&text).map_err(|_| {
                    unusable("is no registered name, and no JSON; write `{$resolver: mia.schema, input: SCHEMA}`")
                })?,
                other => return Err(mismatch(&other, "a JSON Schema")),
            };
            let validator = jsonschema::validator_for(&schema)
                .map_err(|error| unusable(format!("is not a usable JSON Schema: {error}")))?;
            Ok((schema, validator))
        })
    });
    let rules = StateRules {
        is_declared: schema.is_some() || definition.initial_state.is_some(),
        initial: definition.initial_state.0.clone().unwrap_or(json!({})),
        schema,
    };
    lookup.noted("/initialState", rules.check(&rules.initial));
    rules
}
