//! The numbers that a slim file or a profile sets, in running turns.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use mia_agents::testing::ScriptedEngine;
use mia_agents::{Context, Delegation, Hook, UserMessage, async_trait};
use mia_errors::{NamedError, Result, names};
use serde_json::json;

use super::*;

/// Starts five slow jobs of one agent, and counts the most that ran at once.
#[derive(Clone, Default)]
struct Eager(Arc<[AtomicUsize; 2]>);

#[async_trait]
impl Hook for Eager {
    async fn before_step(&self, cx: &Context) -> Result<Option<UserMessage>> {
        let [running, most] = &*self.0;
        if cx.depth() > 0 {
            most.fetch_max(running.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            tokio::time::sleep(Duration::from_secs(5)).await;
            running.fetch_sub(1, Ordering::SeqCst);
        } else if cx.history().len() == 1 {
            for _ in 0..5 {
                let _refused_past_the_limit = cx.start_job(Delegation::new("fixer", "Go")).await;
            }
        }
        Ok(None)
    }
}

#[tokio::test(start_paused = true)]
async fn the_job_board_takes_its_limit_from_the_slim_file_unless_governance_has_one() {
    for (profile, expected) in [("balanced", 3), ("solo", 1)] {
        let slim = json!({"backgroundJobs": {"maxSessionsPerAgent": 3}});
        let machine = Machine::new().with(USER_SLIM, slim);
        let machine = machine.with(USER_CONFIG, json!({"profile": profile}));
        let engine = ScriptedEngine::new().otherwise(|_| Ok(mia_agents::Reply::new("Done.")));
        let eager = Eager::default();
        let agents = hooked().hook(eager.clone()).engine("m", engine);
        let session = agents
            .build(machine.load())
            .unwrap()
            .new_session()
            .await
            .unwrap();
        session.prompt("Fix the typo").await.unwrap();
        assert_eq!(eager.0[1].load(Ordering::SeqCst), expected, "{profile}");
    }
}

#[tokio::test(start_paused = true)]
async fn each_model_of_a_list_gets_the_files_retries() {
    let entry = json!({"model": ["m/a", "m/b"]});
    let slim = json!({"fallback": {"maxRetries": 1}, "agents": {"orchestrator": entry}});
    let machine = Machine::new().with(USER_SLIM, slim);
    let engine =
        ScriptedEngine::new().otherwise(|_| Err(NamedError::new(names::agent::TIMEOUT, "late")));
    let agents = hooked()
        .engine("m", engine.clone())
        .build(machine.load())
        .unwrap();
    agents
        .new_session()
        .await
        .unwrap()
        .prompt("hi")
        .await
        .unwrap_err();
    let tried = engine
        .requests()
        .into_iter()
        .map(|it| it.model.model().to_owned());
    assert_eq!(String::from_iter(tried), "aabb");
}
