//! `/preset`: lists the presets, or switches to one.

use std::sync::Arc;

use mia_agents::{Command, CommandOutput, CommandSpec, Config, Session, async_trait};
use mia_errors::{NamedError, Result, names};
use mia_runtime::text::one_line;
use serde_json::json;

use super::Roster;
use super::slim::PRESET_CHOICE;

const RESET: &str = "--reset";

pub(super) struct PresetCommand(pub(super) Arc<Roster>);

#[async_trait]
impl Command for PresetCommand {
    fn spec(&self) -> CommandSpec {
        CommandSpec::new("preset", "List the team's presets, or switch to one")
            .with_hint(format!("[NAME | {RESET}]"))
            .with_choices(self.0.presets.names.iter().cloned())
    }

    async fn run(&self, arguments: &str, session: &Session) -> Result<CommandOutput> {
        let (agents, presets) = (session.agents(), &self.0.presets);
        match (arguments, presets.find(arguments)) {
            ("", _) => {}
            (_, Some(name)) => agents.choose(PRESET_CHOICE, Some(name))?,
            (RESET, None) => agents.choose(PRESET_CHOICE, None)?,
            (_, None) => {
                let message = format!("{arguments:?} should be {}", presets.expected());
                let error = NamedError::new(names::command::INVALID_ARGUMENTS, message);
                return Err(error.with("presets", &presets.names));
            }
        }
        Ok(overview(&agents.config()))
    }
}

fn overview(config: &Config) -> CommandOutput {
    let roster = config.provided::<Roster>().unwrap_or_default();
    let presets = &roster.presets;
    let mut lines = vec![
        format!("Preset: {}", presets.active.as_deref().unwrap_or("none")),
        format!("Available: {}", presets.names.join(", ")),
    ];
    let mut models = serde_json::Map::new();
    let agents = (roster.members.iter()).filter_map(|member| config.agent(&member.key).ok());
    for agent in agents.filter(|agent| !agent.models().is_empty()) {
        let names: Vec<_> = agent.models().iter().map(ToString::to_string).collect();
        lines.push(format!("- {}: {}", agent.name(), names.join(", ")));
        models.insert(agent.key().to_owned(), names.into());
    }
    let lines: Vec<_> = lines.iter().map(|line| one_line(line)).collect();
    let data = json!({ "preset": presets.active, "presets": presets.names, "models": models });
    CommandOutput::new(lines.join("\n")).with_data(data)
}
