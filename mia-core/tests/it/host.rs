//! `Mia`, as a host uses it.

use std::time::Duration;

use mia_core::pde::{ApproveAll, Plan, RunStatus, TaskContext, TaskOutput, TaskRunner};
use mia_core::testing::ScriptedEngine;
use mia_core::{
    Mia, MiaBuilder, NamedError, Reply, Result, RetryPolicy, Scope, async_trait, names,
};
use serde_json::json;

fn one_task(command: &str) -> Plan {
    let task = json!({"id": "only", "description": "", "agentCommand": command, "prompt": "hello"});
    let stage =
        json!({"stageId": "s", "direction": "SOUTH", "directionDescription": "", "tasks": [task]});
    Plan::parse(json!({"workflowId": "w", "overallIntention": "", "stages": [stage]}).to_string())
        .unwrap()
}

fn agreeable() -> ScriptedEngine {
    ScriptedEngine::new().otherwise(|_| Ok(Reply::new("Done.")))
}

/// A host on `folder` that reads the project's files, and nothing else of this machine.
fn project(folder: &tempfile::TempDir) -> MiaBuilder {
    Mia::builder(folder.path()).config(|loader| loader.hermetic())
}

#[tokio::test]
async fn a_runner_of_the_hosts_own_takes_its_tasks() {
    struct Shout;

    #[async_trait]
    impl TaskRunner for Shout {
        async fn run(&self, cx: &TaskContext) -> Result<TaskOutput> {
            Ok(cx.task().prompt.to_uppercase().into())
        }
    }

    let folder = tempfile::tempdir().unwrap();
    let mia = Mia::bare(folder.path())
        .runner("shout", Shout)
        .build()
        .unwrap();
    let report = mia.execute(one_task("shout")).finish().await.unwrap();
    assert_eq!(report.tasks[0].output.as_deref(), Some("HELLO"));
}

#[tokio::test]
async fn a_request_waits_for_approval_and_the_planner_falls_back_to_the_next_model() {
    let folder = tempfile::tempdir().unwrap();
    let limited = ScriptedEngine::new()
        .otherwise(|_| Err(NamedError::new(names::api::RATE_LIMITED, "quota")));
    let second = agreeable();
    let mia = Mia::bare(folder.path())
        .engine("first", limited)
        .engine("second", second.clone())
        .model("first/a".parse().unwrap())
        .model("second/b".parse().unwrap())
        .agents(|agents| agents.retry(RetryPolicy::new(1, Duration::ZERO)))
        .build()
        .unwrap();

    let mut run = mia.run("Explain the parser, then list its callers");
    let mut types = Vec::new();
    while let Some(event) = run.next().await {
        types.push(event.event_type().to_owned());
    }
    let report = run.finish().await.unwrap();

    assert_eq!(report.status, RunStatus::AwaitingApproval);
    assert!(!second.requests().is_empty());
    assert!(
        types.contains(&"model.fell_back".into()) && !types.contains(&"task.started".into()),
        "{types:?}"
    );
    let resumed = mia
        .executor()
        .approver(ApproveAll)
        .resume(&report.run_id)
        .await
        .unwrap();
    assert_eq!(resumed.status, RunStatus::Succeeded);
}

#[tokio::test]
async fn a_tenant_sees_no_run_or_event_of_another() {
    let folder = tempfile::tempdir().unwrap();
    let mia = Mia::bare(folder.path())
        .engine("script", agreeable())
        .build()
        .unwrap();
    let (ours, theirs) = (
        mia.scoped(Scope::new("ours")),
        mia.scoped(Scope::new("theirs")),
    );
    let our_errors = ours.bus().error_counter();

    let id = ours.execute(one_task("explore")).await.unwrap().run_id;

    assert_eq!(ours.executor().runs().await.unwrap().len(), 1);
    assert!(theirs.executor().runs().await.unwrap().is_empty());
    assert_eq!(
        theirs.executor().resume(&id).await.unwrap_err().name(),
        names::run::NOT_FOUND
    );
    assert!(our_errors.totals().is_empty());
}

