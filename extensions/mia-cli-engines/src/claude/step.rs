//! One run of `claude`, from its first line to its result.

use mia_agents::{Context, ModelRequest, ReplyWriter, StopReason, ToolCall, Usage};
use mia_errors::{NamedError, Result, names};
use serde_json::{Value, json};

use super::{CLAUDE, tools};
use crate::calls::{Calls, Verdict};
use crate::conversation::{Prompt, remember};
use crate::narration::Narration;
use crate::process::Process;
use crate::text_of;

/// When a hook times out, the user's allow-list decides. This is near the longest timer that
/// JavaScript has.
const HOOK_TIMEOUT_SECONDS: u32 = 2_000_000;

pub(super) enum Ending {
    Replied(StopReason),
    /// The session that it was to resume is gone.
    SessionLost,
}

pub(super) struct Step<'a> {
    process: Process<'a>,
    calls: Calls<'a>,
    reply: &'a mut ReplyWriter,
    cx: &'a Context,
    narration: Narration,
    /// The message whose text came as deltas, and will come again whole.
    streamed: Option<String>,
    is_resumed: bool,
    is_structured: bool,
    /// The kind of the last API error, which the result leaves out.
    api_error: String,
}

impl<'a> Step<'a> {
    pub(super) fn new(
        process: Process<'a>,
        request: &ModelRequest,
        reply: &'a mut ReplyWriter,
        cx: &'a Context,
    ) -> Self {
        Self {
            process,
            calls: Calls::new(&CLAUDE, request, cx),
            reply,
            cx,
            narration: Narration::default(),
            streamed: None,
            is_resumed: false,
            is_structured: false,
            api_error: String::new(),
        }
    }

    pub(super) fn expecting(mut self, is_resumed: bool, is_structured: bool) -> Self {
        (self.is_resumed, self.is_structured) = (is_resumed, is_structured);
        self
    }

    pub(super) async fn run(mut self, prompt: Prompt<'_>) -> Result<Ending> {
        let ending = self.converse(prompt).await;
        self.process.end(ending.is_ok()).await;
        self.calls.abandon().await?;
        ending
    }

    async fn converse(&mut self, prompt: Prompt<'_>) -> Result<Ending> {
        // Only a hook hears of every call: reads and allow-listed tools skip `can_use_tool`.
        let hook = json!({"matcher": null, "hookCallbackIds": ["policy"], "timeout": HOOK_TIMEOUT_SECONDS});
        let request = json!({"subtype": "initialize", "hooks": {"PreToolUse": [hook]}});
        self.process
            .send(&json!({"type": "control_request", "request_id": "start", "request": request}));
        let mut prompt = Some(prompt);
        loop {
            let line = self.process.next(self.calls.is_any_running()).await?;
            let is_subagents = line["parent_tool_use_id"].is_string();
            match text_of(&line["type"]) {
                "control_response" => self.on_started(&line["response"], prompt.take())?,
                "control_request" => self.on_request(&line).await?,
                "stream_event" if !is_subagents => self.on_stream(&line["event"]),
                "assistant" if !is_subagents => self.on_message(&line),
                "user" => self.on_tool_results(&line["message"]).await?,
                "result" => return self.on_result(&line),
                _ => {}
            }
        }
    }

    fn on_started(&mut self, response: &Value, prompt: Option<Prompt<'_>>) -> Result<()> {
        let Some(prompt) = prompt else { return Ok(()) };
        if response["subtype"] != "success" || response["response"]["hooks_applied"] == false {
            return Err(
                CLAUDE.out_of_control("refused the hook by which mia judges its tool calls")
            );
        }
        let attached = prompt.attachments.iter().map(|attachment| {
            let kind = if attachment.is_image() { "image" } else { "document" };
            let source = json!({"type": "base64", "media_type": attachment.media_type, "data": attachment.base64});
            json!({"type": kind, "source": source})
        });
        let content: Vec<_> = attached
            .chain([json!({"type": "text", "text": prompt.text})])
            .collect();
        let message = json!({"role": "user", "content": content});
        // `client_composed`: it is plain text, with no commands or file mentions to expand.
        self.process
            .send(&json!({"type": "user", "message": message, "client_composed": true}));
        Ok(())
    }

    async fn on_request(&mut self, line: &Value) -> Result<()> {
        let request = &line["request"];
        let answer = match text_of(&request["subtype"]) {
            "hook_callback" => {
                let asked = &request["input"];
                let (decision, reason) = match self.judge(asked, &asked["tool_input"]).await? {
                    Verdict::Allowed => ("allow", String::new()),
                    Verdict::Refused(reason) => ("deny", reason),
                };
                Some(json!({"hookSpecificOutput": {
                    "hookEventName": "PreToolUse",
                    "permissionDecision": decision,
                    "permissionDecisionReason": reason,
                }}))
            }
            "can_use_tool" => Some(match self.judge(request, &request["input"]).await? {
                Verdict::Allowed => json!({"behavior": "allow", "updatedInput": request["input"]}),
                Verdict::Refused(reason) => json!({"behavior": "deny", "message": reason}),
            }),
            _ => None,
        };
        let id = &line["request_id"];
        let response = match answer {
            Some(answer) => json!({"subtype": "success", "request_id": id, "response": answer}),
            None => json!({"subtype": "error", "request_id": id, "error": "not supported"}),
        };
        self.process
            .send(&json!({"type": "control_response", "response": response}));
        Ok(())
    }

