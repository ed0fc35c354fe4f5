use std::fmt;
use std::sync::Arc;

use mia_policy::{Policy, Workspace};
use mia_runtime::{EventSink, Secret};
use tokio_util::sync::CancellationToken;

use crate::values::Values;
use crate::{Approver, Hook, ModelRef};

/// What the host adds to one piece of work: a turn, a run, or a single call.
///
/// Subagents inherit all of it.
#[derive(Clone, Default)]
pub struct TurnOptions {
    pub(crate) models: Vec<ModelRef>,
    pub(crate) workspace: Option<Workspace>,
    pub(crate) cancellation: Option<CancellationToken>,
    pub(crate) sink: Option<EventSink>,
    pub(crate) ceilings: Vec<Policy>,
    pub(crate) hooks: Vec<Arc<dyn Hook>>,
    pub(crate) approver: Option<Arc<dyn Approver>>,
    pub(crate) values: Values,
    pub(crate) api_keys: Vec<(String, Secret)>,
    pub(crate) environment: Vec<(String, String)>,
    pub(crate) detaches_jobs: bool,
}

impl TurnOptions {
    /// No additions.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses this model instead of the agent's. Calling it again adds a fallback.
    ///
    /// A subagent that names a model of its own keeps that.
    #[must_use]
    pub fn with_model(mut self, model: ModelRef) -> Self {
        self.models.push(model);
        self
    }

    /// Works in another folder than the project's, such as a git worktree of it.
    #[must_use]
    pub fn with_workspace(mut self, workspace: Workspace) -> Self {
        self.workspace = Some(workspace);
        self
    }

    /// Stops the work when `token` is cancelled.
    #[must_use]
    pub fn with_cancellation(mut self, token: CancellationToken) -> Self {
        self.cancellation = Some(token);
        self
    }

    /// Also sends the work's events to `sink`.
    #[must_use]
    pub fn with_sink(mut self, sink: EventSink) -> Self {
        self.sink = Some(match self.sink {
            Some(earlier) => earlier.and(sink),
            None => sink,
        });
        self
    }

    /// Bounds the policy: the stricter answer wins.
    #[must_use]
    pub fn with_ceiling(mut self, ceiling: Policy) -> Self {
        self.ceilings.push(ceiling);
        self
    }

    /// Adds a hook, after the host's own.
    #[must_use]
    pub fn with_hook(mut self, hook: impl Hook) -> Self {
        self.hooks.push(Arc::new(hook));
        self
    }

    /// Asks this approver instead of the host's.
    #[must_use]
    pub fn with_approver(mut self, approver: impl Approver) -> Self {
        self.approver = Some(Arc::new(approver));
        self
    }

    /// Adds a value that engines, tools, hooks and approvers get from
    /// [`Context::value`](crate::Context::value): a user, a database handle. One of each type.
    #[must_use]
    pub fn with_value<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.values.insert(Arc::new(value));
        self
    }

    /// The value of this type that [`with_value`](Self::with_value) added.
    pub fn value<T: Send + Sync + 'static>(&self) -> Option<Arc<T>> {
        self.values.get()
    }

    /// Uses this key for `provider`, such as a tenant's own.
    #[must_use]
    pub fn with_api_key(mut self, provider: impl Into<String>, key: Secret) -> Self {
        self.api_keys.push((provider.into(), key));
        self
    }

    /// Lets the turn end while its background jobs run on, as suits a chat. A later turn takes their
    /// results in. They keep these options, so the approver may be asked between turns.
    ///
    /// A subagent always waits for its own jobs.
    #[must_use]
    pub fn with_detached_jobs(mut self) -> Self {
        self.detaches_jobs = true;
        self
    }

    /// Sets an environment variable for the commands that tools run.
    #[must_use]
    pub fn with_env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    /// The models, if another process needs nothing else to do the same work. Otherwise, what it
    /// would lack.
    #[doc(hidden)]
    pub fn portable(&self) -> Result<&[ModelRef], &'static str> {
        let parts = [
            (self.workspace.is_some(), "a workspace"),
            (self.sink.is_some(), "a sink"),
            (!self.ceilings.is_empty(), "a ceiling"),
            (!self.hooks.is_empty(), "a hook"),
            (self.approver.is_some(), "an approver"),
            (!self.values.is_empty(), "a value"),
            (!self.api_keys.is_empty(), "a key"),
            (!self.environment.is_empty(), "a variable"),
        ];
        let kept_here = parts.into_iter().find(|(is_set, _)| *is_set);
        kept_here.map_or(Ok(&self.models), |(_, what)| Err(what))
    }
}

impl fmt::Debug for TurnOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TurnOptions")
            .field("models", &self.models)
            .field("ceilings", &self.ceilings.len())
            .field("hooks", &self.hooks.len())
            .finish_non_exhaustive()
    }
}
