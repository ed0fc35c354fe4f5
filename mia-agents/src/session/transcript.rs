//! A session's state, folded from its events. A live turn and a replay apply the same steps.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use mia_errors::{NamedError, Result, names};
use mia_runtime::{Event, EventType, StreamId};

use crate::events::{
    AgentSwitched, FeatureRequired, HistoryPruned, JobReconciled, MessageAdded, ModelReplied,
    SessionCreated, SubagentFinished, SubagentStarted, ToolFinished, ToolStarted, TurnStarted,
    UsageRecorded,
};
use crate::subagents::Ledger;
use crate::{History, Message, Reply, ToolCall, ToolResult, Usage};

#[derive(Clone, Debug, Default)]
pub(crate) struct Transcript {
    pub(crate) created: Option<Box<SessionCreated>>,
    pub(crate) agent: String,
    pub(crate) cwd: PathBuf,
    pub(crate) history: History,
    pub(crate) usage: Usage,
    pub(crate) last_seq: u64,
    pub(crate) subagents: Arc<Ledger>,
    pub(crate) pruning: Option<HistoryPruned>,
    pub(crate) required_features: BTreeSet<String>,
    /// Whether the latest turn goes on with an interrupted one.
    pub(crate) is_resumed: bool,
    /// The calls of the latest reply, until each has its result.
    requested: Vec<RequestedCall>,
    /// Calls that began without a reply asking for them: an engine's own, or a hook's.
    unrequested: Vec<ToolCall>,
}

#[derive(Clone, Debug)]
struct RequestedCall {
    call: ToolCall,
    stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Waiting,
    Started,
    /// Started, with all its work in a subagent's session, where a resumed turn finds it again.
    Delegating,
    Finished,
}

impl Transcript {
    /// Applies stored events. Types that do not change the state, or are unknown, pass.
    pub(crate) fn replay(&mut self, events: &[Event]) -> Result<()> {
        for event in events {
            match event.event_type() {
                SessionCreated::TYPE => self.replay_one::<SessionCreated>(event),
                AgentSwitched::TYPE => self.replay_one::<AgentSwitched>(event),
                FeatureRequired::TYPE => self.replay_one::<FeatureRequired>(event),
                TurnStarted::TYPE => self.replay_one::<TurnStarted>(event),
                MessageAdded::TYPE => self.replay_one::<MessageAdded>(event),
                ModelReplied::TYPE => self.replay_one::<ModelReplied>(event),
                ToolStarted::TYPE => self.replay_one::<ToolStarted>(event),
                ToolFinished::TYPE => self.replay_one::<ToolFinished>(event),
                UsageRecorded::TYPE => self.replay_one::<UsageRecorded>(event),
                SubagentFinished::TYPE => self.replay_one::<SubagentFinished>(event),
                SubagentStarted::TYPE => self.replay_one::<SubagentStarted>(event),
                JobReconciled::TYPE => self.replay_one::<JobReconciled>(event),
                HistoryPruned::TYPE => self.replay_one::<HistoryPruned>(event),
                _ => Ok(()),
            }?;
            self.last_seq = event.seq().unwrap_or(self.last_seq);
        }
        Ok(())
    }

    fn replay_one<T: Advance>(&mut self, event: &Event) -> Result<()> {
        let decoded = event.decode::<T>();
        decoded
            .map_err(|error| corrupted(event.stream(), error))?
            .apply(self);
        Ok(())
    }

    /// The latest reply's calls that have not begun.
    pub(crate) fn waiting_calls(&self) -> Vec<ToolCall> {
        self.calls_at(Stage::Waiting).cloned().collect()
    }

    pub(crate) fn delegating_calls(&self) -> Vec<ToolCall> {
        self.calls_at(Stage::Delegating).cloned().collect()
    }

    /// The latest reply's calls that have not begun, or can be taken up.
    pub(crate) fn runnable_calls(&self) -> Vec<ToolCall> {
        let open = self.requested.iter();
        let runnable = open.filter(|open| matches!(open.stage, Stage::Waiting | Stage::Delegating));
        runnable.map(|open| open.call.clone()).collect()
    }

    /// The calls that began, have no recorded end, and cannot be taken up.
    pub(crate) fn calls_in_flight(&self) -> Vec<ToolCall> {
        self.calls_at(Stage::Started)
            .chain(&self.unrequested)
            .cloned()
            .collect()
    }

    /// The reply whose calls are being worked through, or that ends the history.
    pub(crate) fn current_reply(&self) -> Option<&Reply> {
        let results = self.calls_at(Stage::Finished).count();
        match self
            .history
            .get(self.history.len().checked_sub(results + 1)?)?
        {
            Message::Assistant(reply) => Some(reply),
            _ => None,
        }
    }

    /// The history as any provider accepts it: calls that have not ended get a stand-in result.
    pub(crate) fn closed_history(&self) -> History {
        if self.requested.is_empty() {
            return self.history.clone();
        }
        let mut closed = self.clone();
        for open in self
            .requested
            .iter()
            .filter(|open| open.stage != Stage::Finished)
        {
            closed.add_result(ToolResult::new(&open.call, "(no result yet)"));
        }
        closed.history
    }

