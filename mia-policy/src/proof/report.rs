//! The answers to questions.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Decision, Request, Rule};

pub(super) const OUT_OF_WORK: &str = "the question passed its work limit; ask about a narrower pattern, or use fewer `*` and `?` in one rule";

/// How a question ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ProofResult {
    /// It holds for every subject.
    Proven,
    /// It does not hold, and there is a counterexample.
    Refuted,
    /// Neither could be shown.
    Unknown,
}

/// The answer to a yes-or-no question. `Display` explains it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
#[must_use]
pub struct Proof {
    /// How it ended.
    pub result: ProofResult,
    /// If refuted: the subject of a request that shows it.
    pub counterexample: Option<String>,
    /// If refuted: that request's permission.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub permission: Option<String>,
    /// If refuted: the ordinary decision on that request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    /// For a question of reach: who delegates to whom. The last agent makes the request.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub chain: Vec<String>,
    /// Why the result is unknown, or why the request refutes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Proof {
    /// Whether it holds for every subject.
    pub fn is_proven(&self) -> bool {
        self.result == ProofResult::Proven
    }

    /// The counterexample as a request.
    pub fn request(&self) -> Option<Request> {
        Some(Request::new(
            self.permission.as_ref()?,
            self.counterexample.as_ref()?,
        ))
    }

    pub(super) fn proven() -> Self {
        Self {
            result: ProofResult::Proven,
            counterexample: None,
            permission: None,
            decision: None,
            chain: Vec::new(),
            reason: None,
        }
    }

    pub(super) fn refuted(request: Request, decision: Decision) -> Self {
        Self {
            result: ProofResult::Refuted,
            counterexample: Some(request.subject),
            permission: Some(request.permission),
            decision: Some(decision),
            ..Self::proven()
        }
    }

    pub(super) fn unknown(reason: impl Into<String>) -> Self {
        Self {
            result: ProofResult::Unknown,
            reason: Some(reason.into()),
            ..Self::proven()
        }
    }

    pub(super) fn out_of_work() -> Self {
        Self::unknown(OUT_OF_WORK)
    }

    pub(super) fn unconfirmed(request: &Request) -> Self {
        Self::unknown(unconfirmed(request))
    }
}

pub(super) fn unconfirmed(request: &Request) -> String {
    format!(
        "the rules leave room for requests like {request}, but another check settles that one; add a rule that settles them all"
    )
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.result, self.request()) {
            (ProofResult::Proven, _) => f.write_str("proven")?,
            (_, Some(request)) => write!(f, "refuted by {request}")?,
            (_, None) => f.write_str("unknown")?,
        }
        if self.chain.len() > 1 {
            write!(f, ", through {}", self.chain.join(" → ").escape_debug())?;
        }
        if let Some(reason) = &self.reason {
            write!(f, ": {reason}")?;
        }
        self.decision
            .iter()
            .try_for_each(|decision| write!(f, "\n{decision}"))
    }
}

/// What a finding is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum FindingKind {
    /// A request gets a milder answer than before.
    Widening,
    /// A rule can never decide.
    DeadRule,
    /// A rule works here, but not in OpenCode. This alone does not fail a report.
    NotInOpenCode,
    /// An agent that may not edit can get an edit done.
    Reach,
    /// A setting is ignored, looks misspelt or was weakened.
    Config,
    /// A question could not be answered.
    Unknown,
}

/// One thing that a diff or a lint found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Finding {
    /// What it is about.
    pub kind: FindingKind,
    /// The finding in words.
    pub message: String,
    /// The agent, in a question about several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// The rule to look at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<Rule>,
    /// A request that shows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<Request>,
}

impl Finding {
    /// A finding about no agent, rule or request in particular.
    pub fn new(kind: FindingKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            agent: None,
            rule: None,
            request: None,
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.agent
            .iter()
            .try_for_each(|agent| write!(f, "{}: ", agent.escape_debug()))?;
        f.write_str(&self.message)
    }
}

/// The findings of a diff or a lint. `Display` lists them, one to a line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
#[must_use]
pub struct Report {
    /// Whether nothing was found that should fail a check.
    pub ok: bool,
    /// What was found.
    pub findings: Vec<Finding>,
}

impl FromIterator<Finding> for Report {
    fn from_iter<I: IntoIterator<Item = Finding>>(findings: I) -> Self {
        let findings: Vec<_> = findings.into_iter().collect();
        let ok = findings
            .iter()
            .all(|it| it.kind == FindingKind::NotInOpenCode);
        Self { ok, findings }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.findings.iter().map(Finding::to_string).collect();
        match lines.is_empty() {
            true => f.write_str("nothing found"),
            false => f.write_str(&lines.join("\n")),
        }
    }
}
