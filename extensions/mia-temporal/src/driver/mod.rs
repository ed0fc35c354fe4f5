//! What a workflow does next. Like the scheduler that it wraps, it has no clock and no I/O.
//!
//! Runs in flight are replayed through this code: the same calls must go on giving the same orders.

#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashSet, VecDeque};

use mia_pde::remote::{Attempt, Halt, Note, Outline};
use mia_pde::{Checkpoint, Outcome, Scheduler, Step};

use crate::protocol::{Carried, Progress};

/// Temporal lets a workflow have 2,000 pending activities.
const MOST_PARALLEL: usize = 500;
/// About 130 kB in one message.
const MOST_NOTES: usize = 5_000;

/// An activity to start.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Order {
    /// Then call [`Driver::attempted`].
    Task { index: usize, needs_files: bool },
    /// Then call [`Driver::recorded`]. There is only one of these at a time.
    Record(Vec<Note>),
}

/// How a leg ends.
#[derive(Debug)]
pub(crate) enum End {
    /// With the run.
    Finish(Option<Halt>),
    /// With another leg.
    Continue(Carried),
}

pub(crate) struct Driver {
    scheduler: Scheduler,
    fail_fast: bool,
    with_files: HashSet<usize>,
    /// Tasks that ended in an earlier leg without success.
    failed: HashSet<usize>,
    dropped: HashSet<usize>,
    /// Tasks that have a slot, and no activity yet.
    startable: VecDeque<usize>,
    /// Interrupted tasks, which keep their slot while they wait for a yes.
    parked: BTreeSet<usize>,
    /// The questions that wait their turn.
    questions: VecDeque<Checkpoint>,
    carried: Carried,
    refused_earlier: HashSet<Checkpoint>,
    notes: VecDeque<Note>,
    recording: Option<Vec<Note>>,
    progress: Progress,
    halt: Option<Halt>,
    is_aborted: bool,
    is_winding_up: bool,
}

impl Driver {
    pub(crate) fn new(outline: &Outline, carried: Carried) -> Self {
        let mut driver = Self {
            scheduler: outline.scheduler(MOST_PARALLEL),
            fail_fast: outline.fail_fast,
            with_files: outline.with_files.iter().copied().collect(),
            failed: outline.failed.iter().copied().collect(),
            dropped: outline.dropped.iter().copied().collect(),
            startable: VecDeque::new(),
            parked: BTreeSet::new(),
            questions: VecDeque::new(),
            refused_earlier: carried.refused.iter().copied().collect(),
            carried: Carried {
                needs_files: outline.ends_with_files,
                ..carried
            },
            notes: VecDeque::new(),
            recording: None,
            progress: Progress {
                tasks: outline.tasks,
                succeeded: outline.succeeded.len(),
                failed: outline.failed.len(),
                ..Progress::default()
            },
            halt: None,
            is_aborted: false,
            is_winding_up: false,
        };
        if outline.time_left_ms == Some(0) {
            driver.abort(Halt::OutOfTime);
        }
        // The question of the last leg must come up again before its answer can.
        driver.take_steps();
        driver
    }

    /// The next activity to start, or `None` until something has been reported back.
    pub(crate) fn next_order(&mut self) -> Option<Order> {
        self.take_steps();
        let may_ask = !self.is_winding_up && !self.scheduler.is_stopped();
        if may_ask && self.carried.asked.is_none() {
            self.carried.asked = self.questions.pop_front();
            self.notes.extend(self.carried.asked.map(Note::Asked));
        }
        if self.recording.is_none() && !self.notes.is_empty() {
            let count = self.notes.len().min(MOST_NOTES);
            let notes: Vec<_> = self.notes.drain(..count).collect();
            self.recording = Some(notes.clone());
            return Some(Order::Record(notes));
        }
        if self.is_winding_up {
            return None;
        }
        let index = self.startable.pop_front()?;
        self.progress.running += 1;
        let needs_files = self.with_files.contains(&index);
        Some(Order::Task { index, needs_files })
    }

