//! `mia policy`. `check` explains the config that is in force. The others are made for CI: they
//! read the project alone, as trusted, and so answer the same on every machine.

mod check;
mod checkout;

use std::fmt::Display;
use std::path::PathBuf;

use clap::Subcommand;
use mia_core::config::{Document, read_ceiling};
use mia_core::policy::Request;
use mia_core::runtime::text;
use mia_core::{Config, ConfigLoader, Mia, NamedError, PolicyTest, Result, names};
use serde::Serialize;

use self::checkout::Checkout;
use crate::exit::Exit;
use crate::host::Host;

#[derive(Debug, Subcommand)]
pub(crate) enum PolicyCommand {
    /// Explain one decision
    Check(check::CheckArgs),
    /// Run a YAML or JSON file of cases, and list the rules that none reached
    Test {
        /// The cases
        file: PathBuf,
    },
    /// Find dead rules, misspelt keys, and read-only agents that can get an edit done
    Lint,
    /// Prove that no request like this is allowed without asking
    Never {
        /// read, edit, bash, task, a tool's name, or a wildcard
        permission: String,
        /// A wildcard over the subject, such as 'git push *'
        pattern: String,
        /// Also rule out delegation, and a shell that runs any code
        #[arg(long)]
        reach: bool,
    },
    /// Show what the config newly allows
    Diff {
        /// The commit to compare with
        #[arg(long, value_name = "GIT_REF")]
        base: String,
    },
}

pub(crate) async fn dispatch(command: PolicyCommand, host: &Host) -> Result<Exit> {
    let agent = host.flags.agent.as_deref();
    match command {
        PolicyCommand::Check(args) => check::run(args, host).await,
        PolicyCommand::Test { file } => {
            let cases = Document::read(host.path(&file))?;
            let project = project(host, |_| true)?;
            let report = project.run_cases(&cases, agent)?;
            Ok(conclude(host, project.config(), &report, report.ok))
        }
        PolicyCommand::Lint => {
            let project = project(host, |warning| {
                warning.name() != names::config::SUSPICIOUS_KEY
            })?;
            let report = project.lint()?;
            Ok(conclude(host, project.config(), &report, report.ok))
        }
        PolicyCommand::Never {
            permission,
            pattern,
            reach,
        } => {
            let project = project(host, |_| true)?;
            let agent = chosen_agent(project.config(), agent)?;
            let requests = Request::new(permission, pattern);
            let proof = match reach {
                true => project.never_reaches(agent, &requests)?,
                false => project.agent(agent)?.prover().never(&requests),
            };
            Ok(conclude(host, project.config(), &proof, proof.is_proven()))
        }
        PolicyCommand::Diff { base } => diff(host, &base),
    }
}

fn diff(host: &Host, base: &str) -> Result<Exit> {
    let project = project(host, |_| true)?;
    let checkout = Checkout::new(project.config(), base)?;
    let loaded = loader(host, checkout.cwd())?.hermetic().load();
    let before = loaded.map_err(|error| {
        let message = checkout.relabel(error.message());
        error.with_message(message)
    })?;
    let mut report = project.diff(&before)?;
    if let Some(key) = &host.flags.agent {
        project.config().agent(key)?;
        let findings = report.findings.into_iter();
        report = findings
            .filter(|it| it.agent.as_ref().is_none_or(|agent| agent == key))
            .collect();
    }
    for finding in &mut report.findings {
        finding.message = checkout.relabel(&finding.message);
    }
    Ok(conclude(host, project.config(), &report, report.ok))
}

fn loader(host: &Host, directory: impl Into<PathBuf>) -> Result<ConfigLoader> {
    let ceiling = host
        .flags
        .ceiling
        .as_ref()
        .map(|file| read_ceiling(host.path(file)));
    Ok(ceiling
        .transpose()?
        .into_iter()
        .fold(Mia::loader(directory), ConfigLoader::ceiling))
}

/// Loads the project, and shows the warnings that `is_shown` picks.
fn project(host: &Host, is_shown: impl Fn(&NamedError) -> bool) -> Result<PolicyTest> {
    let project = PolicyTest::from_loader(loader(host, &host.flags.directory)?)?;
    let warnings = project.config().warnings().iter();
    warnings
        .filter(|warning| is_shown(warning))
        .for_each(|warning| host.warn(warning));
    Ok(project)
}

fn chosen_agent<'c>(config: &'c Config, key: Option<&str>) -> Result<&'c str> {
    Ok(key
        .map_or_else(|| config.default_agent(), |key| config.agent(key))?
        .key())
}

fn conclude(
    host: &Host,
    config: &Config,
    result: &(impl Serialize + Display),
    passed: bool,
) -> Exit {
    show(host, config, result);
    Exit::passing_if(passed)
}

fn show(host: &Host, config: &Config, result: &(impl Serialize + Display)) {
    if host.flags.json {
        return host.terminal.json(result);
    }
    // Sources are in brackets, or open a line. From the working directory they are short, and
    // editors can follow them.
    let cwd = config.cwd().join("").display().to_string();
    let shortened = result.to_string().replace(&format!("({cwd}"), "(");
    for line in shortened.lines() {
        host.terminal
            .line(text::printable(line.strip_prefix(&cwd).unwrap_or(line)));
    }
}
