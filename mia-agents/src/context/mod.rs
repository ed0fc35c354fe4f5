//! The context that reaches every engine, tool, hook and approver.

mod asking;
mod delegation;
mod door;
mod frame;
mod jobs;
mod model;
mod succession;

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use mia_errors::{NamedError, Result, names};
use mia_policy::{Action, Decision, Policy, Request, Workspace};
use mia_runtime::support::{AbortOnDrop, lock};
use mia_runtime::{EventType, Secret, StreamId};
use tokio_util::sync::CancellationToken;

pub(crate) use door::{interrupted_before_start, interrupted_midway};
pub(crate) use frame::{Frame, Lineage, Outlet};

use crate::events::{MessageAdded, ToolProgress};
use crate::session::{Advance, Transcript};
use crate::{
    Agent, Agents, Config, History, Hook, Message, ModelRef, Tool, ToolSpec, TurnOptions, Usage,
    UserMessage,
};

/// Who is working, where, under which policy, and for whom. It is cheap to clone.
///
/// A turn makes its own. [`Agents::context`] makes one for work outside any session.
#[derive(Clone)]
pub struct Context {
    frame: Arc<Frame>,
    models: Arc<[ModelRef]>,
    call_id: Option<Arc<str>>,
}

/// Who and where.
impl Context {
    /// The agent at work.
    pub fn agent(&self) -> &Agent {
        &self.frame.agent
    }

    /// The engines, tools, sessions and event log that this work belongs to.
    pub fn agents(&self) -> &Agents {
        &self.frame.agents
    }

    /// The configuration as it stood when the work began.
    pub fn config(&self) -> &Config {
        &self.frame.config
    }

    /// The session, or whichever other stream the events go to.
    pub fn session_id(&self) -> &StreamId {
        &self.frame.stream
    }

    /// The session or run at the top of the chain of delegation.
    pub fn root_id(&self) -> &StreamId {
        &self.frame.lineage.root
    }

    /// How many delegations away from the user this work is.
    pub fn depth(&self) -> usize {
        self.frame.lineage.depth
    }

    /// The folder that relative paths start from.
    pub fn cwd(&self) -> &Path {
        self.workspace().cwd()
    }

    /// The project's root, working directory and home, as the policy sees them.
    pub fn workspace(&self) -> &Workspace {
        self.frame.relocated.get().unwrap_or(&self.frame.workspace)
    }

    /// For [`Hook::before_turn`]: moves this work, and its subagents, to a copy of the project.
    /// Only the first call counts.
    pub fn relocate(&self, workspace: Workspace) {
        self.frame.relocated.get_or_init(|| workspace);
    }

    /// The id of the tool call that is running, inside a tool.
    pub fn call_id(&self) -> Option<&str> {
        self.call_id.as_deref()
    }

    /// The session's history so far. Outside a session it is empty.
    pub fn history(&self) -> History {
        self.transcript(|transcript| transcript.closed_history())
    }

    /// What this work has used so far, subagents included.
    pub fn usage(&self) -> Usage {
        *lock(&self.frame.usage)
    }

    /// The description of one of this work's tools.
    pub fn tool_spec(&self, name: &str) -> Option<&ToolSpec> {
        self.tool(name).map(|tool| tool.spec())
    }
}

/// What the host passed in.
impl Context {
    /// The host's value of this type, from [`TurnOptions::with_value`].
    pub fn value<T: Send + Sync + 'static>(&self) -> Option<Arc<T>> {
        self.frame.options.value()
    }

    /// The key that the host gave for `provider`, for this work alone.
    pub fn api_key(&self, provider: &str) -> Option<&Secret> {
        let mut keys = self.frame.options.api_keys.iter().rev();
        keys.find(|(id, _)| id == provider).map(|(_, key)| key)
    }

    /// The environment variables to set for commands.
    pub fn environment(&self) -> impl Iterator<Item = (&str, &str)> {
        let variables = self.frame.options.environment.iter();
        variables.map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// A value that lasts while this session is open in this process, such as which files it has
    /// read. It is not stored.
    pub fn session_state<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut state = lock(&self.frame.session_state);
        state.get().unwrap_or_else(|| {
            let fresh = Arc::<T>::default();
            state.insert(Arc::clone(&fresh));
            fresh
        })
    }
}

/// Cancellation.
impl Context {
    /// Whether the work was cancelled.
    pub fn is_cancelled(&self) -> bool {
        self.cancellation().is_cancelled()
    }

    /// Completes when the work is cancelled.
    pub async fn cancelled(&self) {
        self.cancellation().cancelled().await;
    }

