//! What one layer says about one agent, and what is wrong with it.

use mia_errors::{NamedError, Result, names};
use mia_policy::Source;

use super::Field;
use super::layer::Origin;
use super::provider::Providers;
use crate::agent::{Agent, Mode, TEMPERATURES, TOP_PS};

#[derive(Clone)]
pub(super) struct Patch {
    pub agent: Agent,
    pub origin: Origin,
    pub source: Source,
    pub sources: Vec<(String, Source)>,
    pub problems: Vec<NamedError>,
    /// An extension wants sessions to start with this agent.
    pub is_in_charge: bool,
}

impl Patch {
    pub(super) fn new(agent: Agent, origin: Origin) -> Self {
        Self {
            agent,
            origin,
            source: Source::Code,
            sources: Vec::new(),
            problems: Vec::new(),
            is_in_charge: false,
        }
    }

    /// An agent made in code, checked as one from a file is.
    pub(super) fn from_code(
        agent: Agent,
        origin: Origin,
        source: Source,
        providers: &Providers,
    ) -> Self {
        let unknown = agent
            .models
            .iter()
            .find(|it| !origin.opencode && !providers.knows(it.provider()));
        let out_of = |range: std::ops::RangeInclusive<f64>, value: Option<f64>| {
            value
                .filter(|value| !range.contains(value))
                .map(|value| value.to_string())
        };
        let unnamed = agent
            .rules
            .iter()
            .chain(&agent.limits)
            .find(|it| it.permission.trim().is_empty());
        let faults = [
            (
                "temperature",
                out_of(TEMPERATURES, agent.temperature),
                "a number from 0 to 2",
            ),
            ("topP", out_of(TOP_PS, agent.top_p), "a number from 0 to 1"),
            (
                "steps",
                (agent.steps == Some(0)).then(|| "0".into()),
                "1 or more",
            ),
            (
                "model",
                unknown.map(ToString::to_string),
                "a model of a provider that is known, configured or served by the host",
            ),
            (
                "permission",
                unnamed.map(ToString::to_string),
                "a rule that names a permission",
            ),
        ];
        let problems = faults.into_iter().filter_map(|(field, value, expected)| {
            Some(invalid(&source, field, &value?, expected))
        });
        let set = [
            ("name", agent.name.is_some()),
            ("description", agent.description.is_some()),
            ("mode", agent.mode.is_some()),
            ("prompt", agent.prompt.is_some()),
            ("model", !agent.models.is_empty()),
            ("temperature", agent.temperature.is_some()),
            ("topP", agent.top_p.is_some()),
            ("variant", agent.variant.is_some()),
            ("steps", agent.steps.is_some()),
            ("hidden", agent.hidden.is_some()),
            ("disable", agent.disabled.is_some()),
        ];
        let set = set
            .into_iter()
            .filter(|(_, set)| *set)
            .map(|(field, _)| field.to_owned());
        let set = set.chain(agent.options.keys().map(|key| format!("options.{key}")));
        Self {
            problems: problems.collect(),
            sources: set.map(|field| (field, source.clone())).collect(),
            agent,
            origin,
            source,
            is_in_charge: false,
        }
    }

    /// Reads the first of `keys` that is set, and notes its source or its problem.
    pub(super) fn read<'a, T>(
        &mut self,
        entry: &Field<'a>,
        keys: &[&str],
        read: impl FnOnce(&Field<'a>) -> Result<T>,
    ) -> Option<T> {
        let field = entry.get_any(keys)?;
        self.sources
            .push(((*keys.first()?).to_owned(), field.source()));
        self.keep(read(&field))
    }

    pub(super) fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|problem| self.problems.push(problem)).ok()
    }

    pub(super) fn made_primary(mut self) -> Self {
        self.agent.mode = Some(Mode::Primary);
        self.sources.push(("mode".into(), self.source.clone()));
        self
    }
}

/// An error for a value that is known by its source alone.
pub(super) fn invalid(source: &Source, field: &str, value: &str, expected: &str) -> NamedError {
    let message = format!("`{field}` is {value:?}, but should be {expected}");
    located(
        NamedError::new(names::config::INVALID_FIELD, message),
        source,
    )
    .with("field", field)
    .with("value", value)
    .with("expected", expected)
}

pub(crate) fn located(error: NamedError, source: &Source) -> NamedError {
    let Source::File { path, line, .. } = source else {
        return error;
    };
    let message = format!("{source}: {}", error.message());
    let error = error
        .with_message(message)
        .with("file", path.display().to_string());
    error.with("line", line)
}
