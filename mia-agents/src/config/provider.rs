//! Providers: where models are served, and in which wire format.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use mia_errors::Result;
use mia_policy::{Action, wildcard_matches};
use mia_runtime::Secret;

use super::catalogue::{KNOWN, Known, OTHER_KEY_VARIABLES};
use super::pass::Pass;
use super::settings::{count, optional};
use super::{Field, ModelConfig, keys, rules};
use crate::agent::ModelRef;

/// How a provider is spoken to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WireFormat {
    /// OpenAI's chat completions, which most servers speak.
    OpenAi,
    /// Anthropic's Messages API.
    Anthropic,
    /// Google's Gemini API.
    Gemini,
    /// The user's own `claude` program.
    ClaudeCli,
    /// The user's own `gemini` program.
    GeminiCli,
    /// The model that runs in this process.
    Embedded,
    /// Something that only an engine of the host's can serve.
    Other,
}

/// A provider of models.
#[derive(Clone)]
#[non_exhaustive]
pub struct ProviderConfig {
    /// The part of a [`ModelRef`] before the slash.
    pub id: String,
    /// How it is spoken to.
    pub format: WireFormat,
    /// Its address, with the version and no slash at the end: `https://api.anthropic.com/v1`.
    pub base_url: Option<String>,
    /// The key from the config, or else from the environment.
    pub api_key: Option<Secret>,
    /// The variables that a key is looked for in. Empty for a server that needs none.
    pub key_variables: Vec<String>,
    /// Headers for every request.
    pub headers: Vec<(String, Secret)>,
    /// How long it may stay silent.
    pub timeout: Option<Duration>,
    /// What the config says of its models, by the name that a [`ModelRef`] uses.
    pub models: BTreeMap<String, ModelConfig>,
}

impl ProviderConfig {
    /// A provider with nothing set but its format.
    pub fn new(id: impl Into<String>, format: WireFormat) -> Self {
        Self {
            id: id.into(),
            format,
            base_url: None,
            api_key: None,
            key_variables: Vec::new(),
            headers: Vec::new(),
            timeout: None,
            models: BTreeMap::new(),
        }
    }

    fn known(known: &Known, pass: &Pass<'_>) -> Self {
        let from_variable = known.address.and_then(|(variable, path)| {
            let address = pass.environment.get(variable)?.trim().trim_end_matches('/');
            let path = if address.ends_with(path) { "" } else { path };
            match address {
                "" => None,
                _ if address.contains("://") => Some(format!("{address}{path}")),
                _ if known.id == "ollama" && !address.contains(':') => {
                    Some(format!("http://{address}:11434{path}"))
                }
                _ => Some(format!("http://{address}{path}")),
            }
        });
        Self {
            base_url: from_variable.or(known.base_url.map(str::to_owned)),
            key_variables: known
                .key_variables
                .iter()
                .map(|name| (*name).to_owned())
                .collect(),
            ..Self::new(known.id, known.format)
        }
    }

