//! One run of a factory or a disposer, which any number of callers wait for.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use mia_errors::{NamedError, Result, names};
use tokio::runtime::Handle;

use crate::support::lock;

tokio::task_local! {
    /// The job whose code is running.
    static CURRENT: u64;
}

/// Which job waits for which. It is global because a cycle can span tasks and registries.
static WAITS: Mutex<Vec<(u64, u64)>> = Mutex::new(Vec::new());

/// Whichever waiter is polled drives the work, so it does not depend on the one who began it.
#[derive(Clone)]
pub(super) struct Job<T> {
    id: u64,
    work: Shared<BoxFuture<'static, Result<T>>>,
    is_spawned: Arc<AtomicBool>,
}

impl<T: Clone + Send + Sync + 'static> Job<T> {
    pub(super) fn new(work: impl Future<Output = Result<T>> + Send + 'static) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self {
            id,
            work: CURRENT.scope(id, work).boxed().shared(),
            is_spawned: Arc::default(),
        }
    }

    /// The job's outcome, or `resource.cycle` if the job is itself waiting for the caller.
    pub(super) async fn wait(self, name: &str) -> Result<T> {
        let waiter = CURRENT.try_get().ok();
        let _wait = waiter
            .map(|waiter| Wait::begin(waiter, self.id, name))
            .transpose()?;
        let work = self.work.clone();
        let _finish = FinishOnCancel(self);
        work.await
    }
}

/// Half-done work may hold a lock or a socket, so a cancelled waiter leaves it to a task.
struct FinishOnCancel<T: Clone + Send + Sync + 'static>(Job<T>);

impl<T: Clone + Send + Sync + 'static> Drop for FinishOnCancel<T> {
    fn drop(&mut self) {
        let job = &self.0;
        if job.work.peek().is_none()
            && let Ok(runtime) = Handle::try_current()
            && !job.is_spawned.swap(true, Ordering::Relaxed)
        {
            runtime.spawn(job.work.clone().map(drop));
        }
    }
}

struct Wait((u64, u64));

impl Wait {
    fn begin(waiter: u64, job: u64, name: &str) -> Result<Self> {
        let mut waits = lock(&WAITS);
        if leads_to(&waits, job, waiter) {
            let message = format!(
                "the factory or disposer of `{name}` needs `{name}` itself, directly or through others; break the cycle"
            );
            return Err(NamedError::new(names::resource::CYCLE, message).with("resource", name));
        }
        waits.push((waiter, job));
        Ok(Self((waiter, job)))
    }
}

fn leads_to(waits: &[(u64, u64)], from: u64, to: u64) -> bool {
    let mut reached = vec![from];
    let mut next = 0;
    while let Some(&job) = reached.get(next) {
        for &(waiter, awaited) in waits {
            if waiter == job && !reached.contains(&awaited) {
                reached.push(awaited);
            }
        }
        next += 1;
    }
    reached.contains(&to)
}

impl Drop for Wait {
    fn drop(&mut self) {
        let mut waits = lock(&WAITS);
        if let Some(index) = waits.iter().position(|wait| *wait == self.0) {
            waits.swap_remove(index);
        }
    }
}
