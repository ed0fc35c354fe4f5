//! The approver that asks the clients.

use std::sync::Arc;

use mia_agents::events::PermissionAsked;
use mia_agents::{Approver, Consent, Context, Question, async_trait};
use mia_pde::{Pause, PlanApprover, PlanReview, PlannedCommand, Verdict};
use mia_runtime::StreamId;
use tokio::sync::SetOnce;

use super::approval::{PlanCommand, Subject};
use super::{ApprovalAnswer, Key, Live};

/// What the host approves in advance.
#[derive(Clone, Copy, Default)]
pub(in crate::http) struct Unasked {
    pub(in crate::http) plans: bool,
    pub(in crate::http) calls: bool,
}

/// Files the questions of one turn or run, its subagents' and tasks' included, under its stream.
#[derive(Clone)]
pub(in crate::http) struct RemoteApprover {
    live: Arc<Live>,
    unasked: Unasked,
    /// A new run needs its approver before it has an id.
    key: Arc<SetOnce<Key>>,
}

impl RemoteApprover {
    pub(in crate::http) fn new(live: &Arc<Live>, unasked: Unasked) -> Self {
        Self {
            live: Arc::clone(live),
            unasked,
            key: Arc::default(),
        }
    }

    pub(in crate::http) fn file_under(&self, key: Key) {
        let _ = self.key.set(key);
    }

    async fn ask(&self, subject: Subject) -> Option<ApprovalAnswer> {
        let key = self.key.wait().await.clone();
        self.live.ask(key, subject).await
    }
}

#[async_trait]
impl Approver for RemoteApprover {
    async fn approve(&self, asked: &PermissionAsked, _: &Context) -> Consent {
        if self.unasked.calls {
            return Consent::Once;
        }
        let permission = Box::new(asked.clone());
        match self.ask(Subject::Permission { permission }).await {
            Some(ApprovalAnswer::Yes {}) => Consent::Once,
            Some(ApprovalAnswer::AlwaysInSession {}) => Consent::AlwaysInSession,
            Some(ApprovalAnswer::AlwaysInProject {}) => Consent::AlwaysInProject,
            Some(ApprovalAnswer::No { feedback }) => Consent::no(feedback),
            _ => Consent::no(""),
        }
    }

    async fn answer(&self, question: &Question, _: &Context) -> Option<String> {
        let question = question.clone();
        match self.ask(Subject::Question { question }).await? {
            ApprovalAnswer::Text { text } => Some(text),
            _ => None,
        }
    }
}

#[async_trait]
impl PlanApprover for RemoteApprover {
    async fn review(&self, review: &PlanReview) -> Verdict {
        if self.unasked.plans {
            return Verdict::Approve;
        }
        let command = |planned: &PlannedCommand| PlanCommand {
            task_id: planned.task_id.clone(),
            command: planned.command.clone(),
            decision: planned.decision.clone(),
        };
        let subject = Subject::Plan {
            plan: Arc::clone(&review.plan),
            commands: review.commands.iter().map(command).collect(),
            is_replan: review.is_replan,
            problem: review.problem.clone(),
        };
        match self.ask(subject).await {
            Some(ApprovalAnswer::Yes {}) => Verdict::Approve,
            Some(ApprovalAnswer::Edit { plan }) => Verdict::Edit(plan),
            Some(ApprovalAnswer::No { feedback }) if feedback.trim().is_empty() => Verdict::Reject,
            Some(ApprovalAnswer::No { feedback }) => Verdict::Revise(feedback),
            _ => Verdict::Defer,
        }
    }

    async fn confirm(&self, _: &StreamId, pause: &Pause) -> bool {
        let subject = Subject::Pause {
            description: pause.to_string(),
            pause: pause.clone(),
        };
        self.unasked.plans || matches!(self.ask(subject).await, Some(ApprovalAnswer::Yes {}))
    }
}
