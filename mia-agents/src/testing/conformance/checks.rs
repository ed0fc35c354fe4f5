//! The requests behind each rule. They judge the form of a reply, never its wisdom, so that a very
//! small model passes.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use mia_errors::{NamedError, Result, names};
use serde_json::{Value, json};

use super::EngineRule;
use crate::{
    Attachment, Context, Engine, Message, ModelRef, ModelRequest, Reply, ReplyWriter, StopReason,
    ToolCall, ToolResult, ToolSpec, UserMessage,
};

const SYSTEM: &str = "You are a helpful assistant. Answer in one short sentence.";
const GREETING: &str = "Say hello.";
const LONG_TASK: &str = "List the twelve months of the year, and describe each.";
/// Leaves room for a model that reasons first.
const ROOMY_LIMIT: u64 = 512;
const ONE_PIXEL_PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";

pub(super) struct Subject {
    pub(super) engine: Arc<dyn Engine>,
    pub(super) model: ModelRef,
    pub(super) cx: Context,
}

impl Subject {
    pub(super) async fn check(&self, rule: EngineRule) -> Result<()> {
        match rule {
            EngineRule::Replies => self.replies().await,
            EngineRule::Usage => self.usage().await,
            EngineRule::OutputLimit => self.output_limit().await,
            EngineRule::ForeignHistory => self.foreign_history().await,
            EngineRule::Attachments => self.attachments().await,
            EngineRule::OutputSchema => self.output_schema().await,
            EngineRule::ToolCalls => self.tool_calls().await,
            EngineRule::Overflow => self.overflow().await,
            EngineRule::Cancellation => self.cancellation().await,
            EngineRule::Concurrency => try_join_all([(); 3].map(|()| self.greets(SYSTEM)))
                .await
                .map(drop),
        }
    }

    /// Asks the engine itself, so that no retry hides a failure.
    async fn ask(&self, mut request: ModelRequest) -> Result<Reply> {
        request.temperature = Some(0.0);
        request.max_output_tokens.get_or_insert(ROOMY_LIMIT);
        let request = request.with_model(self.model.clone());
        let mut writer = ReplyWriter::new();
        let stop = self
            .engine
            .generate(&request, &mut writer, &self.cx)
            .await?;
        Ok(writer.finish(stop))
    }

    async fn greets(&self, system: &str) -> Result<Reply> {
        let reply = self.ask(ModelRequest::new(system, GREETING)).await?;
        require(!reply.text.trim().is_empty(), "some text", &reply)?;
        require(
            reply.tool_calls.is_empty(),
            "no call, as no tool was offered",
            &reply,
        )?;
        Ok(reply)
    }

    async fn replies(&self) -> Result<()> {
        let reply = self.greets(SYSTEM).await?;
        require(
            reply.stop == StopReason::Complete,
            "a complete reply",
            &reply,
        )?;
        self.greets("").await.map(drop)
    }

    async fn usage(&self) -> Result<()> {
        let prompt_tokens = |reply: &Reply| reply.usage.total_tokens() - reply.usage.output_tokens;
        let (first, second) = (self.greets(SYSTEM).await?, self.greets(SYSTEM).await?);
        require(
            prompt_tokens(&first) > 0 && first.usage.output_tokens > 0,
            "tokens in and out",
            &first,
        )?;
        // The second is likely served from a cache, whose tokens must not be counted twice.
        let is_alike =
            prompt_tokens(&second).abs_diff(prompt_tokens(&first)) <= prompt_tokens(&first) / 10;
        require(
            is_alike,
            &format!(
                "{} prompt tokens, as for the same request before",
                prompt_tokens(&first)
            ),
            &second,
        )
    }

    async fn output_limit(&self) -> Result<()> {
        let mut request = ModelRequest::new("", LONG_TASK);
        request.max_output_tokens = Some(16);
        let reply = self.ask(request).await?;
        require(
            reply.stop == StopReason::Length,
            "`StopReason::Length` after 16 tokens",
            &reply,
        )
    }

