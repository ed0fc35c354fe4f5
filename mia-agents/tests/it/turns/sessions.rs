use mia_agents::Reply;
use mia_errors::names;
use mia_runtime::{Scope, StreamId};
use serde_json::value::to_raw_value;

use super::*;

fn agents() -> (Agents, ScriptedEngine) {
    let engine = ScriptedEngine::new().otherwise(|_| Ok(Reply::new("ok")));
    (
        builder(&engine)
            .tool(Touched::default().tool())
            .build(config(json!({})))
            .unwrap(),
        engine,
    )
}

#[tokio::test]
async fn switching_keeps_the_history_and_changes_the_tools() {
    let (agents, engine) = agents();
    let session = agents.new_session().agent("plan").await.unwrap();
    session.prompt("study").await.unwrap();
    session.switch_agent("build").await.unwrap();
    agents
        .session(session.id())
        .await
        .unwrap()
        .prompt("do it")
        .await
        .unwrap();

    let seen: Vec<_> = engine
        .requests()
        .iter()
        .map(|request| (request.messages.len(), request.tools.len()))
        .collect();
    assert_eq!(seen, [(1, 0), (3, 1)]);
    assert_eq!(session.state().await.unwrap().history.len(), 4);
    assert_eq!(
        session.switch_agent("general").await.unwrap_err().name(),
        names::agent::NOT_FOUND
    );
}

#[tokio::test]
async fn a_fork_goes_its_own_way() {
    let (agents, _) = agents();
    let session = agents.new_session().metadata("title", "t").await.unwrap();
    session.prompt("one").await.unwrap();
    let fork = session.fork().await.unwrap();
    fork.prompt("two").await.unwrap();

    let forked = agents
        .session(fork.id())
        .await
        .unwrap()
        .state()
        .await
        .unwrap();
    assert_eq!(
        (forked.history.len(), &forked.metadata["title"]),
        (4, &json!("t"))
    );
    assert_eq!(session.state().await.unwrap().history.len(), 2);
}

#[tokio::test]
async fn sessions_are_listed_and_deleted_within_their_scope() {
    let (agents, _) = agents();
    let session = agents.new_session().await.unwrap();
    agents
        .new_session()
        .parent(session.id().clone())
        .await
        .unwrap();
    let stranger = agents.scoped(Scope::new("stranger"));

    assert_eq!(agents.sessions().await.unwrap().len(), 2);
    assert!(stranger.sessions().await.unwrap().is_empty());
    assert_eq!(
        stranger.session(session.id()).await.unwrap_err().name(),
        names::session::NOT_FOUND
    );

    agents.delete_session(session.id()).await.unwrap();
    assert!(agents.sessions().await.unwrap().is_empty());
    assert_eq!(
        session.prompt("hello?").await.unwrap_err().name(),
        names::session::NOT_FOUND
    );
}

async fn append(agents: &Agents, id: &StreamId, event_type: &'static str, seq: u64) {
    let event = Event::from_parts(
        id.clone(),
        Some(seq),
        event_type,
        to_raw_value(&json!({"reply": 5})).unwrap(),
    );
    agents
        .log()
        .store()
        .append(agents.log().scope(), id, seq - 1, &[event])
        .await
        .unwrap();
}

#[tokio::test]
async fn an_unknown_event_passes_and_a_damaged_one_is_kept() {
    let (agents, _) = agents();
    let id = agents.new_session().await.unwrap().id().clone();
    append(&agents, &id, "future.thing", 2).await;
    agents.session(&id).await.unwrap();

    append(&agents, &id, "model.replied", 3).await;
    assert_eq!(
        agents.session(&id).await.unwrap_err().name(),
        names::session::CORRUPTED
    );
    assert_eq!(agents.log().read(&id, 0).await.unwrap().len(), 3);
    agents
        .new_session()
        .await
        .unwrap()
        .prompt("afresh")
        .await
        .unwrap();
}
