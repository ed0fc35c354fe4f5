//! What each event does to a report. A live run and a replay go through the same code.

use std::collections::HashMap;
use std::sync::Arc;

use mia_errors::{NamedError, Result, names};
use mia_runtime::{Event, EventType, StreamId};

use super::events::*;
use super::{Pause, Period, RunReport, RunStatus, TaskReport, TaskStatus};
use crate::Plan;
use crate::git::Snapshot;
use crate::plan::quoted;

/// An event about the run as a whole.
pub(crate) trait Fold: EventType {
    fn apply(self, report: &mut RunReport);
}

/// An event about one task, whose index the caller knows.
pub(crate) trait FoldTask: EventType {
    fn apply(self, report: &mut RunReport, task: usize);
}

impl RunReport {
    /// Folds a run's stored events. Those of other streams and of unknown types are passed over,
    /// so everything from a feed can be given.
    ///
    /// A run with no recorded end is `running`. Only its store knows whether it still is.
    pub fn from_events<'e>(events: impl IntoIterator<Item = &'e Event>) -> Result<Self> {
        let mut events = events
            .into_iter()
            .skip_while(|it| !it.is::<RunStarted>())
            .peekable();
        let Some(run_id) = events.peek().map(|first| first.stream().clone()) else {
            return Err(NamedError::new(
                names::run::NOT_FOUND,
                "these events hold no run",
            ));
        };
        let (mut report, mut replay) = (Self::new(run_id.clone()), Replay::default());
        for event in events.filter(|it| *it.stream() == run_id && it.seq().is_some()) {
            replay.apply(event, &mut report)?;
        }
        Ok(report)
    }

    pub(crate) fn new(run_id: StreamId) -> Self {
        Self {
            run_id,
            status: RunStatus::Running,
            verified: false,
            error: None,
            directory: Default::default(),
            request: None,
            settings: Default::default(),
            plan: Arc::default(),
            tasks: Vec::new(),
            replaced: Vec::new(),
            checks: Vec::new(),
            pauses: Vec::new(),
            warnings: Vec::new(),
            usage: Default::default(),
            started_at: 0,
            finished_at: None,
            elapsed_ms: 0,
            progress: Default::default(),
        }
    }

    /// For a run that has no recorded end and no owner.
    pub(crate) fn mark_interrupted(&mut self) {
        self.status = RunStatus::Interrupted;
        let running = self
            .tasks
            .iter_mut()
            .filter(|it| it.status == TaskStatus::Running);
        running.for_each(|task| task.status = TaskStatus::Interrupted);
    }

    /// Counts the time up to `at` against the budget, unless a plan was waiting for approval.
    fn work_until(&mut self, at: u64) {
        if !self.progress.is_in_review {
            self.elapsed_ms += at.saturating_sub(self.progress.last_at);
        }
        self.progress.last_at = self.progress.last_at.max(at);
    }

    fn adopt(&mut self, plan: Arc<Plan>) -> Vec<TaskReport> {
        let mut tasks = Vec::with_capacity(plan.task_count());
        tasks.extend(plan.tasks().map(|task| TaskReport {
            id: task.id.as_str().into(),
            ..TaskReport::default()
        }));
        self.plan = plan;
        self.progress.passed_stages.clear();
        self.pauses.clear();
        std::mem::replace(&mut self.tasks, tasks)
    }
}

/// Applies stored events to a report.
#[derive(Default)]
pub(crate) struct Replay {
    /// The index of each task of the approved plan.
    indices: HashMap<Arc<str>, usize>,
}

impl Replay {
    /// For the events that follow those which `report` was folded from.
    pub(crate) fn after(report: &RunReport) -> Self {
        let ids = report.tasks.iter().map(|task| task.id.clone());
        let indices = ids.zip(0..).collect();
        Self { indices }
    }

    pub(crate) fn apply(&mut self, event: &Event, report: &mut RunReport) -> Result<()> {
        self.try_apply(event, report).map_err(|error| {
            let run_id = event.stream();
            let message = format!("run `{run_id}` cannot be read: {}", error.message());
            NamedError::new(names::run::CORRUPTED, message)
                .with("runId", run_id)
                .with("seq", event.seq())
        })
    }

