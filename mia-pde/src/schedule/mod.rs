//! What may start now? A state machine with no clock, no runtime and no I/O.

mod ready;
mod writers;
mod writes;

use std::collections::VecDeque;
use std::sync::Arc;

use ready::{Ranks, ReadySet};
use serde::{Deserialize, Serialize};
use writers::Writers;
pub use writes::Writes;

use crate::{Graph, Plan, Wait};

/// Decides what a run does next. Its driver takes [`step`](Self::step)s until there is none, does
/// what they say, and reports back with [`finish`](Self::finish) and [`answer`](Self::answer).
///
/// The same calls always give the same steps, and a whole run takes time linear in the graph.
///
/// ```
/// use mia_pde::{Direction, Graph, Plan, Scheduler, Stage, Step, Task};
///
/// let stage = Stage::new("s1", Direction::South)
///     .with_task(Task::shell("build", "make"))
///     .with_task(Task::shell("test", "make test").with_dependency("build"));
/// let plan = Plan::new("wf", "Build and test").with_stage(stage);
/// let mut scheduler = Scheduler::new(&plan, Graph::new(&plan)?);
///
/// assert_eq!(scheduler.step(), Some(Step::Start(0)));
/// assert_eq!(scheduler.step(), None);
/// scheduler.finish(0, mia_pde::Outcome::Failed);
/// assert_eq!(scheduler.step(), Some(Step::Skip { task: 1, failed: 0 }));
/// assert!(scheduler.is_done());
/// # Ok::<(), mia_errors::NamedError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Scheduler {
    graph: Arc<Graph>,
    max_parallel: usize,
    fail_fast: bool,
    /// These three have an entry for each task, and then for each stage's gate.
    state: Vec<State>,
    unmet: Vec<u32>,
    held: Vec<bool>,
    ranks: Ranks,
    ready: ReadySet,
    writers: Writers,
    /// Steps that need no slot.
    queued: VecDeque<Step>,
    begun: bool,
    stopped: bool,
    running: usize,
    asking: usize,
    /// Tasks that have not ended.
    open: usize,
    /// Every task before this one has started or ended. It only moves once the run is over.
    swept: usize,
}

/// Something for the driver to do. Each task is named by exactly one `Start`, `Skip` or `Cancel`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Run this task, and then call [`Scheduler::finish`].
    Start(usize),
    /// Ask for approval, and then call [`Scheduler::answer`]. It takes no slot.
    Ask(Checkpoint),
    /// A task will not run, because one that it waits for, directly or not, has failed.
    Skip {
        /// The task that is skipped.
        task: usize,
        /// The task that failed.
        failed: usize,
    },
    /// This task will not run, because the run stopped or an approval was not given.
    Cancel(usize),
}

/// A place where a run waits for approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Checkpoint {
    /// Before the task with this index.
    BeforeTask(usize),
    /// After the stage with this index.
    AfterStage(usize),
}

/// How a started task ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// What waits for it may go on.
    Succeeded,
    /// What waits for it is skipped.
    Failed,
    /// What waits for it is cancelled.
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Waiting,
    Asking,
    Ready,
    Running,
    Succeeded,
    Ended,
}

impl Scheduler {
    /// How many tasks run at once unless the host says otherwise.
    pub const DEFAULT_MAX_PARALLEL: usize = 4;

    /// A scheduler for `plan`, of which `graph` was made. The plan's checkpoints are in force.
    pub fn new(plan: &Plan, graph: impl Into<Arc<Graph>>) -> Self {
        let graph: Arc<Graph> = graph.into();
        let (tasks, nodes) = (graph.task_count(), graph.node_count());
        let stages = plan
            .stages
            .iter()
            .map(|it| it.checkpoint_after == Some(true));
        let mut held: Vec<_> = plan.tasks().map(|it| it.checkpoint).chain(stages).collect();
        held.resize(nodes, false);
        Self {
            max_parallel: Self::DEFAULT_MAX_PARALLEL,
            fail_fast: false,
            state: vec![State::Waiting; nodes],
            unmet: (0..nodes).map(|it| graph.needs(it).len() as u32).collect(),
            held,
            ranks: Ranks::new(&graph),
            ready: ReadySet::new(tasks),
            writers: Writers::new(tasks),
            queued: VecDeque::new(),
            begun: false,
            stopped: false,
            running: 0,
            asking: 0,
            open: tasks,
            swept: 0,
            graph,
        }
    }

    /// Sets how many tasks run at once: at least 1.
    #[must_use]
    pub fn with_max_parallel(mut self, slots: usize) -> Self {
        self.max_parallel = slots.max(1);
        self
    }

    /// Makes the first failure [`stop`](Self::stop) the run.
    #[must_use]
    pub fn with_fail_fast(mut self, fail_fast: bool) -> Self {
        self.fail_fast = fail_fast;
        self
    }

    /// Before the first step: keeps this task apart from those whose writes overlap.
    pub fn set_writes(&mut self, task: usize, writes: Writes) {
        if !self.begun {
            self.writers.declare(task, writes);
        }
    }

    /// Before the first step: adds a checkpoint before a task, or lifts one that was passed earlier.
    pub fn set_checkpoint(&mut self, checkpoint: Checkpoint, in_force: bool) {
        if let Some(node) = self.node(checkpoint).filter(|_| !self.begun) {
            self.held[node] = in_force;
        }
    }

    /// Before the first step: takes a task as having succeeded earlier. No step names it.
    pub fn set_succeeded(&mut self, task: usize) {
        if !self.begun && self.state[..self.graph.task_count()].get(task) == Some(&State::Waiting) {
            self.state[task] = State::Succeeded;
            self.open -= 1;
            for &dependent in self.graph.dependents(task) {
                self.unmet[dependent as usize] -= 1;
            }
        }
    }

