//! What an agent is: a prompt, models and permission rules under a key.

pub(crate) mod builtin;
mod model_ref;

use std::fmt;
use std::ops::RangeInclusive;

use mia_policy::Rule;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use model_ref::ModelRef;

pub(crate) const TEMPERATURES: RangeInclusive<f64> = 0.0..=2.0;
pub(crate) const TOP_PS: RangeInclusive<f64> = 0.0..=1.0;
const DEFAULT_STEPS: u32 = 100;

/// Who an agent works for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Talks to the user.
    Primary,
    /// Is delegated to by other agents.
    Subagent,
    /// Does both.
    #[default]
    All,
}

impl Mode {
    /// Whether a user can talk to such an agent.
    pub fn is_primary(self) -> bool {
        self != Self::Subagent
    }

    /// Whether another agent can delegate to such an agent.
    pub fn is_subagent(self) -> bool {
        self != Self::Primary
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Primary => "primary",
            Self::Subagent => "subagent",
            Self::All => "all",
        })
    }
}

/// An agent's definition. Agents from code, from config files and built in are all of this type.
///
/// Only what is set counts: an agent with the key of another changes those fields of it, and its
/// rules come after the other's.
///
/// ```
/// use mia_agents::{Agent, Mode};
/// use mia_policy::Rule;
///
/// let reviewer = Agent::new("reviewer")
///     .with_mode(Mode::Subagent)
///     .with_prompt("Review the change in {{projectRoot}}.")
///     .with_rule(Rule::deny("edit", "*"));
/// assert_eq!(reviewer.name(), "reviewer");
/// ```
#[derive(Clone, Debug)]
pub struct Agent {
    key: String,
    pub(crate) name: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) mode: Option<Mode>,
    pub(crate) prompt: Option<String>,
    pub(crate) models: Vec<ModelRef>,
    pub(crate) temperature: Option<f64>,
    pub(crate) top_p: Option<f64>,
    pub(crate) variant: Option<String>,
    pub(crate) steps: Option<u32>,
    pub(crate) retries: Option<u32>,
    pub(crate) hidden: Option<bool>,
    pub(crate) disabled: Option<bool>,
    pub(crate) color: Option<String>,
    pub(crate) options: Map<String, Value>,
    pub(crate) limits: Vec<Rule>,
    pub(crate) rules: Vec<Rule>,
}

impl Agent {
    /// An agent with nothing set. A key is made of lower-case letters, digits and hyphens.
    pub fn new(key: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            name: None,
            description: None,
            mode: None,
            prompt: None,
            models: Vec::new(),
            temperature: None,
            top_p: None,
            variant: None,
            steps: None,
            retries: None,
            hidden: None,
            disabled: None,
            color: None,
            options: Map::new(),
            limits: Vec::new(),
            rules: Vec::new(),
        }
    }

    /// Sets the name that lists show.
    #[must_use]
    pub fn with_name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Says what the agent is for. Other agents read this when they choose whom to delegate to.
    #[must_use]
    pub fn with_description(mut self, description: impl Into<String>) -> Self {
        self.description = Some(description.into());
        self
    }

    /// Sets who the agent works for.
    #[must_use]
    pub fn with_mode(mut self, mode: Mode) -> Self {
        self.mode = Some(mode);
        self
    }

    /// Sets the template of the system prompt.
    #[must_use]
    pub fn with_prompt(mut self, prompt: impl Into<String>) -> Self {
        self.prompt = Some(prompt.into());
        self
    }

    /// Adds a model. The first is used, and the others are its fallbacks in order.
    #[must_use]
    pub fn with_model(mut self, model: ModelRef) -> Self {
        self.models.push(model);
        self
    }

    /// Adds a permission rule. The last one that matches a request decides.
    #[must_use]
    pub fn with_rule(self, rule: Rule) -> Self {
        self.with_rules([rule])
    }

    /// Adds permission rules, in order.
    #[must_use]
    pub fn with_rules(mut self, rules: impl IntoIterator<Item = Rule>) -> Self {
        self.rules.extend(rules);
        self
    }

    /// Adds limits: rules that only restrict, and hold against a config's top-level rules. The
    /// agent's own rules can lift them.
    #[must_use]
    pub fn with_limits(mut self, limits: impl IntoIterator<Item = Rule>) -> Self {
        self.limits.extend(limits);
        self
    }

    /// Sets the sampling temperature, from 0 to 2.
    #[must_use]
    pub fn with_temperature(mut self, temperature: f64) -> Self {
        self.temperature = Some(temperature);
        self
    }

    /// Sets nucleus sampling, from 0 to 1.
    #[must_use]
    pub fn with_top_p(mut self, top_p: f64) -> Self {
        self.top_p = Some(top_p);
        self
    }

    /// Sets the model's variant, such as a reasoning effort.
    #[must_use]
    pub fn with_variant(mut self, variant: impl Into<String>) -> Self {
        self.variant = Some(variant.into());
        self
    }

    /// Sets the most model calls in a turn.
    #[must_use]
    pub fn with_steps(mut self, steps: u32) -> Self {
        self.steps = Some(steps);
        self
    }

    /// Sets how often each of its models is asked again, in place of the host's number.
    #[must_use]
    pub fn with_retries(mut self, retries: u32) -> Self {
        self.retries = Some(retries);
        self
    }

    /// Leaves the agent out of lists. It can still be mentioned, and used from code.
    #[must_use]
    pub fn with_hidden(mut self, hidden: bool) -> Self {
        self.hidden = Some(hidden);
        self
    }

    /// Removes the agent with this key from the config.
    #[must_use]
    pub fn with_disabled(mut self, disabled: bool) -> Self {
        self.disabled = Some(disabled);
        self
    }

    /// Sets an option that is passed to the provider.
    #[must_use]
    pub fn with_option(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.options.insert(name.into(), value.into());
        self
    }

    /// The id.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// The name to show: the key, unless one was set.
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or(&self.key)
    }

    /// What the agent is for. May be empty.
    pub fn description(&self) -> &str {
        self.description.as_deref().unwrap_or_default()
    }

    /// Who the agent works for.
    pub fn mode(&self) -> Mode {
        self.mode.unwrap_or_default()
    }

    /// The template of the system prompt. May be empty.
    pub fn prompt(&self) -> &str {
        self.prompt.as_deref().unwrap_or_default()
    }

    /// The models in fallback order. Empty when the agent uses the session's.
    pub fn models(&self) -> &[ModelRef] {
        &self.models
    }

    /// The sampling temperature, if set.
    pub fn temperature(&self) -> Option<f64> {
        self.temperature
    }

    /// Nucleus sampling, if set.
    pub fn top_p(&self) -> Option<f64> {
        self.top_p
    }

    /// The variant for models that name none of their own.
    pub fn variant(&self) -> Option<&str> {
        self.variant.as_deref()
    }

    /// The most model calls in a turn: 100 unless set.
    pub fn steps(&self) -> u32 {
        self.steps.unwrap_or(DEFAULT_STEPS)
    }

    /// Whether lists leave the agent out.
    pub fn is_hidden(&self) -> bool {
        self.hidden.unwrap_or(false)
    }

    /// The colour that a frontend may show the agent in, as written.
    pub fn color(&self) -> Option<&str> {
        self.color.as_deref()
    }

    /// Options for the provider.
    pub fn options(&self) -> &Map<String, Value> {
        &self.options
    }

    /// The agent's own rules, in order. Its whole policy is [`Config::policy`](crate::Config::policy).
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }
}
