//! `mia harness check` and `mia harness run`.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use mia_core::harness::Manifest;
use mia_core::{NamedError, Result, StreamId, names};
use serde_json::json;

use super::plan::refuse;
use crate::chat::{self, converse};
use crate::exit::Exit;
use crate::host::Host;
use crate::view;

#[derive(Debug, Subcommand)]
pub(crate) enum HarnessCommand {
    /// List everything that is wrong with a manifest
    Check {
        /// The manifest
        file: PathBuf,
        /// Check the format alone, and not what the references name
        #[arg(long)]
        no_resolve: bool,
    },
    /// Chat in one of the harnesses in .harness/
    Run {
        /// The `id` in its manifest
        id: String,
        /// Continue this session, in its mode and with its state
        #[arg(long, value_name = "ID")]
        session: Option<String>,
    },
}

pub(crate) async fn dispatch(command: HarnessCommand, host: &Host) -> Result<Exit> {
    match command {
        HarnessCommand::Check { file, no_resolve } => check(&file, !no_resolve, host).await,
        HarnessCommand::Run { id, session } => {
            host.supervise(run(&id, session.map(StreamId::new), host))
                .await
        }
    }
}

async fn check(file: &Path, resolves: bool, host: &Host) -> Result<Exit> {
    let checked = match Manifest::read(host.path(file)) {
        Ok(manifest) if resolves => {
            let loaded = host.harnesses.load(manifest, host.mia().await?.agents());
            loaded.map(|harness| accept(harness.manifest(), host))
        }
        read => read.map(|manifest| accept(&manifest, host)),
    };
    let is_verdict = |error: &NamedError| {
        error.name().module() == "harness" || error.name() == names::config::PARSE_FAILED
    };
    match checked {
        Ok(()) => Ok(Exit::Done),
        Err(error) if host.flags.json && is_verdict(&error) => Ok(refuse(&error, host)),
        Err(error) => Err(error),
    }
}

fn accept(manifest: &Manifest, host: &Host) {
    if host.flags.json {
        let verdict = json!({"valid": true, "issues": [], "warnings": manifest.warnings()});
        return host.terminal.json(&verdict);
    }
    show_warnings(manifest, host);
    let modes = manifest.frontmatter()["modes"]
        .as_array()
        .map_or(0, Vec::len);
    let (id, modes) = (manifest.id(), view::count(modes, "mode"));
    host.terminal
        .line(format!("The harness `{id}` is valid: {modes}."));
}

fn show_warnings(manifest: &Manifest, host: &Host) {
    for warning in manifest.warnings() {
        host.warn(warning);
    }
}

async fn run(id: &str, session: Option<StreamId>, host: &Host) -> Result<Exit> {
    if host.flags.agent.is_some() {
        return Err(crate::bad_usage(
            "each mode of a harness names its agent; leave --agent out",
        ));
    }
    let mia = host.mia().await?;
    let (harnesses, agents) = (&host.harnesses, mia.agents());
    show_warnings(harnesses.get(id, agents)?.manifest(), host);
    let running = match &session {
        Some(session) => harnesses.resume(id, session, agents).await?,
        None => harnesses.start(id, agents).await?,
    };
    let options = chat::Options {
        is_resumed: session.is_some(),
        ..chat::Options::default()
    };
    let outcome = converse(host, &mia, running.session().clone(), options).await;
    if let Err(error) = running.end().await {
        host.warn(&error);
    }
    outcome
}
