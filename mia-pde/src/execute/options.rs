use mia_agents::TurnOptions;
use serde_json::{Map, Value};

use crate::{Budget, Isolation, RunSettings};

/// What the host sets for one run or resume.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RunOptions {
    max_parallel: Option<usize>,
    fail_fast: Option<bool>,
    verify: Vec<String>,
    isolation: Option<Isolation>,
    budget: Budget,
    replans: Option<u32>,
    metadata: Map<String, Value>,
    pub(super) turn: TurnOptions,
}

impl RunOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how many tasks run at once: at least 1. The default is the config's, or else 4.
    pub fn with_max_parallel(mut self, slots: usize) -> Self {
        self.max_parallel = Some(slots.max(1));
        self
    }

    /// Makes the first failure stop everything, instead of only what waits for that task.
    pub fn with_fail_fast(mut self, fail_fast: bool) -> Self {
        self.fail_fast = Some(fail_fast);
        self
    }

    /// Adds a shell command that must exit 0 at the end. It is no part of the plan, so no model
    /// can change it. Those given to a resume replace the recorded ones.
    pub fn with_verify(mut self, command: impl Into<String>) -> Self {
        self.verify.push(command.into());
        self
    }

    /// Sets how tasks that may edit are kept apart. A resume cannot change it.
    pub fn with_isolation(mut self, isolation: Isolation) -> Self {
        self.isolation = Some(isolation);
        self
    }

    /// Limits the whole run, what it used before a resume included.
    pub fn with_budget(mut self, budget: Budget) -> Self {
        self.budget = budget;
        self
    }

    /// After a failure, has the planner plan what remains, up to this many times. Each new plan
    /// needs approval. The default is 0.
    pub fn with_replans(mut self, replans: u32) -> Self {
        self.replans = Some(replans);
        self
    }

    /// Records a note of the host's own with the run, in [`RunSettings::metadata`]. A resume keeps
    /// the recorded keys, and overrides those that it gives.
    pub fn with_metadata(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }

    /// Sets what every turn and command of the run gets: the host's typed values, a ceiling,
    /// hooks, keys. None of it is recorded, so a resume needs it again.
    pub fn with_turn_options(mut self, options: TurnOptions) -> Self {
        self.turn = options;
        self
    }

    /// The settings that these options make of the recorded ones, if there are any.
    pub(super) fn settle(
        &self,
        recorded: Option<&RunSettings>,
        max_parallel: usize,
    ) -> RunSettings {
        let mut settings = recorded.cloned().unwrap_or(RunSettings {
            max_parallel,
            ..RunSettings::default()
        });
        settings.max_parallel = self.max_parallel.unwrap_or(settings.max_parallel);
        settings.fail_fast = self.fail_fast.unwrap_or(settings.fail_fast);
        settings.replans = self.replans.unwrap_or(settings.replans);
        settings.budget = self.budget.or(settings.budget);
        settings.metadata.extend(self.metadata.clone());
        if recorded.is_none() {
            settings.isolation = self.isolation.unwrap_or_default();
        }
        if !self.verify.is_empty() {
            settings.verify.clear();
        }
        for command in &self.verify {
            if !settings.verify.contains(command) {
                settings.verify.push(command.clone());
            }
        }
        settings
    }
}