    /// The next thing to do, or `None` until something has been reported back.
    pub fn step(&mut self) -> Option<Step> {
        if !std::mem::replace(&mut self.begun, true) {
            for node in 0..self.state.len() {
                if self.unmet[node] == 0 && self.state[node] == State::Waiting {
                    self.arrive(node);
                }
            }
        }
        if let Some(step) = self.queued.pop_front() {
            return Some(step);
        }
        if let Some(task) = self.take_startable() {
            self.state[task] = State::Running;
            self.running += 1;
            return Some(Step::Start(task));
        }
        let is_over = self.running == 0 && (self.stopped || self.asking == 0);
        is_over.then(|| self.sweep()).flatten()
    }

    /// Reports how a started task ended. For any other task, it does nothing.
    pub fn finish(&mut self, task: usize, outcome: Outcome) {
        if self.state.get(task) != Some(&State::Running) {
            return;
        }
        self.running -= 1;
        self.open -= 1;
        self.writers.release(task);
        self.state[task] = State::Ended;
        match outcome {
            Outcome::Succeeded => self.succeed(task),
            Outcome::Failed => self.skip_dependents(task),
            Outcome::Cancelled => {}
        }
        if outcome == Outcome::Failed && self.fail_fast {
            self.stop();
        }
    }

    /// Reports the answer to an `Ask`. After a no, all that the checkpoint does not hold goes on.
    pub fn answer(&mut self, checkpoint: Checkpoint, approved: bool) {
        let node = self.node(checkpoint);
        let Some(node) = node.filter(|&node| self.state[node] == State::Asking) else {
            return;
        };
        self.asking -= 1;
        self.state[node] = State::Waiting;
        if approved {
            self.held[node] = false;
            self.arrive(node);
        }
    }

    /// Starts and asks nothing more. Once the running tasks have finished, the rest are cancelled.
    pub fn stop(&mut self) {
        if !std::mem::replace(&mut self.stopped, true) {
            self.queued.retain(|step| !matches!(step, Step::Ask(_)));
        }
    }

    /// Whether the run was stopped, by [`stop`](Self::stop) or by a failure under fail-fast.
    pub fn is_stopped(&self) -> bool {
        self.stopped
    }

    /// Whether every task has ended, and no step is left.
    pub fn is_done(&self) -> bool {
        self.open == 0 && self.queued.is_empty()
    }

    fn node(&self, checkpoint: Checkpoint) -> Option<usize> {
        let (tasks, nodes) = (self.graph.task_count(), self.state.len());
        match checkpoint {
            Checkpoint::BeforeTask(task) => (task < tasks).then_some(task),
            Checkpoint::AfterStage(stage) => (stage < nodes - tasks).then(|| tasks + stage),
        }
    }

    /// All that `node` waits for has succeeded.
    fn arrive(&mut self, node: usize) {
        if self.admit(node) {
            self.succeed(node);
        }
    }

    /// Queues a node whose needs are met. True for a gate that simply opens.
    fn admit(&mut self, node: usize) -> bool {
        if self.stopped || self.state[node] != State::Waiting {
            return false;
        }
        let checkpoint = match self.graph.wait(node as u32) {
            Wait::Stages(_) if !self.held[node] => return true,
            Wait::Stages(stage) => Checkpoint::AfterStage(stage),
            Wait::Task(task) if self.held[node] => Checkpoint::BeforeTask(task),
            Wait::Task(task) => {
                self.state[task] = State::Ready;
                match self.writers.is_writer(task) {
                    true => self.writers.offer(self.ranks.of(task)),
                    false => self.ready.insert(self.ranks.of(task)),
                }
                return false;
            }
        };
        self.state[node] = State::Asking;
        self.asking += 1;
        self.queued.push_back(Step::Ask(checkpoint));
        false
    }

    fn succeed(&mut self, node: usize) {
        // A node has at most one gate among its dependents, so opening gates form a line.
        let mut next = Some(node);
        while let Some(node) = next.take() {
            self.state[node] = State::Succeeded;
            for place in 0..self.graph.dependents(node).len() {
                let dependent = self.graph.dependents(node)[place] as usize;
                self.unmet[dependent] -= 1;
                if self.unmet[dependent] == 0 && self.admit(dependent) {
                    next = Some(dependent);
                }
            }
        }
    }

    fn skip_dependents(&mut self, failed: usize) {
        let mut reached = VecDeque::from([failed]);
        while let Some(node) = reached.pop_front() {
            for &dependent in self.graph.dependents(node) {
                if self.state[dependent as usize] != State::Waiting {
                    continue;
                }
                self.state[dependent as usize] = State::Ended;
                reached.push_back(dependent as usize);
                if let Wait::Task(task) = self.graph.wait(dependent) {
                    self.open -= 1;
                    self.queued.push_back(Step::Skip { task, failed });
                }
            }
        }
    }

    fn take_startable(&mut self) -> Option<usize> {
        if self.stopped || self.running >= self.max_parallel {
            return None;
        }
        let rival = self.ready.first();
        if let Some(writer) = self.writers.take_before(rival, &self.ranks) {
            return Some(writer);
        }
        self.ready.remove(rival?);
        Some(self.ranks.task(rival?))
    }

    /// Cancels the next task that never started.
    fn sweep(&mut self) -> Option<Step> {
        while self.open > 0 && self.swept < self.graph.task_count() {
            let task = self.swept;
            self.swept += 1;
            if !matches!(self.state[task], State::Succeeded | State::Ended) {
                self.state[task] = State::Ended;
                self.open -= 1;
                return Some(Step::Cancel(task));
            }
        }
        None
    }
}
