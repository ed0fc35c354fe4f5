//! Where a run meets git: recording files for undo, and worktrees.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, UNIX_EPOCH};

use mia_errors::{NamedError, Result, names};
use mia_runtime::support::lock;
use tokio::task::JoinSet;

use super::context::Place;
use super::ledger::Ledger;
use super::{TaskContext, expected_files};
use crate::events::{FilesRecorded, RunWarned};
use crate::file_name::file_name;
use crate::git::{Pulse, Repository, Snapshot, Worktree, blocking};
use crate::plan::quoted;
use crate::{Isolation, RunReport, Task, UndoReport, Writes};

const MOST_DROPPED_NAMED: usize = 10;

async fn repository_of(directory: &Path) -> Result<Option<Repository>> {
    let directory = directory.to_owned();
    blocking(move || Repository::find(&directory)).await
}

fn no_repository(what: &str, directory: &Path) -> NamedError {
    let message = format!(
        "{what} a git repository, and {} is not in one; run `git init` there first",
        directory.display()
    );
    NamedError::new(names::run::NO_SNAPSHOT, message)
}

pub(super) async fn check_isolation(ledger: &Ledger) -> Result<()> {
    if ledger.settings.isolation == Isolation::Worktree
        && repository_of(&ledger.directory).await?.is_none()
    {
        return Err(no_repository("worktrees need", &ledger.directory));
    }
    Ok(())
}

/// The record of the project's files around one stretch of work.
#[derive(Default)]
pub(super) struct Recording {
    repository: Option<Repository>,
    before: Option<(Snapshot, JoinSet<()>)>,
}

impl Recording {
    /// A run goes on without undo if git fails, but not without the worktrees that it asked for.
    pub(super) async fn begin(ledger: &Ledger) -> Result<Self> {
        let mut recording = Self::default();
        let is_isolated = ledger.settings.isolation == Isolation::Worktree;
        if ledger.executor.directory.is_some() || is_isolated {
            match recording.try_begin(ledger).await {
                Err(error) if is_isolated => return Err(error),
                Err(error) => warn(ledger, error),
                Ok(()) => {}
            }
        }
        Ok(recording)
    }

    async fn try_begin(&mut self, ledger: &Ledger) -> Result<()> {
        self.repository = repository_of(&ledger.directory).await?;
        let Some(repository) = self.repository.clone() else {
            return Ok(());
        };
        let left_open = LeftOpen::of(&ledger.report());
        let name = file_name(ledger.run_id().as_str());
        let (closing, before, pulse) = blocking(move || {
            let closing = left_open.map(|it| it.close(&repository)).transpose()?;
            Ok((
                closing,
                repository.snapshot_before()?,
                repository.pulse(&name),
            ))
        })
        .await?;
        if let Some(snapshot) = closing {
            record(ledger, snapshot, true);
        }
        record(ledger, before.clone(), false);
        // The last sign of life of a killed owner must outlast the need for it.
        ledger.commit().await?;
        let mut beating = JoinSet::new();
        beating.spawn(keep_beating(pulse));
        self.before = Some((before, beating));
        Ok(())
    }

    /// Ends the stretch that another process began, if there is one.
    pub(super) async fn end_elsewhere_begun(ledger: &Ledger) {
        let Some(LeftOpen { before, .. }) = LeftOpen::of(&ledger.report()) else {
            return;
        };
        match repository_of(&ledger.directory).await {
            Ok(repository) => {
                let before = Some((before, JoinSet::new()));
                Self { repository, before }.end(ledger).await;
            }
            Err(error) => warn(ledger, error),
        }
    }

    pub(super) fn repository(&self) -> Option<&Repository> {
        self.repository.as_ref()
    }

    pub(super) async fn end(self, ledger: &Ledger) {
        let (Some(repository), Some((before, _beating))) = (self.repository, self.before) else {
            return;
        };
        match blocking(move || repository.snapshot_after(&before, None)).await {
            Ok(after) => record(ledger, after, true),
            Err(error) => warn(ledger, error),
        }
    }
}

async fn keep_beating(pulse: Pulse) {
    loop {
        pulse.beat();
        tokio::time::sleep(Pulse::INTERVAL).await;
    }
}

fn record(ledger: &Ledger, Snapshot { tree, left_out }: Snapshot, after: bool) {
    ledger.record(FilesRecorded {
        tree,
        left_out,
        after,
    });
}

fn warn(ledger: &Ledger, error: NamedError) {
    let message = format!(
        "the project's files could not be recorded for undo: {}",
        error.message()
    );
    ledger.record(RunWarned {
        warning: error.with_message(message),
    });
}

/// A stretch of work whose process was killed.
struct LeftOpen {
    before: Snapshot,
    run_name: String,
    last_task_event: u64,
}

