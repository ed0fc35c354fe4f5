use mia_agents::{Hook, ModelRequest, Pruning, Reply, ToolCall, TurnOptions};
use mia_errors::{NamedError, names};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// A history of turns, each a list of steps, each a number of calls. The last turn has no answer yet.
fn history_of(turns: &[Vec<usize>]) -> History {
    let mut history = History::default();
    for (number, steps) in turns.iter().enumerate() {
        if number > 0 {
            history.push(Message::Assistant(Reply::new("answer")));
        }
        history.push(Message::user(format!("request {number}")));
        for count in steps {
            let call = |index| {
                ToolCall::new("edit", at("a")).with_id(format!("{}-{index}", history.len()))
            };
            let calls: Vec<_> = (0..*count).map(call).collect();
            history.push(Message::Assistant(
                calls
                    .iter()
                    .cloned()
                    .fold(Reply::default(), Reply::with_call),
            ));
            for call in &calls {
                history.push(Message::Tool(ToolResult::new(call, "x".repeat(40 * count))));
            }
        }
    }
    history
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_pruned_history_is_acceptable_and_keeps_what_matters(
        turns in prop::collection::vec(prop::collection::vec(1..5_usize, 0..8), 1..12),
        max_messages in 0..60_usize,
        max_tokens in prop::option::of(0..3000_u64),
    ) {
        let whole = history_of(&turns);
        let mut request = ModelRequest::continuing("system", whole.clone());
        request.max_input_tokens = max_tokens;
        let cx = Agents::builder().build(config(json!({}))).unwrap().context("build", TurnOptions::new()).unwrap();
        let pruning = Pruning::new().with_max_messages(max_messages);
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        runtime.block_on(pruning.before_model(&mut request, &cx)).unwrap();

        let pruned = request.messages;
        assert_acceptable(&pruned);
        prop_assert_eq!(pruned.get(0), whole.get(0));
        prop_assert_eq!(pruned.last(), whole.last());
        let current = format!("request {}", turns.len() - 1);
        prop_assert_eq!(pruned.iter().filter(|message| message.text() == current).count(), 1);
        // The two requests and the newest step always stay.
        prop_assert!(pruned.len() <= max_messages.max(7));
        if max_tokens.is_none() && whole.len() <= max_messages {
            prop_assert_eq!(pruned, whole);
        }
    }
}

#[tokio::test]
async fn an_overflow_prunes_and_tries_once_more_while_the_store_keeps_everything() {
    let overflow = NamedError::new(names::api::CONTEXT_OVERFLOW, "too long");
    let engine = ScriptedEngine::new().fails(overflow).says("fits");
    let agents = builder(&engine).build(config(json!({}))).unwrap();
    let long = history_of(&vec![vec![3]; 8]);
    let session = agents.new_session().history(long.clone()).await.unwrap();

    assert_eq!(session.resume().await.unwrap().text, "fits");

    let requests = engine.requests();
    assert!(requests[1].messages.len() < requests[0].messages.len());
    assert_eq!(session.state().await.unwrap().history.len(), long.len() + 1);
}

fn is_for_a_summary(request: &ModelRequest) -> bool {
    request.system.starts_with("You keep notes")
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_request_of_a_long_turn_is_acceptable_with_or_without_summaries(
        earlier in prop::collection::vec(prop::collection::vec(1..5_usize, 0..6), 1..6),
        steps in prop::collection::vec(1..5_usize, 0..12),
        max_messages in 0..40_usize,
        context_tokens in prop::option::of(1..3000_u64),
        summary in prop::option::of("[a-zé ]{0,400}"),
    ) {
        let script = Mutex::new(steps.into_iter());
        let pruning = Pruning::new().with_max_messages(max_messages);
        let pruning = if summary.is_some() { pruning.with_summaries() } else { pruning };
        let mut info = mia_agents::ModelInfo::default();
        info.context_tokens = context_tokens;
        let engine = ScriptedEngine::new().with_info(info).otherwise(move |request| {
            if is_for_a_summary(request) {
                return Ok(Reply::new(summary.clone().unwrap()));
            }
            let next = script.lock().unwrap().next();
            Ok(next.map_or(Reply::new("done"), |count| calling("edit", vec![at("a"); count])))
        });
        let agents = builder(&engine).tool(Touched::default().tool()).pruning(pruning);
        let agents = agents.build(config(json!({}))).unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        runtime.block_on(async {
            let session = agents.new_session().history(history_of(&earlier)).await.unwrap();
            session.prompt("the task").await.unwrap();
        });

        for request in engine.requests().iter().filter(|it| !is_for_a_summary(it)) {
            assert_acceptable(&request.messages);
            let texts = texts(&request.messages);
            prop_assert_eq!(texts[0], "request 0");
            prop_assert!(texts.contains(&"the task"));
            // The two requests, the summary and the newest step always stay.
            prop_assert!(texts.len() <= max_messages.max(8), "{:?}", texts);
        }
    }
}

#[tokio::test]
async fn a_summary_stands_in_for_what_is_dropped_and_outlasts_a_restart() {
    let engine = ScriptedEngine::new().otherwise(|request| {
        Ok(Reply::new(match is_for_a_summary(request) {
            true => "NOTES",
            false => "ok",
        }))
    });
    let agents = builder(&engine)
        .pruning(Pruning::new().with_max_messages(24).with_summaries())
        .build(config(json!({"small_model": "scripted/small"})))
        .unwrap();
    let long = history_of(&vec![vec![1]; 10]);
    let session = agents.new_session().history(long).await.unwrap();

    session.resume().await.unwrap();
    let reopened = agents.session(session.id()).await.unwrap();
    reopened.prompt("more").await.unwrap();

    let [summarizing, first, second] = &engine.requests()[..] else {
        panic!("{:#?}", engine.requests());
    };
    assert_eq!(summarizing.model.to_string(), "scripted/small");
    assert!(texts(&summarizing.messages)[0].contains("[user] request 2"));
    for request in [first, second] {
        assert!(texts(&request.messages)[1].ends_with("NOTES"));
        assert!(!texts(&request.messages).contains(&"request 2"));
    }
    let state = reopened.state().await.unwrap();
    let figures = state.pruning.unwrap();
    assert_eq!(
        (figures.total, figures.kept),
        (39, first.messages.len() - 1)
    );
    assert_eq!(state.history.len(), 42);
}
