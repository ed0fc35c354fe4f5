//! All that a scheduler needs to know of a run, and nothing that a model or a command is told.

use mia_errors::Result;
use serde::{Deserialize, Serialize};

use super::handover::unsupported;
use crate::execute::checks::expected_files;
use crate::execute::ledger::Ledger;
use crate::execute::shift::{Shift, is_held};
use crate::{Checkpoint, Executor, Graph, Plan, Scheduler, Task, TaskStatus, Writes};

/// An outline travels in one message. Temporal's limit is 2 MiB.
const MOST_BYTES: usize = 2_000_000;

/// A run as its record stands. Tasks are named by their index.
///
/// Drivers keep it in their histories, so its JSON form may only gain optional fields.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outline {
    /// How many tasks there are.
    pub tasks: usize,
    /// What each task waits for, and then each stage's gate.
    needs: Vec<Vec<u32>>,
    /// The tasks and gates that need a yes.
    held: Vec<usize>,
    /// The tasks that may edit, each with its `writes`.
    writers: Vec<(usize, Vec<String>)>,
    /// The tasks that have succeeded.
    pub succeeded: Vec<usize>,
    /// Those that failed since the handover.
    pub failed: Vec<usize>,
    /// Those that were skipped or cancelled since then.
    pub dropped: Vec<usize>,
    /// Those still to run that need the project's files, in order.
    pub with_files: Vec<usize>,
    /// Whether the run's end needs those files.
    pub ends_with_files: bool,
    /// How many tasks may run at once.
    pub max_parallel: usize,
    /// Whether the first failure stops everything.
    pub fail_fast: bool,
    /// What is left of the time budget, if there is one.
    pub time_left_ms: Option<u64>,
}

impl Outline {
    pub(super) fn of(ledger: &Ledger, shift: &Shift) -> Self {
        let (graph, settings) = (&shift.graph, &ledger.settings);
        let needs = (0..graph.node_count()).map(|node| graph.needs(node).to_vec());
        let mut outline = Self {
            tasks: graph.task_count(),
            needs: needs.collect(),
            held: Vec::new(),
            writers: Vec::new(),
            succeeded: Vec::new(),
            failed: Vec::new(),
            dropped: Vec::new(),
            with_files: Vec::new(),
            ends_with_files: false,
            max_parallel: settings.max_parallel,
            fail_fast: settings.fail_fast,
            time_left_ms: ledger.time_left().map(|left| left.as_millis() as u64),
        };
        let report = ledger.report();
        for (index, (task, recorded)) in shift.plan.tasks().zip(&report.tasks).enumerate() {
            match recorded.status {
                TaskStatus::Succeeded => outline.succeeded.push(index),
                TaskStatus::Failed => outline.failed.push(index),
                TaskStatus::Skipped | TaskStatus::Cancelled => outline.dropped.push(index),
                _ => {
                    let runner = ledger.executor.runner_of(task);
                    if is_held(runner, task, recorded) {
                        outline.held.push(index);
                    }
                    if runner.may_edit(task) {
                        outline.writers.push((index, task.writes.clone()));
                    }
                    if needs_files(&ledger.executor, task) {
                        outline.with_files.push(index);
                    }
                }
            }
        }
        let gates = outline.tasks..graph.node_count();
        for (gate, stage) in gates.zip(&shift.plan.stages) {
            let is_passed = report.progress.passed_stages.contains(&stage.stage_id);
            if stage.checkpoint_after == Some(true) && !is_passed {
                outline.held.push(gate);
            }
        }
        let last_period = report.progress.periods.last();
        outline.ends_with_files = !outline.with_files.is_empty()
            || !settings.verify.is_empty()
            || last_period.is_some_and(|it| it.after.is_none());
        outline
    }

    /// A scheduler with at most `slots` slots. It still starts the tasks that have `failed` or were
    /// `dropped`: finishing them again at once brings it to where the record stands.
    pub fn scheduler(&self, slots: usize) -> Scheduler {
        let graph = Graph::of_needs(self.tasks, &self.needs);
        let mut scheduler = Scheduler::new(&Plan::default(), graph)
            .with_max_parallel(self.max_parallel.min(slots))
            .with_fail_fast(self.fail_fast);
        for &task in &self.succeeded {
            scheduler.set_succeeded(task);
        }
        for &node in &self.held {
            let stage = node.checked_sub(self.tasks);
            let checkpoint = stage.map_or(Checkpoint::BeforeTask(node), Checkpoint::AfterStage);
            scheduler.set_checkpoint(checkpoint, true);
        }
        for (task, patterns) in &self.writers {
            scheduler.set_writes(*task, Writes::new(patterns));
        }
        scheduler
    }
}

/// Whether the task or one of its checks may touch the project's files.
pub(super) fn needs_files(executor: &Executor, task: &Task) -> bool {
    let runner = executor.runner_of(task);
    !task.verify.is_empty()
        || expected_files(task).next().is_some()
        || runner.uses_files(task)
        || runner.may_edit(task)
}

/// Refuses a plan whose outline could pass the limit, whatever the workers' policies.
pub(super) fn check_size(plan: &Plan, graph: &Graph) -> Result<()> {
    let nodes = graph.node_count();
    let number = nodes.to_string().len() + 1;
    let links: usize = (0..nodes).map(|node| graph.needs(node).len()).sum();
    let patterns = plan.tasks().flat_map(|task| &task.writes);
    let quoted = |it: &String| serde_json::to_string(it).map_or(0, |it| it.len() + 1);
    // A node has its own list, and can be in three others.
    let bytes = nodes * (3 * number + 8) + links * number + patterns.map(quoted).sum::<usize>();
    if bytes <= MOST_BYTES {
        return Ok(());
    }
    Err(unsupported(format!(
        "the plan's {} tasks and {links} dependencies take up to {bytes} bytes to describe, and a workflow can be told {MOST_BYTES}; split the plan, or run it in one process",
        graph.task_count()
    )))
}