    /// Runs `work`, or drops it and fails with `session.cancelled` on a cancellation.
    pub async fn until_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let finished = self.cancellation().run_until_cancelled(work).await;
        finished.ok_or_else(|| NamedError::new(names::session::CANCELLED, "the work was cancelled"))
    }

    /// Stops this work if it is still going after `delay`. A turn then fails with `error`.
    pub fn fail_after(&self, delay: Duration, error: NamedError) {
        let stop = Arc::downgrade(&self.frame.stop);
        let timer = tokio::spawn(async move {
            tokio::time::sleep(delay).await;
            if let Some(stop) = stop.upgrade() {
                stop.reason.get_or_init(|| error);
                stop.cancellation.cancel();
            }
        });
        lock(&self.frame.stop.timers).push(AbortOnDrop(timer));
    }

    /// What to report in place of `error`, if that is the cancellation by which the work was stopped.
    pub(crate) fn explain_stop(&self, error: NamedError) -> NamedError {
        let reason = self.frame.stop.reason.get();
        let reason = reason.filter(|_| error.name() == names::session::CANCELLED);
        reason.cloned().unwrap_or(error)
    }

    pub(crate) fn cancellation(&self) -> &CancellationToken {
        &self.frame.stop.cancellation
    }
}

/// The policy.
impl Context {
    /// The agent's policy, with every ceiling applied.
    pub fn policy(&self) -> Policy {
        lock(&self.frame.bounds).policy.clone()
    }

    /// What the policy says about `request`, without asking anyone. A search tool uses it to leave
    /// out the files that may not be read.
    pub fn decide(&self, request: &Request) -> Decision {
        self.policy().decide(request, self.workspace())
    }

    /// Why a ceiling refuses `request`, whatever the agent's own rules say.
    pub(crate) fn denial_by_ceiling(&self, request: &Request) -> Option<Decision> {
        let of_turn = self.inherited_options().ceilings;
        let ceilings = self.config().ceilings().iter().chain(&of_turn);
        let mut decisions = ceilings.map(|ceiling| ceiling.decide(request, self.workspace()));
        decisions.find(|decision| decision.action() == Action::Deny)
    }

    /// Bounds the policy for the rest of this work, and for subagents started after this call.
    pub fn restrict(&self, ceiling: &Policy) {
        self.restrict_until_hand_over(ceiling);
        lock(&self.frame.bounds).lasting.push(ceiling.clone());
    }

    /// Like [`restrict`](Self::restrict), for a bound that is this agent's and not the work's: it
    /// does not pass to the agent that the turn is [handed over](Self::hand_over) to.
    pub fn restrict_until_hand_over(&self, ceiling: &Policy) {
        let mut bounds = lock(&self.frame.bounds);
        bounds.policy = bounds.policy.bounded_by(ceiling);
        bounds.added.push(ceiling.clone());
    }
}

/// Events.
impl Context {
    /// Sends an event to whoever is watching, without storing it.
    pub fn show(&self, event: &impl EventType) {
        self.frame.outlet.show(event);
    }

    /// Queues an event for the session's stream. It is stored and sent at the next
    /// [`commit`](Self::commit), at the latest when the turn ends.
    pub fn record(&self, event: &impl EventType) {
        self.frame.outlet.record(event);
    }

    /// Makes every recorded event durable.
    pub async fn commit(&self) -> Result<()> {
        self.frame.outlet.commit().await
    }

    /// Shows more output of the running tool.
    pub fn progress(&self, text: impl Into<String>) {
        self.show(&ToolProgress {
            call_id: self.call_id().unwrap_or_default().to_owned(),
            text: text.into(),
        });
    }

    /// Records an event that changes the session's state.
    pub(crate) fn advance(&self, event: impl Advance) {
        let mut transcript = lock(&self.frame.transcript);
        self.record(&event);
        event.apply(&mut transcript);
    }

    /// Adds a message of the host's to the history. No tool call may be open.
    pub(crate) fn add_message(&self, message: UserMessage) {
        let message = Message::User(message.synthetic());
        self.advance(MessageAdded { message });
    }

    pub(crate) fn transcript<T>(&self, read: impl FnOnce(&mut Transcript) -> T) -> T {
        read(&mut lock(&self.frame.transcript))
    }
}

impl Context {
    pub(crate) fn hooks(&self) -> impl Iterator<Item = &Arc<dyn Hook>> + Send {
        self.agents()
            .hooks()
            .iter()
            .chain(&self.frame.options.hooks)
    }

    pub(crate) fn tools(&self) -> &[Arc<dyn Tool>] {
        let of_turn = self.frame.tools.get();
        of_turn.map_or_else(|| self.agents().tools(), Vec::as_slice)
    }

    /// Fixes the turn's tools, once its hooks have added theirs.
    pub(crate) fn set_tools(&self, tools: Vec<Arc<dyn Tool>>) {
        self.frame.tools.get_or_init(|| tools);
    }

    fn tool(&self, name: &str) -> Option<&Arc<dyn Tool>> {
        self.tools().iter().find(|tool| tool.spec().name == name)
    }

    pub(crate) fn calls_run_by_engine(&self) -> usize {
        self.frame.calls_run_by_engine.load(Ordering::Acquire)
    }

    /// The options for work done on this one's behalf.
    fn inherited_options(&self) -> TurnOptions {
        let mut options = self.frame.options.clone();
        options.cancellation = Some(self.cancellation().clone());
        options.workspace = Some(self.workspace().clone());
        options
            .ceilings
            .extend(lock(&self.frame.bounds).added.iter().cloned());
        options
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("agent", &self.agent().key())
            .field("session_id", self.session_id())
            .finish_non_exhaustive()
    }
}
