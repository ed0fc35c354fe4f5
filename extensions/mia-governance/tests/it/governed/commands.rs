//! `/lazy`, and the snapshot that `/lazy status` shows.

use std::sync::Arc;

use mia_agents::events::PermissionAsked;
use mia_agents::{Approver, Consent, Context, TaskTool, ToolCall, async_trait};
use mia_errors::names;
use mia_governance::{GateAction, GateMode, Governance, HealthSnapshot, Stage, Standing};
use mia_runtime::Scope;
use serde_json::json;
use tokio::sync::Notify;

use super::{Host, bash, governor, lazy, write};

const PONYTAIL: &str = "Build only what this request needs";

#[tokio::test]
async fn start_gates_a_task_and_explain_says_why() {
    let host = Host::new(json!({}));
    let session = host.session().await;

    let blocked = lazy(&session, "start purge the accounts").await;
    assert_eq!(
        (&blocked.data["action"], blocked.prompt),
        (&json!("block"), None)
    );
    assert_eq!(
        lazy(&session, "explain").await.data["words"],
        json!(["purge", "accounts"])
    );
    let status = lazy(&session, "status").await;
    assert_eq!(
        (&status.data["health"], &status.data["session"]["stage"]),
        (&json!("blocked"), &json!("specify"))
    );

    host.will_call([write("new.txt")]);
    session
        .prompt(lazy(&session, "start just do it").await.prompt.unwrap())
        .await
        .unwrap();
    assert!(host.read("new.txt").is_some() && host.system_prompt().contains("purge the accounts"));
    let health: HealthSnapshot =
        serde_json::from_value(lazy(&session, "status").await.data).unwrap();
    assert_eq!(
        (health.health, health.session.unwrap().gate_events.len()),
        (Standing::Ok, 2)
    );
}

#[tokio::test]
async fn a_chosen_mode_lasts_as_persistence_says_and_stays_in_its_scope() {
    for (persistence, after_restart) in [
        (json!(true), GateMode::Coach),
        (json!({ "path": "../state.json" }), GateMode::Coach),
        (json!(false), GateMode::Governor),
    ] {
        let host = Host::new(json!({ "persistence": persistence }));
        let session = host.session().await;
        assert_eq!(lazy(&session, "mode Coach").await.text, "Mode: coach");
        assert_eq!(
            host.say(&session, "purge the accounts", []).await.action,
            GateAction::Nudge
        );

        let tenant = session
            .agents()
            .scoped(Scope::new("other"))
            .new_session()
            .await
            .unwrap();
        assert_eq!(governor(&tenant).mode().await.unwrap(), GateMode::Governor);
        assert_eq!(
            governor(&host.session().await).mode().await.unwrap(),
            after_restart
        );
    }
}

#[tokio::test]
async fn reset_clears_the_mode_the_block_and_the_report() {
    let host = Host::new(json!({}));
    let session = host.session().await;
    host.say(&session, "run the tests", [bash("sh missing_test.sh")])
        .await;
    for command in [
        "mode strict",
        "risk it may be slow",
        "behavior it is sorted",
        "start implement search",
    ] {
        lazy(&session, command).await;
    }
    let report = governor(&session).report(&session).await.unwrap();
    assert_eq!((report.manual.len(), report.open.len()), (2, 1));

    lazy(&session, "reset").await;

    let health = governor(&session).snapshot(Some(&session)).await.unwrap();
    assert_eq!(
        (health.mode, health.health),
        (GateMode::Governor, Standing::Ok)
    );
    assert_eq!(
        governor(&session).report(&session).await.unwrap(),
        Default::default()
    );
}

