//! A worker's copy of a run, and what a driver can have it do.

use std::fmt;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mia_agents::TurnOptions;
use mia_errors::{NamedError, Result, names};
use mia_runtime::support::now_in_millis;
use mia_runtime::{Bus, EventLog, EventSink, StreamId};
use tokio_util::sync::CancellationToken;

use super::handover::last_handover;
use super::outline::needs_files;
use super::shared::{SharedStream, closed};
use super::{Attempt, Handover, Note, Outline};
use crate::events::{ApprovalAnswered, ApprovalRequested};
use crate::execute::attempt::{self, Ending};
use crate::execute::files::Recording;
use crate::execute::history::fold;
use crate::execute::ledger::Ledger;
use crate::execute::shift::{Shift, is_held};
use crate::execute::{Executor, RunContext, TaskContext, redaction};
use crate::run::Replay;
use crate::{Checkpoint, Graph, TaskStatus};

/// How often a task at work shares what it has spent, and learns what others have.
const SHARING: Duration = Duration::from_millis(500);

/// One handover of a run, on one worker. Each call may be repeated, here or on another worker, and
/// what it returns is on record. After an error, open a new one.
pub struct Replica {
    pub(super) ledger: Arc<Ledger>,
    pub(super) shift: Arc<Shift>,
    pub(super) stream: SharedStream,
    pub(super) has_files: bool,
}

/// Whether the work that met `error` can be tried again as it is.
pub fn is_passing(error: &NamedError) -> bool {
    use names::store::{CONFLICT, FULL, LEASE_LOST, LEASED, UNAVAILABLE};
    matches!(
        error.name(),
        UNAVAILABLE | LEASED | LEASE_LOST | CONFLICT | FULL
    )
}

impl Replica {
    /// Reads the run from the log of `executor`. `has_files` says whether the run's directory is
    /// the project that it was on the machine which began the run.
    pub async fn open(
        executor: Executor,
        handover: &Handover,
        turn: TurnOptions,
        has_files: bool,
    ) -> Result<Self> {
        let (log, id) = (executor.log.clone(), &handover.run_id);
        let events = log.read(id, 0).await?;
        let report = fold(id, &events)?;
        let is_last = last_handover(&events).is_some_and(|it| it as u64 + 1 == handover.seq);
        let in_force = report.progress.handover.as_ref().filter(|_| is_last);
        let models = in_force.iter().flat_map(|it| it.models.clone());
        let turn = models.fold(turn, TurnOptions::with_model);
        let graph = Graph::new(&report.plan)?;

        let (end, replay) = (events.len() as u64, Replay::after(&report));
        let stream = SharedStream::new(log.clone(), id.clone(), end, replay, in_force.is_none());
        let shared = EventLog::new(Arc::new(stream.clone()), log.scope().clone(), Bus::new());
        let shared = shared.with_secrets(log.secrets().clone());
        let (journal, _) = shared.open(id, 0, EventSink::none()).await?;
        let ledger = Arc::new(Ledger {
            settings: report.settings.clone(),
            directory: report.directory.clone(),
            report: Mutex::new(report),
            sink: EventSink::none(),
            executor,
            journal,
            turn,
        });
        stream.feed(&ledger);
        let mut shift = Shift::new(&ledger, graph, None);
        shift.is_shared = true;
        Ok(Self {
            has_files: has_files && ledger.directory.is_dir(),
            shift: Arc::new(shift),
            ledger,
            stream,
        })
    }

    /// The run as it stands, or `None` if it takes a worker that has the files. Before the first
    /// task, `begins` has those files recorded for undo.
    pub async fn survey(&self, begins: bool) -> Result<Option<Outline>> {
        self.refresh().await?;
        redaction::check_record(&self.ledger)?;
        let outline = Outline::of(&self.ledger, &self.shift);
        if outline.ends_with_files && !self.has_files {
            return Ok(None);
        }
        if outline.ends_with_files && begins {
            Recording::begin(&self.ledger).await?;
            self.ledger.commit().await?;
        }
        Ok(Some(outline))
    }

