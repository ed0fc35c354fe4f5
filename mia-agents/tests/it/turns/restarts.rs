//! Delegation across a crash.

use mia_agents::{
    Context, Hook, JobState, ModelRequest, TurnOptions, TurnSetup, Usage, async_trait,
};
use mia_runtime::{MemoryStore, Store, StreamId};

use super::*;

/// The subagent edits `a`, then `b`, which needs approval. Each of its replies costs one token.
fn respond(request: &ModelRequest, delegation: &Value) -> Reply {
    let calls_so_far = results(&request.messages).len();
    if request.system.starts_with("You do one task") {
        let reply = match ["a", "b"].get(calls_so_far) {
            Some(path) => calling("edit", [at(path)]),
            None => Reply::new("RESULT"),
        };
        return reply.with_usage(Usage::new(1, 0));
    }
    match calls_so_far == 0 && !delegation.is_null() {
        true => calling("task", [delegation.clone()]),
        false => Reply::new("done"),
    }
}

fn host(delegation: &Value, store: Arc<dyn Store>) -> (Agents, ScriptedEngine, Touched) {
    let (delegation, touched) = (delegation.clone(), Touched::default());
    let engine = ScriptedEngine::new().otherwise(move |request| Ok(respond(request, &delegation)));
    let asks = json!({"agent": {"general": {"permission": {"edit": {"b": "ask"}}}}});
    let approver = mia_agents::testing::RecordingApprover::new(mia_agents::Consent::Once);
    let agents = builder(&engine).hook(TaskTool::new()).tool(touched.tool());
    let agents = agents.approver(approver).store(store).build(config(asks));
    (agents.unwrap(), engine, touched)
}

/// A whole turn: its session, and the events of every session in the order that they were stored.
async fn recorded(prompt: &str, delegation: &Value) -> (StreamId, Vec<Event>) {
    let (agents, ..) = host(delegation, Arc::new(MemoryStore::new()));
    let session = agents.new_session().await.unwrap();
    let (shown, answer) = watch(session.prompt(prompt)).await;
    answer.unwrap();
    let mut events = Vec::new();
    for created in agents.sessions().await.unwrap() {
        events.push(
            agents
                .log()
                .read(&created.session_id, 0)
                .await
                .unwrap()
                .remove(0),
        );
    }
    events.extend(shown.into_iter().filter(|event| event.seq().is_some()));
    (session.id().clone(), events)
}

async fn restarted(delegation: &Value, events: &[Event]) -> (Agents, ScriptedEngine, Touched) {
    let restarted = host(delegation, Arc::new(MemoryStore::new()));
    let log = restarted.0.log();
    for event in events {
        let (after, batch) = (event.seq().unwrap() - 1, std::slice::from_ref(event));
        log.store()
            .append(log.scope(), event.stream(), after, batch)
            .await
            .unwrap();
    }
    restarted
}

fn position_of(kind: &str, events: &[Event]) -> usize {
    events
        .iter()
        .position(|it| it.event_type() == kind)
        .unwrap()
}

#[tokio::test]
async fn a_crash_after_any_event_repeats_no_step_of_a_subagent_and_loses_no_result() {
    for (prompt, delegation) in [
        ("go", task("general", "work")),
        ("go", job("general", "work")),
        ("@general work", Value::Null),
    ] {
        let (id, events) = recorded(prompt, &delegation).await;
        for count in position_of("subagent.started", &events) + 1..=events.len() {
            let (kept, lost) = events.split_at(count);
            // Each of these is stored in one batch with the event before it.
            let is_joined =
                |it: &Event| ["job.reconciled", "model.replied"].contains(&it.event_type());
            if lost.first().is_some_and(is_joined) {
                continue;
            }
            let of_child = |kind: &str| {
                let is_it = |it: &&Event| *it.stream() != id && it.event_type() == kind;
                kept.iter().filter(is_it).count()
            };
            let (agents, engine, touched) = restarted(&delegation, kept).await;
            let session = agents.session(&id).await.unwrap();

            assert_eq!(session.resume().await.unwrap().text, "done");

            let case = format!("{prompt} {delegation} after {count}");
            assert_eq!(
                touched.paths(),
                ["a", "b"][of_child("tool.started")..],
                "{case}"
            );
            let requests = engine.requests();
            let asked = requests
                .iter()
                .filter(|it| it.system.starts_with("You do one task"));
            assert_eq!(asked.count(), 3 - of_child("model.replied"), "{case}");
            let state = session.state().await.unwrap();
            assert_acceptable(&state.history);
            let reports = state
                .history
                .iter()
                .filter(|it| it.text().contains("RESULT"));
            assert_eq!(
                (reports.count(), state.usage.total_tokens()),
                (1, 3),
                "{case}"
            );
        }
    }
}

struct HandsOver;

#[async_trait]
impl Hook for HandsOver {
    async fn before_turn(&self, turn: &mut TurnSetup, cx: &Context) -> Result<()> {
        match turn.input.is_some() && cx.depth() == 0 {
            true => cx.hand_over("build"),
            false => Ok(()),
        }
    }
}

#[tokio::test]
async fn a_job_that_a_crash_cut_short_is_stale_and_a_new_turn_is_told() {
    assert_stale_job_is_left_to_the_model(TurnOptions::new()).await;
    assert_stale_job_is_left_to_the_model(TurnOptions::new().with_hook(HandsOver)).await;
}

async fn assert_stale_job_is_left_to_the_model(options: TurnOptions) {
    let delegation = job("general", "work");
    let (id, events) = recorded("go", &delegation).await;
    let awaiting_approval = &events[..=position_of("permission.asked", &events)];
    let (agents, _, touched) = restarted(&delegation, awaiting_approval).await;
    let session = agents.session(&id).await.unwrap();
    assert_eq!(session.jobs().await.unwrap()[0].state, JobState::Stale);

    session
        .prompt("something else")
        .options(options)
        .await
        .unwrap();

    let history = session.state().await.unwrap().history;
    assert_acceptable(&history);
    assert!(
        texts(&history).concat().contains("task_id 1"),
        "{history:#?}"
    );
    assert!(touched.paths().is_empty());
}

#[tokio::test]
async fn a_long_session_is_read_whole_wherever_its_pages_end() {
    let (agents, ..) = host(&Value::Null, Arc::new(MemoryStore::new()));
    let session = agents.new_session().await.unwrap();
    for turns in 1..=343 {
        session.prompt(format!("{turns}")).await.unwrap();
        // Three events a turn, after the first event: 341 turns fill two pages exactly.
        if matches!(turns, 170 | 171 | 340..) {
            let reopened = agents.session(session.id()).await.unwrap();
            let history = reopened.state().await.unwrap().history;
            assert_eq!(history.len(), turns * 2);
            assert_eq!(history, session.state().await.unwrap().history);
        }
    }
}