impl LeftOpen {
    fn of(report: &RunReport) -> Option<Self> {
        let period = report
            .progress
            .periods
            .last()
            .filter(|it| it.after.is_none())?;
        let times = report
            .tasks
            .iter()
            .flat_map(|task| [task.started_at, task.finished_at]);
        Some(Self {
            before: period.before.clone(),
            run_name: file_name(report.run_id.as_str()),
            last_task_event: times.flatten().max().unwrap_or(0),
        })
    }

    /// The files as they are now. Those that changed after the last sign of life are not the run's.
    fn close(self, repository: &Repository) -> Result<Snapshot> {
        let recorded = UNIX_EPOCH + Duration::from_millis(self.last_task_event);
        let alive_until = repository.pulse(&self.run_name).last().max(recorded);
        repository.snapshot_after(&self.before, Some(alive_until))
    }
}

pub(super) async fn undo(report: RunReport) -> Result<UndoReport> {
    let Some(repository) = repository_of(&report.directory).await? else {
        return Err(no_repository("undo needs", &report.directory));
    };
    if report.progress.periods.is_empty() {
        if report
            .tasks
            .iter()
            .chain(&report.replaced)
            .all(|task| task.attempts == 0)
        {
            return Ok(UndoReport::default());
        }
        let message = format!(
            "the files were not recorded when run `{}` began, so it cannot be undone",
            report.run_id
        );
        return Err(NamedError::new(names::run::NO_SNAPSHOT, message));
    }
    blocking(move || {
        let closing = LeftOpen::of(&report)
            .map(|it| it.close(&repository))
            .transpose()?;
        let mut periods = report.progress.periods;
        if let Some(last) = periods.last_mut() {
            last.after = last.after.take().or(closing);
        }
        let closed = periods
            .into_iter()
            .filter_map(|it| Some((it.before, it.after?)));
        repository.undo(&closed.collect::<Vec<_>>(), &report.directory)
    })
    .await
}

/// A task's worktree.
pub(super) struct Isolated {
    repository: Arc<Mutex<Repository>>,
    worktree: Worktree,
}

impl Isolated {
    /// Makes the task's worktree, or finds the one that it had, and moves `cx` there.
    pub(super) async fn enter(cx: &mut TaskContext) -> Result<Self> {
        let ledger = &cx.run.ledger;
        let repository = cx.shift.repository.clone();
        let repository =
            repository.ok_or_else(|| no_repository("worktrees need", &ledger.directory))?;
        let plan = ledger.report().progress.approved_plans;
        let name = format!(
            "{}-{plan}-{}",
            file_name(ledger.run_id().as_str()),
            cx.index
        );
        let claims = claims_of(cx.task());
        let has_work = cx.recorded(|task| {
            let assigned = task.assignment.as_ref().map(|it| it.attempt);
            task.produced.is_some() || assigned == Some(task.attempts)
        });
        let isolated = blocking(move || {
            let worktree = lock(&repository).worktree(&name, &claims, has_work)?;
            Ok(Self {
                repository,
                worktree,
            })
        })
        .await?;
        cx.run.worktree = Some(Arc::new(Place {
            root: isolated.worktree.root.clone(),
            directory: isolated.worktree.directory.clone(),
        }));
        Ok(isolated)
    }

    pub(super) async fn merge(self, cx: &TaskContext) -> Result<()> {
        let attempt = cx.attempt();
        let dropped =
            blocking(move || lock(&self.repository).merge(&self.worktree, attempt)).await?;
        if !dropped.is_empty() {
            let warning = files_dropped(cx.task(), dropped);
            cx.run.ledger.record(RunWarned { warning });
        }
        Ok(())
    }
}

/// Patterns for the task's `writes`, and for its expected files, each of which may be a folder.
fn claims_of(task: &Task) -> Vec<String> {
    let expected = expected_files(task).flat_map(|path| [path.to_owned(), format!("{path}/*")]);
    expected
        .chain(Writes::new(&task.writes).patterns().to_vec())
        .collect()
}

fn files_dropped(task: &Task, mut paths: Vec<String>) -> NamedError {
    let count = paths.len();
    // The depths of a build folder must not crowd out the rest.
    paths.sort_by_cached_key(|path| path.matches('/').count());
    paths.truncate(MOST_DROPPED_NAMED);
    let mut named: Vec<_> = paths.iter().map(|path| quoted(path)).collect();
    if count > paths.len() {
        named.push(format!("and {} more", count - paths.len()));
    }
    let message = format!(
        "task {} made ignored files or nested repositories that were dropped with its worktree: {}. To keep an ignored file, name it in the task's `writes`",
        quoted(&task.id),
        named.join(", ")
    );
    NamedError::new(names::task::FILES_DROPPED, message)
        .with("taskId", &task.id)
        .with("files", paths)
        .with("count", count)
}
