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
