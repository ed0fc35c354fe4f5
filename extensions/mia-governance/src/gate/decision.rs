//! The gate's terms, and the table that joins them.

use std::fmt;
use std::str::FromStr;

use mia_errors::{NamedError, Result, names};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

named_enum! {
    /// What kind of request it is.
    #[derive(PartialOrd, Ord)]
    Level {
        /// A question, a typo, a rename, formatting, a comment or a log line.
        Trivial = "trivial",
        /// Any other short, bounded request.
        Small = "small",
        /// A feature, a refactoring or a migration, or anything else over 80 characters.
        Medium = "medium",
        /// A wish to optimise, improve, upgrade or fix everything, with no clear target.
        Ambiguous = "ambiguous",
        /// Deleting data, a rewrite, or a change to auth, payment, security or production.
        HighRisk = "high_risk",
    }
}

named_enum! {
    /// How much the gate asks for. Ordered by strictness.
    #[derive(PartialOrd, Ord)]
    GateMode {
        /// Everything passes.
        Off = "off",
        /// Nothing is blocked.
        Coach = "coach",
        /// High-risk and ambiguous requests are blocked.
        Governor = "governor",
        /// Medium requests are blocked too.
        Strict = "strict",
    }
}

named_enum! {
    /// What the gate does with a request.
    GateAction {
        /// The work goes ahead.
        Pass = "pass",
        /// The work goes ahead, and a skill is suggested.
        Nudge = "nudge",
        /// Nothing is changed.
        Block = "block",
    }
}

named_enum! {
    /// What lifted a block.
    Lift {
        /// The user said what the block asked for.
        Scoped = "scoped",
        /// The user said "just do it".
        Overridden = "overridden",
    }
}

impl GateMode {
    pub(crate) const ALL: [Self; 4] = [Self::Off, Self::Coach, Self::Governor, Self::Strict];

    /// What this mode does with a request of that level.
    pub fn action(self, level: Level) -> GateAction {
        match (self, level) {
            (Self::Off, _) | (_, Level::Trivial | Level::Small) => GateAction::Pass,
            (Self::Coach, _) | (Self::Governor, Level::Medium) => GateAction::Nudge,
            (Self::Governor | Self::Strict, _) => GateAction::Block,
        }
    }
}

impl FromStr for GateMode {
    type Err = NamedError;

    fn from_str(text: &str) -> Result<Self> {
        let is_meant = |mode: &Self| mode.as_str().eq_ignore_ascii_case(text.trim());
        Self::ALL.into_iter().find(is_meant).ok_or_else(|| {
            let message = "that is no mode; the modes are off, coach, governor and strict";
            NamedError::new(names::command::INVALID_ARGUMENTS, message)
        })
    }
}

/// What a [`Classifier`](crate::Classifier) makes of a request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Classification {
    /// Its class.
    pub level: Level,
    /// Why, as a clause such as "it deletes data".
    pub reason: String,
    /// The words that decided.
    pub words: Vec<String>,
}

impl Classification {
    /// A class that no particular word decided.
    pub fn new(level: Level, reason: impl Into<String>) -> Self {
        Self {
            level,
            reason: reason.into(),
            words: Vec::new(),
        }
    }

    /// Adds the words that decided.
    #[must_use]
    pub fn with_words(mut self, words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.words.extend(words.into_iter().map(Into::into));
        self
    }
}

impl fmt::Display for Classification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)?;
        match self.words.as_slice() {
            [] => Ok(()),
            words => write!(f, " (\"{}\")", words.join("\", \"")),
        }
    }
}

/// What the gate made of a request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct GateDecision {
    /// Its class.
    pub level: Level,
    /// What the gate does.
    pub action: GateAction,
    /// Why it has that class, with the words that decided.
    pub reason: String,
    /// Those words alone.
    pub words: Vec<String>,
    /// The mode that was in force.
    pub mode: GateMode,
    /// Set when the request passes although its class is blocked.
    pub lifted: Option<Lift>,
    /// What to tell the user: the skill to use, what lifts the block, or that it was lifted.
    pub notice: Option<String>,
}

impl GateDecision {
    /// Fails with `gate.blocked` if the request is blocked.
    pub fn check(&self) -> Result<()> {
        if self.action != GateAction::Block {
            return Ok(());
        }
        let message = self.notice.as_ref().unwrap_or(&self.reason);
        Err(NamedError::new(names::gate::BLOCKED, message)
            .with("level", self.level)
            .with("words", &self.words))
    }
}

impl fmt::Display for GateDecision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}: {}", self.level, self.action, self.reason)?;
        match self.lifted {
            Some(Lift::Scoped) => f.write_str("; its scope was given"),
            Some(Lift::Overridden) => f.write_str("; the user overrode the block"),
            None => Ok(()),
        }
    }
}

/// A decision, and when it was made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct GateEvent {
    /// When, in milliseconds since the Unix epoch.
    pub at: u64,
    /// The decision.
    #[serde(flatten)]
    pub decision: GateDecision,
}
