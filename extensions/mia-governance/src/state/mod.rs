//! What governance remembers: a mode for each scope, and the work of each session.

mod file;
mod ledger;

use std::path::PathBuf;

use mia_agents::Agents;
use mia_pde::FileSnapshot;
use serde::{Deserialize, Serialize};

pub(crate) use ledger::Ledger;

use crate::gate::Block;
use crate::isolation::Wanted;
use crate::{GateEvent, GateMode, Level, ManualEntry, Stage};

const KEPT_GATE_EVENTS: usize = 10;
const LONGEST_KEPT: usize = 2000;

/// A user's text as the state holds it: without secrets, and not too long.
pub(crate) fn as_kept(agents: &Agents, text: &str) -> String {
    let text = agents.log().secrets().redact(text.trim());
    match text.char_indices().nth(LONGEST_KEPT) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into_owned(),
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct ScopeState {
    /// Chosen with `/lazy mode`. It overrides the config's.
    mode: Option<GateMode>,
}

/// The piece of work that a session is on. It ends with a close or a reset.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Work {
    pub stage: Stage,
    pub is_deepwork: bool,
    /// The task that a command named.
    pub goal: Option<String>,
    /// The latest decisions, oldest first.
    pub gate_events: Vec<GateEvent>,
    /// The digest of the prompt that a command has already put through the gate.
    pub judged_prompt: Option<String>,
    /// The class of the request that is being worked on. Questions and small follow-ups keep it.
    pub level: Option<Level>,
    pub block: Option<Block>,
    /// The blocked request that the latest message set free.
    pub freed: Option<String>,
    pub risks: Vec<String>,
    pub entries: Vec<ManualEntry>,
    /// The session's last event before this work.
    pub after_seq: u64,
    /// The session's last event when the work was closed.
    pub closed_at_seq: Option<u64>,
    /// The latest request is the one that `/lazy review` made.
    pub is_reviewing: bool,
    pub is_reviewed: bool,
    /// The project before the first call that could change it.
    pub baseline: Option<FileSnapshot>,
    pub wanted: Option<Wanted>,
    pub worktree: Option<Worktree>,
    pub checkpoint: Option<Checkpoint>,
    /// When any of this last changed, in milliseconds since the Unix epoch.
    pub changed_at: Option<u64>,
}

/// A copy of the project that holds work which has not reached it yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Worktree {
    pub root: PathBuf,
    /// The session's folder in the project itself.
    pub origin: PathBuf,
    /// Files that go in and come back even if git ignores them.
    pub claims: Vec<String>,
    /// The session's last event before it was made.
    pub after_seq: u64,
}

/// The project's files around the latest risky change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    pub origin: PathBuf,
    pub before: FileSnapshot,
    pub after: FileSnapshot,
}

impl Work {
    pub(crate) fn note(&mut self, event: GateEvent) {
        self.gate_events.push(event);
        let excess = self.gate_events.len().saturating_sub(KEPT_GATE_EVENTS);
        self.gate_events.drain(..excess);
    }

    /// Starts the next piece of work, if the last one was closed.
    pub(crate) fn reopen(&mut self) {
        if let Some(after_seq) = self.closed_at_seq {
            *self = Self {
                after_seq,
                gate_events: std::mem::take(&mut self.gate_events),
                block: self.block.take(),
                checkpoint: self.checkpoint.take(),
                ..Self::default()
            };
        }
    }
}