#[tokio::test]
async fn each_stage_brings_its_skill_and_none_gets_round_a_block() {
    let host = Host::new(json!({ "mode": "strict" }));
    let skills = Governance::skills(&host.start().config());
    assert_eq!(skills.len(), 9);
    for (command, stage) in [
        ("review", Stage::Review),
        ("simplify", Stage::Simplify),
        ("debug the list is empty", Stage::Debug),
    ] {
        let session = host.session().await;
        let skill = skills
            .iter()
            .find(|it| it.name == format!("lazy/{stage}"))
            .unwrap();
        host.will_call([write(stage.as_str())]);
        session
            .prompt(lazy(&session, command).await.prompt.unwrap())
            .await
            .unwrap();
        assert!(
            host.system_prompt().contains(skill.body) && host.read(stage.as_str()).is_some(),
            "{stage}"
        );

        host.will_call([write("new.txt")]);
        let risky = lazy(&session, &format!("{stage} drop the orders table")).await;
        session.prompt(risky.prompt.unwrap()).await.unwrap();
        assert_eq!(host.read("new.txt"), None, "{stage}");
    }
}

#[tokio::test]
async fn deepwork_has_no_delegation_and_no_ponytail_until_it_is_closed() {
    let host = Host::new(json!({}));
    let session = host
        .start_with(|it| it.hook(TaskTool::new()))
        .new_session()
        .await
        .unwrap();
    let has = || {
        let request = host.engine.requests().pop().unwrap();
        (
            request.tools.iter().any(|it| it.name == "task"),
            request.system.contains(PONYTAIL),
        )
    };
    let begun = session
        .command("/deepwork sort the list")
        .await
        .unwrap()
        .unwrap();
    session.prompt(begun.prompt.unwrap()).await.unwrap();
    assert_eq!(has(), (false, false));

    lazy(&session, "close").await;
    host.say(&session, "add a line", []).await;
    assert_eq!(has(), (true, true));
}

#[tokio::test]
async fn bad_arguments_are_refused_and_the_config_can_take_commands_away() {
    let host = Host::new(json!({}));
    let session = host.session().await;
    for line in [
        "/lazy stat",
        "/lazy start",
        "/lazy mode loud",
        "/lazy reset now",
        "/lazy risk",
        "/lazy verify",
        "/deepwork",
    ] {
        let error = session.command(line).await.unwrap_err();
        assert_eq!(error.name(), names::command::INVALID_ARGUMENTS, "{line}");
    }
    for (commands, gone) in [
        (json!({ "lazy": false }), "lazy"),
        (json!({ "deepworkAlias": false }), "deepwork"),
    ] {
        let offered = Host::new(json!({ "commands": commands }))
            .start()
            .commands();
        let ours: Vec<_> = offered
            .iter()
            .filter(|it| ["lazy", "deepwork"].contains(&&*it.name))
            .collect();
        assert!(ours.len() == 1 && ours[0].name != gone, "{ours:?}");
    }
}

struct Hesitant {
    asked: Arc<Notify>,
    answer: Arc<Notify>,
}

#[async_trait]
impl Approver for Hesitant {
    async fn approve(&self, _: &PermissionAsked, _: &Context) -> Consent {
        self.asked.notify_one();
        self.answer.notified().await;
        Consent::Once
    }
}

#[tokio::test]
async fn a_snapshot_taken_during_a_turn_has_its_pending_permissions_and_todos() {
    let mut host = Host::new(json!({}));
    host.config["permission"]["bash"] = "ask".into();
    let (asked, answer) = (Arc::new(Notify::new()), Arc::new(Notify::new()));
    let approver = Hesitant {
        asked: asked.clone(),
        answer: answer.clone(),
    };
    let agents = host.start_with(|it| it.approver(approver).tool(mia_tools::task_write()));
    let session = agents.new_session().await.unwrap();
    host.will_call([
        ToolCall::new("task_write", json!({ "tasks": [{ "content": "sort it" }] })),
        bash("touch a"),
    ]);

    let turn = session.prompt("add a line").start();
    asked.notified().await;
    let during = governor(&session).snapshot(Some(&session)).await.unwrap();
    answer.notify_one();
    turn.finish().await.unwrap();
    let after = governor(&session).snapshot(Some(&session)).await.unwrap();

    assert_eq!(
        (during.health, after.health),
        (Standing::Warning, Standing::Ok)
    );
    let (during, after) = (during.session.unwrap(), after.session.unwrap());
    assert_eq!((during.in_turn, after.in_turn), (Some(true), Some(false)));
    assert_eq!(during.pending_permissions[0].title, "bash touch a");
    assert_eq!(after.open_todos, ["sort it"]);
}
