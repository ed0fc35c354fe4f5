use mia_agents::{ReplyWriter, StopReason};
use serde_json::Value;

use super::Fault;
use super::fault::Report;
use super::sse::{Event, EventParser};
use crate::format::Decoder;

/// Several times what the longest reply takes, at one event for each token.
const LONGEST_STREAM: usize = 256 << 20;

/// Turns the bytes of a response, however they are split, into a reply.
pub(crate) struct Reading {
    events: EventParser,
    decoder: Box<dyn Decoder>,
    received: usize,
    has_events: bool,
    is_closed: bool,
}

impl Reading {
    pub(crate) fn new(decoder: Box<dyn Decoder>) -> Self {
        Self {
            events: EventParser::default(),
            decoder,
            received: 0,
            has_events: false,
            is_closed: false,
        }
    }

    /// Whether the end marker has come.
    pub(super) fn is_closed(&self) -> bool {
        self.is_closed
    }

    pub(super) fn has_stop_reason(&self) -> bool {
        self.decoder.has_stop_reason()
    }

    pub(super) fn push(&mut self, mut bytes: &[u8], reply: &mut ReplyWriter) -> Result<(), Fault> {
        self.received += bytes.len();
        if self.received > LONGEST_STREAM {
            return Err(Fault::TooLarge(format!(
                "a stream of over {} MiB",
                LONGEST_STREAM >> 20
            )));
        }
        while !self.is_closed
            && let Some(event) = self.events.next(&mut bytes)?
        {
            self.take(&event, reply)?;
        }
        Ok(())
    }

    pub(super) fn finish(
        mut self,
        reply: &mut ReplyWriter,
    ) -> Result<(StopReason, Option<Value>), Fault> {
        let (last, stray) = self.events.finish();
        if let Some(event) = last {
            match self.take(&event, reply) {
                // It was cut off, and the decoder knows whether the reply is whole without it.
                Err(Fault::Garbled(_)) => {}
                other => other?,
            }
        }
        if !stray.trim().is_empty() && !self.has_stop_reason() {
            self.take_stray(&stray, reply)?;
        }
        self.decoder.finish(self.is_closed, reply)
    }

    fn take(&mut self, event: &Event, reply: &mut ReplyWriter) -> Result<(), Fault> {
        self.has_events = true;
        if event.is_error {
            return Err(Fault::Reported(Box::new(Report::from_body(&event.data))));
        }
        // Some servers leave out the blank line, so one event can hold several values.
        let data = event.data.trim();
        let values = data.strip_suffix("[DONE]");
        for value in serde_json::Deserializer::from_str(values.unwrap_or(data)).into_iter() {
            let value = value
                .map_err(|error| Fault::Garbled(format!("an event that is not JSON ({error})")))?;
            self.take_value(&value, reply)?;
        }
        self.is_closed |= values.is_some();
        Ok(())
    }

    fn take_value(&mut self, value: &Value, reply: &mut ReplyWriter) -> Result<(), Fault> {
        let is_error = |holder: &Value| match &holder["error"] {
            Value::Object(fields) => !fields.is_empty(),
            other => other.as_str().is_some_and(|message| !message.is_empty()),
        };
        let failed = [value, &value["choices"][0]]
            .into_iter()
            .find(|holder| is_error(holder));
        if let Some(holder) = failed.or((value["object"] == "error").then_some(value)) {
            return Err(Fault::of_event(holder));
        }
        self.is_closed |= value["type"] == "message_stop";
        self.decoder.event(value, reply)
    }

    /// Reads a body that is no event stream: an error, or a reply from a server that never streams.
    fn take_stray(&mut self, text: &str, reply: &mut ReplyWriter) -> Result<(), Fault> {
        match serde_json::from_str(text) {
            Ok(Value::Array(values)) => values
                .iter()
                .try_for_each(|value| self.take_value(value, reply))?,
            Ok(value) => self.take_value(&value, reply)?,
            Err(error) if error.is_eof() => return Ok(()),
            Err(_) => {}
        }
        let is_cut_field = ["data", "event"]
            .iter()
            .any(|field| field.starts_with(text.trim()));
        if self.has_events || self.has_stop_reason() || is_cut_field {
            return Ok(());
        }
        Err(Fault::NotAReply(Box::new(Report::from_body(text))))
    }
}
