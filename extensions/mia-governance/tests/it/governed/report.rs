//! The close report says what happened, and no more.

use std::sync::atomic::{AtomicBool, Ordering};

use mia_agents::testing::ScriptedEngine;
use mia_agents::{Context, Hook, Reply, TaskTool, ToolCall, TurnOptions, TurnSetup, async_trait};
use mia_governance::{CheckOutcome, Stage};
use serde_json::json;

use super::{Host, bash, governor, lazy, write};

#[tokio::test]
async fn a_session_that_ran_no_tests_says_none_recorded() {
    let host = Host::new(json!({}));
    let session = host.session().await;
    host.say(
        &session,
        "add a line",
        [write("a.txt"), bash("echo 'cargo test: 12 passed'")],
    )
    .await;
    lazy(&session, "verify pass all tests are green").await;

    let expected = "The work is closed.
Changed files:
  - a.txt
Tests: none recorded
Verifications: none recorded
Risks: none recorded
Manual entries (not checked):
  - verification, passed: all tests are green
Checklist:
  (optional) files changed, and no test or check has a known result";
    assert_eq!(lazy(&session, "close").await.text, expected);
}

#[tokio::test]
async fn a_test_run_is_judged_by_its_exit_code_and_a_failure_keeps_the_work_open() {
    let host = Host::new(json!({}));
    let session = host.session().await;
    let governor = governor(&session);
    host.write("test.sh", "echo 'all tests passed'; exit 3");
    host.say(
        &session,
        "run the tests",
        [bash("sh test.sh"), bash("sh test.sh | cat")],
    )
    .await;

    let report = governor.close(&session).await.unwrap();
    let runs: Vec<_> = report
        .tests
        .items
        .iter()
        .map(|it| (it.exit_code, it.outcome))
        .collect();
    assert_eq!(
        runs,
        [
            (Some(3), CheckOutcome::Failed),
            (Some(0), CheckOutcome::Unknown)
        ]
    );
    lazy(&session, "verify pass").await;
    assert!(!governor.close(&session).await.unwrap().closed);

    host.write("test.sh", "echo 'FAILED: 9 errors'");
    host.say(&session, "run the tests", [bash("sh test.sh")])
        .await;
    let report = governor.close(&session).await.unwrap();
    assert_eq!(
        (report.closed, report.tests.items[2].outcome),
        (true, CheckOutcome::Passed)
    );
    let health = governor.snapshot(Some(&session)).await.unwrap();
    assert_eq!(health.session.unwrap().stage, Stage::Closed);

    host.say(&session, "add a line", [write("next.txt")]).await;
    let next = governor.report(&session).await.unwrap();
    assert_eq!((next.tests.items.len(), next.manual.len()), (0, 0));
    assert_eq!(next.changed_files.items, ["next.txt"]);
}

#[tokio::test]
async fn git_adds_what_commands_changed_and_not_what_was_changed_before() {
    for (governance, items, omitted) in [
        (json!({}), &["a.txt", "b.txt", "c.txt"][..], 0),
        (
            json!({ "closeReport": { "maxItems": 2 } }),
            &["b.txt", "c.txt"],
            1,
        ),
        (json!({ "opencode": { "vcsDiff": false } }), &["a.txt"], 0),
        (json!({ "closeReport": { "autoCollect": false } }), &[], 0),
    ] {
        let host = Host::in_git(governance);
        let session = host.session().await;
        host.say(
            &session,
            "add a line",
            [write("a.txt"), bash("touch b.txt c.txt")],
        )
        .await;

        let changed = governor(&session)
            .report(&session)
            .await
            .unwrap()
            .changed_files;
        assert_eq!(changed.items, items, "{}", host.config);
        assert_eq!(changed.omitted, omitted);
    }
}

#[tokio::test]
async fn a_failed_manual_verification_or_a_missing_review_keeps_the_work_open() {
    let host = Host::new(json!({ "requireReview": true }));
    let session = host.session().await;
    let open = async || {
        governor(&session)
            .report(&session)
            .await
            .unwrap()
            .open
            .len()
    };
    host.say(&session, "add a line", [write("a.txt")]).await;
    lazy(&session, "verify fail the page is blank").await;
    assert_eq!(open().await, 2);

    lazy(&session, "verify pass").await;
    let review = lazy(&session, "review").await.prompt.unwrap();
    assert_eq!(open().await, 1);
    session.prompt(review).await.unwrap();
    assert_eq!(open().await, 0);

    host.say(&session, "add a line", [write("b.txt")]).await;
    assert_eq!(open().await, 1);
}

