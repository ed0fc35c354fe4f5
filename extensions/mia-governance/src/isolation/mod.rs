//! Risky work is done in a copy of the project, and reaches the project only if it ends well.

mod landing;

use mia_agents::{Agents, Context, Hook, ToolCall, ToolKind, ToolResult, TurnSetup, async_trait};
use mia_errors::Result;
use mia_pde::ProjectFiles;
use mia_runtime::StreamId;
use serde::{Deserialize, Serialize};

pub(crate) use landing::{merge, revert};

use crate::events::Isolated;
use crate::gate::Verdict;
use crate::report::Observed;
use crate::settings::{Settings, WorktreeIsolation};
use crate::state::{Ledger, Work, Worktree};
use crate::{GateMode, Level};

const MOST_CLAIMS: usize = 64;

const INSTRUCTION: &str = "You work in a copy of the project, so use relative paths. Files that git \
ignores are not here, and the copy has no remotes. Your changes reach the project when you finish \
with no check failing.";

/// The latest request calls for a worktree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Wanted {
    /// The files that it names, which are copied even if git ignores them.
    claims: Vec<String>,
    reaches_outside: bool,
}

pub(crate) fn is_called_for(verdict: &Verdict, settings: &Settings) -> bool {
    let decision = &verdict.decision;
    let may_change = verdict.block.is_none() && !verdict.is_question;
    may_change
        && match settings.isolation {
            WorktreeIsolation::Off => false,
            WorktreeIsolation::RiskyOnly => {
                decision.level == Level::HighRisk && decision.mode != GateMode::Off
            }
            WorktreeIsolation::Always => true,
        }
}

pub(crate) fn wanted(verdict: &Verdict, text: &str, settings: &Settings) -> Option<Wanted> {
    let texts = verdict.freed.as_deref().into_iter().chain([text]);
    let words = texts.flat_map(str::split_whitespace).map(|word| {
        let is_wrapping = |it: char| "\"'`(),;:!?".contains(it);
        word.trim_end_matches(|it| it == '.' || is_wrapping(it))
            .trim_start_matches(is_wrapping)
    });
    let files = words.filter(|word| word.contains('.') && is_plain_path(word));
    is_called_for(verdict, settings).then(|| Wanted {
        claims: files.take(MOST_CLAIMS).map(str::to_owned).collect(),
        reaches_outside: verdict.reaches_outside,
    })
}

fn is_plain_path(path: &str) -> bool {
    let is_plain = |it: char| it.is_alphanumeric() || "._-/ ".contains(it);
    path.len() < 256 && path.chars().all(is_plain) && !path.starts_with('/') && !path.contains("..")
}

/// The hook.
pub(crate) struct Isolation;

#[async_trait]
impl Hook for Isolation {
    async fn before_turn(&self, turn: &mut TurnSetup, cx: &Context) -> Result<()> {
        let Some(work) = Ledger::work_in(cx).await?.filter(|_| cx.depth() == 0) else {
            return Ok(());
        };
        let is_new = work.worktree.is_none();
        let (origin, claims, after_seq) = match (work.worktree, work.wanted) {
            (Some(held), _) => (held.origin, held.claims, held.after_seq),
            (None, Some(wanted)) if wanted.reaches_outside => {
                let reason =
                    "it acts on branches, remotes or a running system, which a copy has none of";
                return work_in_place(reason, cx).await;
            }
            (None, Some(wanted)) => {
                let events = cx.agents().log().read(cx.root_id(), work.after_seq).await?;
                (
                    cx.cwd().to_owned(),
                    wanted.claims,
                    work.after_seq + events.len() as u64,
                )
            }
            (None, None) => return Ok(()),
        };
        let copying = async {
            match ProjectFiles::find(&origin).await? {
                Some(files) => files
                    .worktree(cx.root_id().as_str(), &claims)
                    .await
                    .map(Some),
                None => Ok(None),
            }
        };
        let copy = match copying.await {
            Ok(Some(copy)) => copy,
            Ok(None) => {
                return work_in_place("git does not track the project (`git init` would)", cx)
                    .await;
            }
            Err(error) if is_new => return work_in_place(error.message(), cx).await,
            Err(error) => return Err(error),
        };
        let root = copy.root().to_owned();
        let worktree = Worktree {
            root: root.clone(),
            origin,
            claims,
            after_seq,
        };
        change(cx, |work| {
            (work.worktree, work.wanted) = (Some(worktree), None)
        })
        .await?;
        if is_new {
            cx.record(&Isolated {
                notice: "This work is done in a worktree, and reaches the project when it ends with no check failing.".to_owned(),
                worktree: Some(root),
            });
        }
        cx.relocate(cx.workspace().for_copy(copy.root()).with_cwd(copy.cwd()));
        turn.instructions.push(INSTRUCTION.to_owned());
        Ok(())
    }

