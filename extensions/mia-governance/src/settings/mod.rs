//! The `governance` block of a config, also spelt `lazyopencode`.

mod read;
mod schema;

use std::sync::Arc;

use mia_agents::Config;

pub(crate) use read::{read, top_level_layers};
pub(crate) use schema::schemas;

use crate::GateMode;

const KEYS: [&str; 2] = ["lazyopencode", "governance"];

/// `maxMessages` and `permissionGuard` are not here: they become the config's top-level keys.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub mode: GateMode,
    pub workflow_gate: bool,
    pub words: ExtraWords,
    pub ponytail: bool,
    pub max_sessions_per_agent: Option<u32>,
    pub max_active_task_depth: u32,
    pub persistence: Persistence,
    pub lazy_command: bool,
    pub deepwork_alias: bool,
    pub auto_collect: bool,
    pub max_items: u32,
    pub require_review: bool,
    pub isolation: WorktreeIsolation,
    pub vcs_diff: bool,
    pub todos: bool,
    pub permissions: bool,
    pub session_status: bool,
    pub revert_checkpoints: bool,
}

/// What the config adds to the classifier's words. An entry may be a phrase.
#[derive(Clone, Debug, Default)]
pub(crate) struct ExtraWords {
    pub high_risk: Vec<String>,
    pub ambiguous: Vec<String>,
    pub medium: Vec<String>,
    pub harmless: Vec<String>,
}

/// Where the state is kept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Persistence {
    Store,
    Memory,
    /// The path as it was written.
    File(String),
}

/// Which work gets a worktree. Ordered by strictness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum WorktreeIsolation {
    Off,
    RiskyOnly,
    Always,
}

impl Settings {
    pub(crate) const DEFAULT_SESSIONS_PER_AGENT: u32 = 2;

    /// The defaults, unless the config has its own.
    pub(crate) fn of(config: &Config) -> Arc<Self> {
        config.provided().unwrap_or_default()
    }

    /// Whether the config turns governance on.
    pub(crate) fn are_in(config: &Config) -> bool {
        config.provided::<Self>().is_some()
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            mode: GateMode::Governor,
            workflow_gate: true,
            words: ExtraWords::default(),
            ponytail: true,
            max_sessions_per_agent: None,
            max_active_task_depth: 4,
            persistence: Persistence::Store,
            lazy_command: true,
            deepwork_alias: true,
            auto_collect: true,
            max_items: 5,
            require_review: false,
            isolation: WorktreeIsolation::RiskyOnly,
            vcs_diff: true,
            todos: true,
            permissions: true,
            session_status: true,
            revert_checkpoints: true,
        }
    }
}
