//! The driver and two replicas, with no server: random plans must end as they do in one process.
#![allow(clippy::unwrap_used)]

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use fastrand::Rng;
use mia_agents::TurnOptions;
use mia_errors::{NamedError, Result, names};
use mia_pde::remote::{Handover, Remote, Replica, through};
use mia_pde::{
    Direction, Executor, Isolation, Order as PlanOrder, Pause, Plan, PlanApprover, PlanReview,
    RunOptions, RunReport, RunStatus, Stage, Task, TaskContext, TaskOutput, TaskRunner, Verdict,
};
use mia_runtime::{Secret, StreamId};
use tokio::sync::{Mutex, mpsc};
use tokio_util::sync::CancellationToken;

use super::*;

struct Puppet;

#[async_trait]
impl TaskRunner for Puppet {
    async fn run(&self, cx: &TaskContext) -> Result<TaskOutput> {
        if cx.task().prompt == "fail" {
            return Err(NamedError::new(names::tool::NOT_FOUND, "as planned"));
        }
        let inputs: usize = cx.inputs().map(|it| it.output.len()).sum();
        Ok(format!("{} after {inputs}", cx.task().id).into())
    }
}

/// Refuses the checkpoints of the tasks and stages that are named for it.
#[async_trait]
impl PlanApprover for Puppet {
    async fn review(&self, _: &PlanReview) -> Verdict {
        Verdict::Approve
    }

    async fn confirm(&self, _: &StreamId, pause: &Pause) -> bool {
        !pause.to_string().contains("refused")
    }
}

type Answers = Arc<Mutex<mpsc::UnboundedReceiver<(Checkpoint, bool)>>>;

struct Simulation {
    executor: Executor,
    seed: u64,
    signals: mpsc::UnboundedSender<(Checkpoint, bool)>,
    answers: Answers,
}

#[async_trait]
impl Remote for Simulation {
    async fn start(&self, handover: &Handover) -> Result<()> {
        let (executor, answers) = (self.executor.clone(), self.answers.clone());
        tokio::spawn(drive(
            executor,
            handover.clone(),
            answers,
            Rng::with_seed(self.seed),
        ));
        Ok(())
    }

    async fn is_driven(&self, _: &StreamId) -> Result<bool> {
        Ok(true)
    }

    async fn gone(&self, _: &Handover) -> Result<NamedError> {
        tokio::time::sleep(Duration::from_secs(600)).await;
        Err(self.unattended())
    }

    async fn answer(&self, _: &Handover, question: Checkpoint, approved: bool) -> Result<bool> {
        Ok(self.signals.send((question, approved)).is_ok())
    }

    async fn cancel(&self, _: &Handover) -> Result<bool> {
        Ok(false)
    }

    fn is_detached(&self) -> bool {
        false
    }

    fn unattended(&self) -> NamedError {
        NamedError::new(names::temporal::FAILED, format!("seed {} hangs", self.seed))
    }
}

/// Activities end in any order, some twice and some not at all, and legs are very short.
async fn drive(executor: Executor, handover: Handover, answers: Answers, mut rng: Rng) {
    let open = || Replica::open(executor.clone(), &handover, TurnOptions::new(), true);
    let workers = [open().await.unwrap(), open().await.unwrap()];
    let (stop, mut carried) = (CancellationToken::new(), Carried::default());
    loop {
        let outline = workers[rng.usize(..2)].survey(false).await.unwrap();
        let (mut driver, mut orders) = (Driver::new(&outline.unwrap(), carried), Vec::new());
        let end = loop {
            orders.extend(std::iter::from_fn(|| driver.next_order()));
            if let Some(end) = driver.end() {
                break end;
            }
            if orders.is_empty() {
                let (question, approved) = answers.lock().await.recv().await.unwrap();
                driver.answer(question, approved);
                continue;
            }
            let takers: Vec<_> = (0..rng.usize(..3))
                .map(|_| &workers[rng.usize(..2)])
                .collect();
            match orders.swap_remove(rng.usize(..orders.len())) {
                Order::Task { index, .. } => {
                    let mut attempt = Attempt::Interrupted;
                    for worker in takers {
                        attempt = worker.carry_out(index, &stop).await.unwrap();
                    }
                    driver.attempted(index, attempt);
                }
                Order::Record(notes) => {
                    for worker in takers.into_iter().chain([&workers[0]]) {
                        worker.note(&notes).await.unwrap();
                    }
                    driver.recorded();
                }
            }
            if rng.usize(..5) == 0 {
                driver.wind_up();
            }
        };
        match end {
            End::Continue(next) => carried = next,
            End::Finish(halt) => return assert!(workers[1].finish(halt, &stop).await.unwrap()),
        }
    }
}

