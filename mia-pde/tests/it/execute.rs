//! The executor, with no agents at all.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;
use std::time::Duration;

use mia_errors::names;
use mia_pde::events::{TaskFinished, TaskStarted};
use mia_pde::{Budget, Executor, Order, RunOptions, RunStatus, TaskStatus};
use tokio::time::Instant;

use crate::doubles::{Puppet, prompted, statuses, task, watch};
use crate::plan::sketch;
use crate::schedule::{ancestors, random_plan};

#[tokio::test(start_paused = true)]
async fn order_skipping_and_the_slot_limit_hold_on_random_graphs() {
    for seed in 0..200 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut plan = random_plan(rng);
        for task in plan.stages.iter_mut().flat_map(|stage| &mut stage.tasks) {
            task.prompt = if rng.u8(..10) == 0 {
                "fail".into()
            } else {
                format!("sleep {}", rng.u8(..50))
            };
        }
        let (needs, slots, puppet) = (ancestors(&plan), rng.usize(1..5), Puppet::default());
        let options = RunOptions::new().with_max_parallel(slots);
        let (events, report) =
            watch(Executor::new(puppet.clone()).execute_with(plan, options)).await;

        let (mut succeeded, mut ended) = (BTreeSet::new(), 0);
        for event in &events {
            if let Some(started) = event.get::<TaskStarted>() {
                assert!(
                    needs[started.task_id.parse::<usize>().unwrap()].is_subset(&succeeded),
                    "seed {seed}"
                );
            } else if let Some(finished) = event.get::<TaskFinished>() {
                succeeded.extend(
                    (finished.status == TaskStatus::Succeeded)
                        .then(|| finished.task_id.parse::<usize>().unwrap()),
                );
                ended += 1;
            }
        }
        assert!(
            ended == needs.len() && puppet.most_running.load(Ordering::SeqCst) <= slots,
            "seed {seed}"
        );
        for (task, needs) in report.tasks.iter().zip(&needs) {
            assert_eq!(
                task.status == TaskStatus::Skipped,
                !needs.is_subset(&succeeded),
                "seed {seed}"
            );
        }
    }
}

/// The clock is tokio's paused one, so this is exact on any machine.
#[tokio::test(start_paused = true)]
async fn with_enough_slots_a_run_lasts_as_long_as_its_critical_path() {
    for seed in 0..50 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut plan = random_plan(rng).with_order(Order::Dependencies);
        let mut ends: Vec<u64> = Vec::new();
        for (needs, task) in ancestors(&plan)
            .iter()
            .zip(plan.stages.iter_mut().flat_map(|it| &mut it.tasks))
        {
            let millis = 10_u64.pow(rng.u32(1..4));
            task.prompt = format!("sleep {millis}");
            ends.push(millis + needs.iter().map(|&need| ends[need]).max().unwrap_or(0));
        }
        let start = Instant::now();
        let options = RunOptions::new().with_max_parallel(64);
        Executor::new(Puppet::default())
            .execute_with(plan, options)
            .await
            .unwrap();
        assert_eq!(
            start.elapsed(),
            Duration::from_millis(ends.into_iter().max().unwrap()),
            "seed {seed}"
        );
    }
}

#[tokio::test]
async fn dependents_get_results_and_a_failure_is_attributed() {
    let plan = prompted("a b c:a,b | d:c e:d f:a | g", &[("d", "panic")]);
    let (_, report) = watch(Executor::new(Puppet::default()).execute(plan)).await;
    assert_eq!(
        statuses(&report),
        "failed: a=succeeded b=succeeded c=succeeded d=failed e=skipped f=succeeded g=skipped"
    );
    assert_eq!(report.task("c").unwrap().output.as_deref(), Some("+a+,b+"));
    let error = report.error.unwrap();
    assert_eq!(error.name(), names::run::FAILED);
    assert_eq!(error.metadata()["taskId"], "d");
    assert_eq!(error.metadata()["cause"]["name"], "task.panicked");
}

#[tokio::test]
async fn fail_fast_stops_the_other_branches() {
    let plan = prompted("a b c:a d:b", &[("a", "fail"), ("b", "hang")]);
    let options = RunOptions::new().with_fail_fast(true);
    let (_, report) = watch(Executor::new(Puppet::default()).execute_with(plan, options)).await;
    assert_eq!(
        statuses(&report),
        "failed: a=failed b=cancelled c=skipped d=cancelled"
    );
}

