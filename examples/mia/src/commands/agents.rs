//! `mia agents`.

use clap::{Args, Subcommand};
use console::style;
use mia_core::runtime::text;
use mia_core::{Agent, Result};
use serde_json::{Value, json};

use super::new_agent::{NewAgentArgs, draft};
use crate::exit::Exit;
use crate::host::Host;

#[derive(Debug, Args)]
pub(crate) struct AgentsArgs {
    #[command(subcommand)]
    command: Option<AgentsCommand>,
    /// Include hidden agents
    #[arg(long)]
    all: bool,
}

#[derive(Debug, Subcommand)]
enum AgentsCommand {
    /// Have a model draft an agent with the least permissions that fit, and save it
    New(NewAgentArgs),
}

pub(crate) async fn dispatch(args: AgentsArgs, host: &Host) -> Result<Exit> {
    match args.command {
        Some(AgentsCommand::New(args)) => host.supervise(draft(args, host)).await,
        None => list(args, host).await,
    }
}

async fn list(args: AgentsArgs, host: &Host) -> Result<Exit> {
    let config = host.config().await?;
    let agents = config
        .agents()
        .filter(|agent| args.all || !agent.is_hidden());
    if host.flags.json {
        let agents: Vec<_> = agents.map(|agent| as_json(agent)).collect();
        host.terminal
            .json(&json!({ "agents": agents, "warnings": config.warnings() }));
        return Ok(Exit::Done);
    }
    for warning in config.warnings() {
        host.warn(warning);
    }
    let width = agents
        .clone()
        .map(|agent| agent.key().len())
        .max()
        .unwrap_or(0);
    for agent in agents {
        let key = style(format!("{:width$}", text::one_line(agent.key()))).bold();
        let models: String = model_names(agent)
            .map(|model| format!(" [{model}]"))
            .collect();
        let about = match agent.name() {
            name if name == agent.key() => agent.description().to_owned(),
            name => format!("({name}) {}", agent.description()),
        };
        let about = crate::terminal::brief(&about, 100);
        let mode = agent.mode().to_string();
        host.terminal.line(format!(
            "{key}  {mode:8}  {about}{}",
            style(text::one_line(&models)).dim()
        ));
    }
    Ok(Exit::Done)
}

fn as_json(agent: &Agent) -> Value {
    json!({
        "key": agent.key(),
        "name": agent.name(),
        "description": agent.description(),
        "mode": agent.mode(),
        "hidden": agent.is_hidden(),
        "models": model_names(agent).collect::<Vec<_>>(),
        "temperature": agent.temperature(),
    })
}

fn model_names(agent: &Agent) -> impl Iterator<Item = String> {
    agent.models().iter().map(|model| match model.model() {
        "" => model.provider().to_owned(),
        name => format!("{}/{name}", model.provider()),
    })
}
