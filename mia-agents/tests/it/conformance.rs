//! The conformance kit passes a sound engine, and finds each kind of fault.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use mia_agents::testing::{EngineConformance, EngineRule};
use mia_agents::{
    Context, Engine, Message, ModelInfo, ModelRef, ModelRequest, ReplyWriter, StopReason, ToolCall,
    Usage, async_trait,
};
use mia_errors::{NamedError, Result, names};
use serde_json::json;

/// An engine that breaks one rule, or none.
#[derive(Default)]
struct Faulty {
    breaks: Option<EngineRule>,
    is_busy: AtomicBool,
    requests: AtomicU64,
}

#[async_trait]
impl Engine for Faulty {
    async fn generate(
        &self,
        request: &ModelRequest,
        reply: &mut ReplyWriter,
        _: &Context,
    ) -> Result<StopReason> {
        let breaks = |rule| self.breaks == Some(rule);
        let fails = |name| Err(NamedError::new(name, "no"));
        let last = request.messages.last().unwrap();
        let is_long_task = last.text().contains("months") && request.max_output_tokens > Some(16);
        if self.is_busy.swap(true, SeqCst) && breaks(EngineRule::Concurrency) {
            return fails(names::api::UNAVAILABLE);
        }
        if breaks(EngineRule::Concurrency) && !is_long_task {
            tokio::task::yield_now().await;
        }
        self.is_busy.store(false, SeqCst);

        let so_far = self.requests.fetch_add(1, SeqCst);
        reply.usage(Usage::new(
            if breaks(EngineRule::Usage) {
                10 * so_far
            } else {
                10
            },
            5,
        ));
        match last {
            _ if last.text().len() > 1000 && breaks(EngineRule::Overflow) => {
                return fails(names::api::INVALID_REQUEST);
            }
            _ if last.text().len() > 1000 => return fails(names::api::CONTEXT_OVERFLOW),
            _ if request.messages.len() > 3 => assert!(!breaks(EngineRule::ForeignHistory)),
            Message::User(user)
                if !user.attachments.is_empty() && breaks(EngineRule::Attachments) =>
            {
                return fails(names::api::UNAVAILABLE);
            }
            Message::User(_) if !request.tools.is_empty() => {
                let end = if breaks(EngineRule::ToolCalls) {
                    ""
                } else {
                    "}"
                };
                reply.tool_call(ToolCall::parse(
                    "get_weather",
                    &format!(r#"{{"city": "Paris"{end}"#),
                ));
            }
            _ if request.output_schema.is_some() && !breaks(EngineRule::OutputSchema) => {
                reply.text(r#"{"verdict": "yes"}"#)
            }
            _ if request.system.is_empty()
                && breaks(EngineRule::Replies)
                && last.text().contains("hello") => {}
            _ => reply.text("Hello."),
        }
        let is_cut = request.max_output_tokens == Some(16) && !breaks(EngineRule::OutputLimit);
        Ok(if is_cut {
            StopReason::Length
        } else {
            StopReason::Complete
        })
    }

    fn info(&self, _: &ModelRef, _: &Context) -> ModelInfo {
        let mut info = ModelInfo::default();
        info.context_tokens = Some(1000);
        info
    }
}

/// An engine that holds a lock for good when a request is dropped.
#[derive(Default)]
struct Wedging {
    sound: Faulty,
    is_held: AtomicBool,
}

#[async_trait]
impl Engine for Wedging {
    async fn generate(
        &self,
        request: &ModelRequest,
        reply: &mut ReplyWriter,
        cx: &Context,
    ) -> Result<StopReason> {
        let is_long_task = request.messages.last().unwrap().text().contains("months")
            && request.max_output_tokens > Some(16);
        if self.is_held.fetch_or(is_long_task, SeqCst) || is_long_task {
            std::future::pending::<()>().await;
        }
        self.sound.generate(request, reply, cx).await
    }
}

#[tokio::test]
async fn a_sound_engine_passes() {
    assert_eq!(
        EngineConformance::of(Faulty::default()).check().await,
        Ok(())
    );
}

#[tokio::test]
async fn each_fault_breaks_its_own_rule_alone() {
    use EngineRule::*;
    for rule in [
        Replies,
        Usage,
        OutputLimit,
        ForeignHistory,
        Attachments,
        OutputSchema,
        ToolCalls,
        Overflow,
        Concurrency,
    ] {
        let kit = || {
            EngineConformance::of(Faulty {
                breaks: Some(rule),
                ..Faulty::default()
            })
        };
        let error = kit().check().await.unwrap_err();
        assert_eq!(error.metadata()["rules"], json!([rule]), "{error}");
        assert_eq!(kit().without(rule).check().await, Ok(()));
    }
}

#[tokio::test]
async fn an_engine_that_hangs_after_a_cancellation_runs_out_of_time() {
    let kit = EngineConformance::of(Wedging::default()).without(EngineRule::Concurrency);
    let error = kit
        .time_limit(Duration::from_millis(500))
        .check()
        .await
        .unwrap_err();
    assert!(
        error
            .message()
            .ends_with(":\n- Cancellation: it did not end within 500ms"),
        "{error}"
    );
}
