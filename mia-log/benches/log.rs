//! What a log call costs, beside `tracing-subscriber`'s JSON formatter. Both write to `io::sink`.
#![allow(clippy::print_stdout)]

use std::hint::black_box;
use std::io;
use std::time::Instant;

use mia_log::{Log, LogSettings, debug, info};

static LOG: Log = Log::new("session");

/// Prints the best of 200 rounds.
fn measure(label: &str, mut work: impl FnMut(u32)) {
    let round = |_| {
        let start = Instant::now();
        (0..1000).for_each(|n| work(black_box(n)));
        start.elapsed().as_secs_f64() * 1e6
    };
    println!(
        "{label}: {:.1} ns",
        (0..200).map(round).fold(f64::MAX, f64::min)
    );
}

fn main() {
    let id = black_box("ses_01jq3v8x");
    measure("disabled, no subscriber", |n| debug!(LOG, "created", id, n));

    let theirs = tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_writer(io::sink);
    tracing::subscriber::with_default(theirs.finish(), || {
        measure("tracing-subscriber, four fields", |n| {
            tracing::info!(target: "session", id, n, cost = 0.25, cached = true, "created");
        });
    });

    LogSettings::new()
        .with_filter("info,agent:debug")
        .with_writer(io::sink())
        .install();
    measure("disabled, while another service is at debug", |n| {
        debug!(LOG, "created", id, n)
    });
    measure("mia-log, four fields", |n| {
        info!(LOG, "created", id, n, cost = 0.25, cached = true)
    });
}
