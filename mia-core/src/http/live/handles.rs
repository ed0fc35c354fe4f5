//! The sessions that were used last. Tools keep state in a handle, such as which files were read.

use std::collections::VecDeque;
use std::sync::Mutex;

use mia_agents::Session;
use mia_runtime::support::lock;

use super::Key;

/// Each holds its session's history.
const MOST_KEPT: usize = 128;

#[derive(Default)]
pub(in crate::http) struct Handles(Mutex<VecDeque<(Key, Session)>>);

impl Handles {
    pub(in crate::http) fn get(&self, key: &Key) -> Option<Session> {
        let kept = lock(&self.0);
        let (_, session) = kept.iter().find(|(held, _)| held == key)?;
        Some(session.clone())
    }

    pub(in crate::http) fn keep(&self, key: Key, session: Session) {
        let mut kept = lock(&self.0);
        kept.retain(|(held, _)| *held != key);
        kept.push_front((key, session));
        kept.truncate(MOST_KEPT);
    }

    pub(in crate::http) fn forget(&self, key: &Key) {
        lock(&self.0).retain(|(held, _)| held != key);
    }
}
