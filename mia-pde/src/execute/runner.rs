use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use mia_errors::{NamedError, Result, names};
use mia_policy::Decision;

use super::{RunContext, TaskContext};
use crate::Task;

/// Does the work of tasks. Only [`run`](Self::run) is required.
#[async_trait]
#[allow(unused_variables, reason = "the names document the arguments")]
pub trait TaskRunner: Send + Sync + 'static {
    /// Makes one attempt at a task. The executor does its checks, retries and time limit.
    ///
    /// `Ok` means that the work is complete, so work that stops early must be an error.
    async fn run(&self, cx: &TaskContext) -> Result<TaskOutput>;

    /// Runs a `verify` command. It fails unless the command exits 0, with its output in the message.
    async fn verify(&self, command: &str, cx: &RunContext) -> Result<()> {
        let message = "this executor cannot run commands; implement `TaskRunner::verify`";
        Err(NamedError::new(names::tool::NOT_FOUND, message))
    }

    /// What the policy would say about a shell command, for whoever approves the plan.
    fn judge(&self, command: &str, cx: &RunContext) -> Option<Decision> {
        None
    }

    /// Whether a plan may name this `agentCommand`.
    fn knows(&self, command: &str) -> bool {
        true
    }

    /// Before anything has run: refuses an `agentCommand` that is certain to fail, for example for
    /// want of a model. It is given the first task that names each.
    async fn preflight(&self, task: &Task, cx: &RunContext) -> Result<()> {
        Ok(())
    }

    /// Whether the task may change files, so that it must be kept apart from others that may.
    fn may_edit(&self, task: &Task) -> bool {
        !task.is_shell() && !task.writes.is_empty()
    }

    /// Whether the task may read or change the project's files. If not, a worker that does not
    /// have them may take it.
    fn uses_files(&self, task: &Task) -> bool {
        true
    }

    /// Whether calling [`run`](Self::run) again after an interruption repeats no side effect.
    /// Otherwise that needs approval.
    fn resumes(&self, task: &Task) -> bool {
        false
    }

    /// How many more attempts a failed check earns a task that does not set `retries`.
    fn retries_after_check(&self, task: &Task) -> u32 {
        0
    }

    /// How long work gets to wind up after a cancellation, before its future is dropped.
    fn grace(&self) -> Duration {
        Duration::ZERO
    }
}

#[async_trait]
impl<R: TaskRunner + ?Sized> TaskRunner for Arc<R> {
    async fn run(&self, cx: &TaskContext) -> Result<TaskOutput> {
        R::run(self, cx).await
    }

    async fn verify(&self, command: &str, cx: &RunContext) -> Result<()> {
        R::verify(self, command, cx).await
    }

    fn judge(&self, command: &str, cx: &RunContext) -> Option<Decision> {
        R::judge(self, command, cx)
    }

    fn knows(&self, command: &str) -> bool {
        R::knows(self, command)
    }

    async fn preflight(&self, task: &Task, cx: &RunContext) -> Result<()> {
        R::preflight(self, task, cx).await
    }

    fn may_edit(&self, task: &Task) -> bool {
        R::may_edit(self, task)
    }

    fn uses_files(&self, task: &Task) -> bool {
        R::uses_files(self, task)
    }

    fn resumes(&self, task: &Task) -> bool {
        R::resumes(self, task)
    }

    fn retries_after_check(&self, task: &Task) -> u32 {
        R::retries_after_check(self, task)
    }

    fn grace(&self) -> Duration {
        R::grace(self)
    }
}

/// What an attempt produced. Strings convert into one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TaskOutput {
    /// The result, which dependents receive.
    pub text: Arc<str>,
    /// Whether the task was meant to change something, and did not try. Checks that pass then say
    /// nothing about its work, so it is not verified.
    pub idle: bool,
}

impl TaskOutput {
    /// A result.
    pub fn new(text: impl Into<Arc<str>>) -> Self {
        let text = text.into();
        Self { text, idle: false }
    }

    /// Sets [`idle`](Self::idle).
    #[must_use]
    pub fn with_idle(mut self, idle: bool) -> Self {
        self.idle = idle;
        self
    }
}

impl From<String> for TaskOutput {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

impl From<&str> for TaskOutput {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}
