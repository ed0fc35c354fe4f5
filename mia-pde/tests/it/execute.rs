//! The executor, with no agents at all.

use std::collections::{BTreeSet, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use mia_agents::Usage;
use mia_errors::{NamedError, Result, names};
use mia_pde::events::{TaskFinished, TaskStarted};
use mia_pde::{
    Budget, Decomposer, Executor, Order, Pause, Plan, PlanApprover, PlanRequest, PlanReview, Run,
    RunContext, RunOptions, RunReport, RunStatus, Task, TaskContext, TaskOutput, TaskRunner,
    TaskStatus, Verdict,
};
use mia_runtime::{Event, StreamId};
use tokio::time::Instant;

use crate::plan::sketch;
use crate::schedule::{ancestors, random_plan};

/// Does what a prompt says: `sleep MS`, `fail [TIMES]`, `spend TOKENS`, `panic` or `hang`.
#[derive(Clone, Default)]
pub(crate) struct Puppet {
    calls: Arc<Mutex<Vec<String>>>,
    running: Arc<AtomicUsize>,
    most_running: Arc<AtomicUsize>,
}

struct Busy(Arc<AtomicUsize>);

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}

impl Puppet {
    pub(crate) fn calls(&self) -> String {
        self.calls.lock().unwrap().join(" ")
    }
}

#[async_trait]
impl TaskRunner for Puppet {
    async fn run(&self, cx: &TaskContext) -> Result<TaskOutput> {
        self.calls.lock().unwrap().push(cx.task().id.clone());
        let running = self.running.fetch_add(1, Ordering::SeqCst) + 1;
        self.most_running.fetch_max(running, Ordering::SeqCst);
        let _busy = Busy(self.running.clone());
        let mut words = cx.task().prompt.split(' ');
        let (verb, number) = (
            words.next().unwrap(),
            words.next().and_then(|it| it.parse::<u32>().ok()),
        );
        match verb {
            "sleep" => tokio::time::sleep(Duration::from_millis(number.unwrap().into())).await,
            "fail" if number.is_none_or(|times| cx.attempt() <= times) => {
                return Err(NamedError::new(names::tool::EXECUTION_FAILED, "as told"));
            }
            "spend" => cx.run().spend(Usage::new(number.unwrap().into(), 0)),
            "panic" => panic!("as told"),
            "hang" => std::future::pending().await,
            _ => {}
        }
        let inputs: Vec<_> = cx
            .inputs()
            .map(|input| input.task.id.clone() + &input.output[..1])
            .collect();
        Ok(format!("+{}", inputs.join(",")).into())
    }

    async fn verify(&self, command: &str, _: &RunContext) -> Result<()> {
        self.calls.lock().unwrap().push(format!("${command}"));
        match command {
            "false" => Err(NamedError::new(
                names::tool::EXECUTION_FAILED,
                "exit code 1",
            )),
            _ => Ok(()),
        }
    }

    fn knows(&self, command: &str) -> bool {
        command != "nobody"
    }
}

/// Gives prepared verdicts, and one answer to every pause.
#[derive(Default)]
pub(crate) struct Host {
    verdicts: Mutex<VecDeque<Verdict>>,
    confirms: bool,
    pub(crate) reviews: Mutex<Vec<PlanReview>>,
    pub(crate) pauses: Mutex<Vec<Pause>>,
}

impl Host {
    pub(crate) fn new(verdicts: impl IntoIterator<Item = Verdict>, confirms: bool) -> Arc<Self> {
        let verdicts = Mutex::new(verdicts.into_iter().collect());
        Arc::new(Self {
            verdicts,
            confirms,
            ..Self::default()
        })
    }
}

#[async_trait]
impl PlanApprover for Host {
    async fn review(&self, review: &PlanReview) -> Verdict {
        self.reviews.lock().unwrap().push(review.clone());
        self.verdicts.lock().unwrap().pop_front().unwrap()
    }

    async fn confirm(&self, _: &StreamId, pause: &Pause) -> bool {
        self.pauses.lock().unwrap().push(pause.clone());
        self.confirms
    }
}

#[derive(Default)]
struct Planner {
    plans: Mutex<VecDeque<Plan>>,
    requests: Mutex<Vec<PlanRequest>>,
}

impl Planner {
    fn new(plans: impl IntoIterator<Item = Plan>) -> Arc<Self> {
        let plans = Mutex::new(plans.into_iter().collect());
        Arc::new(Self {
            plans,
            ..Self::default()
        })
    }
}

#[async_trait]
impl Decomposer for Planner {
    async fn decompose(&self, request: &PlanRequest) -> Result<Plan> {
        self.requests.lock().unwrap().push(request.clone());
        let plan = self.plans.lock().unwrap().pop_front();
        plan.ok_or_else(|| NamedError::new(names::api::UNREACHABLE, "no planner"))
    }
}

pub(crate) fn task<'p>(plan: &'p mut Plan, id: &str) -> &'p mut Task {
    let mut tasks = plan.stages.iter_mut().flat_map(|stage| &mut stage.tasks);
    tasks.find(|task| task.id == id).unwrap()
}

