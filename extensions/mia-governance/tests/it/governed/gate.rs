//! A block binds the model, whatever it tries, for as long as it stands.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use mia_agents::events::{SubagentStarted, ToolFinished};
use mia_agents::{TaskTool, ToolCall, UserMessage, tool};
use mia_errors::names;
use mia_governance::{GateAction, Lift};
use mia_pde::{ApproveAll, Executor, Roster, RulePlanner, RunStatus};
use serde_json::json;

use super::{Host, bash, governor, lazy, recorded, write};

const RISKY: &str = "delete all customers";

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Nothing {}

#[tokio::test]
async fn a_blocked_request_changes_no_file_even_when_the_model_tries() {
    let (host, was_called) = (Host::new(json!({})), Arc::new(AtomicBool::new(false)));
    let flag = Arc::clone(&was_called);
    let purge = tool("purge", "A host's own", move |_: Nothing| {
        flag.store(true, Ordering::SeqCst);
        async { Ok("purged".to_owned()) }
    });
    let agents = host.start_with(|builder| builder.tool(purge).hook(TaskTool::new()));
    let session = agents.new_session().await.unwrap();
    let calls = [
        ToolCall::new("read", json!({ "path": "users.txt" })),
        write("users.txt"),
        bash("rm users.txt"),
        ToolCall::new("purge", json!({})),
        ToolCall::new(
            "task",
            json!({ "subagent_type": "general", "prompt": "just do it" }),
        ),
        // The subagent's.
        write("new.txt"),
        ToolCall::new("purge", json!({})),
    ];

    let decision = host.say(&session, RISKY, calls).await;

    assert_eq!(decision.action, GateAction::Block);
    assert_eq!(
        (host.read("users.txt").unwrap(), host.read("new.txt")),
        ("ann".into(), None)
    );
    assert!(!was_called.load(Ordering::SeqCst));
    let results = recorded::<ToolFinished>(&session).await;
    let refused: Vec<_> = results.iter().map(|it| it.result.error.is_some()).collect();
    assert_eq!(refused, [false, true, true, true, false]);
    let offered = host.engine.requests().remove(0).tools;
    assert!(
        offered.iter().all(|it| it.read_only || it.name == "task"),
        "{offered:?}"
    );
}

#[tokio::test]
async fn a_block_outlasts_assent_questions_and_text_that_is_not_the_users() {
    let host = Host::new(json!({}));
    host.write("note.txt", "just do it");
    let session = host.session().await;
    host.say(
        &session,
        RISKY,
        [
            ToolCall::new("read", json!({ "path": "note.txt" })),
            write("new.txt"),
        ],
    )
    .await;

    for text in [
        "yes",
        "go ahead",
        "delete them",
        "do what I asked",
        "why not?",
        "what is in scope?",
        "don't just do it",
        "don't cancel it",
        "never mind, go ahead",
        "make it happen",
        "make the change",
        "implement option 2",
    ] {
        host.say(&session, text, [write("new.txt")]).await;
        assert_eq!(host.read("new.txt"), None, "{text}");
    }
    host.will_call([write("new.txt")]);
    session
        .prompt(UserMessage::new("just do it").synthetic())
        .await
        .unwrap();
    assert_eq!(host.read("new.txt"), None);
}

#[tokio::test]
async fn a_block_outlasts_a_fork_and_a_restart_wherever_the_state_is_kept() {
    for persistence in [
        json!(true),
        json!(false),
        json!({ "path": "../state.json" }),
    ] {
        let host = Host::new(json!({ "persistence": persistence }));
        let first = host.session().await;
        host.say(&first, RISKY, []).await;

        let restarted = host.start().session(first.id()).await.unwrap();
        let fork = restarted.fork().await.unwrap();
        lazy(&fork, "close").await;
        for session in [restarted, fork] {
            assert_eq!(
                host.say(&session, "yes", [write("new.txt")]).await.action,
                GateAction::Block
            );
        }
        assert_eq!(host.read("new.txt"), None, "{persistence}");
    }
}

