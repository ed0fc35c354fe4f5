//! `mia acp`.

use std::path::PathBuf;

use mia_core::acp::Acp;
use mia_core::pde::ApproveAll;
use mia_core::{Consent, Mia, Result};
use serde_json::json;

use crate::cli::Flags;
use crate::exit::Exit;
use crate::host::Host;
use crate::model_choice::ensure_model;

pub(crate) async fn serve(host: &Host) -> Result<Exit> {
    let crew = host.crew();
    let mut acp = Acp::stdio()
        .turn_options(host.turn_options(&crew))
        .before_run(move |options, so_far| crew.settle(options, so_far))
        .shutdown(host.interruption.clone());
    if host.flags.says_yes() {
        acp = acp.plan_approver(ApproveAll);
    }
    if host.flags.approve_all {
        acp = acp.approver(Consent::Once);
    }
    acp.serve(|folder| open(folder, host)).await?;
    Ok(Exit::Done)
}

/// The editor's folder takes the place of `-C`.
async fn open(folder: PathBuf, host: &Host) -> Result<Mia> {
    let flags = Flags {
        directory: folder,
        // Already absolute, so that no project can put a file of its own in its place.
        ceiling: host.crew().ceiling,
        ..host.flags.clone()
    };
    let project = Host::new(flags, host.terminal.clone());
    let mia = project.mia().await?;
    if let Some(agent) = &host.flags.agent {
        let first_mode = json!({ "default_agent": agent }).to_string();
        project.reconfigure(&mia, |loader| Ok(loader.json(first_mode)))?;
    }
    let agent = mia.config().default_agent()?.key().to_owned();
    ensure_model(&mia, Some(&agent), &project).await?;
    Ok(mia)
}
