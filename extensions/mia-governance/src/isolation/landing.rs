//! How a worktree's work reaches the project, and how it is taken back.

use std::path::Path;

use mia_agents::{Agents, CommandOutput, Job, JobState, Session};
use mia_errors::{NamedError, Result, names};
use mia_pde::ProjectFiles;
use mia_runtime::StreamId;
use mia_runtime::text::one_line;
use serde_json::json;

use crate::report::Observed;
use crate::settings::Settings;
use crate::state::{Checkpoint, Ledger, Work, Worktree};

pub(super) fn has_running_jobs(jobs: &[Job]) -> bool {
    jobs.iter().any(|job| job.state == JobState::Running)
}

/// Merges the worktree, and says what came of it.
pub(super) async fn land(
    agents: &Agents,
    session: &StreamId,
    worktree: Worktree,
) -> Result<String> {
    let (files, ledger) = (files_of(&worktree.origin).await?, Ledger::of(agents).await?);
    let before = files.snapshot().await?;
    let dropped = match files.merge(session.as_str(), &worktree.claims).await {
        Err(error) if error.name() == names::task::CONFLICT => {
            let detail = |key: &str| error.metadata().get(key).cloned().unwrap_or_default();
            let notice = format!(
                "The work clashes with changes made meanwhile to {}, so none of it was applied. It is kept in {}.",
                detail("files"),
                detail("worktree")
            );
            let set_aside = |work: &mut Work| {
                work.worktree = None;
                work.risks.push(notice.clone());
            };
            ledger.change(session, set_aside).await?;
            return Ok(notice);
        }
        merged => merged?,
    };
    let (after, changed) = files.changes_since(&before).await?;
    let can_revert = Settings::of(&agents.config()).revert_checkpoints && !changed.is_empty();
    let landed = |work: &mut Work| {
        work.worktree = None;
        if can_revert {
            work.checkpoint = Some(Checkpoint {
                origin: worktree.origin,
                before,
                after,
            });
        }
    };
    ledger.change(session, landed).await?;

    let mut notice = format!("The worktree was merged. Changed: {}.", named(&changed));
    if !dropped.is_empty() {
        notice += &format!(" Not kept, since git ignores them: {}.", named(&dropped));
    }
    if can_revert {
        notice += " `/lazy revert` takes that back.";
    }
    Ok(notice)
}

pub(super) async fn discard(session: &StreamId, worktree: &Worktree) -> Result<()> {
    match ProjectFiles::find(&worktree.origin).await? {
        Some(files) => files.discard(session.as_str()).await,
        None => Ok(()),
    }
}

/// `/lazy merge`.
pub(crate) async fn merge(session: &Session) -> Result<CommandOutput> {
    let Some(worktree) = idle_work(session).await?.worktree else {
        return Err(nothing_to("merge: no worktree holds work of this session"));
    };
    let notice = land(session.agents(), session.id(), worktree).await?;
    Ok(CommandOutput::new(&notice).with_data(json!({ "notice": notice })))
}

/// `/lazy revert`: drops the worktree if there is one, and else takes back the last that was merged.
pub(crate) async fn revert(session: &Session) -> Result<CommandOutput> {
    let (work, ledger) = (
        idle_work(session).await?,
        Ledger::of(session.agents()).await?,
    );
    if let Some(worktree) = work.worktree {
        discard(session.id(), &worktree).await?;
        ledger
            .change(session.id(), |work| work.worktree = None)
            .await?;
        let output =
            CommandOutput::new("The worktree was dropped. The project never had its changes.");
        return Ok(output.with_data(json!({ "dropped": worktree.root })));
    }
    let Some(Checkpoint {
        origin,
        before,
        after,
    }) = work.checkpoint
    else {
        return Err(nothing_to(
            "revert: this session has no checkpoint, which a merged worktree leaves",
        ));
    };
    let report = files_of(&origin).await?.undo(&before, &after).await?;
    ledger
        .change(session.id(), |work| work.checkpoint = None)
        .await?;
    let text = format!(
        "Restored: {}.\nRemoved: {}.\nLeft alone, since they have changed again: {}.",
        named(&report.restored),
        named(&report.removed),
        named(&report.left_alone)
    );
    Ok(CommandOutput::new(text).with_data(json!(report)))
}

/// The session's work, once it is sure that no agent is at its files.
async fn idle_work(session: &Session) -> Result<Work> {
    let ledger = Ledger::of(session.agents()).await?;
    let work = ledger.work(session.id()).await?.unwrap_or_default();
    let observed = Observed::read(session.agents(), session.id(), work.after_seq).await?;
    if observed.is_in_turn || has_running_jobs(&session.jobs().await?) {
        let message = "a turn or a job of this session is at work; wait for it, or cancel it";
        return Err(NamedError::new(names::session::BUSY, message));
    }
    Ok(work)
}

async fn files_of(origin: &Path) -> Result<ProjectFiles> {
    ProjectFiles::find(origin).await?.ok_or_else(|| {
        let message = format!("{} is no longer in a git repository", origin.display());
        NamedError::new(names::run::NO_SNAPSHOT, message)
    })
}

fn nothing_to(what: &str) -> NamedError {
    NamedError::new(
        names::run::NO_SNAPSHOT,
        format!("there is nothing to {what}"),
    )
}

fn named(paths: &[String]) -> String {
    const MOST_NAMED: usize = 10;
    let names: Vec<_> = paths
        .iter()
        .take(MOST_NAMED)
        .map(|it| one_line(it))
        .collect();
    match paths.len() {
        0 => "none".to_owned(),
        1..=MOST_NAMED => names.join(", "),
        all => format!("{} and {} more", names.join(", "), all - MOST_NAMED),
    }
}
