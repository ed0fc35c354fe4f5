//! The events of a session. Read one with `event.get::<TextDelta>()`.
//!
//! Deltas are shown and never stored. The rest are stored before anyone sees them.

use std::path::PathBuf;

use mia_errors::NamedError;
use mia_policy::Decision;
use mia_runtime::StreamId;
use serde_json::{Map, Value};

use crate::{
    CallLabel, Consent, DelegationKind, Message, ModelRef, Question, Reply, ToolCall, ToolResult,
    Usage, UserMessage,
};

mia_runtime::events! {
    /// A session began. It is the first event of the session's stream.
    SessionCreated = "session.created" {
        /// The session's id, which is also its stream's.
        session_id: StreamId,
        /// The key of its first agent.
        agent: String,
        /// Its working directory.
        cwd: PathBuf,
        /// The session or run that it works for, if it is a subagent's.
        parent: Option<StreamId>,
        /// The host's own notes.
        metadata: Map<String, Value>,
        /// When, in milliseconds since the Unix epoch.
        created_at: u64,
    }

    /// The session's agent changed. The history stays.
    AgentSwitched = "agent.switched" {
        /// The key of the agent before.
        from: String,
        /// The key of the agent now.
        to: String,
    }

    /// From now on, only a host that has this feature may take the session's turns.
    FeatureRequired = "session.feature_required" {
        /// The feature's name, such as `harness`.
        feature: String,
    }

    /// A turn began, or an interrupted one resumed.
    TurnStarted = "turn.started" {
        /// The session.
        session_id: StreamId,
        /// The agent that takes the turn.
        agent: String,
        /// The user's message; absent on a resume.
        input: Option<UserMessage>,
    }

    /// A message joined the history from elsewhere than the user, the model or a tool: a hook, a
    /// repair, or the session that this one was forked from.
    MessageAdded = "message.added" {
        /// The message.
        message: Message,
    }

    /// More of the reply's text. Not stored.
    TextDelta = "text.delta" {
        /// The new text.
        text: String,
    }

    /// More of the reply's reasoning. Not stored.
    ReasoningDelta = "reasoning.delta" {
        /// The new text.
        text: String,
    }

    /// The deltas of the reply in progress are void: erase them. Not stored.
    TextWithdrawn = "text.withdrawn" {
        /// The text that is taken back.
        text: String,
    }

    /// The model finished a reply.
    ModelReplied = "model.replied" {
        /// The whole reply.
        reply: Reply,
    }

    /// A model call failed, and is about to be made again.
    ModelRetrying = "model.retrying" {
        /// The model.
        model: ModelRef,
        /// Which retry this is, from 1.
        retry: u32,
        /// The wait before it, in milliseconds.
        delay_ms: u64,
        /// The failure.
        error: NamedError,
    }

    /// A model kept failing, and the next in the list takes over.
    ModelFellBack = "model.fell_back" {
        /// The model that failed.
        from: ModelRef,
        /// The model that takes over.
        to: ModelRef,
        /// The last failure.
        error: NamedError,
    }

    /// A model call used tokens. Summing these events gives a total with nothing counted twice.
    UsageRecorded = "usage.recorded" {
        /// The agent that made the call.
        agent: String,
        /// The model that replied.
        model: Option<ModelRef>,
        /// The tokens and their cost.
        usage: Usage,
    }

    /// A tool call was permitted, and is about to take effect.
    ToolStarted = "tool.started" {
        /// The call.
        call: ToolCall,
        /// The call in brief.
        #[serde(default)]
        label: CallLabel,
    }

    /// More output of a running tool. Not stored.
    ToolProgress = "tool.progress" {
        /// The call's id.
        call_id: String,
        /// The new output.
        text: String,
    }

    /// A tool call ended. A refused call has this event alone, with the refusal as its error.
    ToolFinished = "tool.finished" {
        /// The result.
        result: ToolResult,
        /// The call in brief.
        #[serde(default)]
        label: CallLabel,
    }

    /// A call waits for the approver.
    PermissionAsked = "permission.asked" {
        /// The agent that wants to make the call.
        agent: String,
        /// The call. Its id pairs this event with `permission.answered`.
        call: ToolCall,
        /// The call in brief.
        #[serde(default)]
        label: CallLabel,
        /// Why the policy asks: one decision for each thing that needs approval.
        decisions: Vec<Decision>,
        /// What an "always" would remember.
        patterns: Vec<mia_policy::Approval>,
        /// What the call would do, such as a diff.
        preview: Option<String>,
    }

    /// The approver answered, or ran out of time.
    PermissionAnswered = "permission.answered" {
        /// The call's id.
        call_id: String,
        /// The answer.
        consent: Consent,
    }

    /// The user is being asked a question.
    QuestionAsked = "question.asked" {
        /// The question.
        question: Question,
    }

    /// The question was settled.
    QuestionAnswered = "question.answered" {
        /// The answer, if there was one.
        answer: Option<String>,
    }

    /// Work was handed to a subagent. Its events have its session as their stream.
    SubagentStarted = "subagent.started" {
        /// Its number among this session's delegations, from 1.
        id: usize,
        /// Whether the parent waits for it, and who asked.
        kind: DelegationKind,
        /// The subagent's session.
        session_id: StreamId,
        /// The last event of that session before this work.
        after_seq: u64,
        /// Its key.
        agent: String,
        /// A few words on the work.
        description: String,
        /// What it is asked.
        prompt: UserMessage,
        /// The model that replaces its own.
        model: Option<ModelRef>,
        /// The tool call that does nothing but this, and so can be taken up after a crash.
        call_id: Option<String>,
    }

    /// A subagent ended.
    SubagentFinished = "subagent.finished" {
        /// Its number among this session's delegations.
        id: usize,
        /// The subagent's session.
        session_id: StreamId,
        /// What it used, its own subagents included.
        usage: Usage,
        /// Its answer, unless it failed.
        answer: Option<String>,
        /// Set when it failed: `tool.interrupted` if its process ended while it ran.
        error: Option<NamedError>,
    }

    /// The outcome of a background job joined the history, as the message before this event.
    JobReconciled = "job.reconciled" {
        /// The job's id.
        id: usize,
    }

    /// Pruning moved its cut, so requests now leave out other messages. The store keeps them all.
    HistoryPruned = "history.pruned" {
        /// How many messages the history had.
        total: usize,
        /// How many of them the request kept.
        kept: usize,
        /// The position in the history from which every message is kept.
        cut: usize,
        /// What stands in for the dropped ones, when summaries are on.
        summary: Option<String>,
    }

    /// A turn ended with an answer.
    TurnFinished = "turn.finished" {
        /// The session.
        session_id: StreamId,
        /// The answer.
        text: String,
        /// What the turn used, subagents included.
        usage: Usage,
    }

    /// A turn failed or was cancelled. The session can go on.
    TurnFailed = "turn.failed" {
        /// The session.
        session_id: StreamId,
        /// The reason: `session.cancelled` for a cancellation.
        error: NamedError,
    }
}
