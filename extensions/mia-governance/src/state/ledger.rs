//! Keeps the state as small documents, where the `persistence` setting says.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mia_agents::{Agents, Context};
use mia_errors::{Result, ResultExt, names};
use mia_runtime::support::{lock, now_in_millis};
use mia_runtime::{Bus, Event, EventLog, EventSink, EventType, Lazy, MemoryStore, Scope, StreamId};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::file::StateFile;
use super::{ScopeState, Work};
use crate::GateMode;
use crate::settings::{Persistence, Settings};

const SCOPE_KEY: &str = "governance";
const WORK_PREFIX: &str = "governance_";

/// One scope's state.
pub(crate) struct Ledger {
    place: Place,
    settings: Arc<Settings>,
    in_process: Arc<InProcess>,
}

enum Place {
    /// A document is a stream, and its last event is its value.
    Log {
        log: EventLog,
        is_memory: bool,
    },
    File(StateFile),
}

#[derive(Default)]
struct InProcess {
    memory: Arc<MemoryStore>,
    /// How many events of each stream are known to be outdated, so that they are not read again.
    outdated: Mutex<HashMap<(Scope, StreamId, bool), u64>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Saved(Value);

impl EventType for Saved {
    const TYPE: &'static str = "governance.saved";
}

impl Ledger {
    pub(crate) async fn of(agents: &Agents) -> Result<Self> {
        let declare = || Lazy::new("governance", || async { Ok(InProcess::default()) });
        let in_process = agents.instance().state(declare).await?;
        let (config, log) = (agents.config(), agents.log());
        let settings = Settings::of(&config);
        let scope = log.scope().clone();
        // On a bus of its own, so that frontends do not hear of the bookkeeping.
        let place = match &settings.persistence {
            Persistence::Store => Place::Log {
                log: log.scoped(scope, Bus::new()),
                is_memory: false,
            },
            Persistence::Memory => Place::Log {
                log: EventLog::new(in_process.memory.clone(), scope, Bus::new())
                    .with_secrets(log.secrets().clone()),
                is_memory: true,
            },
            Persistence::File(path) => {
                let workspace = config.workspace().clone().with_cwd(config.root());
                Place::File(StateFile::new(workspace.resolve(path), scope))
            }
        };
        Ok(Self {
            place,
            settings,
            in_process,
        })
    }

    /// The work that `cx` is part of, also in a subagent.
    pub(crate) async fn work_in(cx: &Context) -> Result<Option<Work>> {
        Self::of(cx.agents()).await?.work(cx.root_id()).await
    }

    pub(crate) async fn mode(&self) -> Result<GateMode> {
        let state: Option<ScopeState> = self.read(SCOPE_KEY.into()).await?;
        Ok(state.and_then(|it| it.mode).unwrap_or(self.settings.mode))
    }

    /// The mode that the gate applies.
    pub(crate) async fn gate_mode(&self) -> Result<GateMode> {
        match self.settings.workflow_gate {
            true => self.mode().await,
            false => Ok(GateMode::Off),
        }
    }

    pub(crate) async fn set_mode(&self, mode: Option<GateMode>) -> Result<()> {
        let set = |state: &mut ScopeState| state.mode = mode;
        self.update(SCOPE_KEY.into(), set).await
    }

    /// `None` if governance has not seen this session yet.
    pub(crate) async fn work(&self, session: &StreamId) -> Result<Option<Work>> {
        self.read(work_key(session)).await
    }

    /// Changes a session's work. No other change comes between its reading and its writing.
    pub(crate) async fn change<R>(
        &self,
        session: &StreamId,
        change: impl FnOnce(&mut Work) -> R,
    ) -> Result<R> {
        let dated = |work: &mut Work| {
            let before = work.clone();
            let result = change(work);
            if *work != before {
                work.changed_at = Some(now_in_millis());
            }
            result
        };
        self.update(work_key(session), dated).await
    }

    /// The sessions that have a work.
    pub(crate) async fn sessions(&self) -> Result<Vec<StreamId>> {
        let keys = match &self.place {
            Place::Log { log, .. } => log.list(WORK_PREFIX).await?,
            Place::File(file) => file.open().await?.keys(),
        };
        let session = |key: &StreamId| key.as_str().strip_prefix(WORK_PREFIX).map(StreamId::from);
        Ok(keys.iter().filter_map(session).collect())
    }

