//! What the first layer finds in a request.

use std::ops::Range;

use super::Question;
use super::english::connective::{Joint, Timing};
use super::english::token::tokenize;
use super::english::verbs::{classify, is_verb, plain};
use crate::Direction;

/// Everything that a request asks, forbids or leaves open.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Intents {
    /// The request.
    pub request: String,
    /// The things asked for, as written.
    pub intents: Vec<Intent>,
    /// What must hold throughout.
    pub constraints: Vec<String>,
    /// What is unclear.
    pub questions: Vec<Question>,
}

/// One thing asked for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Intent {
    /// The action, without the words that join it to others.
    pub text: String,
    /// The kind of work.
    pub kind: IntentKind,
    /// The bytes of the request that it came from.
    pub source: Range<usize>,
    /// Whether the request only implies it, as "the docs are out of date" does.
    pub is_implied: bool,
    /// What is said ahead of the action: "if the build is red", "in main.rs".
    pub lead: Option<String>,
    /// Other sentences that bear on it.
    pub details: Vec<String>,
    pub(super) place: Place,
}

/// Where an intent stands in the request, and the words there that order it.
#[derive(Clone, Debug, Default)]
pub(super) struct Place {
    pub(super) block: usize,
    pub(super) sentence: usize,
    pub(super) list: Option<List>,
    pub(super) joint: Joint,
    pub(super) timing: Option<Timing>,
    pub(super) is_fronted: bool,
    /// Clauses such as "once the schema exists", which may mean another intent.
    pub(super) anchors: Vec<(Timing, String)>,
    /// The sentence that a pronoun in it points to, if that is a statement.
    pub(super) subject: Option<String>,
    /// Whether it is only presumed, as the merge is in "don't merge until you have run the tests".
    pub(super) is_presumed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct List {
    /// The index of its first intent.
    pub(super) start: usize,
    pub(super) is_ordered: bool,
    /// Whether its heading puts it after what came before: "Then:".
    pub(super) follows: bool,
}

/// The kinds of work. They decide a task's direction, and what its agent must be permitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum IntentKind {
    /// Find out, compare, measure.
    Inquire,
    /// Choose.
    Decide,
    /// Work out how.
    Design,
    /// Make something new.
    Create,
    /// Alter what exists.
    Change,
    /// Mend a fault.
    Fix,
    /// Alter the form and keep the behaviour.
    Restructure,
    /// Delete.
    Remove,
    /// Operate a program: install, migrate, restart.
    Run,
    /// Write tests.
    Test,
    /// Run tests or checks.
    Verify,
    /// Read critically.
    Review,
    /// Write documents.
    Document,
    /// Tell the user.
    Report,
    /// Hand over: commit, publish, deploy, send.
    Deliver,
    /// A verb that the rules do not know.
    Other,
}

impl IntentKind {
    /// The direction in which such work belongs.
    pub fn direction(self) -> Direction {
        match self {
            Self::Inquire | Self::Decide => Direction::East,
            Self::Test | Self::Verify | Self::Review => Direction::West,
            Self::Document | Self::Report | Self::Deliver => Direction::North,
            _ => Direction::South,
        }
    }

    /// Whether it leaves the project as it was.
    pub(super) fn only_looks(self) -> bool {
        matches!(
            self,
            Self::Inquire | Self::Decide | Self::Verify | Self::Review | Self::Report
        )
    }

    /// Whether it is about other work, rather than work of its own.
    pub(super) fn follows_up(self) -> bool {
        matches!(self.direction(), Direction::West | Direction::North)
    }
}

impl Intent {
    /// An intent with no place in a request.
    pub fn new(text: impl Into<String>) -> Self {
        let text = text.into();
        Self {
            kind: classify(&tokenize(&text)),
            text,
            source: 0..0,
            is_implied: false,
            lead: None,
            details: Vec::new(),
            place: Place::default(),
        }
    }

    /// Whether the work may rightly be left undone.
    pub(super) fn is_conditional(&self) -> bool {
        let lead = self.lead.as_deref().unwrap_or_default().to_lowercase();
        ["if ", "unless ", "in case ", "otherwise"]
            .iter()
            .any(|it| lead.starts_with(it))
    }
}

/// "fixing the parser" as "Fix the parser".
pub(super) fn imperative(action: &str) -> String {
    let (first, rest) = action.split_at(action.find(' ').unwrap_or(action.len()));
    match plain(first).filter(|_| !is_verb(first)) {
        Some(verb) => capitalised(&format!("{verb}{rest}")),
        None => capitalised(action),
    }
}

/// Raises the first letter of a plain word, and leaves a file name or an identifier alone.
pub(super) fn capitalised(text: &str) -> String {
    let first = text.split([' ', ',']).next().unwrap_or_default();
    let mut text = text.to_owned();
    if first
        .bytes()
        .all(|byte| byte.is_ascii_lowercase() || byte == b'\'')
        && let Some(letter) = text.get_mut(..1)
    {
        letter.make_ascii_uppercase();
    }
    text
}
