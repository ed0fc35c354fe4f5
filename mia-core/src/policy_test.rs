//! Policy tests that judge the agents which a [`Mia`] would run.

use std::ops::Deref;
use std::path::PathBuf;

use mia_agents::{Config, ConfigLoader};
use mia_errors::{NamedError, Result, names};

use crate::Mia;

/// What adds agents or rules under the `governance` feature, and is passed over without it.
const GOVERNANCE_KEYS: [&str; 5] = ["team", "profile", "council", "governance", "lazyopencode"];
const GOVERNANCE_PLUGINS: [&str; 3] = [
    "oh-my-opencode-slim",
    "@lazyopencode/core",
    "lazyopencode-core",
];
const GOVERNANCE_FILES: [&str; 2] = [
    ".opencode/oh-my-opencode-slim.json",
    ".opencode/oh-my-opencode-slim.jsonc",
];

/// A project's policies, to make assertions about in plain `#[test]` functions.
///
/// It is hermetic: it reads the built-ins and the project's files, as trusted, and never the home
/// folder or the environment.
///
/// ```
/// use mia_core::PolicyTest;
/// use mia_core::policy::{bash, edit};
///
/// let project = PolicyTest::project(".")?;
/// project.agent("plan")?.assert_asks(bash("git status"));
/// project.assert_never_reaches("explore", edit("*"));
/// # Ok::<(), mia_core::NamedError>(())
/// ```
#[derive(Clone, Debug)]
pub struct PolicyTest(mia_agents::PolicyTest);

impl PolicyTest {
    /// Loads the project that `directory` is in as [`Mia::builder`] does, with its teams and
    /// profiles. It fails if an agent was skipped, or if the project asks for the `governance`
    /// feature and that is off.
    pub fn project(directory: impl Into<PathBuf>) -> Result<Self> {
        let project = Self::from_loader(Mia::loader(directory))?;
        if !cfg!(feature = "governance")
            && let Some(wish) = wish_for_governance(project.config())
        {
            let message = format!(
                "the project has `{wish}`, which this test would pass over; turn on mia-core's \
                 `governance` feature, or for a host that lacks it use `PolicyTest::from_loader`"
            );
            return Err(NamedError::new(names::config::INVALID_FIELD, message));
        }
        Ok(project)
    }

    /// The same with a host's own agents, layers and ceiling. Start from [`Mia::loader`].
    pub fn from_loader(loader: ConfigLoader) -> Result<Self> {
        mia_agents::PolicyTest::from_loader(loader).map(Self)
    }
}

impl Deref for PolicyTest {
    type Target = mia_agents::PolicyTest;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

fn wish_for_governance(config: &Config) -> Option<&'static str> {
    let is_set = |key: &&str| {
        let value = config.section(key);
        value.is_some_and(|it| !it.is_null() && it.as_bool() != Some(false))
    };
    let is_named = |plugin: &&str| config.plugins().iter().any(|it| it == plugin);
    let is_there = |file: &&str| config.root().join(file).exists();
    (GOVERNANCE_KEYS.into_iter().find(is_set))
        .or_else(|| GOVERNANCE_PLUGINS.into_iter().find(is_named))
        .or_else(|| GOVERNANCE_FILES.into_iter().find(is_there))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_only_governance_reads_is_noticed_without_it() -> Result<()> {
        for (json, expected) in [
            (r#"{"profile": ["library"]}"#, Some("profile")),
            (r#"{"team": "specialists"}"#, Some("team")),
            (
                r#"{"plugin": ["oh-my-opencode-slim@2"]}"#,
                Some("oh-my-opencode-slim"),
            ),
            (r#"{"governance": false, "plugin": ["other"]}"#, None),
        ] {
            let config = Config::loader(".").bare().json(json).load()?;
            assert_eq!(wish_for_governance(&config), expected, "{json}");
        }
        Ok(())
    }

    /// The keys are repeated here because they are needed when their crate is not built.
    #[cfg(feature = "governance")]
    #[test]
    fn no_key_of_governance_is_forgotten() {
        let plain = Config::loader(".").json_schema();
        let full = Mia::loader(".").json_schema();
        let mut unlisted: Vec<&str> = (full["properties"].as_object().into_iter().flatten())
            .map(|(key, _)| key.as_str())
            .filter(|key| plain["properties"].get(*key).is_none() && !GOVERNANCE_KEYS.contains(key))
            .collect();
        unlisted.sort_unstable();
        // By themselves these add no agent and no rule.
        assert_eq!(unlisted, ["profiles", "unifier"]);
    }
}
