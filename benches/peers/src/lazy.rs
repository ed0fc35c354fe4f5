//! Getting a value that is already built, beside tokio's `OnceCell` and a bare `Arc`.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use mia_benches::median;
use mia_core::Lazy;
use tokio::sync::OnceCell;

use crate::{Result, Row};

const CALLS: u32 = 100_000;

async fn time<Call: Future>(call: impl Fn() -> Call) -> f64 {
    let mut times = Vec::new();
    for _ in 0..21 {
        let start = Instant::now();
        for _ in 0..CALLS {
            black_box(call().await);
        }
        times.push(start.elapsed());
    }
    median(times).as_secs_f64() / f64::from(CALLS)
}

pub async fn compare() -> Result<Vec<Row>> {
    let (lazy, cell, arc) = (
        Lazy::new("one", || async { Ok(1) }),
        OnceCell::new(),
        Arc::new(1),
    );
    lazy.get().await?;
    let ours = time(|| lazy.get()).await;
    let once_cell = time(|| cell.get_or_init(|| async { 1 })).await;
    let clone = time(|| async { Arc::clone(&arc) }).await;
    lazy.dispose().await?;
    lazy.get().await?;
    let rebuilt = time(|| lazy.get()).await;
    let work = "`Lazy::get` once built, and the drop";
    Ok(vec![
        Row::timed(work, "tokio's `OnceCell`", once_cell, ours),
        Row::timed(work, "`Arc::clone`", clone, ours),
        Row::timed("The same, after a dispose", "`Arc::clone`", clone, rebuilt),
    ])
}
