//! Runs.

use mia_core::{NamedError, names};

use super::*;

fn plan(second: Value) -> Value {
    let tasks = [json!({"id": "first", "prompt": "Look around"}), second];
    let stages: Vec<_> = (tasks.iter().enumerate())
        .map(|(n, task)| json!({"stageId": n.to_string(), "direction": "SOUTH", "tasks": [task]}))
        .collect();
    json!({"workflowId": "w", "overallIntention": "Ship", "stages": stages})
}

async fn start(server: &Server, second: Value) -> (String, Events) {
    let started = server.post("/runs", json!({"plan": plan(second)})).await;
    let run = format!("/runs/{}", started["runId"].as_str().unwrap());
    let events = server.follow(&run, 0).await;
    (run, events)
}

#[tokio::test]
async fn a_run_waits_for_its_plan_its_checkpoint_and_its_tasks_calls() {
    let server = Server::start().await;
    let (run, mut events) = start(&server, json!({"id": "old", "prompt": "Wait"})).await;
    let edited = plan(json!({"id": "ship", "prompt": "call deploy", "checkpoint": true}));
    let edit = json!({"answer": "edit", "plan": edited});
    let first = events.approval("plan").await;
    server.answer(&first, edit).await;
    for kind in ["plan", "pause", "permission"] {
        let approval = events.approval(kind).await;
        assert_ne!(approval["approvalId"], first["approvalId"]);
        let busy = server.refusal(&format!("{run}/resume"), json!({})).await;
        assert_eq!(busy, "409 run.busy");
        server.answer(&approval, json!({"answer": "yes"})).await;
    }
    assert_eq!(events.until("run.finished").await["status"], "succeeded");

    let report = server.get(&run).await;
    assert_eq!(report["tasks"][1]["output"], "deployed");
    let second = json!({"depth": 1, "afterTasks": [], "afterStage": 0});
    assert_eq!(report["graph"][1], second);
    assert_eq!(server.get("/runs").await["runs"][0]["title"], "Ship");

    // A task's session can be read, but not driven out of its run's bounds.
    let id = report["tasks"][1]["assignment"]["sessionId"]
        .as_str()
        .unwrap();
    server.get(&format!("/sessions/{id}")).await;
    let driven = server
        .refusal(&format!("/sessions/{id}/prompt"), json!({"text": "x"}))
        .await;
    assert_eq!(driven, "403 session.read_only");
    let deleted = refusal(server.request(Method::DELETE, &format!("/sessions/{id}"))).await;
    assert_eq!(deleted, "403 session.read_only");
}

#[tokio::test]
async fn a_cancelled_run_resumes_without_repeating_a_task() {
    let server = Server::with(|mia| mia, |api| api.approve_plans(true)).await;
    let task = json!({"id": "ship", "prompt": "Wait", "checkpoint": true});
    let (_, mut unasked) = start(&server, task).await;
    assert_eq!(unasked.until("run.finished").await["status"], "succeeded");

    let (run, mut events) = start(&server, json!({"id": "ship", "prompt": "call deploy"})).await;
    events.approval("permission").await;
    server.post(&format!("{run}/cancel"), json!({})).await;
    assert_eq!(events.until("run.finished").await["status"], "cancelled");
    server.post(&format!("{run}/resume"), json!({})).await;
    assert_eq!(events.until("task.started").await["taskId"], "ship");
    server.post(&format!("{run}/cancel"), json!({})).await;
}

#[tokio::test]
async fn a_rejected_or_refused_run_starts_no_task() {
    let server = Server::start().await;
    let (run, mut events) = start(&server, json!({"id": "b", "prompt": "x"})).await;
    server
        .answer(&events.approval("plan").await, json!({"answer": "no"}))
        .await;
    assert_eq!(events.until("run.finished").await["status"], "rejected");
    assert!(
        server
            .stored(&run)
            .await
            .iter()
            .all(|it| it["type"] != "task.started")
    );

    let body = json!({"plan": plan(json!({"id": "first", "prompt": "twice"}))});
    assert_eq!(server.refusal("/runs", body).await, "400 plan.invalid");

    let refuse = |api: ApiBuilder| {
        api.before_run(|_, _, _| Err(NamedError::new(names::http::FORBIDDEN, "no runs")))
    };
    let strict = Server::with(|mia| mia, refuse).await;
    let refused = strict.refusal("/runs", json!({"request": "Ship"})).await;
    assert_eq!(refused, "403 http.forbidden");
    assert_eq!(strict.get("/runs").await["runs"], json!([]));
}
