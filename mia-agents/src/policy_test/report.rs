use std::fmt;

use mia_policy::{Decision, Request, Rule, Source};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How a file of cases went. `Display` explains each failure and lists the unreached rules.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
#[must_use]
pub struct CaseReport {
    /// Whether every case passed.
    pub ok: bool,
    /// How many cases ran.
    pub cases: usize,
    /// The cases that failed.
    pub findings: Vec<CaseFailure>,
    /// The config's rules that decided no case. They do not fail the report.
    pub unreached: Vec<Rule>,
}

/// A case whose answer is not the expected one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CaseFailure {
    /// Where the case is written.
    pub source: Source,
    /// The agent.
    pub agent: String,
    /// The request. For a claim that is refuted, the counterexample.
    pub request: Request,
    /// `allow`, `ask`, `deny`, `never` or `always`.
    pub expected: String,
    /// The decision on the request. There is none if a claim could not be settled.
    pub decision: Option<Decision>,
    /// The failure in words, with the deciding rule and its source.
    pub message: String,
}

impl CaseReport {
    /// Panics with the report unless every case passed.
    #[track_caller]
    pub fn assert_ok(&self) {
        assert!(self.ok, "{self}");
    }
}

impl fmt::Display for CaseReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for failure in &self.findings {
            writeln!(
                f,
                "{}: {}",
                failure.source,
                failure.message.replace('\n', "\n  ")
            )?;
        }
        if !self.unreached.is_empty() {
            writeln!(f, "No case reached these rules:")?;
        }
        for rule in &self.unreached {
            writeln!(f, "  {rule}")?;
        }
        let failed = self.findings.len();
        write!(
            f,
            "{} passed, {failed} failed",
            self.cases.saturating_sub(failed)
        )
    }
}
