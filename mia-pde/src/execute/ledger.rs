use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use mia_agents::TurnOptions;
use mia_errors::Result;
use mia_runtime::support::{lock, now_in_millis};
use mia_runtime::{EventSink, Journal, StreamId};

use super::Executor;
use crate::run::{Fold, FoldTask};
use crate::{RunReport, RunSettings};

/// What all parts of a live run share. Its report is always the fold of what it has recorded.
pub(super) struct Ledger {
    pub(super) executor: Executor,
    pub(super) journal: Journal,
    pub(super) sink: EventSink,
    pub(super) settings: RunSettings,
    pub(super) directory: PathBuf,
    pub(super) turn: TurnOptions,
    pub(super) report: Mutex<RunReport>,
}

impl Ledger {
    pub(super) fn run_id(&self) -> &StreamId {
        self.journal.stream()
    }

    pub(super) fn report(&self) -> MutexGuard<'_, RunReport> {
        lock(&self.report)
    }

    pub(super) fn record(&self, event: impl Fold) {
        let mut report = self.report();
        self.journal.record(&event);
        event.apply(&mut report);
    }

    /// Records the event that `make` builds from the task's id.
    pub(super) fn record_task<E: FoldTask>(&self, task: usize, make: impl FnOnce(Arc<str>) -> E) {
        let mut report = self.report();
        // Work that outlived its plan, or its run, has no task left to speak of.
        let Some(id) = report.tasks.get(task).map(|task| task.id.clone()) else {
            return;
        };
        let event = make(id);
        self.journal.record(&event);
        event.apply(&mut report, task);
    }

    pub(super) async fn commit(&self) -> Result<()> {
        self.journal.commit().await
    }

    pub(super) fn check_budget(&self) -> Result<()> {
        let budget = &self.settings.budget;
        match (budget.max_tokens, budget.max_cost) {
            (None, None) => Ok(()),
            _ => budget.check(&self.report().usage),
        }
    }

    /// What is left of the time budget, if there is one.
    pub(super) fn time_left(&self) -> Option<Duration> {
        let most = self.settings.budget.max_time_ms?;
        let report = self.report();
        let used = report.elapsed_ms + now_in_millis().saturating_sub(report.progress.last_at);
        Some(Duration::from_millis(most.saturating_sub(used)))
    }

    /// Completes when the time budget is used up.
    pub(super) async fn out_of_time(&self) {
        match self.time_left() {
            Some(Duration::ZERO) => {}
            Some(left) => tokio::time::sleep(left).await,
            None => std::future::pending().await,
        }
    }
}
