//! Histories that a real server recorded. If one no longer replays, neither would runs in flight:
//! put the change behind a patch, and add a history beside these. Never record them again.
#![allow(clippy::unwrap_used)]

use temporalio_client::WorkflowHistory;
use temporalio_sdk::workflow_replayer::{
    WorkflowReplayError, WorkflowReplayFailure, WorkflowReplayer, WorkflowReplayerOptions,
};

use super::PlanWorkflow;

/// Files, a failure and a skip, a yes and a no, a time budget, and a cancellation.
fn eventful() -> String {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/histories/eventful.json");
    std::fs::read_to_string(path).unwrap()
}

async fn replay(history: &str) -> Result<(), WorkflowReplayError> {
    let options = WorkflowReplayerOptions::new().register_workflow::<PlanWorkflow>();
    let replayer = WorkflowReplayer::new(options.unwrap().build())?;
    let history = WorkflowHistory::from_json(history.as_bytes()).unwrap();
    replayer.replay_workflow(history).await
}

#[tokio::test]
async fn a_recorded_history_replays() {
    replay(&eventful()).await.unwrap();
}

#[tokio::test]
async fn a_history_with_another_order_of_tasks_does_not() {
    let error = replay(&eventful().replace("task-1", "task-2"))
        .await
        .unwrap_err();
    let is_noticed = matches!(
        error,
        WorkflowReplayError::Replay(WorkflowReplayFailure::Nondeterminism { .. })
    );
    assert!(is_noticed, "{error}");
}
