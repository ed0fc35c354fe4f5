//! A history in the shape that every provider accepts, whichever of them wrote it: it starts with
//! the user, no text is empty, the user's messages in a row are one, and call ids are unique.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use mia_agents::{Attachment, Message, Reply, ToolCall, ToolResult};
use serde_json::{Map, Value};

use crate::call::Call;

/// OpenAI's limit, which is the lowest.
const LONGEST_ID: usize = 40;
const LONGEST_NAME: usize = 64;

pub(crate) enum Turn<'a> {
    User(UserTurn<'a>),
    Model(ModelTurn<'a>),
}

/// All that comes between two replies. The results go first.
#[derive(Default)]
pub(crate) struct UserTurn<'a> {
    pub(crate) results: Vec<Outcome<'a>>,
    pub(crate) parts: Vec<Part<'a>>,
}

pub(crate) struct ModelTurn<'a> {
    pub(crate) reply: &'a Reply,
    pub(crate) text: Option<&'a str>,
    pub(crate) calls: Vec<Invocation<'a>>,
    /// What this provider left in the reply, or `null`.
    pub(crate) state: &'a Value,
}

pub(crate) enum Part<'a> {
    Text(Cow<'a, str>),
    File(&'a Attachment),
}

pub(crate) struct Invocation<'a> {
    pub(crate) id: String,
    pub(crate) name: String,
    /// Always an object.
    pub(crate) arguments: Cow<'a, Value>,
}

pub(crate) struct Outcome<'a> {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) text: String,
    pub(crate) files: Vec<&'a Attachment>,
    pub(crate) failed: bool,
}

pub(crate) fn turns(call: &Call) -> Vec<Turn<'_>> {
    let mut turns = Vec::new();
    let mut ids = Ids::default();
    let mut user = UserTurn::default();
    for message in call.request.messages.iter() {
        match message {
            Message::User(message) => {
                user.parts
                    .extend(message.attachments.iter().map(|file| part(file, call)));
                user.parts
                    .extend(unless_blank(&message.text).map(|text| Part::Text(text.into())));
            }
            Message::Tool(result) => match ids.open.remove(result.call_id.as_str()) {
                Some(id) => user.results.push(outcome(result, id, call)),
                None => {
                    let text = format!("Result of {}:\n{}", result.name, result.text);
                    user.parts.push(Part::Text(text.into()));
                }
            },
            Message::Assistant(reply) => {
                let text = unless_blank(&reply.text);
                if text.is_none() && reply.tool_calls.is_empty() {
                    continue;
                }
                turns.push(std::mem::take(&mut user).filled());
                let is_own = reply
                    .model
                    .as_ref()
                    .map(|model| model.provider() == call.provider());
                ids.open.clear();
                let calls = reply.tool_calls.iter();
                let calls = calls.map(|made| invocation(made, ids.assign(&made.id, is_own)));
                turns.push(Turn::Model(ModelTurn {
                    reply,
                    text,
                    calls: calls.collect(),
                    state: call.state(reply),
                }));
            }
        }
    }
    turns.push(user.filled());
    turns
}

impl<'a> UserTurn<'a> {
    fn filled(mut self) -> Turn<'a> {
        if self.results.is_empty() && self.parts.is_empty() {
            self.parts.push(Part::Text("(no message)".into()));
        }
        Turn::User(self)
    }

    /// The parts, after the files of the results: for a format whose results are text alone.
    pub(crate) fn parts_with_result_files(self) -> Vec<Part<'a>> {
        let mut parts = Vec::new();
        for result in self
            .results
            .iter()
            .filter(|result| !result.files.is_empty())
        {
            parts.push(Part::Text(
                format!("Attached to the result of {}:", result.name).into(),
            ));
            parts.extend(result.files.iter().copied().map(Part::File));
        }
        parts.extend(self.parts);
        parts
    }
}

fn unless_blank(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.trim().is_empty())
}

fn part<'a>(file: &'a Attachment, call: &Call) -> Part<'a> {
    if call.takes(file) {
        Part::File(file)
    } else {
        Part::Text(left_out(file).into())
    }
}

fn left_out(file: &Attachment) -> String {
    format!(
        "[An attachment ({}) is left out: this model cannot take it.]",
        file.media_type
    )
}

fn outcome<'a>(result: &'a ToolResult, id: String, call: &Call) -> Outcome<'a> {
    let (files, others): (Vec<_>, Vec<_>) =
        result.attachments.iter().partition(|file| call.takes(file));
    let mut text = unless_blank(&result.text)
        .unwrap_or("(no output)")
        .to_owned();
    text.extend(
        others
            .into_iter()
            .map(|file| format!("\n{}", left_out(file))),
    );
    Outcome {
        id,
        name: portable_name(&result.name),
        text,
        files,
        failed: result.error.is_some(),
    }
}

fn invocation(call: &ToolCall, id: String) -> Invocation<'_> {
    let arguments = match &call.arguments {
        object @ Value::Object(_) => Cow::Borrowed(object),
        // Servers refuse a history with broken arguments. The result says what was wrong.
        _ => Cow::Owned(Map::new().into()),
    };
    Invocation {
        id,
        name: portable_name(&call.name),
        arguments,
    }
}

fn is_portable(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

/// A model can call a tool by any name, and providers check the names in a history too.
fn portable_name(name: &str) -> String {
    if name.is_empty() {
        return "unnamed".to_owned();
    }
    let letters = name.chars().map(|c| if is_portable(c) { c } else { '_' });
    letters.take(LONGEST_NAME).collect()
}

#[derive(Default)]
struct Ids<'a> {
    used: HashSet<String>,
    /// The calls that wait for a result: their ids in the history, and on the wire.
    open: HashMap<&'a str, String>,
    made: usize,
}

impl<'a> Ids<'a> {
    /// `is_own` says whether this provider made the call, where that is known.
    fn assign(&mut self, id: &'a str, is_own: Option<bool>) -> String {
        let fits = is_own.unwrap_or_else(|| id.len() <= LONGEST_ID && id.chars().all(is_portable));
        let mut assigned = if fits { id.to_owned() } else { String::new() };
        while assigned.is_empty() || !self.used.insert(assigned.clone()) {
            // Nine letters and digits, the only form that Mistral takes.
            self.made += 1;
            assigned = format!("call{:05}", self.made);
        }
        self.open.insert(id, assigned.clone());
        assigned
    }
}
