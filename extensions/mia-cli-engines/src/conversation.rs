//! What a program must be told: the new messages if it has the session, or else the whole history.

use mia_agents::{Attachment, Context, History, Message, ModelRequest, ReplyWriter};
use serde_json::{Value, json};

use crate::program::Program;
use crate::text_of;

/// A session of the program's own.
pub(crate) struct Resumable<'a> {
    pub(crate) id: &'a str,
    /// How many of our messages it already holds.
    pub(crate) known: usize,
}

impl<'a> Resumable<'a> {
    /// The session behind the program's latest reply. A fork of ours does not take it over, since
    /// the two would then write into one.
    pub(crate) fn find(program: &Program, history: &'a History, cx: &Context) -> Option<Self> {
        let mut newest_first = history.iter().enumerate().rev();
        let (index, state) = newest_first.find_map(|(index, message)| match message {
            Message::Assistant(reply) => Some((index, reply.provider_state.get(program.name)?)),
            _ => None,
        })?;
        let (id, known) = (text_of(&state["sessionId"]), index + 1);
        let is_ours = state["owner"] == cx.session_id().as_str();
        (is_ours && !id.is_empty() && known < history.len()).then_some(Self { id, known })
    }
}

pub(crate) fn remember(program: &Program, id: &str, reply: &mut ReplyWriter, cx: &Context) {
    let state = json!({"sessionId": id, "owner": cx.session_id()});
    reply.provider_state(program.name, state);
}

pub(crate) struct Prompt<'a> {
    pub(crate) text: String,
    pub(crate) attachments: Vec<&'a Attachment>,
}

impl<'a> Prompt<'a> {
    /// The messages after the first `known`, as one.
    pub(crate) fn after(known: usize, history: &'a History) -> Self {
        let unseen: Vec<_> = history.iter().skip(known).collect();
        let last_other = unseen
            .iter()
            .rposition(|message| !matches!(message, Message::User(_)));
        let (earlier, new) = unseen.split_at(last_other.map_or(0, |index| index + 1));
        let words: Vec<_> = new.iter().map(|message| message.text()).collect();
        let mut text = words.join("\n\n");
        if text.trim().is_empty() {
            text = "Go on.".into();
        }
        if !earlier.is_empty() {
            let record: Vec<_> = earlier
                .iter()
                .map(|message| retold(message).to_string())
                .collect();
            text = format!(
                "This happened earlier in our conversation, one JSON object for each message. \
                 Its tool calls have already been made.\n{}\n\nNow:\n{text}",
                record.join("\n")
            );
        }
        // Both programs would take it for a command of their own, such as `/clear`.
        if text.trim_start().starts_with(['/', '$', '!']) {
            text.insert_str(0, "Message:\n");
        }
        let attachments = unseen.iter().copied().flat_map(|message| match message {
            Message::User(message) => message.attachments.as_slice(),
            Message::Tool(result) => result.attachments.as_slice(),
            Message::Assistant(_) => &[],
        });
        Self {
            text,
            attachments: attachments.collect(),
        }
    }
}

/// As JSON, so that a tool's output cannot pose as a message from the user.
fn retold(message: &Message) -> Value {
    match message {
        Message::User(message) => json!({"user": message.text}),
        Message::Assistant(reply) if reply.tool_calls.is_empty() => {
            json!({"assistant": reply.text})
        }
        Message::Assistant(reply) => json!({"assistant": reply.text, "calls": reply.tool_calls}),
        Message::Tool(result) => json!({"resultOf": result.call_id, "text": result.text}),
    }
}

/// The system prompt, with the output schema in words unless the program enforces it.
pub(crate) fn instructions(request: &ModelRequest, is_schema_enforced: bool) -> String {
    let system = match request.system.trim() {
        "" => "Do what the user asks.",
        system => system,
    };
    match request
        .output_schema
        .as_ref()
        .filter(|_| !is_schema_enforced)
    {
        Some(schema) => {
            format!("{system}\n\nAnswer with JSON alone, fitting this JSON Schema: {schema}")
        }
        None => system.to_owned(),
    }
}