    /// Records those of `notes` that are not on record.
    pub async fn note(&self, notes: &[Note]) -> Result<()> {
        self.refresh().await?;
        let (ledger, shift) = (&self.ledger, &self.shift);
        for &note in notes {
            match note {
                Note::Skipped(task, failed) => self.end_if_open(task, shift.skipped(failed)),
                Note::Asked(checkpoint) => {
                    let pause = shift.pause(ledger, checkpoint);
                    if !ledger.report().pauses.contains(&pause) {
                        ledger.record(ApprovalRequested { pause });
                    }
                }
                Note::Answered(checkpoint, approved) => {
                    let pause = shift.pause(ledger, checkpoint);
                    let is_asked = ledger.report().pauses.contains(&pause);
                    let answer = ApprovalAnswered { pause, approved };
                    match checkpoint {
                        _ if !is_asked => {}
                        Checkpoint::BeforeTask(task) => ledger.record_task(task, |_| answer),
                        Checkpoint::AfterStage(_) => ledger.record(answer),
                    }
                }
            }
        }
        ledger.commit().await
    }

    /// Does a task, from its last recorded step, until it ends or `stop` is cancelled.
    pub async fn carry_out(&self, index: usize, stop: &CancellationToken) -> Result<Attempt> {
        let (ledger, task) = (&self.ledger, self.shift.task(index));
        if !self.has_files && needs_files(&ledger.executor, task) {
            return Ok(Attempt::NeedsFiles);
        }
        let mut run = RunContext::new(ledger.clone(), stop.child_token());
        run.task = Some(index);
        let work = async {
            let runner = ledger.executor.runner_of(task);
            match self.recorded_end(index) {
                Some(ended) => return Ok(ended),
                None if run.is_cancelled() => return Ok(Attempt::Interrupted),
                None if is_held(runner, task, &ledger.report().tasks[index]) => {
                    return Ok(Attempt::NeedsApproval);
                }
                None => {}
            }
            let ending = match self.shift.record_start(ledger, index, now_in_millis()) {
                Ok(()) => {
                    ledger.commit().await?;
                    let (run, shift) = (run.clone(), self.shift.clone());
                    attempt::carry_out(TaskContext { run, shift, index }).await
                }
                Err(exceeded) => Ending::cancelled(Some(exceeded)),
            };
            match (ending.status, &ending.error) {
                (TaskStatus::Cancelled, None) => {}
                (TaskStatus::Cancelled, Some(error)) if is_passing(error) => {
                    return Err(error.clone());
                }
                _ => self.end_if_open(index, ending),
            }
            Ok(self.recorded_end(index).unwrap_or(Attempt::Interrupted))
        };
        self.alone(&index.to_string(), &run, work).await
    }

    /// Does `work` on an up-to-date record, and commits. A lease on `part` keeps out a worker that
    /// was taken for dead and is not.
    pub(super) async fn alone<T>(
        &self,
        part: &str,
        run: &RunContext,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let log = &self.ledger.executor.log;
        let name = StreamId::new(format!("{}.{part}", run.run_id()));
        let lease = log.store().lease(log.scope(), &name).await?;
        self.refresh().await?;
        let sharing = async {
            while lease.is_held() {
                tokio::time::sleep(SHARING).await;
                if let Err(error) = self.refresh().await {
                    return error;
                }
            }
            let message = format!("this worker no longer holds `{name}`");
            NamedError::new(names::store::LEASE_LOST, message)
        };
        let mut work = pin!(work);
        let outcome = tokio::select! {
            biased;
            outcome = &mut work => outcome,
            error = sharing => {
                run.cancellation.cancel();
                work.await.and(Err(error))
            }
        };
        self.ledger.commit().await?;
        lease.release().await.and(outcome)
    }

    async fn refresh(&self) -> Result<()> {
        self.ledger.commit().await?;
        match self.stream.catch_up().await? {
            true => Ok(()),
            false => Err(closed(self.ledger.run_id())),
        }
    }

    fn recorded_end(&self, index: usize) -> Option<Attempt> {
        let report = self.ledger.report();
        let task = &report.tasks[index];
        let is_budget = |error: &NamedError| error.name().module() == "budget";
        Some(match task.status {
            TaskStatus::Pending | TaskStatus::Running | TaskStatus::Interrupted => return None,
            TaskStatus::Succeeded => Attempt::Succeeded,
            TaskStatus::Failed => Attempt::Failed,
            _ if task.error.as_ref().is_some_and(is_budget) => Attempt::OutOfBudget,
            _ => Attempt::Halted,
        })
    }

    pub(super) fn end_if_open(&self, index: usize, ending: Ending) {
        if self.recorded_end(index).is_none() {
            self.shift
                .record_end(&self.ledger, index, ending, now_in_millis());
        }
    }
}

impl fmt::Debug for Replica {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Replica")
            .field(self.ledger.run_id())
            .finish()
    }
}
