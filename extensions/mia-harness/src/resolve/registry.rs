//! The names that a manifest can refer to.

use std::collections::BTreeMap;
use std::sync::Arc;

use mia_agents::ModelRef;
use mia_agents::config::Field;
use mia_errors::{NamedError, Result, names, parse_or_error};
use mia_policy::Policy;
use serde::de::DeserializeOwned;

use super::resource::{Kind, Resource, Toolset};

/// The input is a field, not JSON, because the order of a permission block's keys matters.
type Resolver = Arc<dyn Fn(Option<&Field<'_>>) -> Result<Kind> + Send + Sync>;

/// What each `$ref` and `$resolver` stands for. Names are opaque keys, never paths.
///
/// It starts with `mia.store`, `mia.models`, `mia.model`, `mia.tools`, `mia.policy` and
/// `mia.schema`. A later entry replaces an earlier one of the same name.
#[derive(Clone)]
#[must_use]
pub struct Resolvers(BTreeMap<String, Resolver>);

impl Resolvers {
    /// The built-in entries.
    pub fn new() -> Self {
        Self(BTreeMap::new())
            .value("mia.store", Resource(Kind::Store(None)))
            .value("mia.models", Resource::model_resolver(model_by_id))
            .value("mia.model", Resource(Kind::ModelOfSession))
            .entry("mia.tools", |input| {
                let names = required(input, "a list of tool names")?.texts()?;
                Ok(Kind::Tools(Toolset::of_names(names)))
            })
            .entry("mia.policy", |input| {
                let rules = required(input, "a permission block")?.rules()?;
                Policy::builder().rules(rules.clone()).build()?;
                Ok(Kind::Policy(Policy::ceiling(rules)))
            })
            .entry("mia.schema", |input| {
                Ok(Kind::Json(required(input, "a JSON Schema")?.to_json()))
            })
    }

    /// Adds what `{$ref: name}` stands for.
    pub fn value(self, name: &str, resource: Resource) -> Self {
        self.entry(name, move |_| Ok(resource.0.clone()))
    }

    /// Adds what answers `{$resolver: name, input: …}`. It runs while a manifest loads, and should
    /// start nothing. With no `input` it is given null.
    pub fn resolver<I: DeserializeOwned>(
        self,
        name: &str,
        resolve: impl Fn(I) -> Result<Resource> + Send + Sync + 'static,
    ) -> Self {
        self.entry(name, move |input| {
            let input = input.map(Field::to_json).unwrap_or_default();
            Ok(resolve(parse_or_error(names::harness::INVALID, &input)?)?.0)
        })
    }

    fn entry(
        mut self,
        name: &str,
        resolve: impl Fn(Option<&Field<'_>>) -> Result<Kind> + Send + Sync + 'static,
    ) -> Self {
        self.0.insert(name.to_owned(), Arc::new(resolve));
        self
    }

    pub(super) fn get(&self, name: &str) -> Option<&Resolver> {
        self.0.get(name)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

impl Default for Resolvers {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for Resolvers {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.names()).finish()
    }
}

impl Toolset {
    /// Each text holds one name, or several with commas or spaces between.
    pub(super) fn of_names<'t>(texts: impl IntoIterator<Item = &'t str>) -> Self {
        let names = texts
            .into_iter()
            .flat_map(|text| text.split([',', ' ', '\n']));
        let names = names.filter(|name| !name.is_empty());
        Self::Named(names.map(str::to_owned).collect())
    }
}

fn required<'i, 'd>(input: Option<&'i Field<'d>>, what: &str) -> Result<&'i Field<'d>> {
    input.ok_or_else(|| NamedError::new(names::harness::INVALID, format!("give {what} as `input`")))
}

/// Manifests that were written for other programs name a model without its provider.
fn model_by_id(id: &str) -> Result<ModelRef> {
    const FAMILIES: [(&str, &str); 3] = [
        ("claude-", "anthropic"),
        ("gpt-", "openai"),
        ("gemini-", "google"),
    ];
    let mut families = FAMILIES.iter().filter(|_| !id.contains('/'));
    match families.find(|(start, _)| id.starts_with(start)) {
        Some((_, provider)) => format!("{provider}/{id}").parse(),
        None => id.parse(),
    }
}
