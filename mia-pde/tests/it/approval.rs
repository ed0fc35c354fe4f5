//! Planning, approval, checkpoints and planning anew.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use mia_errors::{NamedError, Result, names};
use mia_pde::{Decomposer, Executor, Order, Plan, PlanRequest, RunOptions, RunStatus, Verdict};

use crate::doubles::{Host, Puppet, prompted, statuses, task, watch};
use crate::plan::sketch;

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
