//! Which messages stay. The work grows with what is kept, not with the history.

use crate::{Attachment, History, Message, ModelRequest};

/// Code and JSON run to about three bytes a token. Guessing high only prunes a little early.
pub(super) const BYTES_PER_TOKEN: usize = 3;
const TOKENS_PER_ATTACHMENT: u64 = 1500;

/// The first message, then the request being worked on if it is older than `start`, then
/// everything from `start` on.
#[derive(Clone, Copy)]
pub(super) struct Window {
    request: Option<usize>,
    start: usize,
}

impl Window {
    /// `None` when nothing needs to go, or can.
    pub(super) fn fitting(
        request: &ModelRequest,
        max_messages: usize,
        max_tokens: Option<u64>,
    ) -> Option<Self> {
        let messages = &request.messages;
        let by_count = start_by_count(messages.len(), max_messages);
        let wanted = match max_tokens {
            Some(allowance) => start_by_tokens(request, allowance, by_count),
            None => by_count,
        };
        Self::starting_near(messages, wanted)
    }

    pub(super) fn starting_near(messages: &History, wanted: usize) -> Option<Self> {
        if wanted <= 1 {
            return None;
        }
        // A result cannot open the window. The newest call stays with its results even if too big.
        let opens_well = |index: &usize| !matches!(messages.get(*index), Some(Message::Tool(_)));
        let start = (wanted..messages.len())
            .find(opens_well)
            .or_else(|| (1..wanted.min(messages.len())).rfind(opens_well))?;
        let is_user = |index: &usize| matches!(messages.get(*index), Some(Message::User(it)) if !it.synthetic);
        let request = (1..messages.len())
            .rfind(is_user)
            .filter(|index| *index < start);
        Some(Self { request, start })
    }

    pub(super) fn start(&self) -> usize {
        self.start
    }

    pub(super) fn apply(&self, messages: &History) -> History {
        let first = matches!(messages.get(0), Some(Message::User(_))).then_some(0);
        let kept = first
            .into_iter()
            .chain(self.request)
            .chain(self.start..messages.len());
        messages.select(kept)
    }
}

/// The start moves in strides, so that successive requests share a prefix and providers' prompt
/// caches keep hitting.
fn start_by_count(length: usize, max_messages: usize) -> usize {
    if length <= max_messages {
        return 0;
    }
    let room = max_messages.saturating_sub(2).max(1);
    (length - room).next_multiple_of((room / 4).max(1))
}

fn start_by_tokens(request: &ModelRequest, allowance: u64, earliest: usize) -> usize {
    let messages = &request.messages;
    let mut used = fixed_tokens(request) + messages.get(0).map_or(0, message_tokens);
    for (index, message) in messages.iter().enumerate().skip(earliest.max(1)).rev() {
        used += message_tokens(message);
        if used > allowance {
            return index + 1;
        }
    }
    earliest
}

/// About how many tokens a request has.
pub(crate) fn estimate_tokens(request: &ModelRequest) -> u64 {
    fixed_tokens(request) + request.messages.iter().map(message_tokens).sum::<u64>()
}

fn fixed_tokens(request: &ModelRequest) -> u64 {
    let tools = request
        .tools
        .iter()
        .map(|tool| tool.description.len() + json_bytes(&tool.schema));
    tokens(request.system.len() + tools.sum::<usize>())
}

fn message_tokens(message: &Message) -> u64 {
    let attached = |attachments: &[Attachment]| attachments.len() as u64 * TOKENS_PER_ATTACHMENT;
    let extra = match message {
        Message::User(message) => attached(&message.attachments),
        Message::Tool(result) => attached(&result.attachments),
        Message::Assistant(reply) => tokens(
            reply
                .tool_calls
                .iter()
                .map(|call| json_bytes(&call.arguments))
                .sum(),
        ),
    };
    4 + tokens(message.text().len()) + extra
}

fn json_bytes(value: &serde_json::Value) -> usize {
    use serde_json::Value;
    match value {
        Value::String(text) => text.len() + 2,
        Value::Array(items) => items.iter().map(json_bytes).sum(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| key.len() + 4 + json_bytes(value))
            .sum(),
        _ => 4,
    }
}

fn tokens(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}
