//! What a slash command gave.

use mia_core::{CommandOutput, Session};
use serde_json::json;

use super::prose::wrap;
use crate::host::Host;

pub(crate) fn show(output: &CommandOutput, session: &Session, host: &Host) {
    let terminal = &host.terminal;
    if host.flags.json {
        terminal.json(&json!({
            "type": "command.finished",
            "sessionId": session.id(),
            "text": output.text,
            "data": output.data,
        }));
    } else if !output.text.is_empty() {
        match output.prompt {
            // The result is the answer that follows.
            Some(_) => terminal.note(wrap(&output.text, terminal.width())),
            None => terminal.line(wrap(&output.text, terminal.result_width())),
        }
    }
}
