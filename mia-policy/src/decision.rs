use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Action, Approval, Rule, Source};

/// A policy's answer, with its reasons. `Display` explains it to a person or a model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(into = "Summary", from = "Summary")]
#[schemars(with = "Summary")]
#[must_use]
pub struct Decision {
    parts: Vec<Part>,
}

/// The verdict on one subject: a path, a folder outside the project, or one command of a line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Part {
    /// The permission that the subject needs.
    pub permission: Cow<'static, str>,
    /// The subject, as rules see it.
    pub subject: String,
    /// The verdict.
    pub action: Action,
    /// What led to it.
    pub cause: Cause,
    /// The rule that applied, if any.
    pub rule: Option<Arc<Rule>>,
    /// What the guard found, what cannot be known, or which limit was passed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<Cow<'static, str>>,
    /// For an `ask`: a narrow pattern that an answer of "always" can remember.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
}

/// What led to a verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Cause {
    /// A rule matched.
    Rule,
    /// No rule matched.
    NoRule,
    /// A rule allows it, but it is destructive.
    Guard,
    /// It cannot be known beforehand, and a rule may apply.
    Unknown,
    /// It is too long or too deeply nested to be judged.
    Limit,
    /// It only prepares the shell for other commands, as `cd` does, and no rule names it.
    Preparation,
    /// It would ask, but was approved before.
    Approval,
}

impl Decision {
    pub(crate) fn new(parts: Vec<Part>) -> Self {
        Self { parts }
    }

    /// The strictest verdict of the parts.
    pub fn action(&self) -> Action {
        self.deciding_part()
            .map_or(Action::Deny, |part| part.action)
    }

    /// The rule behind [`Self::deciding_part`].
    pub fn rule(&self) -> Option<&Rule> {
        self.deciding_part()?.rule.as_deref()
    }

    /// A verdict for each subject.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    /// The first of the strictest parts.
    pub fn deciding_part(&self) -> Option<&Part> {
        self.parts.iter().rev().max_by_key(|part| part.action)
    }

    /// What to remember for an answer of "always". Nothing is suggested for a denied request, or
    /// for a part that cannot be known beforehand.
    pub fn suggested_approvals(&self) -> Vec<Approval> {
        if self.action() != Action::Ask {
            return Vec::new();
        }
        let suggest =
            |part: &Part| Some(Approval::new(&*part.permission, part.suggestion.clone()?));
        let mut seen = HashSet::new();
        let suggested = self.parts.iter().filter_map(suggest);
        suggested.filter(|it| seen.insert(it.clone())).collect()
    }
}

impl fmt::Display for Decision {
    /// One line for each part that has the decision's action.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 8;
        let action = self.action();
        let mut parts = self.parts.iter().filter(|part| part.action == action);
        for (place, part) in parts.by_ref().take(SHOWN).enumerate() {
            write!(f, "{}{part}", if place == 0 { "" } else { "\n" })?;
        }
        match parts.count() {
            0 => Ok(()),
            more => write!(f, "\nand {more} more"),
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 300;
        let verdict = match self.action {
            Action::Allow => "is allowed",
            Action::Ask => "needs approval",
            Action::Deny => "is denied",
        };
        let subject = &self.subject[..self.subject.floor_char_boundary(SHOWN)];
        let cut = if self.subject.len() > SHOWN {
            "…"
        } else {
            ""
        };
        let permission = self.permission.escape_debug();
        write!(f, "{permission} {subject:?}{cut} {verdict}")?;
        let detail = self.detail.as_deref().unwrap_or_default();
        match (self.cause, &self.rule) {
            (Cause::Guard, _) => return write!(f, ": the destructive guard found {detail}"),
            (Cause::Preparation, _) => return f.write_str(": it only prepares other commands"),
            (Cause::Approval, _) => return f.write_str(": it was approved before"),
            (Cause::Rule, Some(rule)) => write!(f, " by the rule {rule}")?,
            (Cause::Rule | Cause::NoRule, _) => f.write_str(": no rule matches")?,
            (_, Some(rule)) => write!(f, ": {detail}, so it may meet the rule {rule}")?,
            (_, None) => write!(f, ": {detail}")?,
        }
        let reason = self.rule.as_ref().and_then(|rule| rule.reason.as_ref());
        reason.map_or(Ok(()), |reason| write!(f, ": {reason}"))
    }
}

/// A policy's answer, with its reasons.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "DecisionSummary")]
struct Summary {
    /// The strictest verdict of the parts.
    action: Action,
    /// The deciding rule.
    rule: Option<Rule>,
    /// Where that rule was written.
    source: Option<Source>,
    /// A verdict for each subject.
    parts: Vec<Part>,
}

impl From<Decision> for Summary {
    fn from(decision: Decision) -> Self {
        Self {
            action: decision.action(),
            rule: decision.rule().cloned(),
            source: decision.rule().map(|rule| rule.source.clone()),
            parts: decision.parts,
        }
    }
}

impl From<Summary> for Decision {
    fn from(summary: Summary) -> Self {
        Self::new(summary.parts)
    }
}
