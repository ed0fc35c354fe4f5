//! `mia classify`.

use clap::Args;
use mia_core::runtime::text;
use mia_core::{Mia, Result};

use crate::exit::Exit;
use crate::host::Host;

#[derive(Debug, Args)]
pub(crate) struct ClassifyArgs {
    /// A request, in plain words
    text: String,
}

/// It answers a question about the gate, and so succeeds whatever the answer is.
pub(crate) async fn show(args: ClassifyArgs, host: &Host) -> Result<Exit> {
    if args.text.trim().is_empty() {
        return Err(crate::bad_usage("the request is empty; say what you want"));
    }
    let decision = host.mia().await?.governance().classify(&args.text).await?;
    if host.flags.json {
        host.terminal.json(&decision);
        return Ok(Exit::Done);
    }
    host.terminal.line(text::one_line(&decision.to_string()));
    if let Some(notice) = &decision.notice {
        host.terminal.line(text::one_line(notice));
    }
    Ok(Exit::Done)
}

/// Tells the user what the gate says of a run's request. The executor asks the gate too, but only
/// after a model was chosen, and perhaps downloaded.
pub(crate) async fn admit(request: &str, mia: &Mia, host: &Host) -> Result<()> {
    let governor = mia.governance();
    if governor.is_on() {
        let decision = governor.classify(request).await?;
        decision.check()?;
        if let Some(notice) = &decision.notice {
            host.terminal.note(text::one_line(notice));
        }
    }
    Ok(())
}
