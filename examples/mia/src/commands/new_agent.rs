//! `mia agents new`.

use std::path::{Path, PathBuf};

use clap::Args;
use mia_core::runtime::text;
use mia_core::{NamedError, Result, names};
use serde_json::json;

use crate::exit::Exit;
use crate::host::Host;
use crate::model_choice::ensure_model;

#[derive(Debug, Args)]
pub(crate) struct NewAgentArgs {
    /// What the agent is for, in a sentence
    description: String,
    /// The JSON or JSONC config to save it in, instead of the project's mia-code.json
    #[arg(long, value_name = "FILE")]
    into: Option<PathBuf>,
}

pub(crate) async fn draft(args: NewAgentArgs, host: &Host) -> Result<Exit> {
    if args.description.trim().is_empty() {
        return Err(crate::bad_usage(
            "the description is empty; say what the agent is for",
        ));
    }
    let mia = host.mia().await?;
    let config = mia.config();
    let file =
        (args.into.as_ref()).map_or_else(|| project_config(config.root()), |it| host.path(it));
    let author = match &host.flags.agent {
        Some(key) => key,
        None => config.default_agent()?.key(),
    };
    ensure_model(&mia, Some(author), host).await?;
    let cx = mia
        .agents()
        .context(author, host.turn_options(&host.crew()))?;
    let draft = cx.draft_agent(&args.description).await?;

    let (key, place) = (draft.key(), file.display().to_string());
    if host.flags.json {
        host.terminal
            .json(&json!({"key": key, "agent": draft.entry(), "file": place}));
    } else {
        let shown = format!("{:#}", json!({"agent": {key: draft.entry()}}));
        host.terminal.line(text::printable(&shown));
    }
    let place = text::one_line(&place);
    let question = format!("Save `{key}` in {place}?");
    if !host.flags.says_yes() && !host.interruptible(host.terminal.confirm(&question)).await? {
        let message = "the agent was not saved; confirm it at a terminal, or pass --yes";
        return Err(NamedError::new(names::agent::NOT_APPROVED, message));
    }
    draft.save(&file)?;
    host.terminal.note(format!("Saved `{key}` in {place}."));
    Ok(Exit::Done)
}

/// The one that the project has, or else the one to create.
fn project_config(root: &Path) -> PathBuf {
    let with_comments = root.join("mia-code.jsonc");
    match with_comments.exists() {
        true => with_comments,
        false => root.join("mia-code.json"),
    }
}
