//! Starting background jobs, and noting how they ended.

use std::collections::BTreeSet;

use mia_errors::{NamedError, Result, names};
use mia_runtime::StreamId;

use super::Context;
use super::delegation::Child;
use crate::subagents::{Entry, Progress};
use crate::{Agents, Answer, Delegation, DelegationKind};

/// Which subagents without a recorded end to look at.
#[derive(Clone, Copy, PartialEq)]
enum Sweep {
    /// While calls run or wait to: those in the foreground belong to their calls.
    Jobs,
    Everything,
    /// Everything, and nothing is started again.
    AtTurnEnd,
}

/// Cancels a session's jobs if its turn is dropped midway.
pub(crate) struct JobGuard(Option<(Agents, StreamId)>);

impl Drop for JobGuard {
    fn drop(&mut self) {
        if let Some((agents, session)) = &self.0 {
            for job in agents.running_jobs_of(session) {
                job.cancel();
            }
        }
    }
}

impl JobGuard {
    /// Stops the jobs that may not outlive the turn, and counts all that have ended.
    pub(crate) async fn close(mut self, cx: &Context, outcome: &Result<Answer>) -> Result<()> {
        if cx.waits_for_jobs() || (outcome.is_err() && cx.is_cancelled()) {
            cx.agents().stop_jobs_of(cx.session_id()).await;
        }
        self.0 = None;
        cx.sweep_alone(Sweep::AtTurnEnd).await
    }
}

impl Context {
    /// Like [`delegate`](Self::delegate), in the background. It returns the [`Job`](crate::Job)'s id.
    ///
    /// The model is given the result at a later step, once. The turn does not end before that,
    /// unless it has [detached jobs](crate::TurnOptions::with_detached_jobs).
    pub async fn start_job(&self, delegation: Delegation) -> Result<usize> {
        if self.transcript(|transcript| transcript.created.is_none()) {
            let message = "only a session's turn can take in a job's result; use `delegate` here";
            return Err(NamedError::new(names::api::INVALID_REQUEST, message));
        }
        let mut taken_up = self.frame.delegating.lock().await;
        self.sweep(Sweep::Jobs, &mut taken_up).await?;
        if let Some(entry) = self.begun_by_this_call(&delegation) {
            return Ok(entry.started.id);
        }
        self.agents().own_jobs().await?;
        let child = Box::pin(self.admit(delegation, DelegationKind::Background)).await?;
        let id = child.started.id;
        taken_up.insert(id);
        self.spawn(child);
        Ok(id)
    }

    pub(crate) fn waits_for_jobs(&self) -> bool {
        !self.frame.options.detaches_jobs
    }

    pub(crate) fn guard_jobs(&self) -> JobGuard {
        JobGuard(Some((self.agents().clone(), self.session_id().clone())))
    }

    /// Records the end of each job that has one.
    pub(crate) async fn collect_jobs(&self) -> Result<()> {
        self.sweep_alone(Sweep::Jobs).await
    }

    /// The same between steps, when a subagent in the foreground can only be a crash's leftover.
    pub(crate) async fn collect_subagents(&self) -> Result<()> {
        self.sweep_alone(Sweep::Everything).await
    }

    async fn sweep_alone(&self, sweep: Sweep) -> Result<()> {
        if self.transcript(|transcript| transcript.subagents.unfinished().is_empty()) {
            return Ok(());
        }
        let mut taken_up = self.frame.delegating.lock().await;
        Box::pin(self.sweep(sweep, &mut taken_up)).await
    }

    /// A resumed turn takes up each stale job, once. Any other leaves that to the model.
    async fn sweep(&self, sweep: Sweep, taken_up: &mut BTreeSet<usize>) -> Result<()> {
        let (unfinished, is_resumed) =
            self.transcript(|it| (it.subagents.unfinished(), it.is_resumed));
        for entry in unfinished {
            if sweep == Sweep::Jobs && !entry.is_job() {
                continue;
            }
            let progress = Progress::of(&entry.started, self.agents()).await?;
            let Progress::Stopped { mut end, has_begun } = progress else {
                continue;
            };
            let is_resumable = entry.is_job() && entry.started.call_id.is_some();
            let may_go_on = is_resumed && is_resumable && sweep != Sweep::AtTurnEnd;
            if may_go_on && end.was_interrupted() && taken_up.insert(end.id) {
                match self.restart(&entry, has_begun).await {
                    Ok(()) => continue,
                    Err(error) => end.error = Some(error),
                }
            }
            self.count_finish(*end);
        }
        self.commit().await
    }

    async fn restart(&self, entry: &Entry, has_begun: bool) -> Result<()> {
        self.agents().own_jobs().await?;
        self.spawn(self.take_up(&entry.started, has_begun, &[]).await?);
        Ok(())
    }

    fn spawn(&self, child: Child) {
        let (parent, id) = (self.session_id().clone(), child.started.session_id);
        let turn = child.turn.run();
        // The outcome is in the child's stream, where it is read from after a restart too.
        let work = async move { drop(turn.await) };
        self.agents()
            .spawn_job(parent, id, child.cancellation, work);
    }
}
