//! The one thing that the report needs and events do not hold: the files before the work.

use mia_agents::{Context, Hook, ToolCall, ToolKind, async_trait};
use mia_errors::Result;
use mia_pde::ProjectFiles;
use mia_policy::Request;

use super::checks::leaves_files_alone;
use crate::Stage;
use crate::settings::Settings;
use crate::state::{Ledger, Work};

/// Takes the snapshot before the first call that could change a file, so that a session of
/// questions never pays for one.
pub(crate) struct Baseline;

#[async_trait]
impl Hook for Baseline {
    async fn before_tool(&self, call: &ToolCall, _: &[Request], cx: &Context) -> Result<()> {
        if cx.tool_spec(&call.name).is_some_and(|it| it.read_only) {
            return Ok(());
        }
        let Some(work) = Ledger::work_in(cx).await? else {
            return Ok(());
        };
        let settings = Settings::of(&cx.agents().config());
        let has_reopened = work.stage == Stage::Closed;
        let mut baseline = None;
        if settings.vcs_diff && settings.auto_collect && (work.baseline.is_none() || has_reopened) {
            let project = work.worktree.as_ref().map_or(cx.cwd(), |it| &it.origin);
            // Without git, the report has the files that the tools name.
            if let Ok(Some(files)) = ProjectFiles::find(project).await {
                baseline = files.snapshot().await.ok();
            }
        }
        let outdates_review = work.is_reviewed && may_edit(call);
        if baseline.is_none() && !outdates_review && !has_reopened {
            return Ok(());
        }
        let note = |work: &mut Work| {
            work.reopen();
            work.baseline = work.baseline.take().or(baseline);
            work.is_reviewed &= !outdates_review;
        };
        Ledger::of(cx.agents())
            .await?
            .change(cx.root_id(), note)
            .await
    }
}

/// For a tool that does not say that it only reads. A subagent's calls come here by themselves.
fn may_edit(call: &ToolCall) -> bool {
    match call.label().kind {
        ToolKind::Execute => !call.arguments["command"]
            .as_str()
            .is_some_and(leaves_files_alone),
        ToolKind::Edit | ToolKind::Other => true,
        _ => false,
    }
}