    fn configure(mut self, pass: &mut Pass<'_>, entry: &Field<'_>) -> Result<Self> {
        entry.entries()?;
        pass.warnings
            .extend(entry.near_misses(&["options", "models", "npm"]));
        let options = entry.get_any(&["options", "settings"]);
        pass.warnings.extend(
            options
                .iter()
                .flat_map(|it| it.near_misses(&["baseURL", "apiKey", "headers", "timeout"])),
        );
        let option = |keys: &[&str]| {
            options
                .as_ref()
                .and_then(|it| it.get_any(keys))
                .or_else(|| entry.get_any(keys))
        };
        if let Some(address) =
            option(&["baseURL"]).or_else(|| entry.get("api").filter(|it| !it.is_object()))
        {
            self.base_url = Some(web_address(&address)?.trim_end_matches('/').to_owned());
            if self.is_a_program() {
                self.format = WireFormat::OpenAi;
            }
        }
        if let Some(package) = entry.get_any(&["npm", "package"]) {
            self.format = format_of(package.text()?);
        }
        if let Some(names) = entry.get("env").filter(|it| !it.is_object()) {
            self.key_variables = names.texts()?.into_iter().map(str::to_owned).collect();
        }
        let key = option(&["apiKey"]).map(|key| key.text()).transpose()?;
        self.api_key = key
            .map(str::trim)
            .filter(|key| !key.is_empty())
            .map(Secret::new);
        self.headers = secret_pairs(pass, option(&["headers"]))?;
        self.timeout = option(&["timeout"])
            .and_then(|it| pass.or_warn(milliseconds(&it)))
            .flatten();
        let models = optional(pass, entry, "models", Field::entries).unwrap_or_default();
        let models = models
            .iter()
            .map(|(name, entry)| ((*name).to_owned(), ModelConfig::read(pass, name, entry)));
        self.models = models.collect();
        Ok(self)
    }

    fn is_a_program(&self) -> bool {
        matches!(
            self.format,
            WireFormat::ClaudeCli | WireFormat::GeminiCli | WireFormat::Embedded
        )
    }
}

// An address may hold a key.
impl fmt::Debug for ProviderConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProviderConfig")
            .field("id", &self.id)
            .field("format", &self.format)
            .field("api_key", &self.api_key)
            .field("models", &self.models.keys())
            .finish_non_exhaustive()
    }
}

fn format_of(package: &str) -> WireFormat {
    let has = |words: &[&str]| words.iter().any(|word| package.contains(word));
    match () {
        () if has(&["bedrock", "vertex", "azure", "cohere", "file:"]) => WireFormat::Other,
        () if has(&["anthropic"]) => WireFormat::Anthropic,
        () if has(&["google", "gemini"]) => WireFormat::Gemini,
        () => WireFormat::OpenAi,
    }
}

pub(super) fn web_address<'a>(field: &Field<'a>) -> Result<&'a str> {
    let address = field.text()?.trim();
    match address.split_once("://") {
        Some((scheme, rest)) if keys::is_one_of(scheme, &["http", "https"]) && !rest.is_empty() => {
            Ok(address)
        }
        _ => Err(field.error(
            mia_errors::names::config::INVALID_FIELD,
            "should be an address that starts with http:// or https://",
        )),
    }
}

/// A time limit. `false` and 0 mean that none is stated.
pub(super) fn milliseconds(field: &Field<'_>) -> Result<Option<Duration>> {
    if field.flag() == Ok(false) || field.text() == Ok("0") {
        return Ok(None);
    }
    // OpenCode 2 gives an MCP server a limit for each purpose.
    if field.is_object() {
        return field
            .get("execution")
            .map_or(Ok(None), |it| milliseconds(&it));
    }
    Ok(Some(Duration::from_millis(count(field)?.into())))
}

/// Headers or variables. Those whose names suggest a secret are noted for redaction.
pub(super) fn secret_pairs(
    pass: &mut Pass<'_>,
    field: Option<Field<'_>>,
) -> Result<Vec<(String, Secret)>> {
    let entries = field
        .map(|field| field.entries())
        .transpose()?
        .unwrap_or_default();
    let pair = |(name, value): (&str, Field<'_>)| {
        let value = value.text()?;
        pass.secrets.extend(secret_in(name, value));
        Ok((name.to_owned(), Secret::new(value)))
    };
    entries
        .into_iter()
        .filter(|(_, value)| !value.node.is_unset())
        .map(pair)
        .collect()
}

/// The secret that a variable or a header holds, going by its name.
pub(super) fn secret_in(name: &str, value: &str) -> Option<Secret> {
    keys::looks_secret(name).then(|| Secret::new(value.strip_prefix("Bearer ").unwrap_or(value)))
}

