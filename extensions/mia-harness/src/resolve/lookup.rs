//! Looking one reference up, and noting what goes wrong so that the rest can still be tried.

use std::panic::{AssertUnwindSafe, catch_unwind};

use mia_agents::Agents;
use mia_errors::{NamedError, Result, names};

use super::Resolvers;
use super::resource::Kind;
use crate::Manifest;
use crate::manifest::format::Reference;
use crate::manifest::problems::{Problems, nearest, suggestion};

/// What a literal means in its place.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Literal {
    Text,
    /// An entry of the registry if there is one, and otherwise itself.
    NameOrText,
    Name,
}

pub(super) struct Lookup<'a> {
    pub agents: &'a Agents,
    manifest: &'a Manifest,
    resolvers: &'a Resolvers,
    pub problems: Problems<'a>,
    pub doubts: Problems<'a>,
}

impl<'a> Lookup<'a> {
    pub(super) fn new(
        manifest: &'a Manifest,
        resolvers: &'a Resolvers,
        agents: &'a Agents,
    ) -> Self {
        Self {
            agents,
            manifest,
            resolvers,
            problems: Problems::of(&manifest.document),
            doubts: Problems::of(&manifest.document),
        }
    }

    /// Resolves the reference at `place`, and has `accept` make of it what that place needs.
    pub(super) fn take<T>(
        &mut self,
        place: &str,
        reference: &Reference,
        literal: Literal,
        accept: impl FnOnce(Kind) -> Result<T>,
    ) -> Option<T> {
        let outcome = self.find(place, reference, literal).and_then(accept);
        self.noted(place, outcome)
    }

    pub(super) fn noted<T>(&mut self, place: &str, outcome: Result<T>) -> Option<T> {
        let secrets = self.agents.log().secrets();
        let note = |error: NamedError| self.problems.add(place, secrets.redact(error.message()));
        outcome.map_err(note).ok()
    }

    fn find(&self, place: &str, reference: &Reference, literal: Literal) -> Result<Kind> {
        let (name, has_input) = match reference {
            Reference::Literal(text) => match (literal, self.resolvers.get(text)) {
                (Literal::Text, _) | (Literal::NameOrText, None) => {
                    return Ok(Kind::Text(text.clone()));
                }
                _ => (text, false),
            },
            Reference::Named { name } => (name, false),
            Reference::Resolved { name, input } => (name, input.is_some()),
        };
        let Some(resolver) = self.resolvers.get(name) else {
            let hint = suggestion(name, self.resolvers.names());
            return Err(unusable(format!(
                "the host has registered no `{name}`{hint}"
            )));
        };
        let input_place = format!("{place}/input");
        let input = has_input.then(|| nearest(&self.manifest.document, &input_place).0);
        let resolved = catch_unwind(AssertUnwindSafe(|| resolver(input.as_ref())));
        resolved
            .unwrap_or_else(|_| Err(unusable("it panicked")))
            .map_err(|error| unusable(format!("`{name}` failed: {}", error.message())))
    }
}

pub(super) fn unusable(message: impl Into<String>) -> NamedError {
    NamedError::new(names::harness::UNRESOLVED, message)
}

pub(super) fn mismatch(found: &Kind, wanted: &str) -> NamedError {
    unusable(format!("this is {}, but should be {wanted}", found.noun()))
}