#[test]
fn a_reload_takes_a_good_config_and_keeps_the_old_one_after_a_bad() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("mia-code.json");
    let mia = project(&folder).build().unwrap();

    std::fs::write(
        &file,
        r#"{"agent": {"reviewer": {"description": "Reviews"}}}"#,
    )
    .unwrap();
    assert!(mia.config().agent("reviewer").is_err());
    mia.reload().unwrap();
    std::fs::write(&file, "{").unwrap();

    assert_eq!(
        mia.reload().unwrap_err().name(),
        names::config::PARSE_FAILED
    );
    assert_eq!(
        mia.config().agent("reviewer").unwrap().description(),
        "Reviews"
    );
}

#[test]
fn a_bare_host_has_no_tools_and_reads_no_file() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("mia-code.json"), "not JSON").unwrap();
    assert!(
        Mia::bare(folder.path())
            .build()
            .unwrap()
            .agents()
            .tools()
            .is_empty()
    );
    assert_eq!(
        project(&folder).build().unwrap_err().name(),
        names::config::PARSE_FAILED
    );
}

#[cfg(feature = "governance")]
#[test]
fn a_policy_test_judges_the_agents_that_the_host_runs() {
    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("mia-code.json");
    std::fs::write(config, r#"{"team": "specialists"}"#).unwrap();
    let keys = |config: &mia_core::Config| -> Vec<_> {
        config.agents().map(|it| it.key().to_owned()).collect()
    };
    let tested = mia_core::PolicyTest::project(folder.path()).unwrap();
    tested.assert_never_reaches("oracle", mia_core::policy::edit("*"));
    let host = project(&folder).build().unwrap();
    assert_eq!(keys(tested.config()), keys(&host.config()));
}

#[test]
fn the_data_folder_stays_put_and_guarded_whatever_the_store_is() {
    use mia_core::policy::{Action, edit};

    let folder = tempfile::tempdir().unwrap();
    let home = folder.path().canonicalize().unwrap();
    let data = home.join(".local/share/mia-code");
    for store in ["sqlite", "memory", "runs", "postgres://db/app"] {
        // Inside the project, nothing else would make an edit ask.
        let loader = Mia::loader(&home).bare().home(&home);
        let config = loader.json(json!({"store": store}).to_string());
        let config = config.load().unwrap();
        assert_eq!(config.data_folder(), Some(&*data), "{store}");
        let action = |path: &str| {
            let policy = config.policy("build").unwrap();
            policy.decide(&edit(path), config.workspace()).action()
        };
        assert_eq!(action(".local/share/other"), Action::Allow);
        let list = ".local/share/mia-code/trusted-projects";
        assert_eq!(action(list), Action::Ask, "{store}");
    }
}

#[tokio::test]
async fn a_recorded_run_first_closes_the_call_that_a_crash_left_open() {
    use mia_core::events::{ModelReplied, ToolFinished};
    use mia_core::{Message, ToolCall};

    let folder = tempfile::tempdir().unwrap();
    let mia = Mia::bare(folder.path()).engine("test", agreeable());
    let mia = mia.build().unwrap();
    let session = mia.new_session().await.unwrap();
    session.prompt("hello").await.unwrap();
    let events = session.events().await.unwrap();
    let replied = events.iter().find_map(|it| it.get::<ModelReplied>());
    let mut cut_short = replied.unwrap();
    cut_short.reply = Reply::new("").with_call(ToolCall::new("deploy", json!({})));
    session.record(&cut_short).await.unwrap();

    let report = mia.execute(one_task("build")).finish().await.unwrap();
    mia.record_run(&session, &report).await.unwrap();

    let events = session.events().await.unwrap();
    assert!(events[events.len() - 3].is::<ToolFinished>());
    let history = session.state().await.unwrap().history;
    let end: Vec<_> = history.iter().skip(3).collect();
    assert!(
        matches!(
            end[..],
            [Message::Tool(_), Message::User(_), Message::Assistant(_)]
        ),
        "{end:?}"
    );
}
