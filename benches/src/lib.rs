//! What the benchmarks share. Run one with `cargo run --release -p mia-benches --bin NAME`.

#[cfg(feature = "executor")]
pub mod plans;
pub mod rules;

use std::hint::black_box;
use std::time::{Duration, Instant};

/// The median time of one call of `work`, over 21 batches of `calls` calls.
pub fn time_per_call<T>(calls: u32, work: impl FnMut() -> T) -> Duration {
    Duration::from_secs_f64(seconds_per_call(calls, work))
}

/// The same, for work that takes too few nanoseconds for a `Duration`.
pub fn seconds_per_call<T>(calls: u32, mut work: impl FnMut() -> T) -> f64 {
    let batches = (0..21).map(|_| {
        let start = Instant::now();
        for _ in 0..calls {
            black_box(work());
        }
        start.elapsed()
    });
    median(batches.collect()).as_secs_f64() / f64::from(calls.max(1))
}

/// The middle sample, or zero when there is none.
pub fn median(mut samples: Vec<Duration>) -> Duration {
    samples.sort_unstable();
    samples.get(samples.len() / 2).copied().unwrap_or_default()
}
