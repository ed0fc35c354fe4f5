//! Handing work to a subagent.

use std::sync::Arc;

use mia_errors::{NamedError, Result, names};
use mia_runtime::support::lock;
use tokio_util::sync::CancellationToken;

use super::{Context, Lineage};
use crate::events::{SubagentFinished, SubagentStarted};
use crate::session::ClaimedTurn;
use crate::subagents::{Entry, Progress};
use crate::{
    Answer, Delegation, DelegationKind, History, Hook, ModelRef, Prompt, Session, pruning,
};

/// A subagent whose start is recorded, and whose turn is yet to be run.
pub(super) struct Child {
    pub(super) started: SubagentStarted,
    pub(super) turn: ClaimedTurn,
    pub(super) cancellation: CancellationToken,
}

impl Context {
    /// Runs a subagent to its answer, in a session of its own and under its own policy.
    ///
    /// It shares this work's ceilings, approver, values and cancellation, and its usage counts
    /// here. No permission is checked: a tool that delegates for a model states that it needs `task`.
    pub async fn delegate(&self, delegation: Delegation) -> Result<Answer> {
        match self.begun_by_this_call(&delegation) {
            Some(entry) => self.follow(&entry, &delegation.hooks).await,
            None => self.run_new(delegation, DelegationKind::Foreground).await,
        }
    }

    /// Delegates the request that ends the history.
    pub(crate) async fn delegate_for_user(&self, mut delegation: Delegation) -> Result<Answer> {
        let is_it = |started: &SubagentStarted| {
            started.kind == DelegationKind::Mention && started.agent == delegation.agent
        };
        if let Some(entry) = self.transcript(|it| it.subagents.in_this_step(is_it)) {
            let has_failed = entry.finished.as_ref().is_some_and(|it| it.error.is_some());
            if !has_failed {
                return self.follow(&entry, &[]).await;
            }
            delegation.continues = Some(entry.started.id);
        }
        self.run_new(delegation, DelegationKind::Mention).await
    }

    /// What this same call had started when its process died.
    pub(super) fn begun_by_this_call(&self, delegation: &Delegation) -> Option<Arc<Entry>> {
        let call_id = self.call_id().filter(|_| delegation.is_whole_call)?;
        let is_it = |started: &SubagentStarted| started.call_id.as_deref() == Some(call_id);
        self.transcript(|transcript| transcript.subagents.in_this_step(is_it))
    }

    async fn run_new(&self, delegation: Delegation, kind: DelegationKind) -> Result<Answer> {
        let child = {
            let _one_at_a_time = self.frame.delegating.lock().await;
            Box::pin(self.admit(delegation, kind)).await?
        };
        self.run_child(child).await
    }

    /// Gets the answer of a subagent that was started before a crash.
    async fn follow(&self, entry: &Entry, hooks: &[Arc<dyn Hook>]) -> Result<Answer> {
        if let Some(end) = &entry.finished {
            return end.clone().into_outcome();
        }
        let (end, has_begun) = Progress::read(&entry.started, self.agents()).await?;
        if end.was_interrupted() {
            let child = Box::pin(self.take_up(&entry.started, has_begun, hooks)).await?;
            return self.run_child(child).await;
        }
        self.record_finish(end.clone()).await?;
        end.into_outcome()
    }

    async fn run_child(&self, child: Child) -> Result<Answer> {
        let outcome = child.turn.run().await;
        let (end, _) = Progress::read(&child.started, self.agents()).await?;
        let usage = end.usage;
        self.record_finish(end).await?;
        outcome.map(|answer| Answer { usage, ..answer })
    }

    /// Lets the hooks and the limits judge a delegation, and records its start. The caller holds
    /// `delegating`, so that each sees those before it.
    pub(super) async fn admit(
        &self,
        mut delegation: Delegation,
        kind: DelegationKind,
    ) -> Result<Child> {
        for hook in self.hooks() {
            hook.before_delegation(&mut delegation, kind, self).await?;
        }
        let max_depth = delegation.max_depth;
        if self.depth() >= max_depth {
            let message = format!("delegation stops at depth {max_depth}; do this work yourself");
            let error = NamedError::new(names::session::LIMIT_REACHED, message);
            return Err(error.with("depth", max_depth));
        }
        let session = self.session_for(&delegation, kind).await?;
        let prompt = session.prompt(delegation.prompt.clone());
        let claiming = self.claim(prompt, delegation.model.clone(), &delegation.hooks, kind);
        let (turn, cancellation) = claiming.await?;
        // A job is taken up from its record alone, which cannot hold the hooks that bind it.
        let is_restorable = kind != DelegationKind::Background || delegation.hooks.is_empty();
        let call_id = self
            .call_id()
            .filter(|_| delegation.is_whole_call && is_restorable);
        let started = SubagentStarted {
            id: self.transcript(|transcript| transcript.subagents.next_id()),
            session_id: session.id().clone(),
            after_seq: turn.last_seq(),
            description: delegation.title(),
            call_id: call_id.map(str::to_owned),
            agent: delegation.agent,
            prompt: delegation.prompt,
            model: delegation.model,
            kind,
        };
        self.advance(started.clone());
        self.commit().await?;
        Ok(Child {
            started,
            turn,
            cancellation,
        })
    }

