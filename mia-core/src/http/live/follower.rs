//! One client's way through a stream: the store until it has caught up, and then the hub.
//!
//! `after` is the only record of what the client has. A stored event is sent only if it is the next
//! one, so none is sent twice or left out, whichever way it comes.

use std::sync::Arc;
use std::time::Duration;

use mia_errors::{Result, ResultExt, names};
use mia_runtime::{Event, EventLog, EventType, StreamId};
use serde_json::value::RawValue;

use super::hub::Listener;
use super::{ApprovalsChanged, Key, Live};
use crate::http::wire::without_secrets;

/// How many events one read of the store brings.
const PAGE: usize = 64;
/// How often a quiet stream is looked up in the store, for what other processes write.
const POLL: Duration = Duration::from_secs(1);

pub(in crate::http) struct Follower {
    live: Arc<Live>,
    log: EventLog,
    key: Key,
    after: u64,
    follows: bool,
    page: std::vec::IntoIter<Event>,
    has_caught_up: bool,
    listener: Option<Listener>,
    /// The approvals that the client was last told of.
    told: Option<Vec<StreamId>>,
}

impl Follower {
    /// Starts after the event `after`. Unless it `follows`, it ends with the last stored event.
    pub(in crate::http) fn new(
        live: Arc<Live>,
        log: EventLog,
        stream: StreamId,
        after: u64,
        follows: bool,
    ) -> Self {
        Self {
            key: (log.scope().clone(), stream),
            live,
            log,
            after,
            follows,
            page: Vec::new().into_iter(),
            has_caught_up: false,
            listener: None,
            told: None,
        }
    }

    pub(in crate::http) async fn next(&mut self) -> Result<Option<Event>> {
        loop {
            if let Some(event) = self.page.next() {
                self.after = event.seq().unwrap_or(self.after);
                return Ok(Some(event));
            }
            // The first notice waits for the listener: a client that then sends a prompt gets every delta.
            let is_ready = self.listener.is_some() || (self.has_caught_up && self.told.is_some());
            if is_ready && let Some(changed) = self.changed_approvals()? {
                return Ok(Some(changed));
            }
            let goes_on = match self.listener.take() {
                Some(listener) => self.listen(listener).await?,
                None => self.catch_up().await?,
            };
            if !goes_on {
                return Ok(None);
            }
        }
    }

    async fn catch_up(&mut self) -> Result<bool> {
        let is_last_look = !self.follows || self.live.closed.is_cancelled();
        let listener = self.live.hub.listen(&self.log, self.key.clone());
        if self.read(PAGE).await? > 0 {
            // The listener is dropped: it may hold deltas of a reply that the page has whole.
            return Ok(true);
        }
        self.listener = Some(listener);
        Ok(!is_last_look)
    }

    /// Puts the listener back unless the store is ahead of it.
    async fn listen(&mut self, mut listener: Listener) -> Result<bool> {
        let heard = tokio::select! {
            biased;
            heard = tokio::time::timeout(POLL, listener.feed.next()) => heard,
            () = self.live.closed.cancelled() => return Ok(true),
        };
        let keeps_listening = match heard {
            Ok(Some(event)) => self.accept(event).await?,
            Ok(None) => return Ok(false),
            Err(_quiet) => self.read(PAGE).await? == 0,
        };
        self.listener = keeps_listening.then_some(listener);
        Ok(true)
    }

    /// Returns false if too much is missing before `event` for one read.
    async fn accept(&mut self, event: Event) -> Result<bool> {
        match event.seq().map(|seq| seq.saturating_sub(self.after)) {
            None if event.is::<ApprovalsChanged>() => {}
            Some(0) => {}
            None | Some(1) => self.page = vec![event].into_iter(),
            Some(ahead) if ahead <= PAGE as u64 => _ = self.read(ahead as usize).await?,
            Some(_) => return Ok(false),
        }
        Ok(true)
    }

    async fn read(&mut self, limit: usize) -> Result<usize> {
        let (scope, stream) = &self.key;
        let store = self.log.store();
        self.page = store
            .read(scope, stream, self.after, limit)
            .await?
            .into_iter();
        self.has_caught_up = self.page.len() < PAGE;
        Ok(self.page.len())
    }

    fn changed_approvals(&mut self) -> Result<Option<Event>> {
        let approvals = self.live.desk.of_stream(&self.key);
        let ids: Vec<_> = approvals.iter().map(|it| it.approval_id.clone()).collect();
        if self.told.as_ref() == Some(&ids) {
            return Ok(None);
        }
        self.told = Some(ids);
        let data = without_secrets(&ApprovalsChanged { approvals }, self.log.secrets())?;
        let data = RawValue::from_string(data).or_named(names::bus::INVALID_PAYLOAD)?;
        let stream = self.key.1.clone();
        let changed = Event::from_parts(stream, None, ApprovalsChanged::TYPE, data);
        Ok(Some(changed))
    }
}
