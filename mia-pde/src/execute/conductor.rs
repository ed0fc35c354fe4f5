//! A run from its first event to its last.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use mia_errors::{NamedError, Result, ResultExt, names};
use mia_log::{Log, info};
use mia_runtime::process::Owner;
use mia_runtime::support::{catch_panic, now_in_millis};
use mia_runtime::{ErrorOccurred, EventSink, StreamId};
use tokio_util::sync::CancellationToken;

use super::files::Recording;
use super::ledger::Ledger;
use super::planning::{Planning, record_proposal};
use super::remote::Follower;
use super::stopping::{halts_the_run, lacks_approval, unapproved_command, within_run};
use super::{Executor, RunContext, RunOptions, checks, dispatch, redaction, remote};
use crate::events::{RunChecked, RunFinished, RunStarted};
use crate::{Graph, Plan, PlanRequest, RunReport, RunStatus};

static LOG: Log = Log::new("run");

/// What a run goes on from.
pub(super) enum Origin {
    Plan(Arc<Plan>),
    Request(Box<PlanRequest>),
    Record,
}

pub(super) async fn conduct(
    executor: Executor,
    id: StreamId,
    origin: Origin,
    options: RunOptions,
    sink: EventSink,
    cancellation: CancellationToken,
) -> Result<RunReport> {
    let log = executor.log.clone();
    let outcome = async {
        let options = match (&executor.gate, &origin) {
            (Some(gate), Origin::Request(request)) => {
                request.validate()?;
                let admission = gate.admit(request, options);
                catch_panic(names::task::PANICKED, "the gate", admission).await?
            }
            _ => options,
        };
        let is_resume = matches!(origin, Origin::Record);
        let ledger = Arc::new(open(executor, &id, is_resume, options, sink.clone()).await?);
        let cx = RunContext::new(ledger.clone(), cancellation);
        let conducted =
            catch_panic(names::task::PANICKED, "a runner", take_over(&cx, origin)).await;
        let closed = ledger.journal.close().await;
        if let Some(follower) = conducted? {
            // The record is the workers' by now, even if this process failed to give up its lease.
            return follower.attend(&cx.cancellation).await;
        }
        closed?;
        Ok(std::mem::replace(
            &mut *ledger.report(),
            RunReport::new(id.clone()),
        ))
    };
    let outcome = outcome
        .await
        .map_err(|error| log.secrets().redact_error(error));
    let error = outcome
        .as_ref()
        .map_or_else(Some, |report: &RunReport| report.error.as_ref());
    if let Some(error) = error {
        log.bus().emit(&ErrorOccurred::new(error.clone()));
    }
    sink.close();
    outcome
}

async fn open(
    executor: Executor,
    id: &StreamId,
    is_resume: bool,
    options: RunOptions,
    sink: EventSink,
) -> Result<Ledger> {
    let (journal, report, directory) = if is_resume {
        let (journal, report) = executor.claim(id, sink.clone()).await?;
        let directory = report.directory.clone();
        (journal, report, directory)
    } else {
        let directory = executor
            .directory
            .clone()
            .unwrap_or_else(|| PathBuf::from("."));
        let directory = std::path::absolute(&directory).or_named(names::fs::READ_FAILED)?;
        let (journal, _) = executor.log.open(id, 0, sink.clone()).await?;
        (journal, RunReport::new(id.clone()), directory)
    };
    Ok(Ledger {
        settings: options.settle(is_resume.then_some(&report.settings), executor.max_parallel),
        turn: options.turn,
        report: Mutex::new(report),
        executor,
        journal,
        sink,
        directory,
    })
}

/// An error means that the run did not begin, or that its end is not on record. A follower means
/// that workers have the run.
async fn take_over(cx: &RunContext, origin: Origin) -> Result<Option<Follower>> {
    let ledger = &cx.ledger;
    let started = started(ledger, &origin);
    let (status, has_new_checks) = {
        let report = ledger.report();
        (
            report.status,
            report.settings.verify != ledger.settings.verify,
        )
    };
    if status == RunStatus::Succeeded && !has_new_checks {
        ledger.journal.show(&started);
        ledger.journal.show(&finished(ledger, None));
        return Ok(None);
    }
    check_can_begin(ledger, status)?;
    redaction::check_record(ledger)?;
    remote::check_settings(ledger)?;
    let mut planning = Planning::new(cx, &origin, started.request.as_deref()).await?;
    info!(LOG, "started", runId = %started.run_id, resumed = started.resumed);
    ledger.record(started);
    redaction::warn_of_checks(ledger);
    if let Origin::Plan(plan) = origin {
        record_proposal(ledger, plan);
    }
    ledger.commit().await?;

    let work = async {
        match &ledger.executor.remote {
            Some(way) => remote::hand_over(cx, &mut planning, way).await.map(Some),
            None => plan_and_execute(cx, &mut planning).await.map(|()| None),
        }
    };
    let error = match catch_panic(names::task::PANICKED, "the planner or the approver", work).await
    {
        Ok(Some(follower)) => return Ok(Some(follower)),
        ended => ended.err(),
    };
    let error = error.map(|error| ledger.executor.log.secrets().redact_error(error));
    let finished = finished(ledger, error);
    info!(LOG, "finished", runId = %finished.run_id, status = %finished.status);
    ledger.record(finished);
    Ok(None)
}

