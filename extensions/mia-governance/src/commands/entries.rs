//! `/lazy verify`, `/lazy risk` and `/lazy behavior`.

use mia_agents::{CommandOutput, Session};
use mia_errors::Result;
use serde_json::json;

use super::first_word;
use crate::state::as_kept;
use crate::{CheckOutcome, ManualEntry};

pub(super) async fn add(kind: &str, text: &str, session: &Session) -> Result<CommandOutput> {
    let text = as_kept(session.agents(), text);
    let entry = match kind {
        "risk" => ManualEntry::Risk { text },
        "behavior" => ManualEntry::Behavior { text },
        _ => verification(&text),
    };
    let output = CommandOutput::new(format!("Added to the close report: {entry}"));
    let output = output.with_data(json!(entry));
    super::stages::change(session, |work| {
        work.reopen();
        work.entries.push(entry);
    })
    .await?;
    Ok(output)
}

fn verification(text: &str) -> ManualEntry {
    let (word, note) = first_word(text);
    let (outcome, text) = match word.trim_end_matches([':', ',', '.']) {
        "pass" | "passed" | "ok" => (CheckOutcome::Passed, note),
        "fail" | "failed" => (CheckOutcome::Failed, note),
        "pending" => (CheckOutcome::Unknown, note),
        _ => (CheckOutcome::Unknown, text),
    };
    ManualEntry::Verification {
        outcome,
        text: text.to_owned(),
    }
}
