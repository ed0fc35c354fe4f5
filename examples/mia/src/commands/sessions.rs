//! `mia sessions`.

use mia_core::runtime::support::now_in_millis;
use mia_core::{Result, SessionSummary};

use crate::exit::Exit;
use crate::host::Host;
use crate::terminal::brief;

pub(crate) async fn list(host: &Host) -> Result<Exit> {
    let sessions = host.mia().await?.agents().session_summaries().await?;
    if host.flags.json {
        host.terminal.json(&sessions);
        return Ok(Exit::Done);
    }
    if sessions.is_empty() {
        host.terminal
            .note("This project has no sessions yet. Start one with: mia chat");
    }
    for session in sessions.iter().rev() {
        let head = format!("{}  {:>11}  ", session.session_id, age(session));
        let room = host.terminal.result_width().saturating_sub(head.len());
        host.terminal.line(head + &title(session, room.max(20)));
    }
    Ok(Exit::Done)
}

pub(crate) fn title(session: &SessionSummary, width: usize) -> String {
    brief(session.title.as_deref().unwrap_or("(empty)"), width)
}

/// `5 min ago`.
pub(crate) fn age(session: &SessionSummary) -> String {
    match now_in_millis().saturating_sub(session.created_at) / 60_000 {
        0 => "just now".to_owned(),
        minutes @ 1..120 => format!("{minutes} min ago"),
        minutes @ 120..2880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} d ago", minutes / 1440),
    }
}