    /// Once there is no order left: how the leg ends, if it is over.
    pub(crate) fn end(&self) -> Option<End> {
        if self.progress.running > 0 || self.recording.is_some() {
            None
        } else if self.scheduler.is_done() {
            Some(End::Finish(self.halt.clone()))
        } else {
            let next = || End::Continue(self.carried.clone());
            self.is_winding_up.then(next)
        }
    }

    pub(crate) fn attempted(&mut self, index: usize, attempt: Attempt) {
        self.progress.running -= 1;
        let outcome = match attempt {
            Attempt::Succeeded => {
                self.progress.succeeded += 1;
                Outcome::Succeeded
            }
            Attempt::Failed => {
                self.progress.failed += 1;
                self.is_aborted |= self.fail_fast;
                Outcome::Failed
            }
            Attempt::OutOfBudget => {
                self.stop(Halt::Task(index));
                Outcome::Cancelled
            }
            Attempt::Halted => {
                self.abort(Halt::Task(index));
                Outcome::Cancelled
            }
            Attempt::NeedsApproval => {
                self.parked.insert(index);
                return self.questions.push_back(Checkpoint::BeforeTask(index));
            }
            Attempt::NeedsFiles => {
                self.with_files.insert(index);
                return self.startable.push_back(index);
            }
            Attempt::Interrupted => return self.startable.push_back(index),
        };
        self.scheduler.finish(index, outcome);
    }

    /// Takes the answer to the open question. It has no effect until it is on record.
    pub(crate) fn answer(&mut self, question: Checkpoint, approved: bool) {
        if self.carried.asked.take_if(|it| *it == question).is_some() {
            self.notes.push_back(Note::Answered(question, approved));
        }
    }

    /// After a failure to record, call [`abort`](Self::abort) first.
    pub(crate) fn recorded(&mut self) {
        for note in self.recording.take().into_iter().flatten() {
            let Note::Answered(question, approved) = note else {
                continue;
            };
            if !approved {
                self.carried.refused.push(question);
            }
            match question {
                Checkpoint::BeforeTask(task) if self.parked.remove(&task) => match approved {
                    true => self.startable.push_back(task),
                    false => self.scheduler.finish(task, Outcome::Cancelled),
                },
                _ => self.scheduler.answer(question, approved),
            }
        }
    }

    /// Starts and asks nothing more in this leg.
    pub(crate) fn wind_up(&mut self) {
        self.is_winding_up = true;
    }

    /// Ends the run, and the tasks that are running.
    pub(crate) fn abort(&mut self, why: Halt) {
        self.stop(why);
        self.is_aborted = true;
    }

    /// Whether the running tasks are to be cancelled.
    pub(crate) fn is_aborted(&self) -> bool {
        self.is_aborted
    }

    pub(crate) fn progress(&self) -> Progress {
        Progress {
            awaits_approval: self.carried.asked.is_some() && !self.scheduler.is_stopped(),
            ..self.progress
        }
    }

    fn stop(&mut self, why: Halt) {
        self.halt.get_or_insert(why);
        self.scheduler.stop();
    }

    fn take_steps(&mut self) {
        if self.scheduler.is_stopped() {
            let parked = std::mem::take(&mut self.parked);
            for task in self.startable.drain(..).chain(parked) {
                self.scheduler.finish(task, Outcome::Cancelled);
            }
        }
        while let Some(step) = self.scheduler.step() {
            match step {
                Step::Start(task) if self.failed.contains(&task) => {
                    self.scheduler.finish(task, Outcome::Failed);
                }
                Step::Start(task) if self.dropped.contains(&task) => {
                    self.scheduler.finish(task, Outcome::Cancelled);
                }
                Step::Start(task) => self.startable.push_back(task),
                Step::Ask(question) if self.refused_earlier.contains(&question) => {
                    self.scheduler.answer(question, false);
                }
                Step::Ask(question) if self.carried.asked == Some(question) => {}
                Step::Ask(question) => self.questions.push_back(question),
                Step::Skip { task, .. } if self.dropped.contains(&task) => {}
                Step::Skip { task, failed } => self.notes.push_back(Note::Skipped(task, failed)),
                // The run's end cancels whatever is still open.
                Step::Cancel(_) => {}
            }
        }
    }
}
