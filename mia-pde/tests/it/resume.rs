//! A store that fails at every possible write stands for a crash at every possible moment.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use mia_errors::{NamedError, Result, names};
use mia_pde::{ApproveAll, Executor, Pause, RunOptions, RunStatus, TaskStatus};
use mia_runtime::{Bus, Event, EventLog, Lease, MemoryStore, Scope, Store, StreamId};

use crate::doubles::{Puppet, prompted, statuses, task, watch};
use crate::plan::sketch;

#[derive(Clone)]
pub(crate) struct SmallDisk {
    store: MemoryStore,
    writes_left: Arc<AtomicUsize>,
}

impl SmallDisk {
    pub(crate) fn new(writes: usize) -> Self {
        Self {
            store: MemoryStore::new(),
            writes_left: Arc::new(writes.into()),
        }
    }

    pub(crate) fn make_room(&self) {
        self.writes_left.store(usize::MAX, Ordering::SeqCst);
    }

    fn log(&self) -> EventLog {
        EventLog::new(Arc::new(self.clone()), Scope::new("test"), Bus::new())
    }
}

#[async_trait]
impl Store for SmallDisk {
    async fn append(
        &self,
        scope: &Scope,
        stream: &StreamId,
        after: u64,
        events: &[Event],
    ) -> Result<()> {
        match self
            .writes_left
            .fetch_update(Ordering::SeqCst, Ordering::SeqCst, |left| {
                left.checked_sub(1)
            }) {
            Ok(_) => self.store.append(scope, stream, after, events).await,
            Err(_) => Err(NamedError::new(names::store::FULL, "the disk is full")),
        }
    }

    async fn read(
        &self,
        scope: &Scope,
        stream: &StreamId,
        after: u64,
        limit: usize,
    ) -> Result<Vec<Event>> {
        self.store.read(scope, stream, after, limit).await
    }

    async fn list(&self, scope: &Scope, prefix: &str) -> Result<Vec<StreamId>> {
        self.store.list(scope, prefix).await
    }

    async fn delete(&self, scope: &Scope, stream: &StreamId) -> Result<()> {
        self.store.delete(scope, stream).await
    }

    async fn lease(&self, scope: &Scope, stream: &StreamId) -> Result<Box<dyn Lease>> {
        self.store.lease(scope, stream).await
    }
}

#[tokio::test]
async fn after_a_crash_at_any_write_nothing_is_repeated_without_approval() {
    let mut plan = sketch("a b:a c:a | d");
    task(&mut plan, "b").verify = vec!["true".into()];
    let mut reruns = 0;
    for writes in 1.. {
        let (disk, puppet) = (SmallDisk::new(writes), Puppet::default());
        let executor = Executor::new(puppet.clone()).log(disk.log());
        let run = executor.execute(plan.clone());
        let id = run.id().clone();
        let Err(error) = run.await else { break };
        assert_eq!(error.name(), names::store::FULL);
        assert_eq!(
            executor.runs().await.unwrap()[0].status,
            RunStatus::Interrupted
        );
        let crashed = executor.report(&id).await.unwrap();
        disk.make_room();

        // The plan's approval may be what was lost, and nothing has run then.
        let (_, unattended) = watch(executor.resume(&id)).await;
        let times = |id: &str| puppet.calls().split(' ').filter(|call| *call == id).count();
        assert!(
            plan.tasks().all(|task| times(&task.id) <= 1),
            "{}",
            puppet.calls()
        );

        let (_, report) = watch(executor.approver(ApproveAll).resume(&id)).await;
        assert_eq!(report.status, RunStatus::Succeeded);
        for before in &crashed.tasks {
            let was_asked = unattended
                .pauses
                .iter()
                .any(|it| matches!(it, Pause::Rerun { task_id, .. } if **task_id == *before.id));
            assert!(
                times(&before.id) == 1 || was_asked && before.status == TaskStatus::Interrupted
            );
            reruns += usize::from(was_asked);
        }
    }
    assert!(reruns >= 4);
}

#[tokio::test]
async fn a_chain_costs_one_commit_a_task() {
    let commits = async |text: &str| {
        let disk = SmallDisk::new(usize::MAX);
        Executor::new(Puppet::default())
            .log(disk.log())
            .execute(sketch(text))
            .await
            .unwrap();
        usize::MAX - disk.writes_left.load(Ordering::SeqCst)
    };
    assert_eq!(
        commits("a | b | c | d | e | f").await - commits("a").await,
        5
    );
}

#[tokio::test]
async fn resume_retries_only_what_did_not_succeed_and_then_does_nothing() {
    let (disk, puppet) = (SmallDisk::new(usize::MAX), Puppet::default());
    let executor = Executor::new(puppet.clone()).log(disk.log());
    let (_, report) = watch(executor.execute(prompted("a b:a c:b", &[("b", "fail 1")]))).await;
    let id = report.run_id;
    let (_, report) = watch(executor.resume(&id)).await;
    assert_eq!(
        statuses(&report),
        "succeeded: a=succeeded b=succeeded c=succeeded"
    );
    assert_eq!(report.task("b").unwrap().output.as_deref(), Some("+a+"));

    let stored = disk.log().read(&id, 0).await.unwrap();
    assert_eq!(
        watch(executor.resume(&id)).await.1.status,
        RunStatus::Succeeded
    );
    assert_eq!(
        (disk.log().read(&id, 0).await.unwrap(), puppet.calls()),
        (stored, "a b b c".into())
    );

    let (_, report) =
        watch(executor.resume_with(&id, RunOptions::new().with_verify("false"))).await;
    assert_eq!(report.status, RunStatus::Failed);
    assert_eq!(
        executor
            .resume(&"run_unknown".into())
            .await
            .unwrap_err()
            .name(),
        names::run::NOT_FOUND
    );
}