pub(crate) fn prompted(text: &str, prompts: &[(&str, &str)]) -> Plan {
    let mut plan = sketch(text);
    for (id, prompt) in prompts {
        task(&mut plan, id).prompt = (*prompt).to_owned();
    }
    plan
}

pub(crate) fn statuses(report: &RunReport) -> String {
    let tasks: Vec<_> = report
        .tasks
        .iter()
        .map(|it| format!("{}={}", it.id, it.status))
        .collect();
    format!("{}: {}", report.status, tasks.join(" "))
}

/// Every watched run is also held to the promises about its events.
pub(crate) async fn watch(mut run: Run) -> (Vec<Event>, RunReport) {
    let mut events = Vec::new();
    while let Some(event) = run.next().await {
        events.push(event);
    }
    let report = run.finish().await.unwrap();
    assert_eq!(events[0].event_type(), "run.started");
    assert_eq!(events.last().unwrap().event_type(), "run.finished");
    if events[0].seq() == Some(1) {
        let json = |report: &RunReport| serde_json::to_value(report).unwrap();
        assert_eq!(
            json(&RunReport::from_events(&events).unwrap()),
            json(&report)
        );
    }
    (events, report)
}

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
async fn a_request_is_planned_sent_back_edited_and_run() {
    let planner = Planner::new([sketch("first"), sketch("second")]);
    let verdicts = [
        Verdict::Revise("shorter".into()),
        Verdict::Edit(sketch("x:x")),
        Verdict::Edit(sketch("mine")),
        Verdict::Approve,
    ];
    let (host, puppet) = (Host::new(verdicts, false), Puppet::default());
    let executor = Executor::new(puppet.clone())
        .planner(planner.clone())
        .approver(host.clone());
    let (_, report) = watch(executor.run("do things")).await;
    assert_eq!(
        (statuses(&report), puppet.calls()),
        ("succeeded: mine=succeeded".into(), "mine".into())
    );
    assert_eq!(
        planner.requests.lock().unwrap()[1]
            .feedback
            .as_ref()
            .unwrap()
            .text,
        "shorter"
    );
    assert!(
        host.reviews.lock().unwrap()[2]
            .problem
            .as_ref()
            .unwrap()
            .message()
            .contains("cycle")
    );
}

#[tokio::test]
async fn nothing_runs_without_approval_and_the_plan_waits() {
    let puppet = Puppet::default();
    let executor = Executor::new(puppet.clone()).planner(Planner::new([sketch("a")]));
    let (_, report) = watch(executor.run("do things")).await;
    assert_eq!(statuses(&report), "awaiting_approval: a=pending");
    for (verdict, expected, calls) in [
        (Verdict::Reject, "rejected: a=pending", ""),
        (Verdict::Approve, "succeeded: a=succeeded", "a"),
    ] {
        let (_, report) = watch(
            executor
                .clone()
                .approver(Host::new([verdict], false))
                .resume(&report.run_id),
        )
        .await;
        assert_eq!(
            (statuses(&report), puppet.calls()),
            (expected.into(), calls.into())
        );
    }
}

#[tokio::test]
async fn checkpoints_hold_only_what_is_behind_them() {
    let mut plan = sketch("a b ! | c").with_order(Order::Dependencies);
    task(&mut plan, "a").checkpoint = true;
    let executor = Executor::new(Puppet::default());
    let (_, report) = watch(executor.execute(plan)).await;
    assert_eq!(
        statuses(&report),
        "awaiting_approval: a=cancelled b=succeeded c=cancelled"
    );
    assert_eq!(report.pauses[0].to_string(), "start task `a`");

    let host = Host::new([], true);
    let (_, report) = watch(executor.approver(host.clone()).resume(&report.run_id)).await;
    assert_eq!(
        (report.status, report.pauses.len()),
        (RunStatus::Succeeded, 0)
    );
    assert_eq!(
        host.pauses.lock().unwrap()[1].to_string(),
        "go on after stage `s0`"
    );
}

#[tokio::test]
async fn what_remains_is_planned_anew_if_that_is_approved() {
    for (verdict, expected, replaced) in [
        (Verdict::Approve, "succeeded: other=succeeded", 2),
        (Verdict::Reject, "failed: a=succeeded b=failed", 0),
    ] {
        let planner = Planner::new([sketch("other")]);
        let host = Host::new([Verdict::Approve, verdict], false);
        let executor = Executor::new(Puppet::default())
            .planner(planner.clone())
            .approver(host);
        let run = executor.execute_with(
            prompted("a | b", &[("b", "fail")]),
            RunOptions::new().with_replans(1),
        );
        let (_, report) = watch(run).await;
        assert_eq!(
            (statuses(&report), report.replaced.len()),
            (expected.into(), replaced)
        );
        let told = planner.requests.lock().unwrap()[0]
            .failed_run
            .clone()
            .unwrap();
        assert_eq!(
            (&*told.succeeded[0].task_id, &*told.failed[0].text),
            ("a", "as told")
        );
    }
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
