//! What a run will not do, and how it goes on afterwards.

use mia_agents::testing::ScriptedEngine;
use mia_agents::{Message, TurnOptions};
use mia_errors::names;
use mia_pde::{ApproveAll, Executor, RunOptions, RunStatus, Task, Verdict};
use mia_policy::{Policy, Rule};
use mia_runtime::{EventLog, Secret, Secrets};
use serde_json::json;
use std::sync::Arc;
use tempfile::tempdir;

use crate::agents::{builder, config, executor_in, obedient, plan_of, read};
use crate::doubles::{Host, Puppet, prompted, statuses, watch};
use crate::plan::sketch;
use crate::resume::SmallDisk;

const KEY: &str = "key-0123456789";

fn secretive(puppet: &Puppet) -> Executor {
    let log = EventLog::in_memory();
    log.secrets().add(&Secret::new(KEY));
    Executor::new(puppet.clone()).log(log)
}

#[tokio::test]
async fn a_resume_runs_no_command_that_lost_a_secret() {
    let command = format!("mkdir {KEY}");
    for (task, is_finished) in [
        (Task::shell("b", &command).with_dependency("a"), false),
        (Task::new("b", "fail 1").with_verify(&command), false),
        (Task::shell("b", &command), true),
    ] {
        let puppet = Puppet::default();
        let executor = secretive(&puppet);
        let plan = plan_of([Task::new("a", "fail 1"), task]);
        let report = executor.execute(plan).await.unwrap();
        assert_eq!(report.warnings[0].name(), names::run::REDACTED_COMMAND);
        let calls = puppet.calls();
        let resumed = executor.resume(&report.run_id).await;
        if is_finished {
            assert_eq!(resumed.unwrap().status, RunStatus::Succeeded);
        } else {
            assert_eq!(resumed.unwrap_err().name(), names::run::REDACTED_COMMAND);
            assert_eq!(puppet.calls(), calls);
        }
    }

    let executor = secretive(&Puppet::default());
    let deferring = executor.clone().approver(Host::new([Verdict::Defer], true));
    let run = deferring.execute(plan_of([Task::shell("a", &command)]));
    let id = run.await.unwrap().run_id;
    let error = executor.approver(ApproveAll).resume(&id).await.unwrap_err();
    assert_eq!(error.name(), names::run::REDACTED_COMMAND);
}

#[tokio::test]
async fn a_final_check_that_lost_a_secret_must_be_given_again() {
    let puppet = Puppet::default();
    let executor = secretive(&puppet);
    let options = RunOptions::new().with_verify(KEY);
    let plan = prompted("a", &[("a", "fail 1")]);
    let report = executor.execute_with(plan, options.clone()).await.unwrap();
    assert_eq!(report.warnings[0].name(), names::run::REDACTED_COMMAND);
    let error = executor.resume(&report.run_id).await.unwrap_err();
    assert_eq!(error.name(), names::run::REDACTED_COMMAND);
    let (_, report) = watch(executor.resume_with(&report.run_id, options)).await;
    assert!(report.verified && puppet.calls() == format!("a a ${KEY}"));
}

#[tokio::test]
async fn a_waiting_call_that_lost_a_secret_is_sent_back_to_the_model() {
    let mut sent_back = 0;
    for writes in 1.. {
        let (folder, disk) = (tempdir().unwrap(), SmallDisk::new(writes));
        let engine = ScriptedEngine::new()
            .calls("bash", json!({"command": format!("echo '{KEY}' > made")}))
            .otherwise(|_| Ok(mia_agents::Reply::new("Done.")));
        let agents = builder(&engine).store(Arc::new(disk.clone()));
        let agents = agents.build(config(folder.path(), json!({}))).unwrap();
        agents.log().secrets().add(&Secret::new(KEY));
        let executor = Executor::for_agents(agents);
        let run = executor.execute(plan_of([Task::new("a", "Note it.")]));
        let id = run.id().clone();
        if run.await.is_ok() {
            break;
        }
        disk.make_room();
        watch(executor.approver(ApproveAll).resume(&id)).await;
        assert!(read(&folder, "made").is_none_or(|text| text.trim() == KEY));
        let asks_again =
            |it: &Message| matches!(it, Message::Tool(_)) && it.text().contains("send it again");
        let last = engine.requests().pop().unwrap();
        sent_back += usize::from(last.messages.iter().any(asks_again));
    }
    assert!(sent_back > 0);
}

#[test]
fn the_placeholder_keys_of_local_servers_are_no_secrets() {
    for (key, is_secret) in [
        ("lm-studio", false),
        ("NOT_NEEDED", false),
        ("sk-no-key-required", false),
        ("no-key-required", false),
        ("placeholder", false),
        ("lm-studio-7f3a", true),
        ("!@#$%^&*()", true),
    ] {
        let secrets = Secrets::from_iter([Secret::new(key)]);
        assert_eq!(secrets.redact(key) != key, is_secret, "{key}");
    }
}

fn under(rule: Rule) -> RunOptions {
    RunOptions::new().with_turn_options(TurnOptions::new().with_ceiling(Policy::ceiling([rule])))
}

