//! Timing shared by the benchmarks. Run one with `cargo run --release -p mia-benches --bin NAME`.

use std::hint::black_box;
use std::time::{Duration, Instant};

/// The median time of one call of `work`, over 21 batches of `calls` calls.
pub fn time_per_call<T>(calls: u32, mut work: impl FnMut() -> T) -> Duration {
    let batches = (0..21).map(|_| {
        let start = Instant::now();
        for _ in 0..calls {
            black_box(work());
        }
        start.elapsed() / calls.max(1)
    });
    median(batches.collect())
}

/// The middle sample, or zero when there is none.
pub fn median(mut samples: Vec<Duration>) -> Duration {
    samples.sort_unstable();
    samples.get(samples.len() / 2).copied().unwrap_or_default()
}
