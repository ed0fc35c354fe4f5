//! The background jobs that this process is running.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use mia_errors::Result;
use mia_runtime::support::lock;
use mia_runtime::{Lazy, Scope, StreamId};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::Agents;

/// By the id of each job's session. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct RunningJobs(Arc<Mutex<HashMap<StreamId, RunningJob>>>);

#[derive(Clone)]
pub(crate) struct RunningJob {
    scope: Scope,
    parent: StreamId,
    cancellation: CancellationToken,
    ended: CancellationToken,
}

impl RunningJob {
    pub(crate) fn cancel(&self) {
        self.cancellation.cancel();
    }

    pub(crate) async fn ended(&self) {
        self.ended.cancelled().await;
    }

    /// Cancels them all, then waits for each.
    pub(crate) async fn stop_all(jobs: Vec<Self>) {
        jobs.iter().for_each(Self::cancel);
        for job in jobs {
            job.ended().await;
        }
    }
}

/// Takes a job off the list however its task ends.
struct Listing {
    jobs: RunningJobs,
    child: StreamId,
}

impl Drop for Listing {
    fn drop(&mut self) {
        let job = lock(&self.jobs.0).remove(&self.child);
        if let Some(job) = job {
            job.ended.cancel();
        }
    }
}

impl RunningJobs {
    pub(crate) fn contains(&self, child: &StreamId) -> bool {
        lock(&self.0).contains_key(child)
    }

    pub(crate) fn get(&self, child: &StreamId) -> Option<RunningJob> {
        lock(&self.0).get(child).cloned()
    }

    fn all(&self) -> Vec<RunningJob> {
        lock(&self.0).values().cloned().collect()
    }
}

impl Agents {
    pub(crate) fn running_jobs_of(&self, parent: &StreamId) -> Vec<RunningJob> {
        let jobs = lock(&self.running_jobs().0);
        let is_its = |job: &&RunningJob| job.parent == *parent && job.scope == *self.log().scope();
        jobs.values().filter(is_its).cloned().collect()
    }

    pub(crate) async fn stop_jobs_of(&self, parent: &StreamId) {
        RunningJob::stop_all(self.running_jobs_of(parent)).await;
    }

    /// Has the instance's disposal stop the jobs.
    pub(crate) async fn own_jobs(&self) -> Result<()> {
        let declare = || {
            let jobs = self.running_jobs().clone();
            let lazy = Lazy::new("background jobs", move || {
                std::future::ready(Ok(jobs.clone()))
            });
            lazy.with_disposer(|jobs: Arc<RunningJobs>| async move {
                RunningJob::stop_all(jobs.all()).await;
                Ok(())
            })
        };
        self.instance().state(declare).await.map(drop)
    }

    /// Runs `work`, which must end soon after `cancellation` fires.
    pub(crate) fn spawn_job(
        &self,
        parent: StreamId,
        child: StreamId,
        cancellation: CancellationToken,
        work: impl Future<Output = ()> + Send + 'static,
    ) {
        let jobs = self.running_jobs().clone();
        let job = RunningJob {
            scope: self.log().scope().clone(),
            parent,
            cancellation,
            ended: CancellationToken::new(),
        };
        lock(&jobs.0).insert(child.clone(), job);
        let listing = Listing { jobs, child };
        let listed_work = async move {
            work.await;
            drop(listing);
        };
        tokio::spawn(listed_work.in_current_span());
    }
}
