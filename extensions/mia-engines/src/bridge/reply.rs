use std::time::Duration;

use futures_util::StreamExt;
use genai::chat::{self, ChatStreamEvent, ChatStreamResponse, ContentPart, StreamEnd};
use genai::{Error, webc};
use mia_agents::{ReplyWriter, StopReason, ToolCall, Usage};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::transport::Fault;

pub(super) async fn read(
    opened: genai::Result<ChatStreamResponse>,
    silence: Duration,
    provider: &str,
    reply: &mut ReplyWriter,
) -> Result<StopReason, Fault> {
    let mut stream = opened.map_err(|error| fault(&error))?.stream;
    loop {
        let event = timeout(silence, stream.next())
            .await
            .map_err(|_| Fault::Silent(silence))?;
        match event
            .ok_or(Fault::EndedEarly)?
            .map_err(|error| fault(&error))?
        {
            ChatStreamEvent::Chunk(chunk) => reply.text(&chunk.content),
            ChatStreamEvent::ReasoningChunk(chunk) => reply.reasoning(&chunk.content),
            ChatStreamEvent::End(end) => return finish(end, provider, reply),
            // The chunks of a call are pieces with some adapters, and cumulative with others.
            _ => {}
        }
    }
}

fn finish(end: StreamEnd, provider: &str, reply: &mut ReplyWriter) -> Result<StopReason, Fault> {
    reply.usage(end.captured_usage.map(usage).unwrap_or_default());
    // Some adapters report an end even when the stream broke off.
    let stop = match end.captured_stop_reason.ok_or(Fault::EndedEarly)? {
        chat::StopReason::MaxTokens(_) => StopReason::Length,
        chat::StopReason::ContentFilter(_) => StopReason::Refused,
        chat::StopReason::Other(reason) => {
            return Err(Fault::Garbled(format!(
                "a reply that it broke off ({reason})"
            )));
        }
        _ => StopReason::Complete,
    };
    let (mut thoughts, mut signatures) = (Vec::new(), Vec::new());
    for part in end
        .captured_content
        .into_iter()
        .flat_map(chat::MessageContent::into_parts)
    {
        match part {
            ContentPart::ToolCall(call) => {
                let made = match call.fn_arguments {
                    Value::String(text) => ToolCall::parse(call.fn_name, &text),
                    Value::Null => ToolCall::parse(call.fn_name, ""),
                    arguments => ToolCall::new(call.fn_name, arguments),
                };
                reply.tool_call(made.with_id(call.call_id));
                signatures.push(call.thought_signatures);
            }
            ContentPart::ThoughtSignature(_) | ContentPart::ReasoningContent(_) => {
                thoughts.push(part)
            }
            // Without its model, whose JSON `genai` writes but cannot read.
            ContentPart::Custom(custom) => {
                thoughts.push(ContentPart::from_custom(custom.data, None))
            }
            _ => {}
        }
    }
    if !thoughts.is_empty() || signatures.iter().any(Option::is_some) {
        reply.provider_state(
            provider,
            json!({"thoughts": thoughts, "signatures": signatures}),
        );
    }
    Ok(stop)
}

fn usage(usage: chat::Usage) -> Usage {
    let count = |tokens: Option<i32>| {
        tokens
            .and_then(|tokens| u64::try_from(tokens).ok())
            .unwrap_or(0)
    };
    let cache = usage.prompt_tokens_details.unwrap_or_default();
    let (read, written) = (
        count(cache.cached_tokens),
        count(cache.cache_creation_tokens),
    );
    Usage::new(
        count(usage.prompt_tokens).saturating_sub(read + written),
        count(usage.completion_tokens),
    )
    .with_cache(read, written)
}

fn fault(error: &Error) -> Fault {
    match error {
        Error::HttpError {
            status,
            headers,
            body,
            ..
        } => Fault::of_response(*status, headers, body),
        Error::WebModelCall {
            webc_error: webc::Error::Reqwest(cause),
            ..
        } => Fault::of_transport(cause),
        Error::WebStream { error, cause, .. } => match (error.downcast_ref(), error.downcast_ref())
        {
            (Some(inner), _) => fault(inner),
            (_, Some(transport)) => Fault::of_transport(transport),
            _ => Fault::Dropped(cause.clone()),
        },
        Error::ChatResponse { body, .. } => Fault::of_event(body),
        other => Fault::Garbled(format!("something that genai cannot use ({other})")),
    }
}
