//! `mia plan check` and `mia plan show`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use clap::{Subcommand, ValueEnum};
use mia_core::pde::{Plan, render};
use mia_core::{Issue, NamedError, Result, ResultExt, names};
use serde_json::json;

use crate::exit::Exit;
use crate::host::Host;
use crate::view;

#[derive(Debug, Subcommand)]
pub(crate) enum PlanCommand {
    /// List everything that is wrong with a plan
    Check {
        /// The plan, or - for standard input
        file: PathBuf,
    },
    /// Draw a plan
    Show {
        /// The plan, or - for standard input
        file: PathBuf,
        /// How to draw it
        #[arg(long, default_value = "text")]
        format: Format,
    },
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum Format {
    Text,
    Markdown,
    Mermaid,
}

pub(crate) async fn dispatch(command: PlanCommand, host: &Host) -> Result<Exit> {
    match command {
        PlanCommand::Check { file } => check(&file, host).await,
        PlanCommand::Show { file, format } => show(&file, format, host),
    }
}

async fn check(file: &Path, host: &Host) -> Result<Exit> {
    let executor = host.mia().await?.executor();
    let checked = read(file, host).and_then(|plan| executor.validate(&plan).map(|()| plan));
    match checked {
        Ok(_) if host.flags.json => host.terminal.json(&json!({"valid": true, "issues": []})),
        Ok(plan) => host.terminal.line(format!(
            "The plan is valid: {}.",
            view::count(plan.tasks().count(), "task")
        )),
        Err(error) if host.flags.json && error.name().module() == "plan" => {
            return Ok(refuse(&error, host));
        }
        Err(error) => return Err(error),
    }
    Ok(Exit::Done)
}

/// Prints a line that is the verdict and the error at once, so that both kinds of script can read it.
pub(crate) fn refuse(error: &NamedError, host: &Host) -> Exit {
    let mut issues = error.issues();
    if issues.is_empty() {
        issues.push(Issue::new("", error.message()));
    }
    let verdict = json!({"valid": false, "issues": issues, "name": error.name().as_str(),
        "message": error.message(), "metadata": error.metadata()});
    host.terminal.json(&verdict);
    Exit::BadInput
}

fn show(file: &Path, format: Format, host: &Host) -> Result<Exit> {
    let plan = read(file, host)?;
    // A plan can be drawn on a machine that lacks its agents.
    plan.validate(|_| true)?;
    match format {
        Format::Text if host.flags.json => host.terminal.json(&plan),
        Format::Text => host
            .terminal
            .write(&render::terminal(&plan, view::stdout_color())),
        Format::Markdown => host.terminal.write(&render::markdown(&plan)),
        Format::Mermaid => host.terminal.write(&render::mermaid(&plan)),
    }
    Ok(Exit::Done)
}

pub(crate) fn read(file: &Path, host: &Host) -> Result<Plan> {
    let bytes = read_bounded(file, host).or_named_with(names::fs::READ_FAILED, || {
        format!("cannot read the plan {}", file.display())
    })?;
    Plan::parse(bytes)
}

/// Reads one byte past the limit at most, which is enough for the parser to refuse the plan.
fn read_bounded(file: &Path, host: &Host) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> = match file.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ => Box::new(File::open(host.path(file))?),
    };
    let mut bytes = Vec::new();
    source
        .take(Plan::MAX_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}
