//! From a request or a proposal to an approved plan.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use mia_errors::{NamedError, Result, names};
use mia_runtime::support::now_in_millis;

use super::conductor::Origin;
use super::ledger::Ledger;
use super::stopping::{cancelled, halts_the_run, within_run};
use super::{PlanReview, PlannedCommand, RunContext, Verdict, checks, files, redaction};
use crate::events::{PlanApproved, PlanDeclined, PlanProposed, RunWarned};
use crate::{FailedRun, Graph, Plan, PlanRequest, TaskStatus};

/// An approver that keeps giving verdicts which cannot be followed is not asked for ever.
const MOST_PROBLEMS: u32 = 8;
/// Nor is one that changes every plan that it is shown.
const MOST_EDITS: u32 = 32;

/// A plan that has passed every check which can be made before it runs.
struct Checked {
    plan: Arc<Plan>,
    graph: Graph,
}

pub(super) struct Planning {
    cx: RunContext,
    request: PlanRequest,
    proposal: Option<Checked>,
    /// The graph of the plan that an earlier process had approved.
    in_force: Option<Graph>,
    /// Whether the host itself handed in the proposal.
    is_hosts_own: bool,
}

impl Planning {
    /// Checks what the run starts from. Nothing is recorded yet.
    pub(super) async fn new(cx: &RunContext, origin: &Origin, words: Option<&str>) -> Result<Self> {
        let mut planning = Self {
            cx: cx.clone(),
            request: PlanRequest::new(words.unwrap_or_default()),
            proposal: None,
            in_force: None,
            is_hosts_own: matches!(origin, Origin::Plan(_)),
        };
        let (approved, proposal) = {
            let report = cx.ledger.report();
            let approved = (report.progress.approved_plans > 0).then(|| report.plan.clone());
            (approved, report.progress.proposal.clone())
        };
        if let Some(plan) = approved {
            let succeeded = |task| {
                cx.ledger
                    .report()
                    .tasks
                    .get(task)
                    .is_some_and(|it: &crate::TaskReport| it.status == TaskStatus::Succeeded)
            };
            planning.in_force = Some(planning.check(plan, succeeded).await?.graph);
        }
        let proposal = match origin {
            Origin::Plan(plan) => Some(plan.clone()),
            Origin::Record => proposal,
            Origin::Request(request) => {
                request.validate()?;
                planning.request = PlanRequest::clone(request);
                None
            }
        };
        if let Some(plan) = proposal {
            planning.proposal = Some(planning.check(plan, |_| false).await?);
        }
        files::check_isolation(&cx.ledger).await?;
        Ok(planning)
    }

    /// The graph of the plan to carry out, once it is approved.
    pub(super) async fn agree(&mut self) -> Result<Graph> {
        match (self.proposal.take(), self.in_force.take()) {
            (None, Some(graph)) => Ok(graph),
            (Some(proposal), Some(graph)) => {
                self.request.failed_run = Some(self.failed_run(None));
                Ok(unless_rejected(self.negotiate(proposal).await)?.unwrap_or(graph))
            }
            (Some(proposal), None) => self.negotiate(proposal).await,
            (None, None) => {
                let proposal = self.propose(&self.request).await?;
                self.negotiate(proposal).await
            }
        }
    }

    /// The graph of an approved plan for what remains after `failure`, if there is to be one.
    pub(super) async fn replan(&mut self, failure: &NamedError) -> Result<Option<Graph>> {
        let ledger = self.cx.ledger.clone();
        if ledger.report().progress.approved_plans > ledger.settings.replans {
            return Ok(None);
        }
        self.is_hosts_own = false;
        self.request.failed_run = Some(self.failed_run(Some(failure)));
        match self.propose(&self.request).await {
            Ok(proposal) => unless_rejected(self.negotiate(proposal).await),
            Err(error) if halts_the_run(&error) => Err(error),
            Err(warning) => {
                ledger.record(RunWarned { warning });
                Ok(None)
            }
        }
    }

    async fn negotiate(&self, mut proposal: Checked) -> Result<Graph> {
        let ledger = &self.cx.ledger;
        let (mut problem, mut problems, mut edits) = (None, 0, 0);
        while edits < MOST_EDITS {
            ledger.commit().await?;
            let revised = match self.ask(&proposal.plan, problem.take()).await? {
                Verdict::Edit(plan) if plan != *proposal.plan => {
                    edits += 1;
                    self.offer(plan).await
                }
                Verdict::Approve | Verdict::Edit(_) => {
                    ledger.record(PlanApproved {
                        at: now_in_millis(),
                    });
                    return Ok(proposal.graph);
                }
                Verdict::Revise(feedback) => {
                    let request = self
                        .request
                        .clone()
                        .with_feedback(Plan::clone(&proposal.plan), &feedback);
                    ledger.record(PlanDeclined {
                        feedback: Some(feedback),
                        at: now_in_millis(),
                    });
                    self.propose(&request).await
                }
                Verdict::Reject => {
                    ledger.record(PlanDeclined {
                        feedback: None,
                        at: now_in_millis(),
                    });
                    let error = NamedError::new(names::plan::NOT_APPROVED, "the plan was rejected");
                    return Err(error.with("rejected", true));
                }
                Verdict::Defer => {
                    let message = "the plan has not been approved; resume the run and approve it";
                    return Err(NamedError::new(names::plan::NOT_APPROVED, message)
                        .with("runId", ledger.run_id()));
                }
            };
            match revised {
                Ok(next) => (proposal, problems) = (next, 0),
                Err(error) if halts_the_run(&error) || problems == MOST_PROBLEMS => {
                    return Err(error);
                }
                Err(error) => (problem, problems) = (Some(error), problems + 1),
            }
        }
        let message = format!(
            "the plan was edited {MOST_EDITS} times and never approved; resume the run and approve it"
        );
        Err(NamedError::new(names::plan::NOT_APPROVED, message).with("runId", ledger.run_id()))
    }

