use mia_agents::events::ToolStarted;
use mia_agents::{Context, JobState, Session, TurnOptions, Usage, tool_with_context};
use mia_errors::names;
use tokio::sync::Semaphore;

use super::*;

/// A session in which "go" starts one job, which waits for a permit.
async fn session_with_a_held_job() -> (Session, Arc<Semaphore>) {
    let engine = ScriptedEngine::new().otherwise(|request| {
        Ok(match texts(&request.messages)[..] {
            ["go"] => calling("task", [job("general", "work")]),
            ["work"] => calling("hold", [at("")]),
            ["work", ..] => Reply::new("RESULT").with_usage(Usage::new(1, 1)),
            _ => Reply::new("ok"),
        })
    });
    let permits = Arc::new(Semaphore::new(0));
    let awaited = Arc::clone(&permits);
    let hold = tool_with_context("hold", "", move |_: Target, cx: Context| {
        let permits = Arc::clone(&awaited);
        async move {
            cx.until_cancelled(permits.acquire_owned())
                .await
                .map(|_| "")
        }
    });
    let agents = builder(&engine).hook(TaskTool::new()).tool(hold);
    let agents = agents.build(config(json!({}))).unwrap();
    (agents.new_session().await.unwrap(), permits)
}

async fn start_detached(session: &Session) {
    let detached = TurnOptions::new().with_detached_jobs();
    session.prompt("go").options(detached).await.unwrap();
}

async fn states(session: &Session) -> Vec<JobState> {
    let jobs = session.jobs().await.unwrap();
    jobs.iter().map(|job| job.state).collect()
}

async fn messages_with(session: &Session, text: &str) -> usize {
    let history = session.state().await.unwrap().history;
    assert_acceptable(&history);
    history.iter().filter(|it| it.text().contains(text)).count()
}

#[tokio::test]
async fn a_turn_ends_only_when_its_job_has_been_taken_in() {
    let (session, permits) = session_with_a_held_job().await;
    let mut turn = session.prompt("go").start();
    let is_ok = |event: Event| {
        event
            .get::<mia_agents::events::ModelReplied>()
            .is_some_and(|it| it.reply.text == "ok")
    };
    while !is_ok(turn.next().await.unwrap()) {}
    assert_eq!(states(&session).await, [JobState::Running]);

    permits.add_permits(1);

    assert_eq!(turn.finish().await.unwrap().usage.total_tokens(), 2);
    assert_eq!(states(&session).await, [JobState::Reconciled]);
    assert_eq!(messages_with(&session, "RESULT").await, 1);
}

#[tokio::test]
async fn a_detached_job_is_taken_in_once_by_a_later_turn() {
    let (session, permits) = session_with_a_held_job().await;
    start_detached(&session).await;
    assert_eq!(states(&session).await, [JobState::Running]);

    permits.add_permits(1);
    session.wait_for_jobs().await;
    assert_eq!(states(&session).await, [JobState::Completed]);
    session.prompt("and?").await.unwrap();
    session.prompt("and?").await.unwrap();

    assert_eq!(messages_with(&session, "RESULT").await, 1);
    assert_eq!(session.state().await.unwrap().usage.total_tokens(), 2);
}

#[tokio::test]
async fn cancelling_the_parent_cancels_its_job() {
    let (session, _permits) = session_with_a_held_job().await;
    let mut turn = session.prompt("go").start();
    let is_held = |event: Event| {
        event
            .get::<ToolStarted>()
            .is_some_and(|it| it.call.name == "hold")
    };
    while !is_held(turn.next().await.unwrap()) {}

    turn.cancel();

    assert_eq!(
        turn.finish().await.unwrap_err().name(),
        names::session::CANCELLED
    );
    assert_eq!(states(&session).await, [JobState::Cancelled]);
    session.prompt("and?").await.unwrap();
    assert_eq!(messages_with(&session, "was cancelled").await, 1);
}

#[tokio::test]
async fn the_user_lists_and_cancels_jobs() {
    let (session, _permits) = session_with_a_held_job().await;
    start_detached(&session).await;
    let run = async |line: &str| session.command(line).await.map(|it| it.unwrap().text);

    assert_eq!(
        run("/jobs").await.unwrap(),
        "  1  running     general: work"
    );
    assert!(run("/jobs cancel 1").await.unwrap().contains("cancelled"));
    assert_eq!(
        run("/jobs cancel 2").await.unwrap_err().name(),
        names::job::NOT_FOUND
    );
}

#[tokio::test]
async fn disposing_of_the_instance_or_deleting_the_session_stops_its_job() {
    let (session, _permits) = session_with_a_held_job().await;
    start_detached(&session).await;
    let _ = session.agents().instance().dispose().await;
    assert_eq!(states(&session).await, [JobState::Cancelled]);

    let (session, _permits) = session_with_a_held_job().await;
    start_detached(&session).await;
    session.agents().delete_session(session.id()).await.unwrap();
    assert!(session.agents().sessions().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_busy_session_that_cannot_be_deleted_keeps_its_job() {
    let (session, permits) = session_with_a_held_job().await;
    let mut turn = session.prompt("go").start();
    let is_held = |event: Event| {
        event
            .get::<ToolStarted>()
            .is_some_and(|it| it.call.name == "hold")
    };
    while !is_held(turn.next().await.unwrap()) {}

    let refusal = session.agents().delete_session(session.id()).await;
    assert_eq!(refusal.unwrap_err().name(), names::session::BUSY);

    permits.add_permits(1);
    turn.finish().await.unwrap();
    assert_eq!(messages_with(&session, "RESULT").await, 1);
}

#[tokio::test]
async fn work_for_a_subagent_whose_session_is_gone_starts_afresh() {
    let again = json!({"subagent_type": "general", "prompt": "more", "task_id": 1});
    let engine = ScriptedEngine::new()
        .calls("task", task("general", "work"))
        .says("One.")
        .says("Done.")
        .calls("task", again)
        .says("Two.")
        .says("Done.");
    let agents = builder(&engine).hook(TaskTool::new());
    let agents = agents.build(config(json!({}))).unwrap();
    let session = agents.new_session().await.unwrap();
    session.prompt("go").await.unwrap();
    let mut sessions = agents.sessions().await.unwrap().into_iter();
    let child = sessions.find(|it| it.parent.is_some()).unwrap();
    agents.delete_session(&child.session_id).await.unwrap();

    session.prompt("again").await.unwrap();

    let history = session.state().await.unwrap().history;
    assert_eq!(outcomes(&history), ["ok", "ok"]);
}