    /// Prepares a subagent whose process died to go on from its last recorded step.
    pub(super) async fn take_up(
        &self,
        started: &SubagentStarted,
        has_begun: bool,
        hooks: &[Arc<dyn Hook>],
    ) -> Result<Child> {
        let (parent, id) = (self.session_id(), &started.session_id);
        let session = self.agents().child_session(parent, id).await?;
        let prompt = match has_begun {
            true => session.resume(),
            false => session.prompt(started.prompt.clone()),
        };
        let claiming = self.claim(prompt, started.model.clone(), hooks, started.kind);
        let (turn, cancellation) = claiming.await?;
        Ok(Child {
            started: started.clone(),
            turn,
            cancellation,
        })
    }

    async fn session_for(&self, delegation: &Delegation, kind: DelegationKind) -> Result<Session> {
        if let Some(id) = delegation.continues {
            let earlier = self.ended_delegation(id, &delegation.agent)?;
            let (parent, child) = (self.session_id(), &earlier.started.session_id);
            match self.agents().child_session(parent, child).await {
                // The job board picks the same idle session each time, so one that is gone or
                // damaged would refuse every later job.
                Err(error)
                    if error.name() == names::session::NOT_FOUND
                        || error.name() == names::session::CORRUPTED => {}
                opened => return opened,
            }
        }
        let session = self.agents().new_session().agent(&delegation.agent);
        let session = session.parent(self.session_id().clone()).cwd(self.cwd());
        let session = match delegation.forked {
            true => session.history(self.history_to_share(kind)).await?,
            false => session.await?,
        };
        let required = self.transcript(|transcript| transcript.required_features.clone());
        for feature in required {
            session.require(&feature).await?;
        }
        Ok(session)
    }

    fn history_to_share(&self, kind: DelegationKind) -> History {
        let recent = pruning::recent(&self.history(), self.config().max_messages());
        // The request that mentions the subagent becomes its prompt.
        let left_out = usize::from(kind == DelegationKind::Mention);
        recent.select(0..recent.len().saturating_sub(left_out))
    }

    fn ended_delegation(&self, id: usize, agent: &str) -> Result<Arc<Entry>> {
        let (entry, unfinished) =
            self.transcript(|it| (it.subagents.get(id).cloned(), it.subagents.unfinished()));
        let Some(entry) = entry.filter(|entry| entry.started.agent == agent) else {
            let message = format!("`{agent}` has had no job {id} here; leave the id out");
            return Err(NamedError::new(names::job::NOT_FOUND, message).with("jobId", id));
        };
        let shares_session = |it: &Arc<Entry>| it.started.session_id == entry.started.session_id;
        if unfinished.iter().any(shares_session) {
            let message = format!("the subagent of job {id} is at work; wait for its result");
            return Err(NamedError::new(names::session::BUSY, message).with("jobId", id));
        }
        Ok(entry)
    }

    async fn claim(
        &self,
        prompt: Prompt,
        model: Option<ModelRef>,
        hooks: &[Arc<dyn Hook>],
        kind: DelegationKind,
    ) -> Result<(ClaimedTurn, CancellationToken)> {
        let cancellation = match kind == DelegationKind::Background && !self.waits_for_jobs() {
            true => CancellationToken::new(),
            false => self.cancellation().child_token(),
        };
        let mut options = self.inherited_options();
        options.cancellation = Some(cancellation.clone());
        options.models = model.into_iter().collect();
        options.hooks.extend_from_slice(hooks);
        options.detaches_jobs = false;
        let lineage = Lineage {
            root: self.root_id().clone(),
            depth: self.depth() + 1,
            models: self.models().to_vec(),
        };
        let turn = prompt.options(options).within(lineage).claim().await?;
        Ok((turn, cancellation))
    }

    async fn record_finish(&self, end: SubagentFinished) -> Result<()> {
        {
            let _one_at_a_time = self.frame.delegating.lock().await;
            self.count_finish(end);
        }
        self.commit().await
    }

    /// The caller holds `delegating`, so that no subagent is counted twice.
    pub(super) fn count_finish(&self, end: SubagentFinished) {
        let entry = self.transcript(|transcript| transcript.subagents.get(end.id).cloned());
        if entry.is_some_and(|entry| entry.finished.is_none()) {
            *lock(&self.frame.usage) += end.usage;
            self.advance(end);
        }
    }
}