    fn calls_at(&self, stage: Stage) -> impl Iterator<Item = &ToolCall> {
        let at_stage = self
            .requested
            .iter()
            .filter(move |open| open.stage == stage);
        at_stage.map(|open| &open.call)
    }

    fn position_of(&self, call_id: &str) -> Option<usize> {
        let is_it = |open: &RequestedCall| open.call.id == call_id && open.stage != Stage::Finished;
        self.requested.iter().position(is_it)
    }

    fn add_result(&mut self, result: ToolResult) {
        let Some(position) = self.position_of(&result.call_id) else {
            return self.add_unrequested_result(result);
        };
        // Results stand in the order of their calls, whichever ended first.
        let later = self.requested.iter().skip(position);
        let later_results = later.filter(|open| open.stage == Stage::Finished).count();
        self.history
            .insert(self.history.len() - later_results, Message::Tool(result));
        self.requested[position].stage = Stage::Finished;
        if self
            .requested
            .iter()
            .all(|open| open.stage == Stage::Finished)
        {
            self.requested.clear();
        }
    }

    fn add_unrequested_result(&mut self, result: ToolResult) {
        let Some(position) = self
            .unrequested
            .iter()
            .position(|call| call.id == result.call_id)
        else {
            return;
        };
        let call = self.unrequested.remove(position);
        // A call made from inside another is part of that one's work, not of the conversation.
        if self.requested.is_empty() && !self.history.is_empty() {
            self.history
                .push(Message::Assistant(Reply::default().with_call(call)));
            self.history.push(Message::Tool(result));
        }
    }
}

pub(crate) fn corrupted(id: &StreamId, cause: NamedError) -> NamedError {
    let message = format!(
        "the session `{id}` is damaged ({}). Its data is kept as it is; start a new session",
        cause.message()
    );
    NamedError::new(names::session::CORRUPTED, message)
        .with("sessionId", id)
        .with_source(cause)
}

/// An event that changes a session's state.
pub(crate) trait Advance: EventType {
    fn apply(self, transcript: &mut Transcript);
}

impl Advance for SessionCreated {
    fn apply(self, transcript: &mut Transcript) {
        transcript.agent.clone_from(&self.agent);
        transcript.cwd.clone_from(&self.cwd);
        transcript.created = Some(Box::new(self));
    }
}

impl Advance for AgentSwitched {
    fn apply(self, transcript: &mut Transcript) {
        transcript.agent = self.to;
    }
}

impl Advance for FeatureRequired {
    fn apply(self, transcript: &mut Transcript) {
        transcript.required_features.insert(self.feature);
    }
}

impl Advance for TurnStarted {
    fn apply(self, transcript: &mut Transcript) {
        transcript.is_resumed = self.input.is_none();
        if let Some(input) = self.input {
            Arc::make_mut(&mut transcript.subagents).begin_step();
            transcript.history.push(Message::User(input));
        }
    }
}

impl Advance for MessageAdded {
    fn apply(self, transcript: &mut Transcript) {
        transcript.history.push(self.message);
    }
}

impl Advance for ModelReplied {
    fn apply(self, transcript: &mut Transcript) {
        let waiting = |call: &ToolCall| RequestedCall {
            call: call.clone(),
            stage: Stage::Waiting,
        };
        transcript.requested = self.reply.tool_calls.iter().map(waiting).collect();
        Arc::make_mut(&mut transcript.subagents).begin_step();
        transcript.history.push(Message::Assistant(self.reply));
    }
}

impl Advance for ToolStarted {
    fn apply(self, transcript: &mut Transcript) {
        match transcript.position_of(&self.call.id) {
            Some(position) if transcript.requested[position].stage == Stage::Delegating => {}
            Some(position) => transcript.requested[position].stage = Stage::Started,
            None => transcript.unrequested.push(self.call),
        }
    }
}

impl Advance for ToolFinished {
    fn apply(self, transcript: &mut Transcript) {
        transcript.add_result(self.result);
    }
}

impl Advance for UsageRecorded {
    fn apply(self, transcript: &mut Transcript) {
        transcript.usage += self.usage;
    }
}

impl Advance for HistoryPruned {
    fn apply(self, transcript: &mut Transcript) {
        transcript.pruning = Some(self);
    }
}

impl Advance for SubagentStarted {
    fn apply(self, transcript: &mut Transcript) {
        let call_id = self.call_id.as_deref();
        if let Some(position) = call_id.and_then(|id| transcript.position_of(id)) {
            transcript.requested[position].stage = Stage::Delegating;
        }
        Arc::make_mut(&mut transcript.subagents).start(self);
    }
}

impl Advance for JobReconciled {
    fn apply(self, transcript: &mut Transcript) {
        Arc::make_mut(&mut transcript.subagents).reconcile(self.id);
    }
}

impl Advance for SubagentFinished {
    fn apply(self, transcript: &mut Transcript) {
        transcript.usage += self.usage;
        Arc::make_mut(&mut transcript.subagents).finish(self);
    }
}
