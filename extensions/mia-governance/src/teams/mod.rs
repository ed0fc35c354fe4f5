//! Two ready-made teams: a coordinator, and the specialists that it delegates to.

mod access;
mod member;
mod preset_command;
mod prompts;
mod role;
mod routing;
mod slim;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use mia_agents::config::{Extension, ExtensionContext, Field, Layer};
use mia_agents::{Command, Config, Context, Hook, TurnSetup, async_trait};
use mia_errors::Result;
use schemars::{Schema, SchemaGenerator, json_schema};

pub(crate) use member::Member;
pub(crate) use role::Role;
use slim::Presets;
pub(crate) use slim::SlimFiles;

/// A ready-made team.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Team {
    /// `orchestrator` and its specialists, which `oh-my-opencode-slim.json` tunes.
    Specialists,
    /// `lazy` and its `lazy-*` subagents.
    Lazy,
}

/// The value of the config's `team` key.
impl fmt::Display for Team {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Specialists => "specialists",
            Self::Lazy => "lazy",
        })
    }
}

/// Brings in the teams that the config asks for, and does nothing otherwise.
///
/// As an [`Extension`] it adds their agents. As a [`Hook`] it tells a coordinator whom it can
/// delegate to, and offers `/preset`.
///
/// ```
/// use mia_agents::{Agents, Config};
/// use mia_governance::Teams;
///
/// let loader = Config::loader(".").bare().extension(Teams);
/// let config = loader.json(r#"{ "team": "lazy" }"#).load()?;
/// assert_eq!(config.default_agent()?.key(), "lazy");
/// let agents = Agents::builder().hook(Teams).build(config)?;
/// # Ok::<(), mia_errors::NamedError>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Teams;

/// What loading found out about the teams.
#[derive(Default)]
pub(crate) struct Roster {
    pub(crate) members: Vec<Member>,
    pub(crate) slim: SlimFiles,
    presets: Presets,
    /// What the coordinator is told of an agent, in place of its description.
    routing_lines: BTreeMap<String, String>,
    max_sessions_per_agent: Option<u32>,
}

impl Roster {
    fn role_of(&self, key: &str) -> Option<Role> {
        let member = self.members.iter().find(|member| member.key == key);
        member.map(|member| member.role)
    }
}

/// The limit that `oh-my-opencode-slim.json` sets, if it does.
pub(crate) fn max_sessions_per_agent(config: &Config) -> Option<u32> {
    config.provided::<Roster>()?.max_sessions_per_agent
}

impl Extension for Teams {
    fn contribute(&self, context: &mut ExtensionContext<'_, '_>) -> Result<()> {
        let slim = SlimFiles::read(context)?;
        let mut roster = Roster::default();
        for (team, home) in wanted(context, &slim) {
            let members = Member::all_of(team, home);
            if team == Team::Specialists {
                slim.enrol(context, members, home, &mut roster)?;
                roster.slim = slim.clone();
            } else {
                for member in &members {
                    member.enrol(context, &member.default_access());
                }
                roster.members.extend(members);
            }
        }
        context.provide(roster);
        Ok(())
    }

    fn schema(&self, _: &mut SchemaGenerator) -> Vec<(&'static str, Schema)> {
        let name = json_schema!({ "enum": ["specialists", "lazy", "none"] });
        let schema = json_schema!({
            "description": "The ready-made teams to add. `none` leaves out those that other files bring.",
            "anyOf": [name, { "type": "array", "items": name }],
        });
        vec![("team", schema)]
    }
}

#[async_trait]
impl Hook for Teams {
    async fn before_turn(&self, turn: &mut TurnSetup, cx: &Context) -> Result<()> {
        let roster = cx.config().provided::<Roster>().unwrap_or_default();
        if roster.role_of(cx.agent().key()) == Some(Role::Coordinator) {
            turn.instructions.push(routing::prompt(&roster, cx));
        }
        Ok(())
    }

    fn commands(&self, config: &Config) -> Vec<Arc<dyn Command>> {
        match config.provided::<Roster>() {
            Some(roster) if !roster.presets.names.is_empty() => {
                vec![Arc::new(preset_command::PresetCommand(roster))]
            }
            _ => Vec::new(),
        }
    }
}

/// Each team that something asks for, with the most trusted layer that does.
fn wanted(context: &mut ExtensionContext<'_, '_>, slim: &SlimFiles) -> BTreeMap<Team, Layer> {
    let plugins = [
        ("oh-my-opencode-slim", Team::Specialists),
        ("@lazyopencode/core", Team::Lazy),
        ("lazyopencode-core", Team::Lazy),
    ];
    let by_plugin = |(package, team)| Some((team, context.plugin(package)?));
    let mut asked: Vec<_> = plugins.into_iter().filter_map(by_plugin).collect();
    asked.extend(slim.layers().map(|layer| (Team::Specialists, layer)));
    let blocks = context.sections(&["lazyopencode"]).into_iter();
    let blocks = blocks.filter(|(_, block)| block.flag() != Ok(false));
    asked.extend(blocks.map(|(layer, _)| (Team::Lazy, layer)));

    for (layer, section) in context.sections(&["team"]) {
        for field in section.items() {
            match named(&field) {
                Ok(Some(team)) => asked.push((team, layer)),
                Ok(None) if context.trusts(layer) => asked.clear(),
                Ok(None) => {
                    asked.retain(|(_, by)| context.trusts(*by));
                    if !asked.is_empty() {
                        context.hold(&field, "replace the team that you chose");
                    }
                }
                Err(error) => context.warn(error),
            }
        }
    }
    // Of two entries for one team, the map keeps the later.
    asked.sort_by_key(|(_, layer)| !layer.is_project());
    asked.into_iter().collect()
}

fn named(field: &Field<'_>) -> Result<Option<Team>> {
    let names = [
        ("specialists", Some(Team::Specialists)),
        ("lazy", Some(Team::Lazy)),
        ("none", None),
        ("false", None),
    ];
    field.one_of(&names, "specialists, lazy or none")
}
