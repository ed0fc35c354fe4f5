use std::time::Duration;

use mia_agents::Usage;
use mia_errors::{NamedError, Result, names};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Scheduler;

/// How a run is carried out. They are recorded, and a resume keeps those that it does not change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct RunSettings {
    /// How many tasks run at once.
    pub max_parallel: usize,
    /// Whether the first failure stops everything.
    pub fail_fast: bool,
    /// Shell commands that must exit 0 once every task has succeeded.
    pub verify: Vec<String>,
    /// How tasks that may edit are kept apart.
    pub isolation: Isolation,
    /// The limits of the whole run, resumes included.
    pub budget: Budget,
    /// How many times what remains is planned anew after a failure.
    pub replans: u32,
    /// The host's own notes. They do not affect the run.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub metadata: Map<String, Value>,
}

impl Default for RunSettings {
    fn default() -> Self {
        Self {
            max_parallel: Scheduler::DEFAULT_MAX_PARALLEL,
            fail_fast: false,
            verify: Vec::new(),
            isolation: Isolation::default(),
            budget: Budget::default(),
            replans: 0,
            metadata: Map::new(),
        }
    }
}

/// How tasks that may edit are kept from overwriting one another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Isolation {
    /// They share the directory, and run one at a time unless their `writes` are disjoint.
    #[default]
    Shared,
    /// Each works in a git worktree of its own, which is merged back when it succeeds.
    Worktree,
}

/// Limits on what a run uses, subagents included. The default has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Budget {
    /// Tokens, in and out together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tokens: Option<u64>,
    /// US dollars.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_cost: Option<f64>,
    /// Milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_time_ms: Option<u64>,
}

impl Budget {
    /// No limits yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Limits the tokens.
    #[must_use]
    pub fn with_max_tokens(mut self, tokens: u64) -> Self {
        self.max_tokens = Some(tokens);
        self
    }

    /// Limits the cost, in US dollars.
    #[must_use]
    pub fn with_max_cost(mut self, dollars: f64) -> Self {
        // JSON has no NaN or infinity: recorded, either would come back as no limit at all.
        self.max_cost = Some(if dollars.is_nan() {
            0.0
        } else {
            dollars.clamp(0.0, f64::MAX)
        });
        self
    }

    /// Limits the time.
    #[must_use]
    pub fn with_max_time(mut self, time: Duration) -> Self {
        self.max_time_ms = Some(u64::try_from(time.as_millis()).unwrap_or(u64::MAX));
        self
    }

    /// These limits, and those of `earlier` where there is none here.
    pub(crate) fn or(self, earlier: Self) -> Self {
        Self {
            max_tokens: self.max_tokens.or(earlier.max_tokens),
            max_cost: self.max_cost.or(earlier.max_cost),
            max_time_ms: self.max_time_ms.or(earlier.max_time_ms),
        }
    }

    /// Fails with `budget.exceeded` if no tokens or no money are left after `used`.
    pub(crate) fn check(&self, used: &Usage) -> Result<()> {
        let (tokens, cost) = (used.total_tokens(), used.cost);
        if let Some(most) = self.max_tokens.filter(|&most| tokens >= most) {
            return Err(exceeded(
                "tokens",
                &format!("{most} tokens is used up ({tokens} so far)"),
            ));
        }
        match self
            .max_cost
            .zip(cost)
            .filter(|(most, cost)| cost >= most && *cost > 0.0)
        {
            Some((most, cost)) => Err(exceeded(
                "cost",
                &format!("${most} is used up (${cost:.4} so far)"),
            )),
            None => Ok(()),
        }
    }

    pub(crate) fn out_of_time(&self) -> NamedError {
        let most = Duration::from_millis(self.max_time_ms.unwrap_or_default());
        exceeded("time", &format!("{most:?} is used up"))
    }
}

pub(super) fn exceeded(limit: &str, what: &str) -> NamedError {
    let message = format!("the budget of {what}; raise it and resume");
    NamedError::new(names::budget::EXCEEDED, message).with("limit", limit)
}