#[tokio::test(start_paused = true)]
async fn retries_time_limits_and_checks_decide_success() {
    let mut plan = prompted(
        "a b c d e f",
        &[("a", "fail 2"), ("b", "fail 2"), ("c", "hang")],
    );
    task(&mut plan, "a").retries = Some(2);
    task(&mut plan, "b").retries = Some(1);
    task(&mut plan, "c").timeout_ms = Some(50);
    task(&mut plan, "d").verify = vec!["true".into(), "false".into(), "true".into()];
    task(&mut plan, "e").verify = vec!["true".into()];
    task(&mut plan, "f").expected_outputs = vec!["A summary".into(), "never/made.txt".into()];
    let (_, report) = watch(Executor::new(Puppet::default()).execute(plan)).await;
    let describe = |it: &mia_pde::TaskReport| {
        let error = it
            .error
            .as_ref()
            .map_or(String::new(), |error| error.name().to_string());
        (it.attempts, it.verified, it.checks.len(), error)
    };
    let expected = [
        (3, false, 0, ""),
        (2, false, 0, "tool.execution_failed"),
        (1, false, 0, "task.timeout"),
        (1, false, 2, "task.check_failed"),
        (1, true, 1, ""),
        (1, false, 1, "task.check_failed"),
    ];
    let expected = expected
        .map(|(attempts, verified, checks, error)| (attempts, verified, checks, error.to_owned()));
    assert_eq!(
        report.tasks.iter().map(describe).collect::<Vec<_>>(),
        expected
    );
}

#[tokio::test]
async fn only_a_command_makes_a_run_verified() {
    for (verify, status, verified) in [
        (None, RunStatus::Succeeded, false),
        (Some("true"), RunStatus::Succeeded, true),
        (Some("false"), RunStatus::Failed, false),
    ] {
        let options = verify
            .into_iter()
            .fold(RunOptions::new(), RunOptions::with_verify);
        let (_, report) =
            watch(Executor::new(Puppet::default()).execute_with(sketch("a"), options)).await;
        assert_eq!((report.status, report.verified), (status, verified));
    }
}

#[tokio::test]
async fn an_invalid_plan_runs_and_stores_nothing() {
    let (puppet, mut plan) = (Puppet::default(), sketch("a b"));
    task(&mut plan, "b").agent_command = Some("nobody".into());
    let executor = Executor::new(puppet.clone());
    assert_eq!(
        executor.execute(plan.clone()).await.unwrap_err().name(),
        names::plan::INVALID
    );
    assert_eq!(
        (puppet.calls(), executor.runs().await.unwrap()),
        (String::new(), Vec::new())
    );

    let own = Puppet::default();
    executor
        .runner("nobody", own.clone())
        .execute(plan)
        .await
        .unwrap();
    assert_eq!((puppet.calls(), own.calls()), ("a".into(), "b".into()));
}

#[tokio::test(start_paused = true)]
async fn dropping_a_run_stops_its_tasks() {
    let puppet = Puppet::default();
    let executor = Executor::new(puppet.clone());
    let run = executor.execute(prompted("a | b", &[("a", "hang")]));
    let id = run.id().clone();
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!(executor.runs().await.unwrap()[0].status, RunStatus::Running);
    assert_eq!(
        executor.resume(&id).await.unwrap_err().name(),
        names::run::BUSY
    );
    drop(run);
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!(puppet.running.load(Ordering::SeqCst), 0);
    assert_eq!(
        statuses(&executor.report(&id).await.unwrap()),
        "cancelled: a=cancelled b=cancelled"
    );
}

#[tokio::test(start_paused = true)]
async fn a_budget_stops_the_run_and_can_be_raised() {
    let puppet = Puppet::default();
    let executor = Executor::new(puppet.clone());
    let tokens = |most| RunOptions::new().with_budget(Budget::new().with_max_tokens(most));
    let plan = prompted("a | b | c", &[("a", "spend 60"), ("b", "spend 60")]);
    let (_, report) = watch(executor.execute_with(plan, tokens(100))).await;
    assert_eq!(
        statuses(&report),
        "out_of_budget: a=succeeded b=succeeded c=cancelled"
    );
    assert_eq!(
        watch(executor.resume(&report.run_id)).await.1.status,
        RunStatus::OutOfBudget
    );
    let (_, report) = watch(executor.resume_with(&report.run_id, tokens(200))).await;
    assert_eq!(
        (report.status, report.usage.total_tokens(), puppet.calls()),
        (RunStatus::Succeeded, 120, "a b c".into())
    );

    let time = RunOptions::new().with_budget(Budget::new().with_max_time(Duration::from_secs(600)));
    let (_, report) = watch(executor.execute_with(prompted("a | b", &[("b", "hang")]), time)).await;
    assert_eq!(statuses(&report), "out_of_budget: a=succeeded b=cancelled");
}

#[tokio::test]
async fn a_long_run_of_instant_tasks_still_waits_and_still_hears_a_cancel() {
    let ids: Vec<_> = (0..5000).map(|it| it.to_string()).collect();
    let plan = prompted(&ids.join(" "), &[("200", "sleep 1")]).with_order(Order::Sequential);
    let mut run = Executor::new(Puppet::default()).execute(plan);
    while let Some(event) = run.next().await {
        if event
            .get::<TaskFinished>()
            .is_some_and(|it| &*it.task_id == "300")
        {
            run.cancel();
        }
    }
    let report = run.finish().await.unwrap();
    assert_eq!(report.status, RunStatus::Cancelled);
    assert!((301..1000).contains(&report.count(TaskStatus::Succeeded)));
}
