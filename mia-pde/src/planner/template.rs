//! Workflow templates: the implied steps around a kind of work.

use super::english::files::{file_name, sole_command};
use super::english::token::{mentions, tokenize, word_at};
use super::english::verbs::plain;
use super::english::words::Words;
use super::{Intent, IntentKind};

/// The steps that a kind of work implies: one to open it, one to close it, or both.
///
/// A plan takes the template that the most intents call for. An implied step is left out when the
/// request has such a step of its own, and a one-step request takes no template.
#[derive(Clone, Debug)]
pub struct Template {
    pub(super) name: String,
    verbs: Vec<String>,
    pub(super) opening: Option<Implied>,
    pub(super) closing: Option<Implied>,
    is_built_in: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Implied {
    pub(super) kind: IntentKind,
    pub(super) description: String,
    pub(super) prompt: String,
}

impl Template {
    /// A template for intents that start with one of `verbs`.
    pub fn new<V: Into<String>>(
        name: impl Into<String>,
        verbs: impl IntoIterator<Item = V>,
    ) -> Self {
        Self {
            name: name.into(),
            verbs: verbs
                .into_iter()
                .map(|it| it.into().to_lowercase())
                .collect(),
            opening: None,
            closing: None,
            is_built_in: false,
        }
    }

    /// Sets the step that those intents wait for. Their words are appended to `prompt`.
    #[must_use]
    pub fn with_opening(
        mut self,
        kind: IntentKind,
        description: impl Into<String>,
        prompt: impl Into<String>,
    ) -> Self {
        let (description, prompt) = (description.into(), prompt.into());
        self.opening = Some(Implied {
            kind,
            description,
            prompt,
        });
        self
    }

    /// Sets the step that waits for those intents. Their words are appended to `prompt`.
    #[must_use]
    pub fn with_closing(
        mut self,
        kind: IntentKind,
        description: impl Into<String>,
        prompt: impl Into<String>,
    ) -> Self {
        let (description, prompt) = (description.into(), prompt.into());
        self.closing = Some(Implied {
            kind,
            description,
            prompt,
        });
        self
    }

    pub(super) fn built_in() -> Vec<Self> {
        use IntentKind::{Inquire, Report, Verify};
        let named = |name, verbs| Self {
            is_built_in: true,
            ..Self::new(name, Words(verbs).iter())
        };
        let check = "Run the project's own tests or build, if it has any, and report what fails after this work:";
        vec![
            named("feature", "add build implement develop introduce support")
                .with_opening(
                    Inquire,
                    "Survey what exists",
                    "Change nothing. List the files and conventions that matter for this work:",
                )
                .with_closing(Verify, "See that it all holds together", check),
            named("bug fix", "fix repair resolve solve")
                .with_opening(
                    Inquire,
                    "Trace where it goes wrong",
                    "Change nothing. Find the cause, with file and line, ahead of this work:",
                )
                .with_closing(Verify, "See that the fault is gone", check),
            named(
                "refactor",
                "refactor restructure reorganise reorganize decouple consolidate",
            )
            .with_opening(
                Inquire,
                "Survey what relies on it",
                "Change nothing. List the callers and tests that this work must keep working:",
            )
            .with_closing(Verify, "See that nothing else moved", check),
            named(
                "research",
                "research investigate study evaluate analyse analyze",
            )
            .with_closing(
                Report,
                "Draw the threads together",
                "State the conclusions of this work, and what is still unknown:",
            ),
        ]
    }

    pub(super) fn applies_to(&self, intent: &Intent) -> bool {
        let tokens = tokenize(&intent.text);
        let first = word_at(&tokens, 0);
        let has_verb = self
            .verbs
            .contains(&plain(first).unwrap_or_else(|| first.to_owned()));
        has_verb
            && !(self.is_built_in
                && (is_exact(&intent.text)
                    || intent.kind.follows_up()
                    || intent.kind == IntentKind::Run))
    }
}

/// Whether an action says so exactly what to do, or asks so little, that it needs no more steps.
pub(super) fn is_exact(action: &str) -> bool {
    const SMALL: Words = Words(
        "typo typos spelling comment comments line lines word year version link links badge favicon \
         licence license whitespace formatting colour color text",
    );
    let tokens = tokenize(action);
    sole_command(&tokens).is_some()
        || mentions(&tokens, SMALL)
        || tokens
            .iter()
            .any(|it| file_name(it).is_some() || it.text.starts_with(['"', '\'', '“']))
}