#[tokio::test]
async fn review_heavy_closes_only_what_a_review_has_seen() {
    let mut host = Host::new(json!({}));
    host.config["profile"] = "review-heavy".into();
    let session = host.session().await;
    let is_ready = async || {
        let report = governor(&session).report(&session).await.unwrap();
        report.open.is_empty()
    };
    host.say(&session, "add a line", [write("a.txt")]).await;
    assert!(!governor(&session).close(&session).await.unwrap().closed);

    // The review's prompt is never sent.
    lazy(&session, "review").await;
    host.say(&session, "what is in a.txt?", []).await;
    assert!(!is_ready().await);

    let review = lazy(&session, "review").await.prompt.unwrap();
    session.prompt(review).await.unwrap();
    host.say(&session, "show a.txt", [bash("cat a.txt")]).await;
    assert!(is_ready().await);

    host.say(&session, "add a line", [bash("echo b >> a.txt")])
        .await;
    assert!(!is_ready().await);
}

#[tokio::test]
async fn a_job_in_a_reused_session_counts_where_it_ran_and_for_its_own_work() {
    let host = Host::new(json!({}));
    let has_run = AtomicBool::new(false);
    let calls = host.calls.clone();
    let engine = ScriptedEngine::new().otherwise(move |request| {
        let call = match request.system.contains(IN_A_JOB) {
            true => (!has_run.fetch_xor(true, Ordering::SeqCst)).then(|| bash("sh test.sh")),
            false => calls.lock().unwrap().pop_front(),
        };
        Ok(call.into_iter().fold(Reply::new("Done."), Reply::with_call))
    });
    let host = Host { engine, ..host };
    let agents = host.start_with(|it| it.hook(TaskTool::new()).hook(MarkJobs));
    let session = agents.new_session().await.unwrap();
    let job = json!({ "subagent_type": "general", "prompt": "test", "background": true });
    let job = || ToolCall::new("task", job.clone());
    let close = async || governor(&session).close(&session).await.unwrap();

    host.write("test.sh", "exit 0");
    host.say(&session, "run the tests", [job()]).await;
    assert!(close().await.closed);

    host.say(&session, "run the tests", [job()]).await;
    host.say(&session, "run the tests", [bash("sh test.sh")])
        .await;
    host.write("test.sh", "exit 1");
    host.say(&session, "run the tests", [job()]).await;

    let jobs = session.jobs().await.unwrap();
    assert!(jobs.iter().all(|it| it.session_id == jobs[0].session_id));
    let report = close().await;
    let codes: Vec<_> = report.tests.items.iter().map(|it| it.exit_code).collect();
    assert_eq!(codes, [Some(0), Some(0), Some(1)]);
    assert!(!report.closed);
}

const IN_A_JOB: &str = "This is a job.";

struct MarkJobs;

#[async_trait]
impl Hook for MarkJobs {
    async fn before_turn(&self, turn: &mut TurnSetup, cx: &Context) -> mia_errors::Result<()> {
        if cx.depth() > 0 {
            turn.instructions.push(IN_A_JOB.to_owned());
        }
        Ok(())
    }
}

#[tokio::test]
async fn what_a_subagent_changed_and_ran_is_in_the_report() {
    let host = Host::new(json!({}));
    host.write("test.sh", "exit 1");
    let session = host
        .start_with(|it| it.hook(TaskTool::new()))
        .new_session()
        .await
        .unwrap();
    let task = ToolCall::new(
        "task",
        json!({ "subagent_type": "general", "prompt": "add a line" }),
    );

    host.say(
        &session,
        "add a line",
        [task, write("a.txt"), bash("sh test.sh")],
    )
    .await;

    let report = governor(&session).close(&session).await.unwrap();
    assert_eq!(report.changed_files.items, ["a.txt"]);
    assert_eq!(
        (report.closed, report.tests.items[0].exit_code),
        (false, Some(1))
    );
}

#[tokio::test]
async fn a_job_keeps_the_work_open_until_its_result_is_taken_in() {
    let host = Host::new(json!({ "maxSessionsPerAgent": 1 }));
    let session = host
        .start_with(|it| it.hook(TaskTool::new()).hook(HoldSubagents))
        .new_session()
        .await
        .unwrap();
    let job = || {
        ToolCall::new(
            "task",
            json!({ "subagent_type": "general", "prompt": "look", "background": true }),
        )
    };
    host.will_call([job(), job()]);
    session
        .prompt("add a line")
        .options(TurnOptions::new().with_detached_jobs())
        .await
        .unwrap();
    let governor = governor(&session);

    assert!(lazy(&session, "status").await.text.contains("Jobs: 1r/0u"));
    assert_eq!(
        governor.close(&session).await.unwrap().open,
        ["job 1 (general) is running"]
    );
    session.cancel_job(1).await.unwrap();
    assert_eq!(
        governor.close(&session).await.unwrap().open,
        ["the result of job 1 (general) has not been taken in"]
    );
    host.say(&session, "what came of it?", []).await;
    assert!(governor.close(&session).await.unwrap().closed);
}

struct HoldSubagents;

#[async_trait]
impl Hook for HoldSubagents {
    async fn before_turn(&self, _: &mut TurnSetup, cx: &Context) -> mia_errors::Result<()> {
        if cx.depth() > 0 {
            cx.cancelled().await;
        }
        Ok(())
    }
}