    /// A file that an agent wrote comes back even if git ignores it.
    async fn after_tool(&self, call: &ToolCall, result: &mut ToolResult, cx: &Context) {
        let is_edit = result.error.is_none() && call.label().kind == ToolKind::Edit;
        let path = result.metadata.get("path").and_then(|it| it.as_str());
        let Some(path) = path.filter(|it| is_edit && is_plain_path(it)) else {
            return;
        };
        let claiming = async {
            if Ledger::work_in(cx)
                .await?
                .is_none_or(|it| it.worktree.is_none())
            {
                return Ok(());
            }
            change(cx, |work| {
                let claims = work.worktree.iter_mut().map(|it| &mut it.claims);
                claims
                    .filter(|it| !it.iter().any(|known| known == path))
                    .for_each(|it| it.push(path.to_owned()));
            })
            .await
        };
        if let Err(error) = claiming.await {
            cx.agents().report(error);
        }
    }

    async fn on_answer(&self, _: &str, cx: &Context) -> Result<()> {
        let work = Ledger::work_in(cx)
            .await?
            .filter(|it| cx.depth() == 0 && it.block.is_none());
        let Some(worktree) = work.and_then(|it| it.worktree) else {
            return Ok(());
        };
        let observed = Observed::read(cx.agents(), cx.root_id(), worktree.after_seq).await?;
        let obstacle = match observed.failing().first() {
            Some(check) => Some(format!("`{}` fails", check.run.command)),
            None if landing::has_running_jobs(&cx.jobs().await?) => {
                Some("jobs still work in it".to_owned())
            }
            None => None,
        };
        let event = match obstacle {
            Some(obstacle) => Isolated {
                notice: format!(
                    "The project is unchanged: the work stays in {}, since {obstacle}. Go on with it, take it with `/lazy merge`, or drop it with `/lazy revert`.",
                    worktree.root.display()
                ),
                worktree: Some(worktree.root),
            },
            None => Isolated {
                notice: landing::land(cx.agents(), cx.root_id(), worktree).await?,
                worktree: None,
            },
        };
        cx.record(&event);
        Ok(())
    }

    async fn session_deleted(&self, session: &StreamId, agents: &Agents) -> Result<()> {
        let work = Ledger::of(agents).await?.work(session).await?;
        match work.and_then(|it| it.worktree) {
            Some(worktree) => landing::discard(session, &worktree).await,
            None => Ok(()),
        }
    }
}

async fn change(cx: &Context, change: impl FnOnce(&mut Work)) -> Result<()> {
    Ledger::of(cx.agents())
        .await?
        .change(cx.root_id(), change)
        .await
}

async fn work_in_place(reason: &str, cx: &Context) -> Result<()> {
    cx.record(&Isolated {
        worktree: None,
        notice: format!(
            "This work gets no worktree, since {reason}. Keep a backup of what it touches."
        ),
    });
    change(cx, |work| work.wanted = None).await
}