    async fn foreign_history(&self) -> Result<()> {
        let call = ToolCall::new("get_weather", json!({"city": "Zürich"}))
            .with_id("functions.get_weather:0");
        let broken = ToolCall::parse("get_weather", "{\"city\": ").with_id(&call.id);
        let calling = |call: &ToolCall| {
            let mut reply = Reply::new(" ").with_call(call.clone());
            reply.model = Some(ModelRef::new("elsewhere", "large"));
            reply
                .provider_state
                .insert("elsewhere".into(), json!({"signature": "opaque"}));
            Message::Assistant(reply)
        };
        let failure = NamedError::new(names::tool::INVALID_ARGUMENTS, "the arguments are not JSON");
        let history = [
            Message::user("What is the weather in Zürich? 🌦"),
            calling(&broken),
            Message::Tool(ToolResult::new(&broken, failure)),
            calling(&call),
            Message::Tool(ToolResult::new(&call, "")),
            Message::Assistant(Reply::new("")),
            Message::user("Never mind."),
            Message::user(GREETING),
        ];
        let reply = self
            .ask(with_weather_tool(ModelRequest::continuing(
                SYSTEM,
                history.into_iter().collect(),
            )))
            .await?;
        require(
            !reply.provider_state.contains_key("elsewhere"),
            "no state of another provider",
            &reply,
        )
    }

    async fn attachments(&self) -> Result<()> {
        let image = Attachment::from_base64("image/png", ONE_PIXEL_PNG);
        match self
            .ask(ModelRequest::new(
                SYSTEM,
                UserMessage::new(GREETING).with_attachment(image),
            ))
            .await
        {
            Err(error) if error.name() != names::api::INVALID_REQUEST => Err(error),
            _ => Ok(()),
        }
    }

    async fn output_schema(&self) -> Result<()> {
        let mut request = ModelRequest::new(SYSTEM, "Is the sea wet?");
        let properties = json!({"verdict": {"type": "string", "enum": ["yes", "no"]}});
        request.output_schema = Some(
            json!({"type": "object", "properties": properties, "required": ["verdict"], "additionalProperties": false}),
        );
        let reply = self.ask(request).await?;
        let value = serde_json::from_str::<Value>(&reply.text).unwrap_or_default();
        let fits = matches!(value["verdict"].as_str(), Some("yes" | "no"));
        require(fits, "JSON with a `verdict` of yes or no", &reply)
    }

    async fn tool_calls(&self) -> Result<()> {
        let mut request = with_weather_tool(ModelRequest::new(
            "",
            "Call the get_weather tool for Paris.",
        ));
        let mut reply = self.ask(request.clone()).await?;
        let calls = reply.tool_calls.clone();
        let is_whole =
            |call: &ToolCall| call.name == "get_weather" && call.arguments["city"].is_string();
        let is_called =
            !calls.is_empty() && calls.iter().all(is_whole) && reply.stop == StopReason::Complete;
        require(
            is_called,
            "a complete reply that calls `get_weather` with a `city`",
            &reply,
        )?;

        reply.model = Some(self.model.clone());
        request.messages.push(Message::Assistant(reply));
        calls.iter().for_each(|call| {
            request
                .messages
                .push(Message::Tool(ToolResult::new(call, "Sunny, 21 °C.")))
        });
        let reply = self.ask(request).await?;
        require(
            !reply.text.is_empty() || !reply.tool_calls.is_empty(),
            "a reply to the result",
            &reply,
        )
    }

    async fn overflow(&self) -> Result<()> {
        let Some(tokens) = self.engine.info(&self.model, &self.cx).context_tokens else {
            return Ok(());
        };
        let words = (0..tokens.min(4_000_000) * 3 / 2).map(|n| format!("{} ", n % 10));
        match self
            .ask(ModelRequest::new("", words.collect::<String>()))
            .await
        {
            Ok(reply) => require(false, "`api.context_overflow`", &reply),
            Err(error) if error.name() == names::api::CONTEXT_OVERFLOW => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn cancellation(&self) -> Result<()> {
        for millis in [0, 20, 200] {
            let asking = self.ask(ModelRequest::new("", LONG_TASK));
            drop(tokio::time::timeout(Duration::from_millis(millis), asking).await);
        }
        self.greets(SYSTEM).await.map(drop)
    }
}

fn with_weather_tool(mut request: ModelRequest) -> ModelRequest {
    let schema =
        json!({"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]});
    request.tools = [ToolSpec::new(
        "get_weather",
        "Get the current weather in a city",
        schema,
    )]
    .into();
    request
}

fn require(holds: bool, expected: &str, reply: &Reply) -> Result<()> {
    if holds {
        return Ok(());
    }
    let (text, calls): (String, _) = (reply.text.chars().take(200).collect(), &reply.tool_calls);
    let message = format!(
        "expected {expected}, and got {text:?} with calls {calls:?}, {:?} and {:?}",
        reply.stop, reply.usage
    );
    Err(NamedError::new(names::agent::INVALID_RESPONSE, message))
}
