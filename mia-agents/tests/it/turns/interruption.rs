use mia_agents::events::ToolStarted;
use mia_agents::{Reply, Session, ToolCall};
use mia_errors::names;
use mia_runtime::{MemoryStore, Store, StreamId};

use super::*;

/// An edit, a call that never ends, and another edit.
fn three_calls() -> Reply {
    let calls = [("edit", "first"), ("hang", ""), ("edit", "last")];
    calls.iter().fold(Reply::default(), |reply, (name, path)| {
        reply.with_call(ToolCall::new(*name, at(path)))
    })
}

fn host(engine: &ScriptedEngine, touched: &Touched, store: Arc<dyn Store>) -> Agents {
    let hang = tool("hang", "", |_: Target| {
        std::future::pending::<Result<String>>()
    });
    builder(engine)
        .tool(touched.tool())
        .tool(hang)
        .store(store)
        .build(config(json!({})))
        .unwrap()
}

async fn start_and_reach_the_hang(session: &Session) -> mia_agents::Turn {
    let mut turn = session.prompt("go").start();
    while turn
        .next()
        .await
        .unwrap()
        .get::<ToolStarted>()
        .is_none_or(|event| event.call.name != "hang")
    {}
    turn
}

#[tokio::test]
async fn cancelling_in_a_call_leaves_a_history_that_providers_accept() {
    let (engine, touched) = (
        ScriptedEngine::new().replies(three_calls()).says("again"),
        Touched::default(),
    );
    let session = host(&engine, &touched, Arc::new(MemoryStore::new()))
        .new_session()
        .await
        .unwrap();
    let turn = start_and_reach_the_hang(&session).await;

    assert_eq!(
        session.prompt("me too").await.unwrap_err().name(),
        names::session::BUSY
    );
    turn.cancel();
    assert_eq!(
        turn.finish().await.unwrap_err().name(),
        names::session::CANCELLED
    );
    session.prompt("try again").await.unwrap();

    let history = engine.requests().pop().unwrap().messages;
    assert_acceptable(&history);
    assert_eq!(
        outcomes(&history),
        ["ok", "tool.interrupted", "tool.interrupted"]
    );
    assert_eq!(touched.paths(), ["first"]);
}

/// A store that holds the first `count` events of a session, as a crash would have left it.
async fn crashed_after(agents: &Agents, id: &StreamId, count: usize) -> Arc<dyn Store> {
    let events = agents.log().read(id, 0).await.unwrap();
    let store = MemoryStore::new();
    store
        .append(agents.log().scope(), id, 0, &events[..count])
        .await
        .unwrap();
    Arc::new(store)
}

#[tokio::test]
async fn a_crash_after_any_event_repeats_no_reply_and_no_call() {
    let two_edits = |request: &mia_agents::ModelRequest| {
        let edits = ["a", "b"].map(|path| ToolCall::new("edit", at(path)));
        Ok(match request.messages.len() {
            1 => edits.into_iter().fold(Reply::default(), Reply::with_call),
            _ => Reply::new("done"),
        })
    };
    let whole = host(
        &ScriptedEngine::new().otherwise(two_edits),
        &Touched::default(),
        Arc::new(MemoryStore::new()),
    );
    let session = whole.new_session().await.unwrap();
    session.prompt("go").await.unwrap();
    let events = whole.log().read(session.id(), 0).await.unwrap();

    for count in 2..=events.len() {
        let recorded = |kind: &str| {
            events[..count]
                .iter()
                .filter(|event| event.event_type() == kind)
                .count()
        };
        let (engine, touched) = (
            ScriptedEngine::new().otherwise(two_edits),
            Touched::default(),
        );
        let restarted = host(
            &engine,
            &touched,
            crashed_after(&whole, session.id(), count).await,
        );
        let session = restarted.session(session.id()).await.unwrap();

        assert_eq!(session.resume().await.unwrap().text, "done");

        assert_eq!(
            engine.requests().len(),
            2 - recorded("model.replied"),
            "after {count}"
        );
        assert_eq!(
            touched.paths(),
            ["a", "b"][recorded("tool.started")..],
            "after {count}"
        );
        let history = session.state().await.unwrap().history;
        assert_acceptable(&history);
        let unknown = results(&history)
            .into_iter()
            .filter(|result| result.text.contains("outcome is unknown"));
        assert_eq!(
            unknown.count(),
            recorded("tool.started") - recorded("tool.finished")
        );
    }
}

#[tokio::test]
async fn dropping_a_turn_ends_it_and_frees_the_session() {
    let (engine, touched) = (
        ScriptedEngine::new().replies(three_calls()),
        Touched::default(),
    );
    let agents = host(&engine, &touched, Arc::new(MemoryStore::new()));
    let mut failures = agents
        .log()
        .bus()
        .subscribe::<mia_agents::events::TurnFailed>();
    let session = agents.new_session().await.unwrap();

    drop(start_and_reach_the_hang(&session).await);

    failures.next().await.unwrap().unwrap();
    assert_eq!(touched.paths(), ["first"]);
}
