//! What differs between the model APIs. A format is pure: it turns a call into JSON, and JSON
//! events into a reply.

use std::fmt::Debug;

use mia_agents::{ReplyWriter, StopReason};
use reqwest::Url;
use serde_json::Value;

use crate::call::Call;
use crate::transport::Fault;

pub(crate) trait Format: Debug + Send + Sync {
    /// Turns a base URL into the address that streams a reply of `model`.
    fn route(&self, url: &mut Url, model: &str);

    /// The header that carries the key, and what goes before the key in it.
    fn key_header(&self) -> (&'static str, &'static str);

    /// The headers of every request.
    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    fn body(&self, call: &Call) -> Value;

    fn decoder(&self) -> Box<dyn Decoder>;
}

/// Reads the events of one reply.
pub(crate) trait Decoder: Send {
    /// Takes one event that is not an error.
    fn event(&mut self, event: &Value, reply: &mut ReplyWriter) -> Result<(), Fault>;

    /// Whether the server has said why the model stopped. Only usage can still follow.
    fn has_stop_reason(&self) -> bool;

    /// Writes the tool calls, and gives the stop reason and any state to send back later.
    /// `was_closed` says that the stream ended with its end marker.
    fn finish(
        self: Box<Self>,
        was_closed: bool,
        reply: &mut ReplyWriter,
    ) -> Result<(StopReason, Option<Value>), Fault>;
}

/// Appends path segments to a base URL, whether or not it ends in a slash.
pub(crate) fn append<'a>(url: &mut Url, segments: impl IntoIterator<Item = &'a str>) {
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
}

pub(crate) fn path_ends_with(url: &Url, suffix: &str) -> bool {
    url.path().trim_end_matches('/').ends_with(suffix)
}