#[derive(Default)]
pub(super) struct Providers {
    pub usable: BTreeMap<String, ProviderConfig>,
    /// Ids that a config names, but that are held back, switched off or invalid. An agent that
    /// uses one is not at fault.
    named: BTreeSet<String>,
}

impl Providers {
    pub(super) fn read(pass: &mut Pass<'_>, merged: &Field<'_>) -> Self {
        let known = KNOWN.iter().map(|known| ProviderConfig::known(known, pass));
        let mut usable: BTreeMap<_, _> = known.map(|it| (it.id.clone(), it)).collect();
        for id in &pass.loader.served {
            usable
                .entry(id.clone())
                .or_insert_with(|| ProviderConfig::new(id, WireFormat::Other));
        }
        let mut named = BTreeSet::new();
        for (id, entry) in optional(pass, merged, "provider", Field::entries).unwrap_or_default() {
            named.insert(id.to_owned());
            // An invalid entry takes the well-known one with it: its requests were meant to go elsewhere.
            let provider = usable
                .remove(id)
                .unwrap_or_else(|| ProviderConfig::new(id, WireFormat::OpenAi));
            let provider = provider.configure(pass, &entry);
            usable.extend(pass.or_warn(provider).map(|it| (it.id.clone(), it)));
        }
        let variables = KNOWN
            .iter()
            .flat_map(|known| known.key_variables)
            .chain(&OTHER_KEY_VARIABLES);
        pass.secret_variables
            .extend(variables.map(|name| (*name).to_owned()));
        for provider in usable.values_mut() {
            let set = provider
                .key_variables
                .iter()
                .filter_map(|name| pass.environment.get(name));
            let from_variable = set.map(|key| key.trim()).find(|key| !key.is_empty());
            provider.api_key = provider.api_key.take().or(from_variable.map(Secret::new));
            pass.secrets.extend(provider.api_key.clone());
            pass.secret_variables
                .extend(provider.key_variables.iter().cloned());
        }
        let set = pass
            .secret_variables
            .iter()
            .filter_map(|name| pass.environment.get(name));
        pass.secrets.extend(set.map(|key| Secret::new(key.trim())));
        Self { usable, named }
    }

    /// Removes the providers that `disabled_providers` or `enabled_providers` rule out.
    pub(super) fn filter(&mut self, pass: &mut Pass<'_>, root: &Field<'_>) {
        let disabled = optional(pass, root, "disabled_providers", Field::texts).unwrap_or_default();
        let enabled = optional(pass, root, "enabled_providers", Field::texts);
        self.keep(|id| {
            !disabled.contains(&id) && enabled.as_ref().is_none_or(|it| it.contains(&id))
        });
    }

    /// Removes the providers that a layer's `policies` deny.
    pub(super) fn apply_policies(&mut self, root: &Field<'_>) -> Result<()> {
        let statements = rules::statements(root, &["provider.use"])?;
        self.keep(|id| {
            let last = statements
                .iter()
                .rfind(|(pattern, ..)| wildcard_matches(pattern, id));
            last.is_none_or(|(_, action, _)| *action == Action::Allow)
        });
        Ok(())
    }

    /// Notes the providers that an untrusted project defines.
    pub(super) fn withhold<'i>(&mut self, ids: impl Iterator<Item = &'i str>) {
        self.named.extend(ids.map(str::to_owned));
    }

    fn keep(&mut self, keep: impl Fn(&str) -> bool) {
        let removed = self.usable.extract_if(.., |id, _| !keep(id));
        self.named.extend(removed.map(|(id, _)| id));
    }

    pub(super) fn knows(&self, id: &str) -> bool {
        self.usable.contains_key(id) || self.named.contains(id)
    }

    pub(super) fn runs_a_program(&self, model: &ModelRef) -> bool {
        match self.usable.get(model.provider()) {
            Some(provider) => provider.is_a_program(),
            None => KNOWN
                .iter()
                .any(|known| known.id == model.provider() && known.base_url.is_none()),
        }
    }
}
