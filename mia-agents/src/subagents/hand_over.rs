//! Getting each job's result to its parent, once.

use async_trait::async_trait;
use futures_util::future::select_all;
use mia_errors::Result;

use super::Entry;
use crate::events::{JobReconciled, SubagentFinished};
use crate::{Context, Hook, UserMessage};

/// Keeps a turn open until its jobs have ended. It is the first hook, so that no other takes what
/// the model says meanwhile for its answer.
pub(crate) struct AwaitJobs;

#[async_trait]
impl Hook for AwaitJobs {
    async fn after_turn(&self, _: &str, cx: &Context) -> Result<Option<UserMessage>> {
        cx.collect_jobs().await?;
        while cx.waits_for_jobs() {
            let running = cx.agents().running_jobs_of(cx.session_id());
            if !running.is_empty() {
                select_all(running.iter().map(|job| Box::pin(job.ended()))).await;
            }
            cx.collect_jobs().await?;
            if running.is_empty() {
                break;
            }
        }
        let has_results = !results_due(cx).is_empty();
        Ok(has_results
            .then(|| "Background jobs have ended. Take in their results, and answer.".into()))
    }
}

/// Adds the results of ended jobs to the history. It follows the host's hooks, which so see them
/// as not yet taken in.
pub(crate) struct HandOver;

#[async_trait]
impl Hook for HandOver {
    async fn before_step(&self, cx: &Context) -> Result<Option<UserMessage>> {
        cx.collect_subagents().await?;
        let due = results_due(cx);
        if due.is_empty() {
            return Ok(None);
        }
        // With no wait between them, these events are stored together or not at all.
        for (id, report) in due {
            cx.add_message(report.into());
            cx.advance(JobReconciled { id });
        }
        cx.commit().await?;
        Ok(None)
    }
}

fn results_due(cx: &Context) -> Vec<(usize, String)> {
    let waiting = cx.transcript(|transcript| transcript.subagents.unreconciled());
    let due = |entry: &Entry| Some((entry.started.id, report(entry, entry.finished.as_ref()?)));
    waiting.iter().filter_map(|entry| due(entry)).collect()
}

fn report(entry: &Entry, end: &SubagentFinished) -> String {
    let started = &entry.started;
    let (id, agent) = (started.id, &started.agent);
    let job = format!("Job {id} ({agent}: {})", started.description);
    let go_on = format!("If it is still wanted, call `task` with task_id {id} to have it go on.");
    match &end.error {
        None => format!(
            "{job} is done. This is the subagent's report, not the user's words:\n\n{}",
            end.answer.as_deref().unwrap_or_default()
        ),
        Some(_) if end.was_cancelled() => format!("{job} was cancelled. {go_on}"),
        Some(error) => format!("{job} failed: {}\n{go_on}", error.message()),
    }
}
