//! The host's say: approvals and questions.

mod remembered;

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use remembered::RememberedApproval;

use crate::Context;
use crate::events::PermissionAsked;

/// Settles what a policy leaves to a person. A `deny` never reaches it.
///
/// An async closure is an approver, and so is a fixed [`Consent`]:
///
/// ```
/// use mia_agents::{Approver, Consent, events::PermissionAsked};
///
/// fn install(_: impl Approver) {}
///
/// install(Consent::Once);
/// install(|asked: PermissionAsked| async move {
///     if asked.call.name == "read" { Consent::Once } else { Consent::no("only read, please") }
/// });
/// ```
#[async_trait]
pub trait Approver: Send + Sync + 'static {
    /// Decides whether a call may run.
    async fn approve(&self, asked: &PermissionAsked, cx: &Context) -> Consent;

    /// Puts a question to the user. `None`, the default, means that nobody is there to answer.
    async fn answer(&self, question: &Question, cx: &Context) -> Option<String> {
        let _ = (question, cx);
        None
    }
}

#[async_trait]
impl<F, Fut> Approver for F
where
    F: Fn(PermissionAsked) -> Fut + Send + Sync + 'static,
    Fut: Future<Output = Consent> + Send,
{
    async fn approve(&self, asked: &PermissionAsked, _: &Context) -> Consent {
        self(asked.clone()).await
    }
}

#[async_trait]
impl<A: Approver + ?Sized> Approver for Arc<A> {
    async fn approve(&self, asked: &PermissionAsked, cx: &Context) -> Consent {
        A::approve(self, asked, cx).await
    }

    async fn answer(&self, question: &Question, cx: &Context) -> Option<String> {
        A::answer(self, question, cx).await
    }
}

#[async_trait]
impl Approver for Consent {
    async fn approve(&self, _: &PermissionAsked, _: &Context) -> Consent {
        self.clone()
    }
}

/// An approver's answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "answer", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Consent {
    /// This call only.
    Once,
    /// This call, and this agent's later ones that fit the patterns shown, in this session or run.
    AlwaysInSession,
    /// The same, in every session of the project.
    AlwaysInProject,
    /// The call must not run.
    No {
        /// What the model is told, so that it can try another way.
        #[serde(default)]
        feedback: String,
    },
}

impl Consent {
    /// A refusal, with what the model should be told.
    pub fn no(feedback: impl Into<String>) -> Self {
        Self::No {
            feedback: feedback.into(),
        }
    }
}

/// A question for the user.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Question {
    /// The question.
    pub text: String,
    /// Suggested answers. Any other text is an answer too.
    pub choices: Vec<String>,
}

impl Question {
    /// An open question.
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            choices: Vec::new(),
        }
    }

    /// Adds suggested answers.
    #[must_use]
    pub fn with_choices(mut self, choices: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.choices.extend(choices.into_iter().map(Into::into));
        self
    }
}
