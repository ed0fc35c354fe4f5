//! The log, seen from outside.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod environment;
mod formats;

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use mia_log::{Log, LogSettings};
use serde_json::Value;
use tracing_subscriber::layer::SubscriberExt;

static LOG: Log = Log::new("session");

#[derive(Clone, Default)]
struct Buffer(Arc<Mutex<Vec<u8>>>);

impl Buffer {
    fn text(&self) -> String {
        String::from_utf8(self.0.lock().unwrap().clone()).unwrap()
    }
}

impl Write for Buffer {
    /// Takes a few bytes at a time, as a pipe may.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(&bytes[..bytes.len().min(16)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn with_settings(settings: LogSettings, work: impl FnOnce()) {
    tracing::subscriber::with_default(tracing_subscriber::registry().with(settings.layer()), work);
}

fn capture(settings: LogSettings, work: impl FnOnce()) -> String {
    let buffer = Buffer::default();
    with_settings(settings.with_writer(buffer.clone()), work);
    buffer.text()
}

fn records(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).expect(line))
        .collect()
}
