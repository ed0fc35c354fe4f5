//! What is said in a session, in a form that belongs to no provider.

mod diff;
mod history;
mod label;
mod reply;
mod tool_call;
mod usage;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use diff::{Diff, Hunk};
pub use history::History;
pub(crate) use label::title;
pub use label::{CallLabel, ToolKind};
pub use reply::{Reply, StopReason};
pub use tool_call::{ToolCall, ToolResult};
pub use usage::{Price, Usage};

/// One entry of a session's history.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Message {
    /// From the user, or from a hook that speaks for the host.
    User(UserMessage),
    /// From the model.
    Assistant(Reply),
    /// The result of one of the calls in the reply before it.
    Tool(ToolResult),
}

impl Message {
    /// A user message of plain text.
    pub fn user(text: impl Into<String>) -> Self {
        Self::User(UserMessage::new(text))
    }

    /// The message's text, without reasoning, calls or attachments.
    pub fn text(&self) -> &str {
        match self {
            Self::User(message) => &message.text,
            Self::Assistant(reply) => &reply.text,
            Self::Tool(result) => &result.text,
        }
    }
}

/// What the user says in a turn. Any string converts into one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct UserMessage {
    /// The words.
    pub text: String,
    /// Images and documents that go with them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// Set when the user did not write it: a hook's message, or a subagent's report.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub synthetic: bool,
    /// The keys of the agents that it names with `@`. A turn fills this in from the text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mentions: Vec<String>,
}

impl UserMessage {
    /// A message of plain text.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            ..Self::default()
        }
    }

    /// Says that the user did not write it, so that no `@` in it is a mention.
    #[must_use]
    pub fn synthetic(mut self) -> Self {
        self.synthetic = true;
        self
    }

    /// Adds an image or a document.
    #[must_use]
    pub fn with_attachment(mut self, attachment: Attachment) -> Self {
        self.attachments.push(attachment);
        self
    }
}

impl<T: Into<String>> From<T> for UserMessage {
    fn from(text: T) -> Self {
        Self::new(text)
    }
}

/// An image or a document.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Attachment {
    /// Such as `image/png` or `application/pdf`.
    pub media_type: String,
    /// The content in standard base64, which is how every provider takes it.
    pub base64: String,
}

impl Attachment {
    /// An attachment from its bytes.
    pub fn new(media_type: impl Into<String>, bytes: &[u8]) -> Self {
        use base64::Engine as _;
        Self::from_base64(media_type, base64::prelude::BASE64_STANDARD.encode(bytes))
    }

    /// An attachment whose content is already in base64.
    pub fn from_base64(media_type: impl Into<String>, base64: impl Into<String>) -> Self {
        Self {
            media_type: media_type.into(),
            base64: base64.into(),
        }
    }

    /// Whether the media type is an image's.
    pub fn is_image(&self) -> bool {
        self.media_type.starts_with("image/")
    }
}

impl std::fmt::Debug for Attachment {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (media_type, length) = (&self.media_type, self.base64.len());
        write!(f, "Attachment({media_type}, {length} base64 characters)")
    }
}