    fn try_apply(&mut self, event: &Event, report: &mut RunReport) -> Result<()> {
        macro_rules! dispatch {
            (run: $($whole:ident)*; task: $($task:ident)*) => {
                match event.event_type() {
                    $($whole::TYPE => Fold::apply(event.decode::<$whole>()?, report),)*
                    $($task::TYPE => {
                        let event = event.decode::<$task>()?;
                        let task = self.index(&event.task_id)?;
                        FoldTask::apply(event, report, task);
                    })*
                    _ => self.apply_either(event, report)?,
                }
            };
        }
        dispatch! {
            run: RunStarted PlanProposed PlanApproved PlanDeclined ApprovalRequested RunChecked
                RunHandedOver FilesRecorded RunWarned RunFinished RunUndone;
            task: TaskStarted TaskAssigned TaskProduced TaskRetrying TaskFinished
        }
        if event.is::<PlanApproved>() {
            *self = Self::after(report);
        }
        Ok(())
    }

    /// The events that may or may not name a task.
    fn apply_either(&self, event: &Event, report: &mut RunReport) -> Result<()> {
        if event.is::<RunSpent>() {
            let spent = event.decode::<RunSpent>()?;
            match spent
                .task_id
                .as_ref()
                .map(|id| self.index(id))
                .transpose()?
            {
                Some(task) => FoldTask::apply(spent, report, task),
                None => Fold::apply(spent, report),
            }
        } else if event.is::<ApprovalAnswered>() {
            let answer = event.decode::<ApprovalAnswered>()?;
            match &answer.pause {
                Pause::BeforeTask { task_id } | Pause::Rerun { task_id } => {
                    let task = self.index(task_id)?;
                    FoldTask::apply(answer, report, task);
                }
                Pause::AfterStage { .. } => Fold::apply(answer, report),
            }
        }
        Ok(())
    }

    pub(crate) fn index(&self, id: &str) -> Result<usize> {
        self.indices.get(id).copied().ok_or_else(|| {
            let message = format!("its plan has no task {}", quoted(id));
            NamedError::new(names::run::CORRUPTED, message)
        })
    }
}

/// A check that was never made says nothing against the work, which therefore stands.
fn is_unmade_check(error: &NamedError) -> bool {
    matches!(
        error.name(),
        names::tool::PERMISSION_DENIED | names::tool::NOT_FOUND
    ) && error
        .metadata()
        .get("step")
        .is_some_and(|it| it == "verify")
}

macro_rules! folds {
    ($($name:ident => |$event:ident, $report:ident $(, $task:ident)?| $body:block)*) => {
        $(folds!(@one $name, $event, $report, $body $(, $task)?);)*
    };
    (@one $name:ident, $event:ident, $report:ident, $body:block) => {
        impl Fold for $name {
            fn apply(self, $report: &mut RunReport) {
                let $event = self;
                $body
            }
        }
    };
    (@one $name:ident, $event:ident, $report:ident, $body:block, $task:ident) => {
        impl FoldTask for $name {
            fn apply(self, $report: &mut RunReport, $task: usize) {
                let $event = self;
                $body
            }
        }
    };
}