    async fn ask(&self, plan: &Arc<Plan>, problem: Option<NamedError>) -> Result<Verdict> {
        let ledger = &self.cx.ledger;
        let Some(approver) = &ledger.executor.approver else {
            return Ok(if self.is_hosts_own {
                Verdict::Approve
            } else {
                Verdict::Defer
            });
        };
        let review = PlanReview {
            run_id: ledger.run_id().clone(),
            plan: plan.clone(),
            commands: self.commands(plan),
            is_replan: ledger.report().progress.approved_plans > 0,
            problem,
        };
        let verdict = self
            .cx
            .cancellation
            .run_until_cancelled(approver.review(&review))
            .await;
        verdict.ok_or_else(cancelled)
    }

    fn commands(&self, plan: &Plan) -> Vec<PlannedCommand> {
        let ledger = &self.cx.ledger;
        let of_tasks = plan
            .tasks()
            .flat_map(|task| redaction::commands_of(task).map(|command| (Some(&task.id), command)));
        let of_run = ledger.settings.verify.iter().map(|command| (None, command));
        let judged = |(task_id, command): (Option<&String>, &String)| PlannedCommand {
            task_id: task_id.cloned(),
            command: command.clone(),
            decision: ledger.executor.main_runner.judge(command, &self.cx),
        };
        of_tasks.chain(of_run).map(judged).collect()
    }

    async fn propose(&self, request: &PlanRequest) -> Result<Checked> {
        let ledger = &self.cx.ledger;
        let Some(planner) = &ledger.executor.planner else {
            let message = "this executor has no planner; give it one with `Executor::planner`";
            return Err(NamedError::new(names::plan::INVALID, message));
        };
        ledger.commit().await?;
        let own = RunContext::new(ledger.clone(), self.cx.cancellation.child_token());
        let request = request.clone().with_options(own.turn_options());
        let plan = within_run(&own, Duration::ZERO, planner.decompose(&request)).await?;
        self.offer(plan).await
    }

    async fn offer(&self, plan: Plan) -> Result<Checked> {
        let checked = self.check(Arc::new(plan), |_| false).await?;
        record_proposal(&self.cx.ledger, checked.plan.clone());
        Ok(checked)
    }

    /// Who did a task that `is_done` no longer matters.
    async fn check(&self, plan: Arc<Plan>, is_done: impl Fn(usize) -> bool) -> Result<Checked> {
        let executor = &self.cx.ledger.executor;
        let (mut commands, mut firsts, mut last) = (HashSet::new(), Vec::new(), None);
        for (_, task) in plan
            .tasks()
            .enumerate()
            .filter(|(index, _)| !is_done(*index))
        {
            let command = task.command();
            if last.replace(command) != Some(command) && commands.insert(command) {
                firsts.push(task);
            }
        }
        let graph =
            plan.checked_graph(&|it| executor.knows(it) || !commands.contains(&Some(it)))?;
        checks::check_schemas(&plan)?;
        // Workers have models and tools of their own.
        for task in firsts.into_iter().filter(|_| executor.remote.is_none()) {
            executor.runner_of(task).preflight(task, &self.cx).await?;
        }
        Ok(Checked { plan, graph })
    }

    fn failed_run(&self, failure: Option<&NamedError>) -> FailedRun {
        let report = self.cx.ledger.report();
        let mut run = FailedRun::new(Plan::clone(&report.plan));
        for task in &report.tasks {
            run = match (task.status, &task.feedback) {
                (TaskStatus::Succeeded, _) => {
                    run.with_success(&*task.id, task.output.as_deref().unwrap_or_default())
                }
                (_, Some(error)) => run.with_failure(&*task.id, error.message()),
                _ => run,
            };
        }
        // When only the final check failed, it is the last task that fell short.
        match (failure, run.failed.is_empty()) {
            (Some(failure), true) => match run.succeeded.pop() {
                Some(last) => run.with_failure(last.task_id, failure.message()),
                None => run,
            },
            _ => run,
        }
    }
}

pub(super) fn record_proposal(ledger: &Ledger, plan: Arc<Plan>) {
    ledger.record(PlanProposed {
        plan: plan.clone(),
        at: now_in_millis(),
    });
    redaction::warn_of_plan(ledger, &plan);
}

fn unless_rejected(agreed: Result<Graph>) -> Result<Option<Graph>> {
    match agreed {
        Err(error) if error.metadata().contains_key("rejected") => Ok(None),
        other => other.map(Some),
    }
}
