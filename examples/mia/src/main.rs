//! `mia`, the reference host. It uses the public API of `mia-core` and nothing else.

mod approver;
mod chat;
mod cli;
mod commands;
mod crew;
mod exit;
mod host;
mod model_choice;
mod private_file;
mod terminal;
mod trust;
mod view;

use std::process::ExitCode;

use clap::Parser;
use mia_core::log::LogSettings;
use mia_core::{NamedError, ResultExt, names};

use crate::cli::{Cli, Command};
use crate::exit::Exit;
use crate::host::Host;
use crate::terminal::Terminal;

fn main() -> ExitCode {
    let terminal = Terminal::default();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return refuse_usage(&terminal, &error).into(),
    };
    start_logging(&cli.command);
    let json = cli.flags.json;
    let host = Host::new(cli.flags, terminal.clone());
    let runtime = tokio::runtime::Runtime::new().or_named(names::host::START_FAILED);
    let outcome = runtime.and_then(|runtime| {
        let outcome = runtime.block_on(commands::dispatch(cli.command, &host));
        // Everything of ours is disposed by now; a read of stdin may never return.
        runtime.shutdown_background();
        outcome
    });
    outcome
        .unwrap_or_else(|error| report(&terminal, json, &error))
        .into()
}

/// Unless the user asks for a log, there is next to none: progress already says what the `info`
/// records would, and what another crate warns of reaches the user as an error if it matters.
fn start_logging(command: &Command) {
    let is_wanted = ["MIA_LOG", "MIA_LOG_FILE", "MIA_LOG_FORMAT"]
        .iter()
        .any(|name| std::env::var_os(name).is_some());
    let filter = match command {
        _ if is_wanted => "info",
        // A worker has no other way to say that it has lost its server.
        Command::Worker(_) => "warn",
        _ => "off,engines:warn,process:warn,temporal:warn",
    };
    LogSettings::new().with_filter(filter).with_env().install();
}

fn report(terminal: &Terminal, json: bool, error: &NamedError) -> Exit {
    view::report(terminal, json, error);
    error.into()
}

/// Prints help, the version, or what is wrong with the command line.
fn refuse_usage(terminal: &Terminal, error: &clap::Error) -> Exit {
    let _ = error.print();
    if !error.use_stderr() {
        return Exit::Done;
    }
    if std::env::args_os().any(|argument| argument == "--json") {
        let rendered = error.to_string();
        let problem = rendered.split("\n\n").next().unwrap_or_default();
        terminal.json(&bad_usage(problem.trim_start_matches("error: ")));
    }
    Exit::BadInput
}

fn bad_usage(message: impl Into<String>) -> NamedError {
    NamedError::new(names::usage::INVALID, message)
}