fn simulated(seed: u64) -> Executor {
    let executor = Executor::new(Puppet).approver(Puppet);
    let (signals, answers) = mpsc::unbounded_channel();
    let simulation = Simulation {
        executor: executor.clone(),
        answers: Arc::new(Mutex::new(answers)),
        seed,
        signals,
    };
    through(executor, simulation)
}

fn random_plan(rng: &mut Rng) -> Plan {
    let name = |rng: &mut Rng, number: usize| match rng.usize(..4) {
        0 => format!("refused{number}"),
        _ => format!("n{number}"),
    };
    let (mut plan, mut ids) = (Plan::new("wf", "Test"), Vec::<String>::new());
    for number in 0..rng.usize(1..4) {
        let mut stage = Stage::new(name(rng, number), Direction::South);
        for _ in 0..rng.usize(1..7) {
            let id = name(rng, ids.len());
            let mut task = Task::new(&id, if rng.usize(..10) == 0 { "fail" } else { "go" });
            let needed = ids.iter().filter(|_| rng.usize(..5) == 0);
            task = needed.fold(task, Task::with_dependency);
            task.checkpoint = rng.usize(..5) == 0;
            task.writes
                .extend(rng.bool().then(|| format!("{}/*", rng.u8(..3))));
            stage = stage.with_task(task);
            ids.push(id);
        }
        stage.checkpoint_after = Some(rng.usize(..3) == 0);
        plan = plan.with_stage(stage);
    }
    match rng.usize(..4) {
        0 => plan.with_order(PlanOrder::Stages),
        1 => plan.with_order(PlanOrder::Sequential),
        2 => plan.with_order(PlanOrder::Dependencies),
        _ => plan,
    }
}

/// All of a report that does not depend on timing.
fn gist(report: &RunReport) -> impl PartialEq + std::fmt::Debug {
    let tasks = report.tasks.iter();
    let tasks = tasks.map(|it| (&it.id, it.status, it.attempts, &it.output));
    let pauses: BTreeSet<_> = report.pauses.iter().map(Pause::to_string).collect();
    (report.status, tasks.collect::<Vec<_>>(), pauses)
}

#[tokio::test(start_paused = true)]
async fn random_plans_end_as_they_do_in_one_process() {
    let mut statuses = HashSet::new();
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let plan = Arc::new(random_plan(&mut rng));
        let options = RunOptions::new().with_max_parallel(rng.usize(1..5));
        let local = Executor::new(Puppet).approver(Puppet);
        let expected = local
            .execute_with(plan.clone(), options.clone())
            .await
            .unwrap();
        let report = simulated(seed).execute_with(plan, options).await.unwrap();
        assert_eq!(gist(&report), gist(&expected), "seed {seed}");
        statuses.insert(report.status.as_str());
    }
    assert_eq!(statuses.len(), 3, "{statuses:?}");
}

#[tokio::test(start_paused = true)]
async fn what_cannot_reach_a_worker_is_refused_before_anything_runs() {
    let stage = Stage::new("s", Direction::South).with_task(Task::new("a", "go"));
    let plan = Arc::new(Plan::new("wf", "Test").with_stage(stage));
    let with_key = TurnOptions::new().with_api_key("provider", Secret::new("a-tenants-key"));
    for (options, hint) in [
        (
            RunOptions::new().with_isolation(Isolation::Worktree),
            "worktrees",
        ),
        (RunOptions::new().with_replans(1), "replans"),
        (RunOptions::new().with_turn_options(with_key), "a key"),
    ] {
        let error = simulated(0)
            .execute_with(plan.clone(), options)
            .await
            .unwrap_err();
        assert_eq!(error.name(), names::temporal::UNSUPPORTED);
        assert!(error.message().contains(hint), "{error}");
    }

    let tasks = (0..80_000).map(|it| Task::new(format!("t{it}"), "go"));
    let plan =
        Plan::new("wf", "Test").with_stage(Stage::new("s", Direction::South).with_tasks(tasks));
    let report = simulated(0).execute(plan).await.unwrap();
    assert_eq!(report.status, RunStatus::Failed);
    assert!(report.error.unwrap().message().contains("split the plan"));
}
