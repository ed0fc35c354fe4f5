//! Heartbeats and the observer.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use mia_agents::testing::ScriptedEngine;
use mia_errors::{NamedError, names};
use mia_harness::{HarnessSession, Resolvers, Resource};
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::{Host, mode};

const SECOND: Duration = Duration::from_secs(1);

/// A session with a beat every 10 s that takes `takes`, and the seconds at which beats began.
async fn beating(takes: Duration) -> (Host, HarnessSession, Arc<Mutex<Vec<u64>>>) {
    let (start, beats) = (Instant::now(), Arc::new(Mutex::new(Vec::new())));
    let noted = Arc::clone(&beats);
    let pulse = Resource::heartbeat(10 * SECOND, move |running: HarnessSession| {
        noted.lock().unwrap().push(start.elapsed().as_secs());
        async move {
            sleep(takes).await;
            running
                .state()
                .update(|state| state["seen"] = json!(true))
                .await?;
            Err(NamedError::new(names::tool::EXECUTION_FAILED, "a bad beat"))
        }
    });
    let resolvers = Resolvers::new().value("pulse", pulse);
    let host = Host::with(&ScriptedEngine::new(), resolvers, |agents| agents);
    let running = host.start(json!({"heartbeats": [{"$ref": "pulse"}]})).await;
    (host, running, beats)
}

#[tokio::test(start_paused = true)]
async fn heartbeats_keep_their_interval_through_failures_and_run_once_for_two_handles() {
    let (host, running, beats) = beating(SECOND).await;
    let errors = host.agents.log().bus().error_counter();
    let _again = host
        .harnesses
        .resume("demo", running.session().id(), &host.agents)
        .await
        .unwrap();
    sleep(35 * SECOND).await;

    assert_eq!(*beats.lock().unwrap(), [10, 20, 30]);
    assert_eq!(errors.count(names::tool::EXECUTION_FAILED), 3);
    assert_eq!(running.state().get().await.unwrap()["seen"], true);
}

#[tokio::test(start_paused = true)]
async fn a_slow_heartbeat_never_overlaps_the_next() {
    let (_host, _running, beats) = beating(25 * SECOND).await;
    sleep(70 * SECOND).await;
    assert_eq!(*beats.lock().unwrap(), [10, 35, 60]);
}

#[tokio::test(start_paused = true)]
async fn heartbeats_stop_when_the_session_is_ended_deleted_or_dropped() {
    for way in ["end", "delete", "drop"] {
        let (host, running, beats) = beating(8 * SECOND).await;
        let kept = (way != "drop").then(|| running.clone());
        sleep(15 * SECOND).await;
        match way {
            "end" => running.end().await.unwrap(),
            "delete" => host
                .agents
                .delete_session(running.session().id())
                .await
                .unwrap(),
            _ => drop(running),
        }
        sleep(60 * SECOND).await;
        assert_eq!(*beats.lock().unwrap(), [10], "{way}");
        drop(kept);
    }
}

#[tokio::test]
async fn the_observer_hears_its_session_and_its_subagents_from_start_to_end() {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let noted = Arc::clone(&heard);
    let observer =
        Resource::observer(move |event| noted.lock().unwrap().push(event.event_type().to_owned()));
    let engine = ScriptedEngine::new().calls("subagent", json!({"id": "a", "prompt": "Look"}));
    let engine = engine.says("Seen.").says("Done.").says("Elsewhere.");
    let host = Host::with(&engine, Resolvers::new().value("ear", observer), |agents| {
        agents
    });
    let running = host.start(json!({
        "observability": "ear", "modes": [mode("work", json!({"builtins": {"subagent": true}}))],
        "subagents": [{"id": "a", "name": "A", "description": "Looks", "agent": "explore"}],
    }));
    let running = running.await;
    running.session().prompt("Go").await.unwrap();
    host.agents
        .new_session()
        .await
        .unwrap()
        .prompt("Other")
        .await
        .unwrap();
    running.end().await.unwrap();

    let mut heard = heard.lock().unwrap().clone();
    heard.retain(|it| it.starts_with("harness") || it == "turn.finished");
    assert_eq!(
        heard,
        [
            "harness-state-change",
            "harness-session-start",
            "turn.finished",
            "turn.finished",
            "harness-session-end"
        ]
    );
}
