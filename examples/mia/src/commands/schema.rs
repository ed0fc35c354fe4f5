//! `mia schema` and `mia completions`.

use clap::{Args, CommandFactory, ValueEnum};
use mia_core::pde::Plan;
use mia_core::{Mia, Result};

use crate::cli::Cli;
use crate::exit::Exit;
use crate::host::Host;

#[derive(Debug, Args)]
pub(crate) struct SchemaArgs {
    /// What the schema describes
    subject: Subject,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Subject {
    /// mia-code.json
    Config,
    /// A plan file
    Plan,
    /// One line of a command's --json events
    Event,
    /// The frontmatter of a harness manifest
    Harness,
}

pub(crate) fn print(args: &SchemaArgs, host: &Host) -> Result<Exit> {
    let schema = match args.subject {
        Subject::Config => Mia::loader(".").json_schema(),
        Subject::Plan => mia_core::schemars::schema_for!(Plan).to_value(),
        Subject::Event => mia_core::event_schema(),
        Subject::Harness => mia_core::harness::Manifest::schema(),
    };
    host.terminal.line(format!("{schema:#}"));
    Ok(Exit::Done)
}

pub(crate) fn completions(shell: clap_complete::Shell, host: &Host) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "mia", &mut script);
    host.terminal.write(&String::from_utf8_lossy(&script));
    Ok(Exit::Done)
}
