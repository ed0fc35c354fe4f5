//! Skills: instructions that the prompt names, and the model loads when it needs them.

mod discover;
mod load;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use mia_agents::{Config, Context, Hook, TurnSetup};
use mia_errors::{NamedError, Result};
use mia_policy::{Action, Request};

use crate::builtin::{blocking, excerpt};
use crate::notice::report_once;
use load::Load;

const SKILL: &str = "skill";
const MAX_DESCRIPTION_BYTES: usize = 1024;

/// Instructions for one kind of work.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Skill {
    /// What the model loads it by, and what `skill` rules judge.
    pub name: String,
    /// When to use it.
    pub description: String,
    /// The instructions.
    pub body: String,
    /// Its `SKILL.md`, if it came from one.
    pub file: Option<PathBuf>,
}

impl Skill {
    /// A skill that is not on disk.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        body: impl Into<String>,
    ) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            body: body.into(),
            file: None,
        }
    }
}

/// The hook that offers skills: those in the config's skill folders, and the host's own.
///
/// A turn's prompt lists the skills that its agent may load. Only if there are any does the turn
/// get the `skill` tool.
///
/// ```
/// use mia_agents::Agents;
/// use mia_tools::{Skill, Skills};
///
/// let release = Skill::new("release", "Cut a release", "Bump the version, then tag it.");
/// let agents = Agents::builder().hook(Skills::new().with_skill(release));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Skills {
    own: Vec<Skill>,
    sources: Vec<fn(&Config) -> Vec<Skill>>,
    disabled: BTreeSet<String>,
}

impl Skills {
    /// The skills in the config's folders, which are read again at each turn.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a skill. A file with the same `name` replaces it.
    #[must_use]
    pub fn with_skill(mut self, skill: Skill) -> Self {
        self.own.push(skill);
        self
    }

    /// Adds the skills that `source` gives for the config in force. Files replace these too.
    #[must_use]
    pub fn with_source(mut self, source: fn(&Config) -> Vec<Skill>) -> Self {
        self.sources.push(source);
        self
    }

    /// Leaves out the skill of this name, wherever it comes from.
    #[must_use]
    pub fn without(mut self, name: impl Into<String>) -> Self {
        self.disabled.insert(name.into());
        self
    }

    /// Reads every skill, in order of name, and says why any `SKILL.md` was passed over.
    pub fn discover(&self, config: &Config) -> (Vec<Skill>, Vec<NamedError>) {
        let (found, problems) = discover::in_folders(config);
        let mut by_name = BTreeMap::new();
        for skill in self.not_on_disk(config).chain(found) {
            by_name.insert(skill.name.clone(), skill);
        }
        by_name.retain(|name, _| !self.disabled.contains(name));
        (by_name.into_values().collect(), problems)
    }

    fn not_on_disk(&self, config: &Config) -> impl Iterator<Item = Skill> {
        let sourced = self.sources.iter().flat_map(|source| source(config));
        sourced.chain(self.own.iter().cloned())
    }
}

#[async_trait]
impl Hook for Skills {
    async fn before_turn(&self, turn: &mut TurnSetup, cx: &Context) -> Result<()> {
        if cx.policy().always_denies(SKILL)
            || (cx.config().skill_folders().is_empty()
                && self.not_on_disk(cx.config()).next().is_none())
        {
            return Ok(());
        }
        let sources = self.clone();
        let (mut skills, problems) =
            blocking(cx, move |cx| Ok(sources.discover(cx.config()))).await?;
        for problem in problems {
            report_once(problem, cx).await?;
        }
        skills
            .retain(|skill| cx.decide(&Request::new(SKILL, &skill.name)).action() != Action::Deny);
        if !skills.is_empty() {
            turn.instructions.push(listing(&skills, cx));
            turn.tools.push(Arc::new(Load::new(skills)));
        }
        Ok(())
    }
}

fn listing(skills: &[Skill], cx: &Context) -> String {
    let mut text =
        "When one of these skills fits the task, load it with the skill tool first:".to_owned();
    for skill in skills {
        let description = skill
            .description
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        text += &format!(
            "\n- {}: {}",
            skill.name,
            excerpt(cx, &description, MAX_DESCRIPTION_BYTES)
        );
    }
    text
}