folds! {
    RunStarted => |event, report| {
        if !event.resumed {
            report.started_at = event.at;
        }
        report.directory = event.directory;
        report.request = event.request;
        report.settings = event.settings;
        report.progress.is_in_review = report.progress.proposal.is_some();
        (report.progress.owner, report.progress.handover) = (Some(event.owner), None);
        report.progress.last_at = event.at;
        (report.status, report.error, report.finished_at) = (RunStatus::Running, None, None);
        report.pauses.clear();
        report.checks.clear();
        for task in report.tasks.iter_mut().filter(|it| it.status != TaskStatus::Succeeded) {
            (task.status, task.error, task.may_rerun) = (TaskStatus::Pending, None, false);
        }
    }

    PlanProposed => |event, report| {
        report.work_until(event.at);
        if report.progress.approved_plans == 0 {
            report.adopt(event.plan.clone());
        }
        report.progress.proposal = Some(event.plan);
        report.progress.is_in_review = true;
    }

    PlanApproved => |event, report| {
        (report.progress.last_at, report.progress.is_in_review) = (event.at, false);
        let proposal = report.progress.proposal.take();
        if let Some(plan) = proposal.filter(|_| report.progress.approved_plans > 0) {
            let replaced = report.adopt(plan);
            report.replaced.extend(replaced);
        }
        report.progress.approved_plans += 1;
    }

    PlanDeclined => |event, report| {
        (report.progress.last_at, report.progress.is_in_review) = (event.at, false);
        // A first plan stays on offer, as a resume has no other to go on with.
        if event.feedback.is_none() && report.progress.approved_plans > 0 {
            report.progress.proposal = None;
        }
    }

    RunHandedOver => |event, report| {
        report.progress.handover = Some(event);
    }

    ApprovalRequested => |event, report| {
        report.pauses.push(event.pause);
    }

    ApprovalAnswered => |event, report| {
        if event.approved {
            if let Some(place) = report.pauses.iter().rposition(|it| *it == event.pause) {
                report.pauses.remove(place);
            }
            if let Pause::AfterStage { stage_id } = event.pause {
                report.progress.passed_stages.insert(stage_id);
            }
        }
    }

    ApprovalAnswered => |event, report, task| {
        report.tasks[task].passed_checkpoint |= event.approved;
        report.tasks[task].may_rerun = event.approved;
        Fold::apply(event, report);
    }

    TaskStarted => |event, report, task| {
        report.work_until(event.at);
        let task = &mut report.tasks[task];
        task.status = TaskStatus::Running;
        task.attempts = event.attempt;
        (task.started_at, task.finished_at) = (Some(event.at), None);
        (task.unsettled, task.may_rerun) = (task.produced.is_none(), false);
    }

    TaskAssigned => |event, report, task| {
        report.tasks[task].assignment = Some(Box::new(event.assignment));
    }

    TaskProduced => |event, report, task| {
        let task = &mut report.tasks[task];
        (task.produced, task.unsettled) = (Some(Box::new(event)), false);
    }

    TaskRetrying => |event, report, task| {
        report.work_until(event.at);
        let task = &mut report.tasks[task];
        (task.attempts, task.feedback) = (event.attempt, Some(event.error));
        (task.produced, task.unsettled) = (None, true);
    }

    TaskFinished => |event, report, task| {
        report.work_until(event.at);
        let task = &mut report.tasks[task];
        if matches!(event.status, TaskStatus::Succeeded | TaskStatus::Failed) {
            if !event.error.as_ref().is_some_and(is_unmade_check) {
                (task.produced, task.unsettled, task.passed_checkpoint) = (None, false, false);
            }
            task.feedback = event.error.clone();
        }
        (task.status, task.verified) = (event.status, event.verified);
        (task.output, task.error) = (event.output, event.error);
        (task.checks, task.failed_call) = (event.checks, event.failed_call);
        task.finished_at = Some(event.at);
    }

    RunSpent => |event, report| {
        report.work_until(event.at);
        report.usage += event.usage;
    }

    RunSpent => |event, report, task| {
        report.tasks[task].usage += event.usage;
        Fold::apply(event, report);
    }

    RunChecked => |event, report| {
        report.checks = event.checks;
    }

    FilesRecorded => |event, report| {
        let snapshot = Snapshot { tree: event.tree, left_out: event.left_out };
        match report.progress.periods.last_mut() {
            Some(period) if event.after => period.after = Some(snapshot),
            _ => report.progress.periods.push(Period { before: snapshot, after: None }),
        }
    }

    RunWarned => |event, report| {
        report.warnings.push(event.warning);
    }

    RunFinished => |event, report| {
        report.work_until(event.at);
        (report.status, report.verified) = (event.status, event.verified);
        (report.error, report.finished_at) = (event.error, Some(event.at));
        report.progress.handover = None;
    }

    RunUndone => |_event, report| {
        (report.status, report.verified) = (RunStatus::Undone, false);
    }
}
