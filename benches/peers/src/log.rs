//! A JSON log line with four fields, beside `tracing-subscriber`'s JSON formatter.
//!
//! Each side is the global subscriber of a process of its own, and writes to a counter of lines.

use std::hint::black_box;
use std::io::{self, Write};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mia_benches::seconds_per_call;
use mia_core::log::{Log, LogSettings, debug, info};

use crate::{Result, Row, ensure};

pub const ONE_SIDE: &str = "--log-side";
const PEER: &str = "tracing-subscriber";
const CALLS: u32 = 20_000;

static LOG: Log = Log::new("session");
static WRITES: AtomicU64 = AtomicU64::new(0);

struct Counter;

impl Write for Counter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        WRITES.store(WRITES.load(Relaxed) + 1, Relaxed);
        Ok(black_box(bytes).len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn compare() -> Result<Vec<Row>> {
    let (theirs, ours) = (one_side(PEER)?, one_side("mia")?);
    Ok(vec![
        Row::timed("A JSON log line with four fields", PEER, theirs[0], ours[0]),
        Row::timed("A disabled log call", PEER, theirs[1], ours[1]),
    ])
}

fn one_side(side: &str) -> Result<[f64; 2]> {
    let output = Command::new(std::env::current_exe()?)
        .args([ONE_SIDE, side])
        .output()?;
    ensure(
        output.status.success(),
        "each enabled call wrote a line, and no other",
    )?;
    Ok(serde_json::from_slice(&output.stdout)?)
}

pub fn print_one_side(side: &str) -> Result<()> {
    let (id, n) = black_box(("ses_01jq3v8x", 42));
    let times = if side == PEER {
        tracing_subscriber::fmt()
            .json()
            .flatten_event(true)
            .with_writer(|| Counter)
            .try_init()?;
        time(
            || tracing::info!(target: "session", id, n, cost = 0.25, cached = true, "created"),
            || tracing::debug!(target: "session", id, n, "created"),
        )
    } else {
        LogSettings::new()
            .with_filter("info")
            .with_writer(Counter)
            .install();
        time(
            || info!(LOG, "created", id, n, cost = 0.25, cached = true),
            || debug!(LOG, "created", id, n),
        )
    };
    println!("{:?}", times?);
    Ok(())
}

fn time(enabled: impl Fn(), disabled: impl Fn()) -> Result<[f64; 2]> {
    let silent = seconds_per_call(CALLS, disabled);
    ensure(WRITES.load(Relaxed) == 0, "a disabled call is silent")?;
    let written = seconds_per_call(CALLS, enabled);
    ensure(
        WRITES.load(Relaxed) >= CALLS.into(),
        "an enabled call writes",
    )?;
    Ok([written, silent])
}
