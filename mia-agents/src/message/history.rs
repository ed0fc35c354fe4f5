use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Message;

/// A list of messages that is free to clone, so that a step costs the same however long the
/// session has grown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct History(Arc<Vec<Arc<Message>>>);

impl History {
    /// The messages, oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Message> + ExactSizeIterator + Clone {
        self.0.iter().map(Arc::as_ref)
    }

    /// The message at `index`.
    pub fn get(&self, index: usize) -> Option<&Message> {
        self.0.get(index).map(Arc::as_ref)
    }

    /// The newest message.
    pub fn last(&self) -> Option<&Message> {
        self.0.last().map(Arc::as_ref)
    }

    /// How many messages there are.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Appends a message. Clones made earlier do not see it.
    pub fn push(&mut self, message: Message) {
        self.insert(self.len(), message);
    }

    pub(crate) fn insert(&mut self, index: usize, message: Message) {
        Arc::make_mut(&mut self.0).insert(index, Arc::new(message));
    }

    /// The messages at `indices`, shared with this history.
    pub(crate) fn select(&self, indices: impl Iterator<Item = usize>) -> Self {
        let kept = indices.filter_map(|index| self.0.get(index).cloned());
        Self(Arc::new(kept.collect()))
    }
}

impl FromIterator<Message> for History {
    fn from_iter<I: IntoIterator<Item = Message>>(messages: I) -> Self {
        Self(Arc::new(messages.into_iter().map(Arc::new).collect()))
    }
}
