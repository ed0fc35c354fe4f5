//! The top-level settings that hold one value.

use std::fmt;
use std::path::{Path, PathBuf};

use mia_errors::Result;
use mia_policy::Source;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Field;
use super::agent_entry::unknown_provider;
use super::discover::base_folder;
use super::pass::Pass;
use super::provider::Providers;
use crate::agent::ModelRef;

const DEFAULT_MAX_MESSAGES: u32 = 80;

/// Whether shell commands run in a sandbox. Ordered by strictness.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SandboxMode {
    /// Never.
    Off,
    /// Where the system has one.
    #[default]
    Auto,
    /// Always: without one, no command runs.
    Required,
}

impl fmt::Display for SandboxMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Off => "off",
            Self::Auto => "auto",
            Self::Required => "required",
        })
    }
}

/// How shell commands are confined.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SandboxConfig {
    /// Whether to use the sandbox.
    pub mode: SandboxMode,
    /// Further folders that every agent's commands may write to. They are absolute.
    pub folders: Vec<PathBuf>,
}

/// Where sessions and runs are kept. `MIA_STORE` overrides the config's `store`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum StoreConfig {
    /// In memory: `"store": "memory"`, or there is no home folder.
    #[default]
    Memory,
    /// In this folder: `MIA_DATA_DIR`, else `store`, else `mia-code` in `XDG_DATA_HOME`.
    Folder(PathBuf),
    /// In the database at this address, such as `postgres://…`.
    Url(mia_runtime::Secret),
}

#[derive(Clone)]
pub(super) struct Settings {
    pub models: Vec<ModelRef>,
    pub small_models: Vec<ModelRef>,
    pub default_agent: Option<(String, Source)>,
    pub executor: Option<(String, Source)>,
    pub max_parallel: Option<u32>,
    pub max_messages: u32,
    pub guard: bool,
    pub sandbox: SandboxConfig,
    pub store: StoreConfig,
    pub data_folder: Option<PathBuf>,
}

impl Settings {
    /// An invalid value is a warning and counts as unset, but an invalid sandbox mode is an error:
    /// it may have been meant as `required`.
    pub(super) fn read(
        pass: &mut Pass<'_>,
        root: &Field<'_>,
        providers: &Providers,
    ) -> Result<Self> {
        let agent = |field: &Field<'_>| Ok((field.text()?.trim().to_owned(), field.source()));
        let named = |(key, _): &(String, Source)| !key.is_empty();
        let models = match pass.loader.models.as_slice() {
            [] => read_models(pass, root.get("model"), providers),
            from_host => from_host.to_vec(),
        };
        Ok(Self {
            models,
            small_models: read_models(pass, root.get("small_model"), providers),
            default_agent: optional(pass, root, "default_agent", agent).filter(named),
            executor: optional(pass, root, "executor", agent).filter(named),
            max_parallel: optional(pass, root, "maxParallel", count),
            max_messages: optional(pass, root, "maxMessages", count)
                .unwrap_or(DEFAULT_MAX_MESSAGES),
            guard: optional(pass, root, "permissionGuard", Field::flag).unwrap_or(true),
            sandbox: sandbox(pass, root)?,
            store: store(pass, root),
            data_folder: data_folder(pass),
        })
    }
}

pub(super) fn optional<'a, T>(
    pass: &mut Pass<'_>,
    holder: &Field<'a>,
    key: &str,
    read: impl FnOnce(&Field<'a>) -> Result<T>,
) -> Option<T> {
    pass.or_warn(read(&holder.get(key)?))
}

pub(super) fn count(field: &Field<'_>) -> Result<u32> {
    field.whole_number(1..=u32::MAX)
}

fn read_models(
    pass: &mut Pass<'_>,
    field: Option<Field<'_>>,
    providers: &Providers,
) -> Vec<ModelRef> {
    let items = field
        .iter()
        .flat_map(Field::items)
        .filter(|item| !item.node.is_unset());
    let read = |item: Field<'_>| {
        let model = pass.or_warn(item.model())?;
        pass.warnings
            .extend(unknown_provider(&item, &model, providers));
        Some(model)
    };
    items.filter_map(read).collect()
}

pub(super) fn sandbox_mode(field: &Field<'_>) -> Result<SandboxMode> {
    let modes = [
        ("auto", SandboxMode::Auto),
        ("required", SandboxMode::Required),
        ("off", SandboxMode::Off),
        ("true", SandboxMode::Auto),
        ("false", SandboxMode::Off),
    ];
    field.one_of(&modes, "auto, required or off")
}

fn sandbox(pass: &mut Pass<'_>, root: &Field<'_>) -> Result<SandboxConfig> {
    let Some(sandbox) = root.get("sandbox") else {
        return Ok(SandboxConfig::default());
    };
    pass.warnings
        .extend(sandbox.near_misses(&["mode", "folders"]));
    let mode = sandbox
        .get("mode")
        .map(|mode| sandbox_mode(&mode))
        .transpose()?;
    let folders = optional(pass, &sandbox, "folders", Field::texts).unwrap_or_default();
    // An unset variable must not open the whole project.
    let folders = folders
        .into_iter()
        .filter(|folder| !folder.trim().is_empty());
    Ok(SandboxConfig {
        mode: mode.unwrap_or_default(),
        folders: folders
            .map(|folder| pass.locate(Path::new(""), folder))
            .collect(),
    })
}

fn store(pass: &mut Pass<'_>, root: &Field<'_>) -> StoreConfig {
    let in_file = optional(pass, root, "store", Field::text);
    let overriding = pass.environment.get("MIA_STORE").map(String::as_str);
    let stated = overriding
        .filter(|it| !it.trim().is_empty())
        .or(in_file)
        .map(str::trim);
    // A mistyped address must not become a folder with a password in its name.
    let is_address = |text: &str| {
        ["://", "postgres:", "postgresql:", "password="]
            .iter()
            .any(|mark| text.contains(mark))
    };
    match (stated.filter(|it| !it.is_empty()), named_data_folder(pass)) {
        (Some(text), _) if text.eq_ignore_ascii_case("memory") => StoreConfig::Memory,
        (Some(url), _) if is_address(url) => {
            let url = mia_runtime::Secret::new(url);
            pass.secrets.push(url.clone());
            pass.secret_variables.insert("MIA_STORE".to_owned());
            StoreConfig::Url(url)
        }
        (_, Some(folder)) => StoreConfig::Folder(folder),
        (Some(folder), _) if !folder.eq_ignore_ascii_case("sqlite") => {
            StoreConfig::Folder(pass.locate(Path::new(""), folder))
        }
        _ => data_folder(pass).map_or(StoreConfig::Memory, StoreConfig::Folder),
    }
}

fn data_folder(pass: &Pass<'_>) -> Option<PathBuf> {
    named_data_folder(pass).or_else(|| {
        let (workspace, environment) = (pass.workspace, pass.environment);
        let base = base_folder("XDG_DATA_HOME", ".local/share", workspace, environment)?;
        Some(base.join("mia-code"))
    })
}

fn named_data_folder(pass: &Pass<'_>) -> Option<PathBuf> {
    let named = pass.environment.get("MIA_DATA_DIR");
    let folder = named.filter(|it| !it.is_empty())?;
    Some(pass.locate(pass.workspace.cwd(), folder))
}
