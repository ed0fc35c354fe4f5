use mia_agents::{ReplyWriter, StopReason, ToolCall, Usage};
use serde_json::{Value, json};

use crate::format::Decoder;
use crate::json::{Lenient, set};
use crate::transport::Fault;

#[derive(Default)]
pub(super) struct Responses {
    /// The id and signature of each call, where Gemini gave them.
    calls: Vec<Value>,
    /// The signature on the text.
    signature: Option<String>,
    finish_reason: Option<String>,
}

impl Decoder for Responses {
    fn event(&mut self, response: &Value, reply: &mut ReplyWriter) -> Result<(), Fault> {
        if response["usageMetadata"]["promptTokenCount"].is_u64() {
            reply.usage(usage(&response["usageMetadata"]));
        }
        let candidate = &response["candidates"][0];
        for part in candidate["content"]["parts"].list() {
            self.part(part, reply);
        }
        let reason = candidate["finishReason"]
            .as_str()
            .filter(|reason| *reason != "FINISH_REASON_UNSPECIFIED");
        let blocked = response["promptFeedback"]["blockReason"]
            .as_str()
            .map(|_| "SAFETY");
        if let Some(reason) = reason.or(blocked) {
            self.finish_reason = Some(reason.to_owned());
        }
        Ok(())
    }

    fn has_stop_reason(&self) -> bool {
        self.finish_reason.is_some()
    }

    fn finish(
        self: Box<Self>,
        _: bool,
        _: &mut ReplyWriter,
    ) -> Result<(StopReason, Option<Value>), Fault> {
        let stop = match self.finish_reason.as_deref().ok_or(Fault::EndedEarly)? {
            "STOP" => StopReason::Complete,
            "MAX_TOKENS" | "CONTINUATION" => StopReason::Length,
            "SAFETY"
            | "RECITATION"
            | "LANGUAGE"
            | "BLOCKLIST"
            | "PROHIBITED_CONTENT"
            | "SPII"
            | "IMAGE_SAFETY"
            | "IMAGE_PROHIBITED_CONTENT"
            | "IMAGE_RECITATION" => StopReason::Refused,
            other => {
                return Err(Fault::Garbled(format!(
                    "a reply that it broke off ({other})"
                )));
            }
        };
        let mut state = json!({});
        let has_details = self.calls.iter().any(|call| *call != json!({}));
        set(&mut state, "calls", has_details.then_some(self.calls));
        set(&mut state, "signature", self.signature);
        Ok((stop, Some(state).filter(|state| *state != json!({}))))
    }
}

impl Responses {
    fn part(&mut self, part: &Value, reply: &mut ReplyWriter) {
        let signature = part["thoughtSignature"].as_str();
        let Some(function) = part
            .get("functionCall")
            .filter(|function| function.is_object())
        else {
            if part["thought"] == true {
                reply.reasoning(part["text"].text());
            } else {
                reply.text(part["text"].text());
            }
            self.signature = signature.map(str::to_owned).or(self.signature.take());
            return;
        };
        let arguments = function["args"].as_object().cloned().unwrap_or_default();
        reply.tool_call(
            ToolCall::new(function["name"].text(), arguments.into()).with_id(function["id"].text()),
        );
        let mut kept = json!({});
        set(&mut kept, "id", function["id"].as_str());
        set(&mut kept, "signature", signature);
        self.calls.push(kept);
    }
}

fn usage(counts: &Value) -> Usage {
    let count = |field: &str| counts[field].count();
    let cached = count("cachedContentTokenCount");
    let input = count("promptTokenCount")
        .saturating_sub(cached)
        .saturating_add(count("toolUsePromptTokenCount"));
    let output = count("candidatesTokenCount").saturating_add(count("thoughtsTokenCount"));
    Usage::new(input, output).with_cache(cached, 0)
}
