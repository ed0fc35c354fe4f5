use mia_agents::events::{ModelFellBack, ModelRetrying, TextWithdrawn};
use mia_agents::testing::RecordingApprover;
use mia_agents::{
    Consent, Context, Engine, ModelRequest, Reply, ReplyWriter, StopReason, ToolCall, ToolOutput,
    TurnOptions, async_trait,
};
use mia_errors::{ErrorName, NamedError, names};

use super::*;

fn failing(name: ErrorName<'static>) -> ScriptedEngine {
    ScriptedEngine::new().otherwise(move |_| Err(NamedError::new(name, "no")))
}

/// Runs a turn on `first`, with a second model that says "second".
async fn with_fallback(first: impl Engine) -> (Vec<Event>, Result<Answer>) {
    let agents = builder(&ScriptedEngine::new().says("second")).engine("first", first);
    let session = agents
        .build(config(json!({})))
        .unwrap()
        .new_session()
        .await
        .unwrap();
    let models = ["first/a", "scripted/b"].map(|model| model.parse().unwrap());
    let options = models
        .into_iter()
        .fold(TurnOptions::new(), TurnOptions::with_model);
    watch(session.prompt("go").options(options)).await
}

#[tokio::test]
async fn only_passing_failures_are_retried_before_the_next_model_takes_over() {
    for (name, attempts) in [
        (names::api::RATE_LIMITED, 4),
        (names::api::UNAVAILABLE, 4),
        (names::api::UNAUTHORIZED, 1),
        (names::api::INVALID_REQUEST, 1),
    ] {
        let first = failing(name);
        let (events, answer) = with_fallback(first.clone()).await;
        assert_eq!(answer.unwrap().text, "second");
        assert_eq!(first.requests().len(), attempts, "{name}");
        assert_eq!(all::<ModelRetrying>(&events).len(), attempts - 1);
        assert_eq!(all::<ModelFellBack>(&events)[0].error.name(), name);
    }
}

#[tokio::test]
async fn the_wait_that_a_provider_asks_for_is_kept_unless_it_is_long() {
    let limited = |wait| NamedError::new(names::api::RATE_LIMITED, "").with_retry_after(wait);
    let first = ScriptedEngine::new()
        .fails(limited(Duration::from_millis(7)))
        .fails(limited(Duration::from_secs(3600)));
    let (events, answer) = with_fallback(first).await;
    let delays: Vec<_> = all::<ModelRetrying>(&events)
        .iter()
        .map(|event| event.delay_ms)
        .collect();
    assert_eq!((delays, answer.unwrap().text.as_str()), (vec![7], "second"));
}

/// Says something, perhaps runs a tool of its own, and then drops the connection.
struct Flaky {
    runs_a_tool: bool,
}

#[async_trait]
impl Engine for Flaky {
    async fn generate(
        &self,
        _: &ModelRequest,
        reply: &mut ReplyWriter,
        cx: &Context,
    ) -> Result<StopReason> {
        reply.text("half");
        if self.runs_a_tool {
            let call = ToolCall::new("Write", at("a.txt")).with_id("own");
            cx.authorize(&call, &[edit("a.txt")]).await?;
            cx.report_executed(&call, ToolOutput::new("written"))
                .await?;
        }
        Err(NamedError::new(names::api::UNAVAILABLE, "dropped"))
    }
}

#[tokio::test]
async fn shown_text_is_withdrawn_before_another_attempt() {
    let (events, answer) = with_fallback(Flaky { runs_a_tool: false }).await;
    assert_eq!(answer.unwrap().text, "second");
    assert_eq!(all::<TextWithdrawn>(&events).len(), 4);
}

#[tokio::test]
async fn nothing_is_retried_after_an_engine_ran_a_tool() {
    let (events, answer) = with_fallback(Flaky { runs_a_tool: true }).await;
    assert_eq!(answer.unwrap_err().name(), names::api::UNAVAILABLE);
    assert_eq!(
        events
            .iter()
            .filter(|event| event.event_type() == "tool.started")
            .count(),
        1
    );
}

#[tokio::test]
async fn a_reply_that_was_cut_off_runs_nothing_and_is_no_answer() {
    let cut = |reply: Reply| reply.with_stop(StopReason::Length);
    let engine = ScriptedEngine::new()
        .replies(cut(
            Reply::default().with_call(ToolCall::new("edit", at("a")))
        ))
        .replies(cut(Reply::new("The answer is")))
        .says("42");
    let touched = Touched::default();
    let agents = builder(&engine)
        .tool(touched.tool())
        .build(config(json!({})))
        .unwrap();
    let session = agents.new_session().await.unwrap();

    assert_eq!(
        session.prompt("go").await.unwrap_err().name(),
        names::agent::INVALID_RESPONSE
    );
    assert!(touched.paths().is_empty());
    assert!(
        results(&engine.requests()[1].messages)[0]
            .text
            .contains("cut off")
    );
    assert_eq!(session.resume().await.unwrap().text, "42");
}

#[tokio::test]
async fn a_stuck_model_asks_the_user_and_steps_are_bounded() {
    for (answer, name, requests) in [
        (None, names::agent::STUCK, 3),
        (Some("keep going"), names::session::LIMIT_REACHED, 7),
    ] {
        let engine = ScriptedEngine::new()
            .otherwise(|_| Ok(Reply::default().with_call(ToolCall::new("nope", json!({})))));
        let approver = RecordingApprover::new(Consent::Once);
        let approver = answer
            .into_iter()
            .fold(approver, RecordingApprover::with_answer);
        let agents = builder(&engine)
            .approver(approver)
            .build(config(json!({"agent": {"build": {"steps": 7}}})));
        let session = agents.unwrap().new_session().await.unwrap();

        assert_eq!(session.prompt("go").await.unwrap_err().name(), name);
        assert_eq!(engine.requests().len(), requests);
        assert_acceptable(&session.state().await.unwrap().history);
    }
}

#[tokio::test]
async fn a_missing_model_and_a_panicking_engine_are_named_errors() {
    let agents = Agents::builder().build(config(json!({}))).unwrap();
    let error = agents
        .new_session()
        .await
        .unwrap()
        .prompt("go")
        .await
        .unwrap_err();
    assert_eq!(error.name(), names::agent::NO_MODEL);

    let (_, answer) = with_fallback(ScriptedEngine::new().otherwise(|_| panic!("boom"))).await;
    assert_eq!(answer.unwrap_err().name(), names::agent::PANICKED);
}

#[tokio::test]
async fn a_key_that_is_streamed_in_pieces_is_not_shown() {
    struct Leaky;

    #[async_trait]
    impl Engine for Leaky {
        async fn generate(
            &self,
            _: &ModelRequest,
            reply: &mut ReplyWriter,
            _: &Context,
        ) -> Result<StopReason> {
            for piece in ["It is sk-pla", "nted", "-key, not sk-pl"] {
                reply.text(piece);
            }
            Ok(StopReason::Complete)
        }
    }

    let agents = Agents::builder()
        .engine("leaky", Leaky)
        .build(config(json!({})))
        .unwrap();
    let options =
        TurnOptions::new().with_api_key("leaky", mia_runtime::Secret::new("sk-planted-key"));
    let (events, _) = watch(
        agents
            .new_session()
            .await
            .unwrap()
            .prompt("go")
            .options(options),
    )
    .await;

    let shown: String = all::<mia_agents::events::TextDelta>(&events)
        .into_iter()
        .map(|delta| delta.text)
        .collect();
    assert!(
        !shown.contains("planted") && shown.ends_with(", not sk-pl"),
        "{shown}"
    );
}
