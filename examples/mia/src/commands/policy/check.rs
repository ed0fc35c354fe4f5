//! `mia policy check`.

use std::io::{self, BufRead};

use clap::Args;
use mia_core::policy::{Decision, Request};
use mia_core::runtime::text;
use mia_core::{Config, NamedError, Result, ResultExt, names};
use serde::Deserialize;

use super::{chosen_agent, show};
use crate::exit::Exit;
use crate::host::Host;

#[derive(Debug, Args)]
pub(crate) struct CheckArgs {
    /// read, edit, bash, task, or a tool's name
    #[arg(required_unless_present = "batch")]
    permission: Option<String>,
    /// The path, command line, name or address
    #[arg(required_unless_present = "batch")]
    subject: Option<String>,
    /// Answer each line of stdin: {"agent"?, "permission", "subject"}
    #[arg(long, conflicts_with_all = ["permission", "subject"])]
    batch: bool,
}

#[derive(Deserialize)]
struct Question {
    agent: Option<String>,
    permission: String,
    subject: String,
}

pub(super) async fn run(args: CheckArgs, host: &Host) -> Result<Exit> {
    let config = host.config().await?;
    config
        .warnings()
        .iter()
        .for_each(|warning| host.warn(warning));
    let (Some(permission), Some(subject)) = (args.permission, args.subject) else {
        return batch(host, &config);
    };
    let question = Question {
        agent: None,
        permission,
        subject,
    };
    show(host, &config, &answer(host, &config, question)?);
    Ok(Exit::Done)
}

fn answer(host: &Host, config: &Config, question: Question) -> Result<Decision> {
    let agent = chosen_agent(
        config,
        question.agent.as_deref().or(host.flags.agent.as_deref()),
    )?;
    let request = Request::new(question.permission, question.subject);
    Ok(config.policy(agent)?.decide(&request, config.workspace()))
}

/// A line that cannot be answered gets its error in its place, so the answers stay in step.
fn batch(host: &Host, config: &Config) -> Result<Exit> {
    let mut exit = Exit::Done;
    for (line, number) in io::stdin().lock().split(b'\n').zip(1_u64..) {
        let line = line.or_named(names::fs::READ_FAILED)?;
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        if line.trim_ascii().is_empty() {
            continue;
        }
        let answered = parse(line).and_then(|question| answer(host, config, question));
        let answered = answered.map_err(|error| error.with("line", number));
        if answered.is_err() {
            exit = Exit::BadInput;
        }
        match (answered, host.flags.json) {
            (Ok(decision), true) => host.terminal.json(&decision),
            (Ok(decision), false) => host.terminal.line(decision.action()),
            (Err(error), true) => host.terminal.json(&error),
            (Err(error), false) => host.terminal.line(format!(
                "error: line {number}: {}",
                text::one_line(error.message())
            )),
        }
    }
    Ok(exit)
}

fn parse(line: &[u8]) -> Result<Question, NamedError> {
    serde_json::from_slice(line).map_err(|error| {
        crate::bad_usage(format!(
            "a line must be UTF-8 JSON with `permission` and `subject`: {error}"
        ))
    })
}
