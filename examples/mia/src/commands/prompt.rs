//! `mia prompt`.

use clap::Args;
use mia_core::{Mia, Result, Session, StreamId};

use super::limits::Limits;
use crate::exit::Exit;
use crate::host::Host;
use crate::model_choice::ensure_model;
use crate::view;

#[derive(Debug, Args)]
pub(crate) struct PromptArgs {
    /// What to say, or a slash command
    text: String,
    /// Continue this session
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    #[command(flatten)]
    limits: Limits,
}

pub(crate) async fn take_turn(args: PromptArgs, host: &Host) -> Result<Exit> {
    if args.text.trim().is_empty() {
        return Err(crate::bad_usage("the prompt is empty; say what you want"));
    }
    let id = args.session.map(StreamId::new);
    let mia = host.mia().await?;
    let agent = first_agent(&mia, id.as_ref(), host).await?;
    // A slash command needs a session, and may need no model.
    let may_be_command = args.text.trim_start().starts_with('/');
    if !may_be_command {
        ensure_model(&mia, Some(&agent), host).await?;
    }
    let session = open(&mia, id.as_ref(), &agent).await?;
    let mut text = args.text;
    if let Some(output) = host.interruptible(session.command(&text)).await?? {
        view::command::show(&output, &session, host);
        match output.prompt {
            Some(prompt) => text = prompt,
            None => return Ok(Exit::from(&output)),
        }
    }
    if may_be_command {
        ensure_model(&mia, Some(&agent), host).await?;
    }

    let options = host
        .turn_options(&host.crew())
        .with_hook(args.limits.budget().into_hook());
    let turn = session.prompt(text).options(options).start();
    let exit = view::turn::follow(turn, session.id(), host).await?;
    if !host.flags.json {
        let hint = format!("Continue with: mia prompt --session {} TEXT", session.id());
        host.terminal.note(console::style(hint).for_stderr().dim());
    }
    Ok(exit)
}

/// The agent of `--agent`, or else the session's, or else the default one.
pub(crate) async fn first_agent(mia: &Mia, id: Option<&StreamId>, host: &Host) -> Result<String> {
    Ok(match (&host.flags.agent, id) {
        (Some(key), _) => key.clone(),
        (None, Some(id)) => mia.session(id).await?.state().await?.agent,
        (None, None) => mia.config().default_agent()?.key().to_owned(),
    })
}

/// The session with this id, or a new one, with `agent` active.
pub(crate) async fn open(mia: &Mia, id: Option<&StreamId>, agent: &str) -> Result<Session> {
    let Some(id) = id else {
        return mia.new_session().agent(agent).await;
    };
    let session = mia.session(id).await?;
    if session.state().await?.agent != agent {
        session.switch_agent(agent).await?;
    }
    Ok(session)
}
