//! What a council gives back.

use std::fmt;

use mia_agents::ModelRef;
use mia_errors::NamedError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Every answer, every failure, and a synthesis. Its text form is what a model is told.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Verdict {
    /// The preset whose members were asked.
    pub preset: String,
    /// The answers, in the preset's order. There is at least one.
    pub answers: Vec<Opinion>,
    /// The members that gave none.
    pub failures: Vec<Absence>,
    /// Where the answers agree and where they differ. Absent if there is only one, or on a
    /// `synthesis_error`.
    pub synthesis: Option<String>,
    /// Why the answers could not be compared.
    pub synthesis_error: Option<NamedError>,
}

/// One councillor's answer.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Opinion {
    /// The seat's name in the preset.
    pub councillor: String,
    /// The model that answered.
    pub model: ModelRef,
    /// The answer, whole.
    pub text: String,
}

/// A councillor that gave no answer.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Absence {
    /// The seat's name in the preset.
    pub councillor: String,
    /// Its last failure.
    pub error: NamedError,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (answered, absent) = (self.answers.len(), self.failures.len());
        write!(
            f,
            "{answered} of {} councillors answered.",
            answered + absent
        )?;
        // The short parts come first: a long tool result is clipped.
        for failure in &self.failures {
            write!(f, "\n{failure}")?;
        }
        if let Some(error) = &self.synthesis_error {
            write!(f, "\nThere is no synthesis: {}", error.message())?;
        }
        if let Some(synthesis) = &self.synthesis {
            write!(f, "\n\nSynthesis:\n{synthesis}")?;
        }
        self.answers.iter().try_for_each(|it| write!(f, "\n\n{it}"))
    }
}

/// Each line is quoted, so that one councillor cannot write in another's name.
impl fmt::Display for Opinion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}) says:", self.councillor, self.model)?;
        self.text
            .lines()
            .try_for_each(|line| write!(f, "\n> {line}"))
    }
}

impl fmt::Display for Absence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let why = mia_runtime::text::one_line(self.error.message());
        write!(f, "{} gave no answer: {why}", self.councillor)
    }
}
