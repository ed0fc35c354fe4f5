//! What each scope has chosen while running, such as a preset, and the config that results.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use mia_errors::Result;
use mia_runtime::Scope;

use super::Config;

/// Values by name, for [`ExtensionContext::choice`](super::ExtensionContext::choice).
pub(super) type Choices = BTreeMap<String, String>;

/// The config in force for each scope.
pub(crate) struct ScopedConfigs {
    common: Arc<Config>,
    chosen: HashMap<Scope, Choices>,
    /// Scopes that chose alike share one.
    variants: HashMap<Choices, Arc<Config>>,
}

impl ScopedConfigs {
    pub(crate) fn new(common: Config) -> Self {
        Self {
            common: Arc::new(common),
            chosen: HashMap::new(),
            variants: HashMap::new(),
        }
    }

    pub(crate) fn of(&self, scope: &Scope) -> Arc<Config> {
        let variant = self.chosen.get(scope).and_then(|it| self.variants.get(it));
        Arc::clone(variant.unwrap_or(&self.common))
    }

    /// Every choice is made again. A scope whose choice no longer loads gets the common config.
    pub(crate) fn replace(&mut self, common: Config) {
        let reloaded = self.variants.drain().filter_map(|(choices, _)| {
            let config = common.loader.with_choices(&choices).load().ok()?;
            Some((choices, Arc::new(config)))
        });
        self.variants = reloaded.collect();
        self.common = Arc::new(common);
    }

    pub(crate) fn choose(&mut self, scope: &Scope, name: &str, value: Option<&str>) -> Result<()> {
        let mut choices = self.chosen.get(scope).cloned().unwrap_or_default();
        match value {
            Some(value) => choices.insert(name.to_owned(), value.to_owned()),
            None => choices.remove(name),
        };
        if choices.is_empty() {
            self.chosen.remove(scope);
        } else {
            if !self.variants.contains_key(&choices) {
                let config = self.common.loader.with_choices(&choices).load()?;
                self.variants.insert(choices.clone(), Arc::new(config));
            }
            self.chosen.insert(scope.clone(), choices);
        }
        let is_in_use = |choices: &Choices| self.chosen.values().any(|it| it == choices);
        self.variants.retain(|choices, _| is_in_use(choices));
        Ok(())
    }
}
