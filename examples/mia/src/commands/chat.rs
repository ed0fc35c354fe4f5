//! `mia chat`.

use clap::Args;
use mia_core::{Mia, NamedError, Result, StreamId, names};

use super::prompt::{first_agent, open};
use crate::chat::{self, Options};
use crate::exit::Exit;
use crate::host::Host;

#[derive(Debug, Args)]
pub(crate) struct ChatArgs {
    /// Plan each request, and run the plan once it is approved
    #[arg(long)]
    pde: bool,
    /// Continue this session, from `mia sessions`
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Continue the session that began last
    #[arg(short = 'c', long = "continue", conflicts_with = "session")]
    latest: bool,
}

pub(crate) async fn start(args: ChatArgs, host: &Host) -> Result<Exit> {
    let mia = host.mia().await?;
    let id = match args.latest {
        true => Some(latest(&mia).await?),
        false => args.session.map(StreamId::new),
    };
    let agent = first_agent(&mia, id.as_ref(), host).await?;
    let options = Options {
        pde: args.pde,
        is_resumed: id.is_some(),
    };
    let session = open(&mia, id.as_ref(), &agent).await?;
    chat::converse(host, &mia, session, options).await
}

async fn latest(mia: &Mia) -> Result<StreamId> {
    let newest = mia.agents().session_summaries().await?.into_iter().next();
    newest.map(|session| session.session_id).ok_or_else(|| {
        let message = "this project has no session to continue; start one with: mia chat";
        NamedError::new(names::session::NOT_FOUND, message)
    })
}