fn check_can_begin(ledger: &Ledger, status: RunStatus) -> Result<()> {
    let (id, directory) = (ledger.run_id(), &ledger.directory);
    if status == RunStatus::Undone {
        let message =
            format!("run `{id}` was undone, so its finished work is gone; start a new run");
        return Err(NamedError::new(names::run::UNDONE, message).with("runId", id));
    }
    if !directory.is_dir() {
        let message = format!(
            "the run's directory, {}, is not there; put it back",
            directory.display()
        );
        return Err(NamedError::new(names::fs::READ_FAILED, message));
    }
    Ok(())
}

async fn plan_and_execute(cx: &RunContext, planning: &mut Planning) -> Result<()> {
    let mut graph = planning.agree().await?;
    loop {
        let failure = match execute(cx, graph).await {
            Err(error) if error.name() == names::run::FAILED => error,
            settled => return settled,
        };
        match planning.replan(&failure).await? {
            Some(next) => graph = next,
            None => return Err(failure),
        }
    }
}

async fn execute(cx: &RunContext, graph: Graph) -> Result<()> {
    let recording = Recording::begin(&cx.ledger).await?;
    let mut outcome = dispatch::dispatch(cx, graph, recording.repository()).await;
    if outcome.is_ok() {
        outcome = check_finally(cx).await;
    }
    recording.end(&cx.ledger).await;
    outcome
}

pub(super) async fn check_finally(cx: &RunContext) -> Result<()> {
    let commands = &cx.ledger.settings.verify;
    if commands.is_empty() {
        return Ok(());
    }
    let mut made = Vec::new();
    let own = RunContext::new(cx.ledger.clone(), cx.cancellation.child_token());
    let grace = cx.ledger.executor.main_runner.grace();
    let outcome = within_run(&own, grace, checks::verify(commands, &own, &mut made)).await;
    cx.ledger.record(RunChecked { checks: made });
    outcome.map_err(|cause| match halts_the_run(&cause) {
        true => cause,
        false if lacks_approval(&cause) => unapproved_command("the final check", &cause)
            .with("runId", cx.run_id())
            .with("step", "verify"),
        false => NamedError::new(
            names::run::FAILED,
            format!("the final check failed: {}", cause.message()),
        )
        .with("step", "verify")
        .with("cause", &cause)
        .with_source(cause),
    })
}

fn started(ledger: &Ledger, origin: &Origin) -> RunStarted {
    RunStarted {
        run_id: ledger.run_id().clone(),
        directory: ledger.directory.clone(),
        request: match origin {
            Origin::Request(request) => Some(request.request.clone()),
            _ => ledger.report().request.clone(),
        },
        settings: ledger.settings.clone(),
        owner: Owner::current(),
        resumed: matches!(origin, Origin::Record),
        at: now_in_millis(),
    }
}

pub(super) fn finished(ledger: &Ledger, error: Option<NamedError>) -> RunFinished {
    let report = ledger.report();
    let status = error
        .as_ref()
        .map_or(RunStatus::Succeeded, |error| match error.name() {
            names::run::CANCELLED => RunStatus::Cancelled,
            names::budget::EXCEEDED => RunStatus::OutOfBudget,
            names::plan::NOT_APPROVED if error.metadata().contains_key("rejected") => {
                RunStatus::Rejected
            }
            names::plan::NOT_APPROVED => RunStatus::AwaitingApproval,
            _ => RunStatus::Failed,
        });
    let is_confirmed = !report.checks.is_empty() || report.tasks.iter().all(|task| task.verified);
    RunFinished {
        run_id: ledger.run_id().clone(),
        status,
        verified: error.is_none() && is_confirmed,
        error,
        usage: report.usage,
        at: now_in_millis(),
    }
}
