//! Sessions as a list shows them.

use std::path::PathBuf;

use mia_errors::{Result, names};
use mia_runtime::{Event, StreamId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::events::{MessageAdded, TurnStarted};
use crate::message::title;
use crate::{Agents, Message};

/// The first prompt is nearly always the second event.
const EVENTS_READ_AT_ONCE: usize = 4;

/// A session in a list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SessionSummary {
    /// The session's id.
    pub session_id: StreamId,
    /// Its `title` note, or else the start of its first prompt: one line of at most 100
    /// characters, none of which a terminal would obey. Absent while it has neither.
    pub title: Option<String>,
    /// Its working directory.
    pub cwd: PathBuf,
    /// When it began, in milliseconds since the Unix epoch.
    pub created_at: u64,
}

impl Agents {
    /// The sessions that a user can return to, newest first: not those of subagents or of a run's tasks.
    pub async fn session_summaries(&self) -> Result<Vec<SessionSummary>> {
        let mut summaries = Vec::new();
        for created in self.sessions().await?.into_iter().rev() {
            if created.parent.is_some() {
                continue;
            }
            let title = match created.metadata.get("title").and_then(Value::as_str) {
                Some(given) => Some(title(given)),
                None => self.first_prompt(&created.session_id).await?,
            };
            summaries.push(SessionSummary {
                session_id: created.session_id,
                title,
                cwd: created.cwd,
                created_at: created.created_at,
            });
        }
        Ok(summaries)
    }

    async fn first_prompt(&self, id: &StreamId) -> Result<Option<String>> {
        let (store, scope) = (self.log().store(), self.log().scope());
        let mut after_seq = 1;
        loop {
            let page = match store.read(scope, id, after_seq, EVENTS_READ_AT_ONCE).await {
                Ok(page) => page,
                Err(error) if error.name() == names::store::CORRUPTED => return Ok(None),
                Err(error) => return Err(self.report(error)),
            };
            if let Some(title) = page.iter().find_map(title_from) {
                return Ok(Some(title));
            }
            match page.last().and_then(Event::seq) {
                Some(last) => after_seq = last,
                None => return Ok(None),
            }
        }
    }
}

fn title_from(event: &Event) -> Option<String> {
    let said = match event.get::<MessageAdded>() {
        Some(MessageAdded {
            message: Message::User(copied),
        }) => copied,
        _ => event.get::<TurnStarted>()?.input?,
    };
    Some(title(&said.text)).filter(|title| !title.is_empty())
}
