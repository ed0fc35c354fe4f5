//! One run of `gemini`: a handshake, a session, and one prompt.

use mia_agents::{Context, ModelRequest, ReplyWriter, StopReason, Usage};
use mia_errors::{NamedError, Result, names};
use serde_json::{Value, json};

use super::{GEMINI, tools};
use crate::calls::{Calls, Verdict};
use crate::conversation::{Prompt, Resumable, remember};
use crate::narration::Narration;
use crate::process::Process;
use crate::text_of;

const LOGIN_REQUIRED: i64 = -32000;
const NO_SUCH_METHOD: i64 = -32601;

pub(super) struct Step<'a> {
    process: Process<'a>,
    calls: Calls<'a>,
    request: &'a ModelRequest,
    reply: &'a mut ReplyWriter,
    cx: &'a Context,
    narration: Narration,
    last_id: u64,
    /// Updates before the prompt only replay a session that is being loaded.
    is_prompted: bool,
    model_calls: u32,
}

impl<'a> Step<'a> {
    pub(super) fn new(
        process: Process<'a>,
        request: &'a ModelRequest,
        reply: &'a mut ReplyWriter,
        cx: &'a Context,
    ) -> Self {
        Self {
            process,
            calls: Calls::new(&GEMINI, request, cx),
            request,
            reply,
            cx,
            narration: Narration::default(),
            last_id: 0,
            is_prompted: false,
            model_calls: 0,
        }
    }

    pub(super) async fn run(mut self) -> Result<StopReason> {
        let ending = self.converse().await;
        self.process.end(ending.is_ok()).await;
        self.calls.abandon().await?;
        ending
    }

    async fn converse(&mut self) -> Result<StopReason> {
        let greeting = json!({"protocolVersion": 1, "clientCapabilities": {}});
        self.call("initialize", greeting).await??;
        let (session, known) = self.open_session().await?;

        let prompt = Prompt::after(known, &self.request.messages);
        let mut parts = vec![json!({"type": "text", "text": prompt.text})];
        // It passes any media type on as inline data, documents included.
        parts.extend(prompt.attachments.iter().map(|attachment| {
            json!({"type": "image", "mimeType": attachment.media_type, "data": attachment.base64})
        }));
        self.is_prompted = true;
        let result = self
            .call(
                "session/prompt",
                json!({"sessionId": session, "prompt": parts}),
            )
            .await??;
        self.reply.usage(usage(&result["usage"]));
        remember(&GEMINI, &session, self.reply, self.cx);
        self.stop_reason(text_of(&result["stopReason"]))
    }

    /// The session's id, and how many of our messages it holds.
    async fn open_session(&mut self) -> Result<(String, usize)> {
        let place = json!({"cwd": self.cx.cwd().to_string_lossy(), "mcpServers": []});
        let request = self.request;
        if let Some(session) = Resumable::find(&GEMINI, &request.messages, self.cx) {
            let mut loading = place.clone();
            loading["sessionId"] = session.id.into();
            if self.call("session/load", loading).await?.is_ok() {
                return Ok((session.id.to_owned(), session.known));
            }
        }
        let created = self.call("session/new", place).await??;
        Ok((text_of(&created["sessionId"]).to_owned(), 0))
    }

    fn stop_reason(&self, reason: &str) -> Result<StopReason> {
        match reason {
            // It also reports a broken or blocked stream as the turn's end.
            "end_turn" if self.model_calls > 0 || !self.reply.written().text.is_empty() => {
                Ok(StopReason::Complete)
            }
            "refusal" => Ok(StopReason::Refused),
            "max_tokens" => {
                Err(GEMINI.reported(None, "the request does not fit the context window"))
            }
            "max_turn_requests" => Err(GEMINI.out_of_steps()),
            _ => {
                let message = "`gemini` stopped without a reply; try again, or use another model";
                Err(NamedError::new(names::agent::INVALID_RESPONSE, message).with("stop", reason))
            }
        }
    }

    /// Makes a request, and serves the program until it answers. The inner error is its refusal.
    async fn call(&mut self, method: &str, params: Value) -> Result<Result<Value>> {
        self.last_id += 1;
        let id = self.last_id;
        self.process
            .send(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        loop {
            let mut line = self.process.next(self.calls.is_any_running()).await?;
            match line["method"].as_str() {
                Some("session/update") if self.is_prompted => {
                    self.on_update(&line["params"]["update"]).await?;
                }
                Some("session/request_permission") => self.on_permission(&line).await?,
                Some(_) if !line["id"].is_null() => {
                    let error = json!({"code": NO_SUCH_METHOD, "message": "not supported"});
                    self.process
                        .send(&json!({"jsonrpc": "2.0", "id": line["id"], "error": error}));
                }
                None if line["id"] == id && line["error"].is_null() => {
                    return Ok(Ok(line["result"].take()));
                }
                None if line["id"] == id => return Ok(Err(failure(&line["error"]))),
                _ => {}
            }
        }
    }

    async fn on_update(&mut self, update: &Value) -> Result<()> {
        let text = text_of(&update["content"]["text"]);
        match text_of(&update["sessionUpdate"]) {
            "agent_message_chunk" => self.narration.say(text, self.reply),
            "agent_thought_chunk" if update["_meta"]["retry"] == true => {
                self.narration.retract(self.reply);
            }
            "agent_thought_chunk" => self.reply.reasoning(text),
            "usage_update" => self.model_calls += 1,
            "tool_call" | "tool_call_update" => {
                self.narration.settle(self.reply);
                if let status @ ("completed" | "failed") = text_of(&update["status"]) {
                    let (id, output) = (text_of(&update["toolCallId"]), tools::output(update));
                    self.calls.finish(id, &output, status == "failed").await?;
                }
            }
            _ => {}
        }
        match self.model_calls > self.cx.agent().steps() {
            true => Err(GEMINI.out_of_steps()),
            false => Ok(()),
        }
    }

    async fn on_permission(&mut self, line: &Value) -> Result<()> {
        let (call, needs) = tools::read(&line["params"]["toolCall"], self.cx);
        let kind = match self.calls.judge(call, &needs).await? {
            Verdict::Allowed => "allow_once",
            Verdict::Refused(_) => "reject_once",
        };
        let mut options = line["params"]["options"].as_array().into_iter().flatten();
        let outcome = match options.find(|option| option["kind"] == kind) {
            Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
            None => json!({"outcome": "cancelled"}),
        };
        self.process
            .send(&json!({"jsonrpc": "2.0", "id": line["id"], "result": {"outcome": outcome}}));
        Ok(())
    }
}

/// A positive code is the HTTP status of the model's API.
fn failure(error: &Value) -> NamedError {
    let status = match error["code"].as_i64() {
        Some(LOGIN_REQUIRED) => Some(401),
        _ => error["code"].as_u64(),
    };
    let said = error["data"]["details"]
        .as_str()
        .unwrap_or(text_of(&error["message"]));
    GEMINI.reported(status, said)
}

/// Its input count includes the cache, and its output count leaves out the thinking.
fn usage(counts: &Value) -> Usage {
    let count = |name: &str| counts[name].as_u64().unwrap_or(0);
    let cached = count("cachedReadTokens");
    let output = count("outputTokens").saturating_add(count("thoughtTokens"));
    Usage::new(count("inputTokens").saturating_sub(cached), output).with_cache(cached, 0)
}
