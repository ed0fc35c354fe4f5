//! Plans of tasks that do nothing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use mia_errors::Result;
use mia_pde::{
    Direction, Executor, Plan, RunOptions, Stage, Task, TaskContext, TaskOutput, TaskRunner,
};

/// Waits for as many milliseconds as the prompt says, if it is a number.
#[derive(Debug)]
pub struct Idler;

#[async_trait::async_trait]
impl TaskRunner for Idler {
    async fn run(&self, cx: &TaskContext) -> Result<TaskOutput> {
        if let Ok(millis) = cx.task().prompt.parse() {
            tokio::time::sleep(Duration::from_millis(millis)).await;
        }
        Ok("ok".into())
    }
}

/// A `chain`, a `fan-out` from one task, or `two-stages` without dependencies.
pub fn shaped(shape: &str, count: usize) -> Arc<Plan> {
    let task = |index: usize| {
        let task = Task::new(format!("t{index}"), "go");
        match shape {
            "chain" if index > 0 => task.with_dependency(format!("t{}", index - 1)),
            "fan-out" if index > 0 => task.with_dependency("t0"),
            _ => task,
        }
    };
    let split = if shape == "two-stages" {
        count / 2
    } else {
        count
    };
    let plan = Plan::new("bench", shape)
        .with_stage(Stage::new("s1", Direction::East).with_tasks((0..split).map(task)))
        .with_stage(Stage::new("s2", Direction::South).with_tasks((split..count).map(task)));
    Arc::new(plan)
}

/// From handing the plan over to having its report: validation and every event included.
pub async fn time_run(executor: &Executor, plan: &Arc<Plan>, slots: usize) -> Result<Duration> {
    let start = Instant::now();
    let report = executor
        .execute_with(plan.clone(), RunOptions::new().with_max_parallel(slots))
        .await?;
    let elapsed = start.elapsed();
    report.error.map_or(Ok(elapsed), Err)
}
