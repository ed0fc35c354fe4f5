use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use mia_agents::events::ToolFinished;
use mia_agents::{
    Agents, Context, Engine, Hook, Message, ModelRequest, ReplyWriter, Session, StopReason,
    ToolCall, ToolResult, TurnOptions, TurnSetup, async_trait, tool,
};
use mia_errors::{NamedError, Result, names};
use mia_governance::{Council, Verdict};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::*;

/// Each model behaves as its name says.
#[derive(Clone, Default)]
struct Models {
    empty_answers: Arc<AtomicUsize>,
}

#[async_trait]
impl Engine for Models {
    async fn generate(
        &self,
        request: &ModelRequest,
        writer: &mut ReplyWriter,
        _: &Context,
    ) -> Result<StopReason> {
        let last = request.messages.last().unwrap();
        let is_synthesis = request.system.starts_with("Several councillors");
        match (request.model.model(), last) {
            (_, Message::Tool(_)) => writer.text(last.text()),
            ("mute-chair", _) if is_synthesis => std::future::pending().await,
            (_, _) if is_synthesis => writer.text(&format!("compared: {}", last.text())),
            ("chair" | "mute-chair", _) => {
                let call = ToolCall::new("council_session", json!({"question": "Tabs?"}));
                writer.tool_call(call);
            }
            ("slow", _) => std::future::pending().await,
            ("failing", _) => {
                return Err(NamedError::new(
                    names::api::INVALID_REQUEST,
                    "no such model",
                ));
            }
            ("empty", _) => drop(self.empty_answers.fetch_add(1, Ordering::Relaxed)),
            ("meddling", _) => writer.tool_call(ToolCall::new("change", json!({}))),
            (name, _) => {
                sleep(Duration::from_secs(5)).await;
                let angle = if request.system.contains("Mind the cost") {
                    " on cost"
                } else {
                    ""
                };
                writer.text(&format!(
                    "{name}{angle}, of {} message",
                    request.messages.len()
                ));
            }
        }
        Ok(StopReason::Complete)
    }
}

fn council_of(seats: &[&str]) -> Value {
    let seat = |model: &&str| ((*model).to_owned(), json!({"model": format!("m/{model}")}));
    let seats: serde_json::Map<_, _> = seats.iter().map(seat).collect();
    json!({"model": "m/chair", "council": {"timeout": 60_000, "maxCouncillors": 4, "presets": {"default": seats}}})
}

fn agents_of(json: Value, models: Models) -> Agents {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Nothing {}
    let change = tool("change", "Changes things", |_: Nothing| async {
        Ok("changed")
    });
    hooked()
        .engine("m", models)
        .tool(change)
        .build(config_of(json))
        .unwrap()
}

async fn convene(json: Value) -> Result<Verdict> {
    let agents = agents_of(json, Models::default());
    let cx = agents.context("build", TurnOptions::new()).unwrap();
    Council::convene(&cx, "Tabs?", None).await
}

async fn last_result(session: &Session) -> ToolResult {
    let events = session.events().await.unwrap();
    events
        .iter()
        .rev()
        .find_map(|it| it.get::<ToolFinished>())
        .unwrap()
        .result
}

