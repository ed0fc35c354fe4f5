//! Spans that follow OpenTelemetry's GenAI conventions. They hold names and counts, never content,
//! and exist only with the `otel` feature.

use mia_errors::NamedError;
use tracing::field::Empty;
use tracing::{Span, info_span};

use crate::{Context, ModelRequest, Reply, StopReason, ToolCall};

const ENABLED: bool = cfg!(feature = "otel");

pub(crate) fn agent_span(cx: &Context) -> Span {
    if !ENABLED {
        return Span::none();
    }
    let agent = cx.agent();
    info_span!(
        "invoke_agent",
        otel.name = format!("invoke_agent {}", agent.name()),
        otel.kind = "internal",
        otel.status_code = Empty,
        gen_ai.operation.name = "invoke_agent",
        gen_ai.agent.id = agent.key(),
        gen_ai.agent.name = agent.name(),
        gen_ai.conversation.id = cx.session_id().as_str(),
        "error.type" = Empty,
    )
}

pub(crate) fn model_span(request: &ModelRequest) -> Span {
    if !ENABLED {
        return Span::none();
    }
    let provider = match request.model.provider() {
        "google" => "gcp.gemini",
        other => other,
    };
    info_span!(
        "chat",
        otel.name = format!("chat {}", request.model.model()),
        otel.kind = "client",
        otel.status_code = Empty,
        gen_ai.operation.name = "chat",
        gen_ai.provider.name = provider,
        gen_ai.request.model = request.model.model(),
        gen_ai.request.temperature = request.temperature,
        gen_ai.request.top_p = request.top_p,
        gen_ai.response.model = Empty,
        gen_ai.response.finish_reasons = Empty,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
        "error.type" = Empty,
    )
}

pub(crate) fn tool_span(call: &ToolCall) -> Span {
    if !ENABLED {
        return Span::none();
    }
    info_span!(
        "execute_tool",
        otel.name = format!("execute_tool {}", call.name),
        otel.kind = "internal",
        otel.status_code = Empty,
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = call.name,
        gen_ai.tool.call.id = call.id,
        "error.type" = Empty,
    )
}

pub(crate) fn record_reply(span: &Span, reply: &Reply, error: Option<&NamedError>) {
    // Signed, because the bridge to OpenTelemetry exports unsigned numbers as strings.
    let count = |tokens: u64| i64::try_from(tokens).unwrap_or(i64::MAX);
    let usage = &reply.usage;
    span.record(
        "gen_ai.usage.input_tokens",
        count(usage.total_tokens() - usage.output_tokens),
    );
    span.record("gen_ai.usage.output_tokens", count(usage.output_tokens));
    span.record(
        "gen_ai.response.model",
        reply.model.as_ref().map(|model| model.model()),
    );
    let reason = match reply.stop {
        _ if error.is_some() => "error",
        StopReason::Complete if reply.tool_calls.is_empty() => "stop",
        StopReason::Complete => "tool_call",
        StopReason::Length => "length",
        StopReason::Refused => "content_filter",
    };
    span.record("gen_ai.response.finish_reasons", reason);
    record_error(span, error);
}

pub(crate) fn record_error(span: &Span, error: Option<&NamedError>) {
    if let Some(error) = error {
        span.record("error.type", error.name().as_str());
        span.record("otel.status_code", "error");
    }
}
