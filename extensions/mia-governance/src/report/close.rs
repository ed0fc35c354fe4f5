//! Putting the report together, and closing the work if nothing is open.

use std::collections::BTreeSet;

use mia_agents::{JobState, Session};
use mia_errors::{NamedError, Result};
use mia_pde::ProjectFiles;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CheckOutcome, CheckRun, ManualEntry, Observed};
use crate::Stage;
use crate::settings::Settings;
use crate::state::{Ledger, Work};

/// What a piece of work did, and what keeps it from closing. Its `Display` form is what
/// `/lazy close` shows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CloseReport {
    /// Whether the work is closed.
    pub closed: bool,
    /// The files that a tool changed or that git saw change, relative to the project's root.
    pub changed_files: Collected<String>,
    /// The commands that ran tests.
    pub tests: Collected<CheckRun>,
    /// The commands that built, linted or otherwise checked the work.
    pub verifications: Collected<CheckRun>,
    /// The high-risk requests that went ahead, the overrides, and the merges that failed.
    pub risks: Collected<String>,
    /// What the user added.
    pub manual: Vec<ManualEntry>,
    /// What keeps the work from closing.
    pub open: Vec<String>,
    /// What is worth a look, and does not.
    pub reminders: Vec<String>,
}

/// One section of a [`CloseReport`], cut to `closeReport.maxItems`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Collected<T> {
    /// The last of them.
    pub items: Vec<T>,
    /// How many more there were.
    pub omitted: usize,
}

impl<T> Default for Collected<T> {
    fn default() -> Self {
        Self::of([], 0)
    }
}

impl<T> Collected<T> {
    fn of(all: impl IntoIterator<Item = T>, most: u32) -> Self {
        let mut items: Vec<_> = all.into_iter().collect();
        let omitted = items.len().saturating_sub(most as usize);
        items.drain(..omitted);
        Self { items, omitted }
    }
}

/// The report, and the session's last event that it covers.
pub(crate) async fn draw_up(session: &Session) -> Result<(CloseReport, u64)> {
    let agents = session.agents();
    let settings = Settings::of(&agents.config());
    let work = Ledger::of(agents)
        .await?
        .work(session.id())
        .await?
        .unwrap_or_default();
    let observed = Observed::read(agents, session.id(), work.after_seq).await?;
    let mut report = CloseReport {
        closed: work.stage == Stage::Closed,
        manual: work.entries.clone(),
        ..CloseReport::default()
    };
    let changed = changed_files(session, &work, &observed, &mut report.reminders).await?;
    report
        .list_open(session, &work, &observed, &settings)
        .await?;
    report.remind(&work, &observed, &settings, !changed.is_empty());
    if settings.auto_collect {
        let runs = |is_test| {
            let checks = observed
                .checks
                .iter()
                .filter(move |it| it.is_test == is_test);
            Collected::of(checks.map(|it| it.run.clone()), settings.max_items)
        };
        (report.tests, report.verifications) = (runs(true), runs(false));
        report.changed_files = Collected::of(changed, settings.max_items);
        report.risks = Collected::of(work.risks, settings.max_items);
    }
    Ok((report, observed.last_seq))
}

pub(crate) async fn close(session: &Session) -> Result<CloseReport> {
    let (mut report, last_seq) = draw_up(session).await?;
    report.closed = report.open.is_empty();
    if report.closed {
        // Without this, a fork would gain a state that says that nothing is blocked.
        let history = session.state().await?.history;
        crate::gate::recover(session.agents(), session.id(), &history).await?;
        let close = |work: &mut Work| {
            (work.stage, work.is_deepwork) = (Stage::Closed, false);
            work.closed_at_seq = Some(last_seq);
        };
        Ledger::of(session.agents())
            .await?
            .change(session.id(), close)
            .await?;
    }
    Ok(report)
}

async fn changed_files(
    session: &Session,
    work: &Work,
    observed: &Observed,
    reminders: &mut Vec<String>,
) -> Result<BTreeSet<String>> {
    let cwd = session.state().await?.cwd;
    let workspace = session.agents().config().workspace().clone().with_cwd(&cwd);
    let from_root = |path: &String| {
        let path = workspace.resolve(path);
        let relative = path.strip_prefix(workspace.root()).unwrap_or(&path);
        relative
            .to_string_lossy()
            .replace(std::path::MAIN_SEPARATOR, "/")
    };
    let mut changed: BTreeSet<_> = observed.edited.iter().map(from_root).collect();
    let asking_git = async {
        let (Some(baseline), Some(files)) = (&work.baseline, ProjectFiles::find(&cwd).await?)
        else {
            return Ok::<_, NamedError>(Vec::new());
        };
        Ok(files.changes_since(baseline).await?.1)
    };
    match asking_git.await {
        Ok(paths) => changed.extend(paths),
        Err(error) => reminders.push(format!(
            "git could not say which files changed: {}",
            error.message()
        )),
    }
    Ok(changed)
}

impl CloseReport {
    async fn list_open(
        &mut self,
        session: &Session,
        work: &Work,
        observed: &Observed,
        settings: &Settings,
    ) -> Result<()> {
        if observed.is_in_turn {
            self.open.push("a turn has not ended".to_owned());
        }
        for job in session.jobs().await? {
            let name = format!("job {} ({})", job.id, job.agent);
            match job.state {
                JobState::Running => self.open.push(format!("{name} is running")),
                JobState::Stale => self
                    .reminders
                    .push(format!("{name} was cut off by a restart")),
                state if state.is_unreconciled() => self
                    .open
                    .push(format!("the result of {name} has not been taken in")),
                _ => {}
            }
        }
        let failing = observed.failing().into_iter();
        self.open.extend(
            failing.map(|it| format!("`{}` failed, and has not passed since", it.run.command)),
        );
        let verdict = work.entries.iter().rev().find_map(|entry| match entry {
            ManualEntry::Verification { outcome, .. } => {
                Some(*outcome).filter(|it| *it != CheckOutcome::Unknown)
            }
            _ => None,
        });
        if verdict == Some(CheckOutcome::Failed) {
            self.open.push(
                "your last verification failed; `/lazy verify pass` when it holds".to_owned(),
            );
        }
        if let Some(worktree) = &work.worktree {
            self.open.push(format!(
                "{} holds work; `/lazy merge` or `/lazy revert` it",
                worktree.root.display()
            ));
        }
        if settings.require_review && !work.is_reviewed {
            self.open
                .push("the changes need a review; run `/lazy review`".to_owned());
        }
        Ok(())
    }

    fn remind(&mut self, work: &Work, observed: &Observed, settings: &Settings, has_changes: bool) {
        let is_verified = observed
            .checks
            .iter()
            .any(|it| it.run.outcome != CheckOutcome::Unknown);
        let notes = [
            (
                has_changes && !is_verified,
                "files changed, and no test or check has a known result",
            ),
            (
                observed.has_edits_after_checks,
                "files were edited after the last check",
            ),
            (work.block.is_some(), "a request is still blocked"),
        ];
        let notes = notes.into_iter().filter(|(applies, _)| *applies);
        self.reminders
            .extend(notes.map(|(_, note)| note.to_owned()));
        let todos = observed.open_todos.iter().filter(|_| settings.todos);
        self.reminders
            .extend(todos.map(|it| format!("to do: {it}")));
    }
}
