//! Where approvals wait for their answers.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use mia_errors::{NamedError, Result, names};
use mia_runtime::support::lock;
use mia_runtime::{Event, Scope, StreamId};
use tokio::sync::oneshot;

use super::approval::Subject;
use super::{Approval, ApprovalAnswer, ApprovalsChanged, Key, Live};
use crate::http::wire::invalid;

#[derive(Default)]
pub(in crate::http) struct Desk(Mutex<HashMap<Key, Vec<Waiting>>>);

struct Waiting {
    approval: Arc<Approval>,
    reply: oneshot::Sender<ApprovalAnswer>,
}

impl Desk {
    /// What one session or run waits for, oldest first.
    pub(super) fn of_stream(&self, key: &Key) -> Vec<Arc<Approval>> {
        let streams = lock(&self.0);
        let waiting = streams.get(key).into_iter().flatten();
        waiting.map(|it| Arc::clone(&it.approval)).collect()
    }

    /// What waits in `scope`, oldest first.
    pub(in crate::http) fn of_scope(&self, scope: &Scope) -> Vec<Arc<Approval>> {
        let streams = lock(&self.0);
        let own = streams.iter().filter(|((owner, _), _)| owner == scope);
        let waiting = own.flat_map(|(_, waiting)| waiting);
        let mut approvals: Vec<_> = waiting.map(|it| Arc::clone(&it.approval)).collect();
        approvals.sort_by(|a, b| a.approval_id.cmp(&b.approval_id));
        approvals
    }

    /// Of two answers to one approval, the second finds nothing.
    pub(in crate::http) fn answer(
        &self,
        scope: &Scope,
        id: &StreamId,
        answer: ApprovalAnswer,
    ) -> Result<()> {
        let mut streams = lock(&self.0);
        let mut own = streams.iter_mut().filter(|((owner, _), _)| owner == scope);
        let (waiting, place) = own
            .find_map(|(_, waiting)| {
                let place = waiting.iter().position(|it| it.approval.approval_id == *id);
                place.map(|place| (waiting, place))
            })
            .ok_or_else(|| not_waiting(id))?;
        if let Some(wanted) = waiting[place].approval.subject.wants_other_than(&answer) {
            return Err(invalid(format!("this approval takes the answer {wanted}")));
        }
        let sent = waiting.remove(place).reply.send(answer);
        sent.map_err(|_| not_waiting(id))
    }
}

fn not_waiting(id: &StreamId) -> NamedError {
    let message = "no approval waits under that id: it was answered, or its work has stopped";
    NamedError::new(names::http::NOT_FOUND, message).with("approvalId", id)
}

impl Live {
    /// Waits for a client's answer. Dropping the future withdraws the approval.
    pub(super) async fn ask(&self, key: Key, subject: Subject) -> Option<ApprovalAnswer> {
        let (reply, answer) = oneshot::channel();
        let id = StreamId::random("apr");
        let approval = Arc::new(Approval {
            approval_id: id.clone(),
            stream: key.1.clone(),
            subject,
        });
        let waiting = Waiting { approval, reply };
        lock(&self.desk.0)
            .entry(key.clone())
            .or_default()
            .push(waiting);
        self.wake_followers(&key);
        let _withdrawal = Withdrawal {
            live: self,
            key,
            id,
        };
        answer.await.ok()
    }

    /// A follower sends the list as it stands when its client is ready for it, so this one is empty.
    fn wake_followers(&self, key: &Key) {
        let approvals = Vec::new();
        if let Ok(event) = Event::new(&key.1, &ApprovalsChanged { approvals }) {
            self.hub.send(key, &event);
        }
    }
}

struct Withdrawal<'a> {
    live: &'a Live,
    key: Key,
    id: StreamId,
}

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        let mut streams = lock(&self.live.desk.0);
        if let Some(waiting) = streams.get_mut(&self.key) {
            waiting.retain(|it| it.approval.approval_id != self.id);
            if waiting.is_empty() {
                streams.remove(&self.key);
            }
        }
        drop(streams);
        self.live.wake_followers(&self.key);
    }
}
