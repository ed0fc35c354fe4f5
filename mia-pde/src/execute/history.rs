//! Runs that are in the store.

use std::time::Duration;

use mia_errors::{NamedError, Result, names};
use mia_runtime::{Event, EventSink, EventType, Journal, StreamId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Executor, ID_PREFIX, files, remote};
use crate::events::{PlanProposed, RunFinished, RunStarted, RunUndone};
use crate::plan::quoted;
use crate::{RunReport, RunStatus, UndoReport};

/// One line of a list of runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RunSummary {
    /// The run's id.
    pub run_id: StreamId,
    /// Where it stands.
    pub status: RunStatus,
    /// Its request, or else its plan's overall intention.
    pub title: String,
    /// When it first began, in milliseconds since the Unix epoch.
    pub started_at: u64,
}

impl Executor {
    /// The runs of the log's scope, oldest first.
    pub async fn runs(&self) -> Result<Vec<RunSummary>> {
        let mut runs = Vec::new();
        for id in self.log.list(&format!("{ID_PREFIX}_")).await? {
            let (events, is_abandoned) = self.read(&id).await?;
            runs.extend(summarize(&events, is_abandoned));
        }
        Ok(runs)
    }

    /// A run as it stands, whichever process runs it.
    pub async fn report(&self, run_id: &StreamId) -> Result<RunReport> {
        let (events, is_abandoned) = self.read(run_id).await?;
        let mut report = fold(run_id, &events)?;
        if is_abandoned {
            report.mark_interrupted();
        }
        Ok(report)
    }

    /// Puts the files that a run changed back as they were before it. A file that has changed
    /// since is left alone, and so are the repository's index, branches and stash.
    ///
    /// Undoing a run a second time does nothing.
    pub async fn undo(&self, run_id: &StreamId) -> Result<UndoReport> {
        let (journal, report) = self.claim(run_id, EventSink::none()).await?;
        let undone = match report.status {
            RunStatus::Undone => Ok(UndoReport::default()),
            _ => files::undo(report)
                .await
                .inspect(|undo| journal.record(&RunUndone { undo: undo.clone() })),
        };
        journal.close().await.and(undone)
    }

    /// Becomes the one owner of a stored run, once no command of a killed owner is left.
    pub(super) async fn claim(
        &self,
        id: &StreamId,
        sink: EventSink,
    ) -> Result<(Journal, RunReport)> {
        // Someone who lists runs holds each lease for a moment.
        for _ in 0..4 {
            match self.log.open(id, 0, sink.clone()).await {
                Ok((journal, events)) => {
                    let report = fold(id, &events)?;
                    remote::check_not_with_workers(self, &report).await?;
                    if let (RunStatus::Running, Some(owner)) =
                        (report.status, &report.progress.owner)
                    {
                        owner.end_orphans().await?;
                    }
                    return Ok((journal, report));
                }
                Err(error) if error.name() == names::store::LEASED => {}
                Err(error) => return Err(error),
            }
            tokio::time::sleep(Duration::from_millis(15)).await;
        }
        let message =
            format!("run `{id}` is already being run; wait for it to end, or stop its process");
        Err(NamedError::new(names::run::BUSY, message).with("runId", id))
    }

    /// A run's events, and whether it has neither an end nor an owner.
    async fn read(&self, id: &StreamId) -> Result<(Vec<Event>, bool)> {
        let has_end = |events: &[Event]| {
            events
                .last()
                .is_none_or(|it| it.is::<RunFinished>() || it.is::<RunUndone>())
        };
        let mut events = self.log.read(id, 0).await?;
        if has_end(&events) || remote::last_handover(&events).is_some() {
            return Ok((events, false));
        }
        match self.log.store().lease(self.log.scope(), id).await {
            Ok(lease) => lease.release().await?,
            Err(error) if error.name() == names::store::LEASED => return Ok((events, false)),
            Err(error) => return Err(error),
        }
        events.extend(self.log.read(id, events.len() as u64).await?);
        let is_abandoned = !has_end(&events) && remote::last_handover(&events).is_none();
        Ok((events, is_abandoned))
    }
}

pub(super) fn fold(id: &StreamId, events: &[Event]) -> Result<RunReport> {
    if !events.first().is_some_and(Event::is::<RunStarted>) {
        let message = format!(
            "this project has no run {}; list its runs to see their ids",
            quoted(id.as_str())
        );
        return Err(NamedError::new(names::run::NOT_FOUND, message).with("runId", id));
    }
    RunReport::from_events(events)
}

/// Decodes only what a summary needs, as a plan can be very large.
fn summarize(events: &[Event], is_abandoned: bool) -> Option<RunSummary> {
    #[derive(Deserialize)]
    struct Proposal {
        plan: Title,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Title {
        overall_intention: String,
    }
    let started = events.first()?.get::<RunStarted>()?;
    let intention = || {
        let proposal = events.iter().find(|it| it.is::<PlanProposed>())?.data();
        Some(
            serde_json::from_str::<Proposal>(proposal)
                .ok()?
                .plan
                .overall_intention,
        )
    };
    let last = events.last()?;
    Some(RunSummary {
        run_id: started.run_id,
        status: match last.event_type() {
            RunUndone::TYPE => RunStatus::Undone,
            RunFinished::TYPE => last
                .get::<RunFinished>()
                .map_or(RunStatus::Failed, |it| it.status),
            _ if is_abandoned => RunStatus::Interrupted,
            _ => RunStatus::Running,
        },
        title: started.request.or_else(intention).unwrap_or_default(),
        started_at: started.at,
    })
}
