//! `/lazy`, and its alias `/deepwork`.

mod entries;
mod stages;

use std::fmt::Display;
use std::sync::Arc;

use mia_agents::{Command, CommandOutput, CommandSpec, Config, Session, async_trait};
use mia_errors::{NamedError, Result, names};
use serde::Serialize;
use serde_json::json;

use crate::settings::Settings;
use crate::state::Ledger;
use crate::{GateMode, Governor, Stage, isolation};

/// Each subcommand, its arguments, and what it does.
const SUBCOMMANDS: [(&str, &str, &str); 17] = [
    (
        "start",
        "TASK",
        "Put a task through the gate, and begin it if it passes",
    ),
    ("explain", "", "Explain the gate's last decision"),
    (
        "status",
        "",
        "Show the mode, the stage, the jobs and what needs you",
    ),
    (
        "mode",
        "[MODE]",
        "Show the mode, or choose off, coach, governor or strict",
    ),
    (
        "reset",
        "",
        "Clear the mode, and every session's stage, block and report",
    ),
    ("deepwork", "TASK", "One agent, one goal, no delegation"),
    ("review", "[FOCUS]", "Review the changes"),
    ("simplify", "[FOCUS]", "Make the changes smaller"),
    ("debug", "MESSAGE", "Find the cause of a failure"),
    (
        "verify",
        "[pass|fail|pending] [NOTE]",
        "Add your own verification to the report",
    ),
    ("risk", "TEXT", "Add a risk to the report"),
    (
        "behavior",
        "TEXT",
        "Add a change of behaviour to the report",
    ),
    (
        "close",
        "",
        "Show the report, and close the work if nothing is open",
    ),
    ("merge", "", "Bring a held worktree into the project"),
    (
        "revert",
        "",
        "Drop a held worktree, or take back the last one merged",
    ),
    ("doctor", "", "Check the set-up"),
    ("help", "", "Show this list"),
];

pub(crate) fn offered(config: &Config, doctor: Option<&Arc<dyn Command>>) -> Vec<Arc<dyn Command>> {
    let (settings, mut commands) = (Settings::of(config), Vec::<Arc<dyn Command>>::new());
    if settings.lazy_command {
        commands.push(Arc::new(Lazy {
            doctor: doctor.cloned(),
        }));
    }
    if settings.deepwork_alias {
        commands.push(Arc::new(Deepwork));
    }
    commands
}

struct Lazy {
    doctor: Option<Arc<dyn Command>>,
}

#[async_trait]
impl Command for Lazy {
    fn spec(&self) -> CommandSpec {
        CommandSpec::new("lazy", "The gate, the workflow and the close report")
            .with_hint("COMMAND [TEXT]")
            .with_choices(SUBCOMMANDS.map(|it| it.0))
    }

    async fn run(&self, arguments: &str, session: &Session) -> Result<CommandOutput> {
        let (name, text) = first_word(arguments);
        let name = match name.as_str() {
            "" => "help",
            "behaviour" => "behavior",
            name => name,
        };
        check_arguments(name, text)?;
        let governor = Governor::new(session.agents().clone());
        match name {
            "start" => stages::start(text, false, session).await,
            "deepwork" => stages::start(text, true, session).await,
            "review" => stages::look_over(Stage::Review, text, session).await,
            "simplify" => stages::look_over(Stage::Simplify, text, session).await,
            "debug" => stages::debug(text, session).await,
            "explain" => explain(session).await,
            "status" => Ok(shown(&governor.snapshot(Some(session)).await?)),
            "mode" => mode(text, &governor, session).await,
            "reset" => {
                governor.reset().await?;
                let mode = governor.mode().await?;
                let text = format!("The state of governance was cleared. Mode: {mode}");
                Ok(CommandOutput::new(text).with_data(json!({ "mode": mode })))
            }
            "verify" | "risk" | "behavior" => entries::add(name, text, session).await,
            "close" => Ok(shown(&governor.close(session).await?)),
            "merge" => isolation::merge(session).await,
            "revert" => isolation::revert(session).await,
            "doctor" => match &self.doctor {
                Some(doctor) => doctor.run(text, session).await,
                None => Ok(config_warnings(&session.agents().config())),
            },
            _ => Ok(help()),
        }
    }
}

struct Deepwork;

#[async_trait]
impl Command for Deepwork {
    fn spec(&self) -> CommandSpec {
        CommandSpec::new("deepwork", "One agent, one goal, no delegation").with_hint("TASK")
    }

    async fn run(&self, task: &str, session: &Session) -> Result<CommandOutput> {
        check_arguments("deepwork", task)?;
        stages::start(task, true, session).await
    }
}

/// The first word in lower case, and the rest.
fn first_word(text: &str) -> (String, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word.to_lowercase(), rest.trim())
}

fn check_arguments(name: &str, text: &str) -> Result<()> {
    let message = match SUBCOMMANDS.iter().find(|it| it.0 == name) {
        None => format!(
            "`/lazy` has no such command; it has {}",
            SUBCOMMANDS.map(|it| it.0).join(", ")
        ),
        Some((_, "", _)) if !text.is_empty() => format!("`/lazy {name}` takes no arguments"),
        Some((_, hint, _))
            if text.is_empty() && (hint.starts_with(char::is_alphabetic) || name == "verify") =>
        {
            format!("something is missing; write `/lazy {name} {hint}`")
        }
        Some(_) => return Ok(()),
    };
    Err(NamedError::new(names::command::INVALID_ARGUMENTS, message))
}

fn shown(value: &(impl Display + Serialize)) -> CommandOutput {
    CommandOutput::new(value.to_string()).with_data(json!(value))
}

fn help() -> CommandOutput {
    let line = |(name, hint, what)| format!("{:41}{what}", format!("/lazy {name} {hint}"));
    let data = |(name, hint, what)| json!({ "name": name, "hint": hint, "description": what });
    CommandOutput::new(SUBCOMMANDS.map(line).join("\n")).with_data(SUBCOMMANDS.map(data).into())
}

async fn explain(session: &Session) -> Result<CommandOutput> {
    let work = Ledger::of(session.agents())
        .await?
        .work(session.id())
        .await?;
    Ok(match work.and_then(|mut it| it.gate_events.pop()) {
        Some(event) => stages::decided(&event.decision),
        None => CommandOutput::new("The gate has judged no request of this session yet."),
    })
}

async fn mode(chosen: &str, governor: &Governor, session: &Session) -> Result<CommandOutput> {
    if !chosen.is_empty() {
        governor.set_mode(Some(chosen.parse::<GateMode>()?)).await?;
    }
    let mode = governor.mode().await?;
    let remark = match Settings::of(&session.agents().config()).workflow_gate {
        true => "",
        false => " (without effect, since `workflowGate` is off)",
    };
    Ok(CommandOutput::new(format!("Mode: {mode}{remark}")).with_data(json!({ "mode": mode })))
}

fn config_warnings(config: &Config) -> CommandOutput {
    let lines: Vec<_> = config.warnings().iter().map(|it| it.message()).collect();
    let text = match lines.is_empty() {
        true => "The config has no warnings. This host checks nothing else.".to_owned(),
        false => lines.join("\n"),
    };
    CommandOutput::new(text).with_data(json!({ "warnings": config.warnings() }))
}
