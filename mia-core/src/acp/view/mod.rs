//! Events, as the updates that an editor draws. Live ones and stored ones take the same way.

mod calls;
mod checklist;

use std::path::PathBuf;

use agent_client_protocol::v1::schema::{self as wire, ContentChunk, SessionUpdate};
use mia_agents::events::{
    MessageAdded, ModelFellBack, ModelReplied, ModelRetrying, ReasoningDelta, TextDelta,
    TextWithdrawn, TurnFailed, TurnStarted,
};
use mia_agents::{Message, Reply, UserMessage};
use mia_pde::RunReport;
use mia_pde::events::RunWarned;
use mia_runtime::{ErrorOccurred, Event, FeedLagged, StreamId, text};
use serde::Deserialize;

use super::editor::Editor;
use super::markdown::fenced;
use calls::Calls;
pub(super) use calls::new_id as new_call_id;
use checklist::Checklist;

/// The drawing of one prompt's work, or of one session's past.
pub(super) struct View {
    pub(super) calls: Calls,
    editor: Editor,
    /// Only this stream's words are shown. Of subagents and tasks, the calls are.
    session: StreamId,
    checklist: Checklist,
    /// What has been streamed of the reply in progress.
    streamed: Reply,
    /// Deltas were lost, so replies are shown when they are whole.
    has_lagged: bool,
    /// An editor joins chunks that follow each other, so the next message needs a break.
    ends_in_text: bool,
}

impl View {
    pub(super) fn new(editor: Editor, session: StreamId, cwd: PathBuf) -> Self {
        Self {
            calls: Calls::new(editor.clone(), cwd),
            checklist: Checklist::new(editor.clone()),
            editor,
            session,
            streamed: Reply::default(),
            has_lagged: false,
            ends_in_text: false,
        }
    }

    pub(super) fn draw(&mut self, event: &Event) {
        if self.calls.draw(event) {
            self.ends_in_text = false;
        }
        self.checklist.draw(event, &self.session);
        self.has_lagged |= event.is::<FeedLagged>();
        if let Some(warning) = warning(event) {
            self.warn(&warning);
        } else if *event.stream() == self.session {
            self.draw_reply(event);
        }
    }

    pub(super) fn replay(mut self, events: &[Event]) {
        for event in events {
            if let Some(TurnStarted { input, .. }) = event.get() {
                self.calls.abandon();
                input.into_iter().for_each(|input| self.quote_user(input));
            } else if let Some(MessageAdded { message, .. }) = event.get() {
                match message {
                    Message::User(message) => self.quote_user(message),
                    Message::Assistant(reply) => self.say(&reply.text),
                    Message::Tool(_) => {}
                }
            } else if let Some(TurnFailed { error, .. }) = event.get() {
                self.say(&fenced("", &text::printable(error.message())));
            } else if warning(event).is_none() {
                self.draw(event);
            }
        }
        self.finish();
    }

    /// Shows the plan of a run that is about to go on.
    pub(super) fn show_run(&mut self, report: &RunReport) {
        self.checklist.show_run(report);
    }

    /// Leaves nothing spinning.
    pub(super) fn finish(&mut self) {
        self.calls.abandon();
        self.checklist.flush();
    }

    /// Says that another view may have left the editor in the middle of a text.
    pub(super) fn follow_text(&mut self) {
        self.ends_in_text = true;
    }

    /// A whole message of the agent's, in Markdown.
    pub(super) fn say(&mut self, markdown: &str) {
        if !markdown.is_empty() {
            let space = if self.ends_in_text { "\n\n" } else { "" };
            self.go_on_saying(&format!("{space}{markdown}"));
        }
    }

    pub(super) fn warn(&mut self, warning: &str) {
        let warning = text::printable(warning);
        if self.editor.shows_notices {
            let notice = wire::Notice::new(wire::NoticeSeverity::Warning, warning);
            return self.editor.update(SessionUpdate::Notice(notice));
        }
        self.say(&format!("{}\n\n", fenced("", &warning)));
        self.ends_in_text = false;
    }

    fn draw_reply(&mut self, event: &Event) {
        #[cfg(feature = "governance")]
        if let Some(readings) = event.get::<mia_governance::events::UnifierRead>() {
            self.say(&fenced("", &readings.to_string()));
        }
        if let Some(delta) = event.get::<TextDelta>().filter(|_| !self.has_lagged) {
            self.stream_text(&delta.text);
        } else if let Some(delta) = event.get::<ReasoningDelta>().filter(|_| !self.has_lagged) {
            self.stream_reasoning(&delta.text);
        } else if event.is::<TextWithdrawn>() {
            if !std::mem::take(&mut self.streamed).text.is_empty() {
                self.say("*That reply broke off, and does not count.*");
            }
        } else if let Some(ModelReplied { reply, .. }) = event.get() {
            if let Some(rest) = reply.reasoning.strip_prefix(&self.streamed.reasoning) {
                self.stream_reasoning(rest);
            }
            match reply.text.strip_prefix(&self.streamed.text) {
                Some(rest) => self.stream_text(rest),
                None => self.say(&reply.text),
            }
            self.streamed = Reply::default();
        }
    }

    fn stream_text(&mut self, more: &str) {
        if self.streamed.text.is_empty() {
            self.say(more);
        } else if !more.is_empty() {
            self.go_on_saying(more);
        }
        self.streamed.text.push_str(more);
    }

    fn stream_reasoning(&mut self, more: &str) {
        if !more.is_empty() {
            self.streamed.reasoning.push_str(more);
            self.ends_in_text = false;
            let chunk = ContentChunk::new(more.into());
            self.editor.update(SessionUpdate::AgentThoughtChunk(chunk));
        }
    }

    fn go_on_saying(&mut self, more: &str) {
        self.ends_in_text = true;
        let chunk = ContentChunk::new(more.into());
        self.editor.update(SessionUpdate::AgentMessageChunk(chunk));
    }

    fn quote_user(&mut self, message: UserMessage) {
        if message.synthetic {
            return;
        }
        self.ends_in_text = false;
        let images = message.attachments.into_iter().filter(|it| it.is_image());
        let images = images.map(|it| wire::ImageContent::new(it.base64, it.media_type));
        for block in
            std::iter::once(message.text.into()).chain(images.map(wire::ContentBlock::Image))
        {
            let chunk = ContentChunk::new(block);
            self.editor.update(SessionUpdate::UserMessageChunk(chunk));
        }
    }
}

/// Trouble that does not end the work.
fn warning(event: &Event) -> Option<String> {
    if let Some(retrying) = event.get::<ModelRetrying>() {
        let seconds = retrying.delay_ms as f64 / 1000.0;
        Some(format!("retrying in {seconds:.1} s: {}", retrying.error))
    } else if let Some(fell) = event.get::<ModelFellBack>() {
        let (from, to) = (fell.from, fell.to);
        Some(format!("{to} takes over from {from}: {}", fell.error))
    } else if let Some(RunWarned { warning, .. }) = event.get() {
        Some(warning.to_string())
    } else if let Some(ErrorOccurred { error, .. }) = event.get() {
        Some(error.to_string())
    } else {
        let noticed: Noticed = serde_json::from_str(event.data()).ok()?;
        Some(noticed.notice).filter(|notice| !notice.is_empty())
    }
}

/// An event of any feature that has a remark for the user, as the gate's have.
#[derive(Deserialize)]
struct Noticed {
    notice: String,
}
