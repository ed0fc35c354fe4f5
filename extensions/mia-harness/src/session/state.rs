//! The state that a session's modes share.

use std::sync::Arc;
use std::time::Duration;

use jsonschema::Validator;
use mia_agents::Context;
use mia_errors::{Issue, NamedError, Result, names};
use mia_runtime::{Event, EventLog, EventSink, Journal, StreamId};
use serde_json::Value;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::Harness;
use crate::events::StateChanged;

/// The model is shown all of it in every turn.
const MAX_BYTES: usize = 256 << 10;
const MOST_ISSUES: usize = 8;
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// What a manifest says about the state.
pub(crate) struct StateRules {
    pub is_declared: bool,
    pub initial: Value,
    pub schema: Option<(Value, Validator)>,
}

impl StateRules {
    pub(crate) fn check(&self, state: &Value) -> Result<()> {
        if state.to_string().len() > MAX_BYTES {
            let message = "the state would pass its limit of 256 KiB; keep long texts in files";
            return Err(NamedError::new(names::harness::INVALID_STATE, message));
        }
        let errors = self.schema.iter().flat_map(|(_, it)| it.iter_errors(state));
        let issues: Vec<_> = errors
            .take(MOST_ISSUES)
            .map(|it| Issue::new(it.instance_path().to_string(), it.masked().to_string()))
            .collect();
        if issues.is_empty() {
            return Ok(());
        }
        let listed: Vec<_> = issues.iter().map(ToString::to_string).collect();
        let message = format!("the state would not fit its schema: {}", listed.join("; "));
        Err(NamedError::from_issues(names::harness::INVALID_STATE, &issues).with_message(message))
    }
}

/// A session's state: one JSON value that all its modes share, and that always fits the manifest's
/// `stateSchema`. It can be read and changed during a turn too.
#[derive(Clone)]
pub struct HarnessState {
    harness: Harness,
    log: EventLog,
    stream: StreamId,
    latest: Arc<Mutex<Latest>>,
}

/// The state as of some stored event.
#[derive(Default)]
struct Latest {
    seq: u64,
    state: Value,
}

pub(crate) fn stream_of(session: &StreamId) -> StreamId {
    StreamId::new(format!("harness_{session}"))
}

impl HarnessState {
    pub(super) fn new(harness: &Harness, log: &EventLog, session: &StreamId) -> Self {
        Self {
            harness: harness.clone(),
            log: log.clone(),
            stream: stream_of(session),
            latest: Arc::default(),
        }
    }

    pub(crate) fn in_turn(harness: &Harness, cx: &Context) -> Self {
        Self {
            latest: cx.session_state(),
            ..Self::new(harness, cx.agents().log(), cx.root_id())
        }
    }

    /// The state as the store has it now.
    pub async fn get(&self) -> Result<Value> {
        let mut latest = self.latest.lock().await;
        let newer = self.log.read(&self.stream, latest.seq).await?;
        latest.catch_up(&newer)?;
        Ok(latest.state.clone())
    }

    /// Changes the state in one step, which no other change can come between, and returns it. If the
    /// result is `harness.invalid_state`, the state stays as it was.
    pub async fn update(&self, change: impl FnOnce(&mut Value) + Send) -> Result<Value> {
        self.write(false, change).await
    }

    /// Replaces the keys that `changes` has. Anything but two objects replaces the whole.
    pub(crate) async fn merge(&self, changes: Value) -> Result<Value> {
        let merge = |state: &mut Value| match (state, changes) {
            (Value::Object(state), Value::Object(changes)) => state.extend(changes),
            (state, whole) => *state = whole,
        };
        self.update(merge).await
    }

    pub(super) async fn initialise(&self) -> Result<Value> {
        let initial = &self.harness.parts().state.initial;
        self.write(true, |state| state.clone_from(initial)).await
    }

    async fn write(&self, is_first: bool, change: impl FnOnce(&mut Value) + Send) -> Result<Value> {
        let mut latest = self.latest.lock().await;
        let (journal, newer) = self.open(latest.seq).await?;
        let changed = latest.catch_up(&newer).and_then(|()| {
            if latest.seq == 0 && !is_first {
                let message = "the session of this state was deleted; start a new one";
                return Err(NamedError::new(names::session::NOT_FOUND, message));
            }
            let mut state = latest.state.clone();
            change(&mut state);
            self.harness.parts().state.check(&state)?;
            if is_first || state != latest.state {
                // `latest` stays behind, to read it back as stored: without secrets.
                let state = state.clone();
                journal.record(&StateChanged { state });
            }
            Ok(state)
        });
        journal.close().await?;
        changed
    }

    /// Another writer holds the stream for one commit only.
    async fn open(&self, after_seq: u64) -> Result<(Journal, Vec<Event>)> {
        let deadline = Instant::now() + LONGEST_WAIT;
        loop {
            match self
                .log
                .open(&self.stream, after_seq, EventSink::none())
                .await
            {
                Err(error) if error.name() == names::store::LEASED && Instant::now() < deadline => {
                    tokio::time::sleep(Duration::from_millis(10)).await;
                }
                opened => return opened,
            }
        }
    }
}

impl Latest {
    fn catch_up(&mut self, newer: &[Event]) -> Result<()> {
        if let Some(event) = newer.iter().rfind(|event| event.is::<StateChanged>()) {
            self.state = event.decode::<StateChanged>()?.state;
        }
        self.seq = newer.last().and_then(Event::seq).unwrap_or(self.seq);
        Ok(())
    }
}

impl std::fmt::Debug for HarnessState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("HarnessState").field(&self.stream).finish()
    }
}
