//! Putting things to the host's approver.

use std::sync::Arc;

use mia_errors::Result;
use mia_policy::{Action, Approval, Decision, Request};

use super::Context;
use crate::events::{PermissionAnswered, PermissionAsked, QuestionAnswered, QuestionAsked};
use crate::{Approver, Consent, Question, RememberedApproval, Tool, ToolCall};

impl Context {
    /// Asks the user. `None` means that nobody was there, or answered in time.
    pub async fn ask(&self, question: Question) -> Result<Option<String>> {
        let Some(approver) = self.approver() else {
            return Ok(None);
        };
        let _one_at_a_time = self.until_cancelled(self.frame.asking.lock()).await?;
        let asked = QuestionAsked { question };
        self.record(&asked);
        self.commit().await?;
        let answering = self.within_time_limit(approver.answer(&asked.question, self));
        let answer = self.until_cancelled(answering).await?.flatten();
        self.record(&QuestionAnswered {
            answer: answer.clone(),
        });
        self.commit().await?;
        Ok(answer)
    }

    /// Settles the needs for which the policy says `ask`.
    pub(super) async fn seek_approval(
        &self,
        call: &ToolCall,
        needs: &[&Request],
        tool: Option<&dyn Tool>,
    ) -> Result<()> {
        let _one_at_a_time = self.frame.asking.lock().await;
        let decisions = self.still_unsettled(needs).await?;
        let Some(strictest) = decisions
            .iter()
            .max_by_key(|decision| decision.action())
            .cloned()
        else {
            return Ok(());
        };
        if strictest.action() == Action::Deny {
            return Err(self.refusal(call, &strictest, ""));
        }
        let Some(approver) = self.approver() else {
            return Err(self.refusal(call, &strictest, ". Nobody is here to approve it"));
        };
        let asked = PermissionAsked {
            agent: self.agent().key().to_owned(),
            call: call.clone(),
            label: self.label(call),
            patterns: decisions
                .iter()
                .flat_map(Decision::suggested_approvals)
                .collect(),
            decisions,
            preview: match tool {
                Some(tool) => tool.preview(&call.arguments, self).await,
                None => None,
            },
        };
        match self.put_to(approver.as_ref(), &asked).await? {
            Consent::Once => Ok(()),
            Consent::AlwaysInSession => self.remember(asked.patterns, true).await,
            Consent::AlwaysInProject => self.remember(asked.patterns, false).await,
            Consent::No { feedback } => {
                let remark = format!(". It was not approved. {feedback}");
                Err(self.refusal(call, &strictest, remark.trim_end()))
            }
        }
    }

    /// The decisions that remembered approvals do not turn into `allow`.
    async fn still_unsettled(&self, needs: &[&Request]) -> Result<Vec<Decision>> {
        let remembered = self.agents().approvals().await?.into_iter();
        let approvals: Vec<_> = remembered
            .filter(|held| held.agent == self.agent().key())
            .filter(|held| {
                held.session_id
                    .as_ref()
                    .is_none_or(|id| id == self.root_id())
            })
            .map(|held| held.approval)
            .collect();
        let policy = self.policy();
        let decisions = needs
            .iter()
            .map(|need| policy.decide_with(need, self.workspace(), &approvals));
        Ok(decisions
            .filter(|decision| decision.action() != Action::Allow)
            .collect())
    }

    async fn put_to(&self, approver: &dyn Approver, asked: &PermissionAsked) -> Result<Consent> {
        self.record(asked);
        self.commit().await?;
        let answer = self.within_time_limit(approver.approve(asked, self)).await;
        let consent = answer.unwrap_or_else(|| Consent::no("Nobody answered in time."));
        self.record(&PermissionAnswered {
            call_id: asked.call.id.clone(),
            consent: consent.clone(),
        });
        Ok(consent)
    }

    async fn remember(&self, patterns: Vec<Approval>, for_session_only: bool) -> Result<()> {
        let remembered = patterns.into_iter().map(|approval| RememberedApproval {
            agent: self.agent().key().to_owned(),
            approval,
            session_id: for_session_only.then(|| self.root_id().clone()),
        });
        self.agents()
            .remember(&remembered.collect::<Vec<_>>())
            .await
    }

    fn approver(&self) -> Option<&Arc<dyn Approver>> {
        let of_turn = self.frame.options.approver.as_ref();
        of_turn.or(self.agents().approver())
    }

    async fn within_time_limit<T>(&self, answer: impl Future<Output = T>) -> Option<T> {
        match self.agents().approval_timeout() {
            Some(limit) => tokio::time::timeout(limit, answer).await.ok(),
            None => Some(answer.await),
        }
    }
}
