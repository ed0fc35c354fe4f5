//! What a session and its subagents did, folded from their events.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use mia_agents::events::{
    PermissionAnswered, PermissionAsked, SubagentStarted, ToolFinished, ToolStarted, TurnFailed,
    TurnFinished, TurnStarted,
};
use mia_agents::{Agents, ToolCall, ToolKind};
use mia_errors::{Result, names};
use mia_runtime::{Event, EventSink, StreamId};
use serde_json::Value;

use super::checks::Check;
use crate::{CheckOutcome, PendingPermission};

#[derive(Debug, Default)]
pub(crate) struct Observed {
    /// The files that a tool reported changing, as it named them.
    pub edited: BTreeSet<String>,
    /// In the order in which they ran. A subagent's stand where it was started.
    pub checks: Vec<Check>,
    pub has_edits_after_checks: bool,
    pub pending_permissions: Vec<PendingPermission>,
    pub open_todos: Vec<String>,
    pub is_in_turn: bool,
    pub last_seq: u64,
}

/// One stream that is being read.
struct Reading {
    events: std::vec::IntoIter<Event>,
    is_root: bool,
    calls: HashMap<String, ToolCall>,
    asked: BTreeMap<String, PendingPermission>,
}

impl Observed {
    pub(crate) async fn read(agents: &Agents, session: &StreamId, after_seq: u64) -> Result<Self> {
        let events = agents.log().read(session, after_seq).await?;
        let mut observed = Self {
            last_seq: events.last().and_then(Event::seq).unwrap_or(after_seq),
            ..Self::default()
        };
        let mut seen = BTreeSet::new();
        let mut open = vec![Reading::of(events, true)];
        while let Some(reading) = open.last_mut() {
            let Some(event) = reading.events.next() else {
                let asked = std::mem::take(&mut reading.asked);
                observed.pending_permissions.extend(asked.into_values());
                open.pop();
                continue;
            };
            match event.get::<SubagentStarted>() {
                Some(started) if seen.insert((started.session_id.clone(), started.after_seq)) => {
                    let log = agents.log();
                    let events = log.read(&started.session_id, started.after_seq).await?;
                    open.push(Reading::of(first_request(events), false));
                }
                _ => observed.note(&event, reading),
            }
        }
        // A turn whose process died has no end on record, and no longer holds its stream.
        if observed.is_in_turn {
            match agents
                .log()
                .open(session, observed.last_seq, EventSink::none())
                .await
            {
                Err(error) if error.name() == names::store::LEASED => {}
                opened => {
                    opened?.0.close().await?;
                    observed.is_in_turn = false;
                    observed.pending_permissions.clear();
                }
            }
        }
        Ok(observed)
    }

    /// The failed checks that no later run has passed, each once.
    pub(crate) fn failing(&self) -> Vec<&Check> {
        let (mut later, mut failing) = (Vec::<&Check>::new(), Vec::new());
        for check in self.checks.iter().rev() {
            if check.run.outcome != CheckOutcome::Unknown && !check.is_covered_by(&later) {
                later.push(check);
                if check.run.outcome == CheckOutcome::Failed {
                    failing.push(check);
                }
            }
        }
        failing.reverse();
        failing
    }

    fn note(&mut self, event: &Event, reading: &mut Reading) {
        if let Some(ToolStarted { call, .. }) = event.get() {
            reading.calls.insert(call.id.clone(), call);
        } else if let Some(finished) = event.get::<ToolFinished>() {
            reading.asked.remove(&finished.result.call_id);
            // A refused call never started.
            if let Some(call) = reading.calls.remove(&finished.result.call_id) {
                self.note_call(&call, &finished, reading.is_root);
            }
        } else if let Some(asked) = event.get::<PermissionAsked>() {
            let pending = PendingPermission {
                call_id: asked.call.id,
                agent: asked.agent,
                title: asked.label.title,
            };
            reading.asked.insert(pending.call_id.clone(), pending);
        } else if let Some(answered) = event.get::<PermissionAnswered>() {
            reading.asked.remove(&answered.call_id);
        } else if event.is::<TurnStarted>()
            || event.is::<TurnFinished>()
            || event.is::<TurnFailed>()
        {
            reading.asked.clear();
            if reading.is_root {
                self.is_in_turn = event.is::<TurnStarted>();
            }
        }
    }

    fn note_call(&mut self, call: &ToolCall, finished: &ToolFinished, is_root: bool) {
        let ToolFinished { result, label, .. } = finished;
        let detail = |key: &str| result.metadata.get(key).unwrap_or(&Value::Null);
        match label.kind {
            ToolKind::Edit if result.error.is_none() => {
                let path = detail("path").as_str().or(label.path.as_deref());
                self.edited.extend(path.map(str::to_owned));
                self.has_edits_after_checks = !self.checks.is_empty();
            }
            ToolKind::Execute => {
                let line = call.arguments["command"].as_str().unwrap_or_default();
                let check = Check::of(line, detail("exitCode").as_i64(), result.error.is_some());
                self.has_edits_after_checks &= check.is_none();
                self.checks.extend(check);
            }
            ToolKind::Think if is_root => {
                if let Some(tasks) = detail("tasks").as_array() {
                    let open = tasks.iter().filter(|it| it["status"] != "completed");
                    let contents = open.filter_map(|it| it["content"].as_str());
                    self.open_todos = contents.map(str::to_owned).collect();
                }
            }
            _ => {}
        }
    }
}

/// The job board uses a session again, and what it did then belongs to that later delegation.
fn first_request(mut events: Vec<Event>) -> Vec<Event> {
    let is_request = |event: &Event| {
        let started = event.get::<TurnStarted>();
        started.is_some_and(|it| it.input.is_some())
    };
    let second = (0..events.len())
        .filter(|at| is_request(&events[*at]))
        .nth(1);
    events.truncate(second.unwrap_or(usize::MAX));
    events
}

impl Reading {
    fn of(events: Vec<Event>, is_root: bool) -> Self {
        Self {
            events: events.into_iter(),
            is_root,
            calls: HashMap::new(),
            asked: BTreeMap::new(),
        }
    }
}
