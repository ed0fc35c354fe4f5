//! Futures that run at the same time, and their results in the order in which they end.

use std::collections::VecDeque;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use mia_errors::{Result, ResultExt, names};
use tokio::task::JoinSet;
use tracing::Instrument;

/// A job that ends within this time costs less than handing it to another thread.
const QUICK: Duration = Duration::from_micros(50);
/// After this many quick jobs running, the next is tried in place. Any other job is spawned, so
/// that one which computes before it first waits holds up no other.
const STREAK: u32 = 32;

pub(super) struct Jobs<T> {
    spawned: JoinSet<(T, bool)>,
    ended: VecDeque<T>,
    quick_streak: u32,
}

impl<T: Send + 'static> Jobs<T> {
    pub(super) fn new() -> Self {
        Self {
            spawned: JoinSet::new(),
            ended: VecDeque::new(),
            quick_streak: 0,
        }
    }

    /// It takes a closure, since an `async` block that captures a future holds room for it twice.
    pub(super) fn start<F>(&mut self, work: impl FnOnce() -> F + Send + 'static)
    where
        F: Future<Output = T> + Send + 'static,
    {
        let mut timed = Box::pin(async {
            let start = Instant::now();
            (work().await, start.elapsed() < QUICK)
        });
        if self.quick_streak >= STREAK {
            // If it is pending, spawning polls it again with a waker that works.
            match timed.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(ended) => return self.note(ended),
                Poll::Pending => self.quick_streak = 0,
            }
        }
        self.spawned.spawn(timed.in_current_span());
    }

    /// Waits until some job has ended. It is cancel-safe.
    pub(super) async fn wait(&mut self) -> Result<()> {
        let mut joined = match self.ended.is_empty() {
            true => self.spawned.join_next().await,
            false => {
                tokio::task::coop::consume_budget().await;
                self.spawned.try_join_next()
            }
        };
        while let Some(ended) = joined {
            self.note(ended.or_named(names::task::PANICKED)?);
            joined = self.spawned.try_join_next();
        }
        Ok(())
    }

    pub(super) fn take_ended(&mut self) -> Option<T> {
        self.ended.pop_front()
    }

    /// Waits for every job, and drops the results.
    pub(super) async fn wind_up(&mut self) {
        while self.spawned.join_next().await.is_some() {}
    }

    fn note(&mut self, (result, was_quick): (T, bool)) {
        self.quick_streak = if was_quick {
            self.quick_streak.saturating_add(1)
        } else {
            0
        };
        self.ended.push_back(result);
    }
}