#[tokio::test(start_paused = true)]
async fn one_slow_and_one_failing_member_leave_the_others_answers_within_the_time_limit() {
    for mode in ["parallel", "serial"] {
        let mut json = council_of(&["failing", "slow", "spaces", "tabs"]);
        json["council"]["execution_mode"] = mode.into();
        json["council"]["presets"]["default"]["tabs"]["prompt"] = "Mind the cost".into();
        let agents = agents_of(json, Models::default());
        let session = agents.new_session().agent("council").await.unwrap();

        let start = Instant::now();
        let told = session.prompt("Ask them").await.unwrap().text;
        assert!(start.elapsed() < Duration::from_secs(60), "{mode}");

        let verdict = last_result(&session).await.metadata["verdict"].clone();
        let verdict: Verdict = serde_json::from_value(verdict).unwrap();
        let answers: Vec<_> = verdict.answers.iter().map(|it| it.text.as_str()).collect();
        assert_eq!(
            answers,
            ["spaces, of 1 message", "tabs on cost, of 1 message"]
        );
        let failures = verdict
            .failures
            .iter()
            .map(|it| (it.councillor.as_str(), it.error.name()));
        let expected = [
            ("failing", names::api::INVALID_REQUEST),
            ("slow", names::council::TIMEOUT),
        ];
        assert_eq!(Vec::from_iter(failures), expected);
        let synthesis = verdict.synthesis.unwrap();
        assert!(answers.iter().all(|answer| synthesis.contains(answer)));
        assert!(
            told.contains("2 of 4") && told.contains("slow gave no answer"),
            "{told}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_synthesis_that_never_comes_costs_neither_the_answers_nor_more_time() {
    let mut json = council_of(&["spaces", "tabs"]);
    json["model"] = "m/mute-chair".into();
    let start = Instant::now();
    let verdict = convene(json).await.unwrap();
    assert_eq!((verdict.answers.len(), start.elapsed().as_secs()), (2, 60));
    assert_eq!(
        verdict.synthesis_error.unwrap().name(),
        names::council::TIMEOUT
    );
}

#[tokio::test(start_paused = true)]
async fn a_seat_is_tried_again_and_then_on_its_next_model() {
    let mut json = council_of(&[]);
    json["council"]["councillor_retries"] = 1.into();
    let seat = json!({"model": ["m/empty", "m/failing", "m/tabs"], "variant": "high"});
    json["council"]["presets"]["default"] =
        json!({"councillors": {"a": seat, "master": {"model": "m/spaces"}}});
    let models = Models::default();
    let agents = agents_of(json, models.clone());
    let cx = agents.context("build", TurnOptions::new()).unwrap();
    let verdict = Council::convene(&cx, "Tabs?", None).await.unwrap();
    let answered: Vec<_> = verdict
        .answers
        .iter()
        .map(|it| it.model.to_string())
        .collect();
    assert_eq!(answered, ["m/tabs#high"]);
    assert_eq!(models.empty_answers.load(Ordering::Relaxed), 2);
}

#[tokio::test(start_paused = true)]
async fn a_councillor_changes_nothing_even_if_its_agent_may() {
    let mut json = council_of(&["meddling"]);
    json["agent"] = json!({"councillor": {"permission": {"change": "allow"}}});
    let verdict = convene(json).await.unwrap();
    let text = &verdict.answers[0].text;
    assert!(text.contains("only reads and searches"), "{text}");
}

#[tokio::test(start_paused = true)]
async fn what_keeps_a_council_from_answering_is_named() {
    let with = |key: &str, value: Value| {
        let mut json = council_of(&["tabs"]);
        json["council"][key] = value;
        json
    };
    for (json, name, cause) in [
        (json!({}), names::council::UNAVAILABLE, "no members"),
        (
            with("enabled", false.into()),
            names::council::UNAVAILABLE,
            "is off",
        ),
        (
            with("default_preset", "x".into()),
            names::council::UNAVAILABLE,
            "presets: default",
        ),
        (
            council_of(&["failing", "slow"]),
            names::council::FAILED,
            "no such model",
        ),
    ] {
        let error = convene(json).await.unwrap_err();
        assert!(
            error.name() == name && error.message().contains(cause),
            "{error}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn no_more_than_the_cap_are_asked() {
    let mut json = council_of(&["a", "b", "c", "d"]);
    json["council"]["maxCouncillors"] = Value::Null;
    assert!(warnings(&config_of(json.clone())).contains("only the first 3"));
    assert_eq!(convene(json).await.unwrap().answers.len(), 3);
}

#[tokio::test(start_paused = true)]
async fn under_governance_a_guarded_council_meets_only_for_risky_work() {
    for (eligibility, request, meets) in [
        ("guarded", "Fix the typo in the README", false),
        ("guarded", "Drop the users table in production", true),
        ("always", "Fix the typo in the README", true),
    ] {
        let mut council = council_of(&["tabs"])["council"].take();
        council["eligibility"] = eligibility.into();
        let block = json!({"council": council, "opencode": {"worktreeIsolation": "off"}});
        let json = json!({"model": "m/chair", "governance": block});
        let agents = agents_of(json, Models::default());
        let session = agents.new_session().agent("council").await.unwrap();
        let told = session.prompt(request).await.unwrap().text;
        assert_eq!(
            told.contains("1 of 1"),
            meets,
            "{eligibility}, {request}: {told}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn cancelling_the_turn_ends_the_meeting() {
    let agents = agents_of(council_of(&["slow"]), Models::default());
    let session = agents.new_session().agent("council").await.unwrap();
    let (start, turn) = (Instant::now(), session.prompt("Ask them").start());
    sleep(Duration::from_secs(1)).await;
    turn.cancel();
    assert_eq!(
        turn.finish().await.unwrap_err().name(),
        names::session::CANCELLED
    );
    assert!(start.elapsed() < Duration::from_secs(2));
}

#[test]
fn an_untrusted_project_cannot_make_the_users_council_spend_more() {
    let project =
        json!({"council": {"retries": 9, "presets": {"theirs": {"a": {"model": "m/a"}}}}});
    let machine = Machine::new().with(USER_CONFIG, council_of(&["tabs"]));
    let config = machine.with(PROJECT_CONFIG, project).load();
    assert_eq!(Council::presets(&config), ["default"]);
    assert_eq!(config.held_back().len(), 2, "{}", warnings(&config));
}

/// Holds up one member before its turn begins, as an MCP server that never answers would.
struct Stuck;

#[async_trait]
impl Hook for Stuck {
    async fn before_turn(&self, _: &mut TurnSetup, cx: &Context) -> Result<()> {
        match cx.models()[0].model() {
            "stuck" => std::future::pending().await,
            _ => Ok(()),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_member_that_never_starts_does_not_hold_up_the_rest() {
    let config = config_of(council_of(&["stuck", "tabs"]));
    let agents = hooked()
        .hook(Stuck)
        .engine("m", Models::default())
        .build(config)
        .unwrap();
    let session = agents.new_session().agent("council").await.unwrap();
    let start = Instant::now();
    let told = session.prompt("Ask them").await.unwrap().text;
    assert!(
        told.contains("1 of 2") && start.elapsed() < Duration::from_secs(60),
        "{told}"
    );
}
