//! Puts tool calls together from their fragments. Servers leave out, blank or repeat each of `id`,
//! `index` and `name`, so no one of them is trusted alone.

use mia_agents::{ReplyWriter, ToolCall};
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::json::Lenient;
use crate::transport::Fault;

const MOST_CALLS: usize = 1024;

#[derive(Default)]
pub(super) struct Calls(Vec<Partial>);

#[derive(Default)]
struct Partial {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    /// Where Gemini's compatible endpoint puts its signature.
    extra_content: Value,
    /// It began as the last call's name again, and is a call only if arguments follow.
    is_echo: bool,
}

impl Calls {
    pub(super) fn add(&mut self, fragment: &Value) -> Result<(), Fault> {
        let piece = Partial::read(fragment);
        match self.owner_of(&piece) {
            Some(call) => call.extend(piece),
            None if piece.is_blank() => {}
            None => {
                let repeats = |last: &Partial| last.name == piece.name && last.index == piece.index;
                let is_echo = piece.is_name_alone() && self.0.last().is_some_and(repeats);
                self.0.push(Partial { is_echo, ..piece });
            }
        }
        if self.0.len() > MOST_CALLS {
            return Err(Fault::TooLarge(format!(
                "over {MOST_CALLS} tool calls in one reply"
            )));
        }
        Ok(())
    }

    /// The call that `piece` continues, if it does not start one.
    fn owner_of(&mut self, piece: &Partial) -> Option<&mut Partial> {
        let last_where = |test: &dyn Fn(&Partial) -> bool| self.0.iter().rposition(test);
        let has_id = |call: &Partial| !piece.id.is_empty() && call.id == piece.id;
        let has_index = |call: &Partial| piece.index.is_none() || call.index == piece.index;
        let is_anonymous = piece.name.is_empty() && piece.id.is_empty();
        let position = last_where(&|call| has_id(call) && has_index(call))
            .or_else(|| last_where(&|call| has_id(call) && piece.name.is_empty()))
            .or_else(|| last_where(&has_index))
            .or_else(|| last_where(&|call| is_anonymous && !call.is_whole()))?;
        self.0
            .get_mut(position)
            .filter(|call| !call.is_followed_by(piece))
    }

    pub(super) fn drop_echoes(&mut self) {
        self.0
            .retain(|call| !(call.is_echo && call.arguments.is_empty()));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn are_whole(&self) -> bool {
        self.0.iter().all(Partial::is_whole)
    }

    pub(super) fn extra_content(&self) -> Option<Value> {
        let extras = self.0.iter().map(|call| &call.extra_content);
        extras
            .clone()
            .any(Value::is_object)
            .then(|| extras.cloned().collect())
    }

    pub(super) fn write(self, reply: &mut ReplyWriter) {
        for call in self.0 {
            reply.tool_call(ToolCall::parse(call.name, &call.arguments).with_id(call.id));
        }
    }
}

impl Partial {
    fn read(fragment: &Value) -> Self {
        let function = &fragment["function"];
        Self {
            index: fragment["index"].as_u64(),
            id: fragment["id"].text().to_owned(),
            name: function["name"].text().to_owned(),
            arguments: match &function["arguments"] {
                whole @ Value::Object(_) => whole.to_string(),
                text => text.text().to_owned(),
            },
            extra_content: fragment["extra_content"].clone(),
            is_echo: false,
        }
    }

    fn is_blank(&self) -> bool {
        self.id.is_empty() && self.name.is_empty() && self.arguments.is_empty()
    }

    fn is_whole(&self) -> bool {
        self.arguments.trim_end().ends_with('}')
            && serde_json::from_str::<IgnoredAny>(&self.arguments).is_ok()
    }

    /// Whether `piece`, which stands in this call's place, is the start of another.
    fn is_followed_by(&self, piece: &Self) -> bool {
        let differ = |one: &str, other: &str| !one.is_empty() && !other.is_empty() && one != other;
        if piece.name.is_empty() || self.name.is_empty() {
            return differ(&self.id, &piece.id) && !piece.arguments.is_empty() && self.is_whole();
        }
        let is_resent = !piece.id.is_empty() && piece.arguments == self.arguments;
        let starts_anew = piece.arguments.trim_start().starts_with('{') || piece.is_name_alone();
        differ(&self.id, &piece.id)
            || differ(&self.name, &piece.name)
            || (starts_anew && !is_resent && self.is_whole())
    }

    fn is_name_alone(&self) -> bool {
        self.id.is_empty() && self.arguments.is_empty()
    }

    fn extend(&mut self, piece: Self) {
        // Whole arguments cannot go on: they were a placeholder (`{}`), or are being sent again.
        if piece.arguments.starts_with('{')
            && (self.arguments == "{}" || self.arguments == piece.arguments)
            && self.is_whole()
        {
            self.arguments.clear();
        }
        self.arguments.push_str(&piece.arguments);
        for (known, given) in [(&mut self.id, piece.id), (&mut self.name, piece.name)] {
            if known.is_empty() {
                *known = given;
            }
        }
        if piece.extra_content.is_object() {
            self.extra_content = piece.extra_content;
        }
    }
}
