//! Telling a session of work that was done outside its turns.

use mia_errors::Result;
use mia_runtime::EventSink;

use super::{Advance, Session};
use crate::context::{interrupted_before_start, interrupted_midway};
use crate::events::{MessageAdded, ToolFinished};
use crate::{Message, Reply, ToolResult};

impl Session {
    /// Adds a request and its answer to the history, for work such as a run. Later turns then know
    /// of it.
    pub async fn add_exchange(&self, request: &str, answer: &str) -> Result<()> {
        let adding = async {
            let (journal, mut transcript) = self.take(EventSink::none()).await?;
            // No message may come between a call that a crash left open and its result.
            let left_open = [
                (transcript.calls_in_flight(), interrupted_midway()),
                (transcript.delegating_calls(), interrupted_midway()),
                (transcript.waiting_calls(), interrupted_before_start()),
            ];
            for (calls, error) in left_open {
                for call in calls {
                    let finished = ToolFinished {
                        result: ToolResult::new(&call, error.clone()),
                        label: call.label(),
                    };
                    journal.record(&finished);
                    finished.apply(&mut transcript);
                }
            }
            let answer = Message::Assistant(Reply::new(answer));
            for message in [Message::user(request), answer] {
                let added = MessageAdded { message };
                journal.record(&added);
                added.apply(&mut transcript);
            }
            self.put_back(&journal, transcript).await
        };
        self.agents.reported(adding.await)
    }
}
