use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use mia_runtime::support::lock;

use crate::events::PermissionAsked;
use crate::{Approver, Consent, Context, Question};

/// An approver that always gives the same answers, and remembers what it was asked. Clones share
/// that memory.
#[derive(Clone, Debug)]
pub struct RecordingApprover {
    consent: Consent,
    answer: Option<String>,
    asked: Arc<Mutex<Vec<PermissionAsked>>>,
    questions: Arc<Mutex<Vec<Question>>>,
}

impl RecordingApprover {
    /// Gives `consent` to every call, and answers no question.
    pub fn new(consent: Consent) -> Self {
        Self {
            consent,
            answer: None,
            asked: Arc::default(),
            questions: Arc::default(),
        }
    }

    /// Gives this answer to every question.
    #[must_use]
    pub fn with_answer(mut self, answer: impl Into<String>) -> Self {
        self.answer = Some(answer.into());
        self
    }

    /// The calls that it was asked about, oldest first.
    pub fn asked(&self) -> Vec<PermissionAsked> {
        lock(&self.asked).clone()
    }

    /// The questions that it was asked, oldest first.
    pub fn questions(&self) -> Vec<Question> {
        lock(&self.questions).clone()
    }
}

#[async_trait]
impl Approver for RecordingApprover {
    async fn approve(&self, asked: &PermissionAsked, _: &Context) -> Consent {
        lock(&self.asked).push(asked.clone());
        self.consent.clone()
    }

    async fn answer(&self, question: &Question, _: &Context) -> Option<String> {
        lock(&self.questions).push(question.clone());
        self.answer.clone()
    }
}