#[tokio::test]
async fn a_refused_command_stops_the_run_and_a_resume_repeats_no_work() {
    let work = || Task::shell("a", "echo x >> log");
    let places = [
        (vec![work().with_verify("touch made")], None),
        (vec![work(), Task::shell("b", "touch made")], None),
        (vec![work()], Some("touch made")),
    ];
    for (rule, status) in [
        (Rule::ask("bash", "touch *"), RunStatus::AwaitingApproval),
        (Rule::deny("bash", "touch *"), RunStatus::Failed),
    ] {
        for (tasks, last_check) in places.clone() {
            let folder = tempdir().unwrap();
            let executor = executor_in(folder.path(), &obedient());
            let options = last_check
                .into_iter()
                .fold(under(rule.clone()), RunOptions::with_verify);
            let (_, report) = watch(executor.execute_with(plan_of(tasks), options)).await;
            assert_eq!((report.status, read(&folder, "made")), (status, None));
            let (_, report) = watch(executor.resume(&report.run_id)).await;
            assert!(report.verified && read(&folder, "made").is_some());
            assert_eq!(read(&folder, "log").unwrap(), "x\n");
        }
    }
}

#[tokio::test]
async fn a_real_failure_outweighs_a_missing_approval() {
    let folder = tempdir().unwrap();
    let plan = plan_of([Task::shell("a", "touch made"), Task::shell("b", "false")]);
    let options = under(Rule::ask("bash", "touch *")).with_max_parallel(1);
    let (_, report) =
        watch(executor_in(folder.path(), &obedient()).execute_with(plan, options)).await;
    assert_eq!(report.status, RunStatus::Failed);
    assert_eq!(report.error.unwrap().metadata()["taskId"], "b");
}

#[tokio::test]
async fn a_model_that_nothing_serves_is_refused_unless_a_fallback_is_usable() {
    for (models, is_usable) in [
        (json!("nope/x"), false),
        (json!(["nope/x", "nor/y"]), false),
        (json!(["nope/x", "scripted/y"]), true),
    ] {
        let folder = tempdir().unwrap();
        let agents = builder(&obedient()).build(config(folder.path(), json!({"model": models})));
        let plan = plan_of([Task::shell("a", "touch made"), Task::new("b", "Go.")]);
        let outcome = Executor::for_agents(agents.unwrap()).execute(plan).await;
        assert_eq!(read(&folder, "made").is_some(), is_usable);
        match is_usable {
            true => assert_eq!(outcome.unwrap().error, None),
            false => assert_eq!(outcome.unwrap_err().name(), names::agent::NO_MODEL),
        }
    }
}

#[tokio::test]
async fn a_resume_replaces_the_final_checks_and_adds_to_the_hosts_notes() {
    let puppet = Puppet::default();
    let executor = Executor::new(puppet.clone());
    let first = RunOptions::new().with_verify("false");
    let first = first.with_metadata("kept", 1).with_metadata("changed", 1);
    let run = executor.execute_with(sketch("a"), first);
    let id = run.await.unwrap().run_id;
    executor.resume(&id).await.unwrap();
    let second = RunOptions::new().with_verify("true");
    let run = executor.resume_with(&id, second.with_metadata("changed", 2));
    assert!(run.await.unwrap().verified);
    assert_eq!(puppet.calls(), "a $false $false $true");
    let notes = executor.report(&id).await.unwrap().settings.metadata;
    assert_eq!(json!(notes), json!({"kept": 1, "changed": 2}));
}

#[tokio::test]
async fn an_edited_plan_is_reviewed_before_it_runs() {
    let edit = |id: &str| Verdict::Edit(plan_of([Task::shell(id, "mine")]));
    let endless = (0..100).map(|round| edit(&round.to_string())).collect();
    for (verdicts, expected, reviews) in [
        (vec![edit("b"), Verdict::Reject], "rejected: b=pending", 2),
        (vec![edit("b"), edit("b")], "succeeded: b=succeeded", 2),
        (endless, "awaiting_approval: 31=pending", 32),
    ] {
        let host = Host::new(verdicts, false);
        let executor = Executor::new(Puppet::default()).approver(host.clone());
        let (_, report) = watch(executor.execute(sketch("a"))).await;
        let seen = host.reviews.lock().unwrap();
        assert_eq!((statuses(&report), seen.len()), (expected.into(), reviews));
        assert_eq!(seen[1].commands[0].command, "mine");
    }
}

#[tokio::test(start_paused = true)]
async fn a_resume_retries_a_timed_out_command_unasked_and_with_the_same_limit() {
    let (puppet, mut task) = (Puppet::default(), Task::shell("a", "hang"));
    task.timeout_ms = Some(50);
    let executor = Executor::new(puppet.clone());
    let id = executor.execute(plan_of([task])).await.unwrap().run_id;
    let error = executor.resume(&id).await.unwrap().error.unwrap();
    assert!(error.message().contains("takes a new run"), "{error}");
    assert_eq!(puppet.calls(), "a a");
}