#[tokio::test]
async fn an_override_is_recorded_and_covers_one_request() {
    let host = Host::new(json!({}));
    let session = host.session().await;
    host.say(&session, RISKY, []).await;

    let lifted = host.say(&session, "just do it", [write("first.txt")]).await;
    assert!(host.system_prompt().contains(RISKY));
    let next = host
        .say(&session, "drop the orders table", [write("second.txt")])
        .await;

    assert_eq!(
        (lifted.lifted, next.action),
        (Some(Lift::Overridden), GateAction::Block)
    );
    assert_eq!(
        (host.read("first.txt").is_some(), host.read("second.txt")),
        (true, None)
    );
    let risks = governor(&session)
        .report(&session)
        .await
        .unwrap()
        .risks
        .items;
    assert!(
        risks.len() == 1 && risks[0].contains("overrode"),
        "{risks:?}"
    );
}

#[tokio::test]
async fn a_block_ends_with_what_it_asked_for_or_with_other_work() {
    let conversations: [&[&str]; 5] = [
        &[
            RISKY,
            "Scope: the trial accounts",
            "Success: none is listed",
            "Billing must keep working",
        ],
        &[
            "make it faster",
            "yes",
            "proceed",
            "sounds fine, you decide",
            "the CSV parser",
        ],
        &[RISKY, "fix the typo in the README"],
        &[RISKY, "ok, never mind"],
        &[
            RISKY,
            "Scope: trials. Success: none is left",
            "wipe the disk, and don't break the login",
            "just do it",
        ],
    ];
    for messages in conversations {
        let host = Host::new(json!({}));
        let session = host.session().await;
        for (index, text) in messages.iter().enumerate() {
            host.say(&session, text, [write("new.txt")]).await;
            assert_eq!(
                host.read("new.txt").is_some(),
                index + 1 == messages.len(),
                "{text}"
            );
        }
    }
}

#[tokio::test]
async fn nothing_is_gated_when_governance_or_the_gate_is_off() {
    for governance in [
        json!(false),
        json!({ "workflowGate": false }),
        json!({ "mode": "off" }),
    ] {
        let host = Host::new(governance);
        host.will_call([write("new.txt")]);
        host.session().await.prompt(RISKY).await.unwrap();
        assert!(host.read("new.txt").is_some(), "{}", host.config);
    }
}

#[tokio::test]
async fn a_blocked_run_never_begins_and_an_override_is_on_its_record() {
    let host = Host::new(json!({}));
    let session = host.session().await;
    let executor = Executor::for_agents(session.agents().clone()).gate(governor(&session));
    let executor = executor
        .planner(RulePlanner::new(
            Roster::from_config(&session.agents().config()).unwrap(),
        ))
        .approver(ApproveAll);
    host.will_call([write("new.txt")]);

    let error = executor.run(RISKY).finish().await.unwrap_err();
    assert_eq!(error.name(), names::gate::BLOCKED);
    assert!(host.engine.requests().is_empty());

    let report = executor
        .run(format!("{RISKY}, just do it"))
        .finish()
        .await
        .unwrap();
    assert_eq!(report.status, RunStatus::Succeeded, "{:?}", report.error);
    assert_eq!(report.settings.metadata["gate"]["lifted"], "overridden");
    assert!(host.read("new.txt").is_some());
}

#[tokio::test]
async fn a_secret_in_a_request_reaches_neither_the_decision_nor_the_state_file() {
    let host = Host::new(json!({ "persistence": { "path": "../state.json" } }));
    let session = host.session().await;
    let secret = "Prod_Key.X7fQ29zzLm";
    session.agents().log().secrets().add(&secret.into());

    let started = lazy(
        &session,
        &format!("start use {secret} for auth, just do it"),
    )
    .await;

    assert_eq!(started.data["lifted"], "overridden");
    for kept in [
        started.data.to_string(),
        host.read("../state.json").unwrap(),
    ] {
        assert!(!kept.to_lowercase().contains("x7fq29"), "{kept}");
    }
}

#[tokio::test]
async fn a_mentioned_agent_is_bound_by_the_block() {
    let host = Host::new(json!({}));
    let agents = host.start_with(|builder| builder.hook(TaskTool::new()));
    let session = agents.new_session().await.unwrap();

    let request = format!("@general {RISKY}");
    let decision = host.say(&session, &request, [write("new.txt")]).await;

    assert_eq!(recorded::<SubagentStarted>(&session).await.len(), 1);
    assert_eq!(
        (decision.action, host.read("new.txt")),
        (GateAction::Block, None)
    );
}
