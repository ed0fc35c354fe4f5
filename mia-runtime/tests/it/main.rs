//! The runtime, seen from outside.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::print_stdout
)]

mod bus;
mod events;
mod feed;
mod lazy;
#[cfg(target_os = "linux")]
mod process;
mod registry;
mod stores;
mod text;

use std::sync::{Arc, Mutex};

use mia_runtime::EventType;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Note {
    text: String,
}

impl EventType for Note {
    const TYPE: &'static str = "note.taken";
}

fn note(text: impl ToString) -> Note {
    Note {
        text: text.to_string(),
    }
}

/// What happened, in order.
#[derive(Clone, Default)]
struct Trail(Arc<Mutex<Vec<String>>>);

impl Trail {
    fn push(&self, step: impl ToString) {
        self.0.lock().unwrap().push(step.to_string());
    }

    fn text(&self) -> String {
        self.0.lock().unwrap().join(" ")
    }
}