    pub(crate) async fn forget(&self, session: &StreamId) -> Result<()> {
        let key = work_key(session);
        match &self.place {
            Place::Log { log, .. } => {
                self.set_outdated(&key, 0);
                log.delete(&key).await
            }
            Place::File(file) => file.open().await?.save(&key, None).await,
        }
    }

    async fn read<T: DeserializeOwned>(&self, key: StreamId) -> Result<Option<T>> {
        let value = match &self.place {
            Place::Log { log, .. } => {
                let outdated = self.outdated(&key);
                let mut events = log.read(&key, outdated).await?;
                // Another process has deleted the stream.
                if events.is_empty() && outdated > 0 {
                    events = log.read(&key, 0).await?;
                }
                self.latest(&key, &events)?
            }
            Place::File(file) => file.open().await?.get(&key),
        };
        value.map(decode).transpose()
    }

    async fn update<T, R>(&self, key: StreamId, change: impl FnOnce(&mut T) -> R) -> Result<R>
    where
        T: Default + Serialize + DeserializeOwned,
    {
        let apply = |before: Option<Value>| -> Result<(Option<Value>, R)> {
            let mut document: T = before.clone().map(decode).transpose()?.unwrap_or_default();
            let result = change(&mut document);
            let after = serde_json::to_value(document).or_named(names::fs::WRITE_FAILED)?;
            Ok((Some(after).filter(|it| before.as_ref() != Some(it)), result))
        };
        match &self.place {
            Place::Log { log, .. } => {
                // Also brings the count of outdated events up to date.
                self.read::<Value>(key.clone()).await?;
                let (journal, events) = open(log, &key, self.outdated(&key)).await?;
                let (changed, result) = apply(self.latest(&key, &events)?)?;
                if let Some(value) = changed {
                    journal.record(&Saved(value));
                }
                journal.close().await.map(|()| result)
            }
            Place::File(file) => {
                let opened = file.open().await?;
                let (changed, result) = apply(opened.get(&key))?;
                if changed.is_some() {
                    opened.save(&key, changed).await?;
                }
                Ok(result)
            }
        }
    }

    fn latest(&self, key: &StreamId, events: &[Event]) -> Result<Option<Value>> {
        let last = events.last();
        let seq = last.and_then(Event::seq).unwrap_or_default();
        self.set_outdated(key, seq.saturating_sub(1));
        last.map(|event| Ok(event.decode::<Saved>()?.0)).transpose()
    }

    fn outdated(&self, key: &StreamId) -> u64 {
        let counts = lock(&self.in_process.outdated);
        let count = self.count_key(key).and_then(|key| counts.get(&key));
        count.copied().unwrap_or_default()
    }

    fn set_outdated(&self, key: &StreamId, count: u64) {
        let mut counts = lock(&self.in_process.outdated);
        match self.count_key(key) {
            Some(key) if count > 0 => counts.insert(key, count),
            Some(key) => counts.remove(&key),
            None => None,
        };
    }

    fn count_key(&self, key: &StreamId) -> Option<(Scope, StreamId, bool)> {
        match &self.place {
            Place::Log { log, is_memory } => Some((log.scope().clone(), key.clone(), *is_memory)),
            Place::File(_) => None,
        }
    }
}

/// Each writer holds the stream for one commit, so it is worth waiting for.
async fn open(
    log: &EventLog,
    key: &StreamId,
    after_seq: u64,
) -> Result<(mia_runtime::Journal, Vec<Event>)> {
    let mut waits_left = 400;
    loop {
        match log.open(key, after_seq, EventSink::none()).await {
            Err(error) if error.name() == names::store::LEASED && waits_left > 0 => {
                waits_left -= 1;
                tokio::time::sleep(Duration::from_millis(fastrand::u64(5..45))).await;
            }
            opened => return opened,
        }
    }
}

fn work_key(session: &StreamId) -> StreamId {
    format!("{WORK_PREFIX}{session}").into()
}

fn decode<T: DeserializeOwned>(value: Value) -> Result<T> {
    let context = || "the gate's saved state cannot be read; start a new session".to_owned();
    serde_json::from_value(value).or_named_with(names::store::CORRUPTED, context)
}
