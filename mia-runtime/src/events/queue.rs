use std::collections::VecDeque;

use crate::Event;

const MAX_EVENTS: usize = 4096;
const MAX_BYTES: usize = 16 << 20;

/// The events that one reader has yet to take, bounded in number and in size.
#[derive(Debug, Default)]
pub(super) struct Queue {
    events: VecDeque<Event>,
    bytes: usize,
}

impl Queue {
    pub(super) fn is_full(&self) -> bool {
        self.events.len() >= MAX_EVENTS || self.bytes >= MAX_BYTES
    }

    pub(super) fn push(&mut self, event: Event) {
        self.bytes += event.data().len();
        self.events.push_back(event);
    }

    pub(super) fn pop(&mut self) -> Option<Event> {
        let event = self.events.pop_front()?;
        self.bytes -= event.data().len();
        Some(event)
    }
}
