//! Giving a run to workers, and taking it back.

use std::sync::Arc;

use mia_agents::TurnOptions;
use mia_errors::{NamedError, Result, names};
use mia_runtime::{Event, StreamId};

use super::follow::Follower;
use super::{Handover, Remote, Replica, outline};
use crate::events::{ApprovalAnswered, ApprovalRequested, RunFinished, RunHandedOver, RunStarted};
use crate::execute::history::fold;
use crate::execute::ledger::Ledger;
use crate::execute::planning::Planning;
use crate::execute::redaction::{commands_of, will_be_marked};
use crate::execute::stopping::cancelled;
use crate::execute::{Executor, RunContext};
use crate::{Checkpoint, Isolation, Pause, RunReport, TaskStatus};

/// A request for approval. The number of its event tells it from a later one in the same words.
pub type Question = (Option<u64>, Pause);

pub(super) fn unsupported(message: impl Into<String>) -> NamedError {
    NamedError::new(names::temporal::UNSUPPORTED, message)
}

/// Refuses a run for workers that asks for what only one process can do.
pub(in crate::execute) fn check_settings(ledger: &Ledger) -> Result<()> {
    if ledger.executor.remote.is_none() {
        return Ok(());
    }
    if ledger.settings.isolation == Isolation::Worktree {
        return Err(unsupported(
            "workers cannot merge worktrees; give the tasks disjoint `writes`, or run the plan in one process",
        ));
    }
    if ledger.settings.replans > 0 {
        return Err(unsupported(
            "workers cannot plan anew after a failure; set the replans to 0, or run the plan in one process",
        ));
    }
    ledger.turn.portable().map(drop).map_err(|what| {
        unsupported(format!(
            "the run's turn options have {what}, which cannot be sent to workers; give it to the workers instead"
        ))
    })
}

/// Workers read commands from the store, which has no secrets.
fn check_commands(ledger: &Ledger) -> Result<()> {
    let report = ledger.report();
    let tasks = report.plan.tasks().zip(&report.tasks);
    let left = tasks.filter(|(_, recorded)| recorded.status != TaskStatus::Succeeded);
    let of_tasks = left.flat_map(|(task, _)| commands_of(task));
    let mut commands = of_tasks.chain(&ledger.settings.verify);
    match commands.any(|it| will_be_marked(ledger, it)) {
        true => Err(unsupported(
            "a command spells out a secret, which is not stored and so cannot reach a worker; have it read a variable or a file",
        )),
        false => Ok(()),
    }
}

/// Has the plan approved, and starts a driver for it. After an error, the run is still the caller's.
pub(in crate::execute) async fn hand_over(
    cx: &RunContext,
    planning: &mut Planning,
    remote: &Arc<dyn Remote>,
) -> Result<Follower> {
    let ledger = &cx.ledger;
    let graph = planning.agree().await?;
    outline::check_size(&ledger.report().plan, &graph)?;
    check_commands(ledger)?;
    let models = ledger.turn.portable().unwrap_or_default().to_vec();
    ledger.record(RunHandedOver { models });
    let handover = Handover {
        scope: ledger.executor.log.scope().clone(),
        run_id: ledger.run_id().clone(),
        seq: ledger.journal.last_seq(),
    };
    ledger.commit().await?;
    let report = ledger.report().clone();
    let (executor, sink) = (ledger.executor.clone(), ledger.sink.clone());
    let mut follower = Follower::new(executor, remote.clone(), handover.clone(), report, sink);
    follower.skip_earlier_steps().await?;
    remote.start(&handover).await?;
    Ok(follower)
}

/// The place of the `run.handed_over` since the run last started, if there is one.
pub(in crate::execute) fn last_handover(events: &[Event]) -> Option<usize> {
    let is_turn = |event: &Event| event.is::<RunHandedOver>() || event.is::<RunStarted>();
    let place = events.iter().rposition(is_turn)?;
    events[place].is::<RunHandedOver>().then_some(place)
}

/// Workers hold no lease on a run, so only its driver can say that they are done with it.
pub(in crate::execute) async fn check_not_with_workers(
    executor: &Executor,
    report: &RunReport,
) -> Result<()> {
    let id = &report.run_id;
    let is_busy = match &executor.remote {
        _ if report.progress.handover.is_none() => false,
        Some(remote) => remote.is_driven(id).await?,
        None => true,
    };
    if !is_busy {
        return Ok(());
    }
    let message = format!("run `{id}` is with workers; follow it to its end, or cancel it");
    Err(NamedError::new(names::run::BUSY, message).with("runId", id))
}

/// A run's events and its last handover. It fails unless workers have the run, or had it last.
pub(super) async fn read(executor: &Executor, id: &StreamId) -> Result<(Vec<Event>, Handover)> {
    let events = executor.log.read(id, 0).await?;
    let Some(place) = last_handover(&events) else {
        fold(id, &events)?;
        let message = format!(
            "run `{id}` has not been handed to workers since it last started; if its plan waits for approval, resume it and give that"
        );
        return Err(unsupported(message).with("runId", id));
    };
    let handover = Handover {
        scope: executor.log.scope().clone(),
        run_id: id.clone(),
        seq: place as u64 + 1,
    };
    Ok((events, handover))
}

/// A run as it stands, its last handover, and the question that it is waiting on.
pub async fn find(
    executor: &Executor,
    run_id: &StreamId,
) -> Result<(RunReport, Handover, Option<Question>)> {
    let (events, handover) = read(executor, run_id).await?;
    let mut question = None;
    for event in &events[handover.seq as usize..] {
        note_question(&mut question, event);
    }
    Ok((fold(run_id, &events)?, handover, question))
}

/// Keeps `question` at the request for approval that has had no answer.
pub(super) fn note_question(question: &mut Option<Question>, event: &Event) {
    if let Some(ApprovalRequested { pause }) = event.get() {
        *question = Some((event.seq(), pause));
    } else if let Some(ApprovalAnswered { pause, .. }) = event.get() {
        question.take_if(|(_, asked)| *asked == pause);
    } else if event.is::<RunFinished>() {
        *question = None;
    }
}

/// Ends a run whose driver has gone, unless it has an end. With no `why`, it was cancelled.
pub async fn give_up(
    executor: &Executor,
    handover: &Handover,
    why: Option<NamedError>,
) -> Result<()> {
    let replica = Replica::open(executor.clone(), handover, TurnOptions::new(), false).await?;
    replica.give_up(why.unwrap_or_else(cancelled)).await
}

/// What a driver calls the place where a run waits.
pub fn checkpoint_of(report: &RunReport, pause: &Pause) -> Option<Checkpoint> {
    match pause {
        Pause::BeforeTask { task_id } | Pause::Rerun { task_id } => {
            let task = report.tasks.iter().position(|it| *it.id == **task_id);
            task.map(Checkpoint::BeforeTask)
        }
        Pause::AfterStage { stage_id } => {
            let mut stages = report.plan.stages.iter();
            let stage = stages.position(|it| it.stage_id == *stage_id);
            stage.map(Checkpoint::AfterStage)
        }
    }
}
