//! One task: its attempts, each with its time limit and its checks.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use mia_errors::{NamedError, Result, names};
use mia_runtime::support::{catch_panic, now_in_millis};

use super::files::Isolated;
use super::stopping::halts_the_run;
use super::{TaskContext, TaskOutput, TaskRunner, checks};
use crate::events::{TaskProduced, TaskRetrying};
use crate::{Check, TaskStatus};

/// The longest wait before a retry, whatever the other side asks for.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// How a task ended.
pub(super) struct Ending {
    pub(super) status: TaskStatus,
    pub(super) verified: bool,
    pub(super) output: Option<Arc<str>>,
    pub(super) error: Option<NamedError>,
    pub(super) checks: Vec<Check>,
}

impl Ending {
    pub(super) fn unsuccessful(status: TaskStatus, error: Option<NamedError>) -> Self {
        Self {
            status,
            verified: false,
            output: None,
            error,
            checks: Vec::new(),
        }
    }

    pub(super) fn cancelled(error: Option<NamedError>) -> Self {
        Self::unsuccessful(TaskStatus::Cancelled, error)
    }
}

pub(super) async fn carry_out(mut cx: TaskContext) -> Ending {
    let ledger = cx.run.ledger.clone();
    let runner = ledger.executor.runner_of(cx.task());
    let mut checks = Vec::new();
    let outcome = match cx.shift.repository.is_some() && runner.may_edit(cx.task()) {
        true => Box::pin(attempts_in_worktree(&mut cx, runner, &mut checks)).await,
        false => attempts(&cx, runner, &mut checks).await,
    };
    match outcome {
        Ok(output) => Ending {
            status: TaskStatus::Succeeded,
            verified: cx.task().is_shell() || !(cx.task().verify.is_empty() || output.idle),
            output: Some(output.text),
            error: None,
            checks,
        },
        Err(_) if cx.run.is_cancelled() => Ending::cancelled(None),
        Err(error) => {
            let error = ledger.executor.log.secrets().redact_error(error);
            let status = if halts_the_run(&error) {
                TaskStatus::Cancelled
            } else {
                TaskStatus::Failed
            };
            let output = cx.recorded(|task| task.produced.as_ref().map(|it| it.output.clone()));
            Ending {
                checks,
                output,
                ..Ending::unsuccessful(status, Some(error))
            }
        }
    }
}

async fn attempts_in_worktree(
    cx: &mut TaskContext,
    runner: &dyn TaskRunner,
    checks: &mut Vec<Check>,
) -> Result<TaskOutput> {
    let isolated = Isolated::enter(cx)
        .await
        .map_err(|error| error.with("step", "worktree"))?;
    let output = attempts(cx, runner, checks).await?;
    isolated
        .merge(cx)
        .await
        .map_err(|error| error.with("step", "merge"))?;
    Ok(output)
}

async fn attempts(
    cx: &TaskContext,
    runner: &dyn TaskRunner,
    checks: &mut Vec<Check>,
) -> Result<TaskOutput> {
    let mut retries = 0;
    loop {
        checks.clear();
        let outcome = match cx.task().timeout_ms {
            Some(limit) => Box::pin(timed(cx, runner, checks, Duration::from_millis(limit))).await,
            None => cancellable(cx, runner, checks).await,
        };
        match outcome {
            Err(error) if retries < allowed_retries(cx, runner, &error) => {
                Box::pin(prepare_retry(cx, error)).await?;
            }
            settled => return settled,
        }
        retries += 1;
    }
}

fn allowed_retries(cx: &TaskContext, runner: &dyn TaskRunner, error: &NamedError) -> u32 {
    match error.name() {
        _ if halts_the_run(error) || cx.run.is_cancelled() => 0,
        names::tool::PERMISSION_DENIED => 0,
        names::task::CHECK_FAILED => cx
            .task()
            .retries
            .unwrap_or_else(|| runner.retries_after_check(cx.task())),
        _ => cx.task().retries.unwrap_or(0),
    }
}

async fn prepare_retry(cx: &TaskContext, error: NamedError) -> Result<()> {
    let ledger = &cx.run.ledger;
    if let Some(wait) = error.retry_after() {
        let waiting = tokio::time::sleep(wait.min(LONGEST_WAIT));
        cx.run
            .cancellation
            .run_until_cancelled(waiting)
            .await
            .ok_or_else(|| error.clone())?;
    }
    let attempt = cx.attempt().saturating_add(1);
    let error = ledger.executor.log.secrets().redact_error(error);
    ledger.record_task(cx.index, |task_id| TaskRetrying {
        task_id,
        attempt,
        error,
        at: now_in_millis(),
    });
    // A runner that fails without ever waiting would otherwise hold its thread through every retry.
    tokio::task::yield_now().await;
    ledger.commit().await
}

async fn timed(
    cx: &TaskContext,
    runner: &dyn TaskRunner,
    checks: &mut Vec<Check>,
    limit: Duration,
) -> Result<TaskOutput> {
    let mut cx = cx.clone();
    cx.run.cancellation = cx.run.cancellation.child_token();
    let mut work = pin!(cancellable(&cx, runner, checks));
    if let Ok(outcome) = tokio::time::timeout(limit, &mut work).await {
        return outcome;
    }
    cx.run.cancellation.cancel();
    drop(work.await);
    let message = format!(
        "it passed its time limit of {limit:?}; a resume tries again with the same limit, and a longer `timeoutMs` takes a new run"
    );
    Err(NamedError::new(names::task::TIMEOUT, message))
}

async fn cancellable(
    cx: &TaskContext,
    runner: &dyn TaskRunner,
    checks: &mut Vec<Check>,
) -> Result<TaskOutput> {
    let stopped = || NamedError::new(names::session::CANCELLED, "the task was stopped");
    if cx.run.is_cancelled() {
        return Err(stopped());
    }
    let mut work = pin!(catch_panic(
        names::task::PANICKED,
        "its runner",
        attempt(cx, runner, checks)
    ));
    tokio::select! {
        biased;
        outcome = &mut work => return outcome,
        () = cx.run.cancelled() => {}
    }
    let grace = runner
        .grace()
        .max(cx.run.ledger.executor.main_runner.grace());
    Box::pin(tokio::time::timeout(grace, work))
        .await
        .unwrap_or_else(|_| Err(stopped()))
}

async fn attempt(
    cx: &TaskContext,
    runner: &dyn TaskRunner,
    checks: &mut Vec<Check>,
) -> Result<TaskOutput> {
    let task = cx.task();
    let has_sequel = checks::has_any(task) || cx.run.worktree.is_some();
    if !has_sequel {
        return runner.run(cx).await;
    }
    let recorded = cx.recorded(|task| {
        task.produced
            .as_ref()
            .map(|it| TaskOutput::new(it.output.clone()).with_idle(it.idle))
    });
    let output = match recorded {
        Some(output) => output,
        None => {
            let output = runner.run(cx).await?;
            let (text, idle) = (output.text.clone(), output.idle);
            cx.run.ledger.record_task(cx.index, |task_id| TaskProduced {
                task_id,
                output: text,
                idle,
            });
            cx.run.ledger.commit().await?;
            output
        }
    };
    Box::pin(checks::check(task, &output.text, &cx.run, checks)).await?;
    Ok(output)
}