    async fn judge(&mut self, asked: &Value, arguments: &Value) -> Result<Verdict> {
        let call = ToolCall::new(text_of(&asked["tool_name"]), arguments.clone())
            .with_id(text_of(&asked["tool_use_id"]));
        if call.name == tools::ANSWER {
            self.calls.exempt(&call.id);
            return Ok(Verdict::Allowed);
        }
        let needs = tools::needs(&call, text_of(&asked["cwd"]), self.cx);
        self.calls.judge(call, &needs).await
    }

    fn on_stream(&mut self, event: &Value) {
        match text_of(&event["type"]) {
            "message_start" => {
                self.narration.retract(self.reply);
                self.streamed = Some(text_of(&event["message"]["id"]).to_owned());
            }
            "content_block_delta" => self.write(&event["delta"]),
            "message_stop" => self.narration.settle(self.reply),
            _ => {}
        }
    }

    fn on_message(&mut self, line: &Value) {
        let message = &line["message"];
        for block in blocks(&message["content"]).filter(|block| block["name"] == tools::ANSWER) {
            self.calls.exempt(text_of(&block["id"]));
        }
        if let Some(kind) = line["error"].as_str() {
            kind.clone_into(&mut self.api_error);
        } else if self.streamed.as_deref() != Some(text_of(&message["id"])) {
            self.narration.retract(self.reply);
            blocks(&message["content"]).for_each(|block| self.write(block));
            self.narration.settle(self.reply);
        }
    }

    /// Writes a content block, or a delta of one.
    fn write(&mut self, part: &Value) {
        self.reply.reasoning(text_of(&part["thinking"]));
        if !self.is_structured {
            self.narration.say(text_of(&part["text"]), self.reply);
        }
    }

    async fn on_tool_results(&mut self, message: &Value) -> Result<()> {
        for result in blocks(&message["content"]) {
            if result["type"] != "tool_result" {
                continue;
            }
            let texts: Vec<_> = blocks(&result["content"])
                .filter_map(|block| block["text"].as_str())
                .collect();
            let text = result["content"]
                .as_str()
                .map_or_else(|| texts.join("\n"), str::to_owned);
            let id = text_of(&result["tool_use_id"]);
            self.calls
                .finish(id, &text, result["is_error"] == true)
                .await?;
        }
        Ok(())
    }

    fn on_result(&mut self, result: &Value) -> Result<Ending> {
        if self.is_resumed && result["startup_failure_reason"].is_string() {
            return Ok(Ending::SessionLost);
        }
        self.reply.usage(usage(result));
        let is_cut_off =
            result["stop_reason"] == "max_tokens" || self.api_error == "max_output_tokens";
        let stop = match text_of(&result["stop_reason"]) {
            "refusal" => StopReason::Refused,
            _ if is_cut_off => StopReason::Length,
            _ if result["is_error"] == true || result["subtype"] != "success" => {
                return Err(self.failure(result));
            }
            _ => StopReason::Complete,
        };
        match &result["structured_output"] {
            Value::Null if self.is_structured => self.reply.text(text_of(&result["result"])),
            answer if self.is_structured => self.reply.text(&answer.to_string()),
            _ => {}
        }
        remember(&CLAUDE, text_of(&result["session_id"]), self.reply, self.cx);
        Ok(Ending::Replied(stop))
    }

    fn failure(&self, result: &Value) -> NamedError {
        let said = std::iter::once(&result["result"]).chain(blocks(&result["errors"]));
        let said = said
            .filter_map(Value::as_str)
            .collect::<Vec<_>>()
            .join("; ");
        let implied = match self.api_error.as_str() {
            "authentication_failed" => Some(401),
            "rate_limit" => Some(429),
            "server_error" => Some(503),
            _ => None,
        };
        match text_of(&result["subtype"]) {
            "error_max_turns" => CLAUDE.out_of_steps(),
            "error_max_structured_output_retries" => NamedError::new(
                names::agent::INVALID_RESPONSE,
                "`claude` found no answer that fits the schema; try a stronger model or a simpler type",
            ),
            _ => CLAUDE.reported(result["api_error_status"].as_u64().or(implied), &said),
        }
    }
}

fn blocks(list: &Value) -> std::slice::Iter<'_, Value> {
    list.as_array()
        .map(Vec::as_slice)
        .unwrap_or_default()
        .iter()
}

/// `usage` leaves out subagents, and `total_cost_usd` counts the earlier steps of a resumed session.
fn usage(result: &Value) -> Usage {
    let by_model = result["model_usage_since_last_result"].as_object();
    let models = by_model.or(result["modelUsage"].as_object());
    let mut total = Usage::default();
    for model in models.into_iter().flat_map(|models| models.values()) {
        let count = |name: &str| model[name].as_u64().unwrap_or(0);
        let mut usage = Usage::new(count("inputTokens"), count("outputTokens")).with_cache(
            count("cacheReadInputTokens"),
            count("cacheCreationInputTokens"),
        );
        usage.cost = model["costUSD"].as_f64();
        total += usage;
    }
    total
}
