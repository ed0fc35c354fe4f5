//! A run's tasks, or an agent's to-do list, as the editor's plan.

use std::collections::HashMap;
use std::sync::Arc;

use agent_client_protocol::v1::schema::{self as wire, PlanEntry, PlanEntryStatus, SessionUpdate};
use mia_agents::ToolKind;
use mia_agents::events::ToolFinished;
use mia_pde::events::{PlanDeclined, PlanProposed, TaskFinished, TaskStarted};
use mia_pde::{Plan, RunReport, Task, TaskStatus};
use mia_runtime::{Event, StreamId, text};
use serde::Deserialize;

use crate::acp::editor::Editor;

/// Each update repeats the whole plan, so a large one is sent once for each hundredth of its tasks
/// that changed. That keeps the total in step with the plan's size.
const UPDATES_PER_PASS: usize = 100;
const LONGEST_ENTRY: usize = 200;

pub(super) struct Checklist {
    editor: Editor,
    plan: Arc<Plan>,
    statuses: HashMap<Arc<str>, TaskStatus>,
    unsent_changes: usize,
}

#[derive(Deserialize)]
struct ToDo {
    content: String,
    status: PlanEntryStatus,
}

impl Checklist {
    pub(super) fn new(editor: Editor) -> Self {
        Self {
            editor,
            plan: Arc::default(),
            statuses: HashMap::new(),
            unsent_changes: 0,
        }
    }

    pub(super) fn draw(&mut self, event: &Event, session: &StreamId) {
        if let Some(PlanProposed { plan, .. }) = event.get() {
            self.replace(plan, HashMap::new());
        } else if event.is::<PlanDeclined>() {
            self.replace(Arc::default(), HashMap::new());
        } else if let Some(started) = event.get::<TaskStarted>() {
            self.change(started.task_id, TaskStatus::Running);
        } else if let Some(finished) = event.get::<TaskFinished>() {
            self.change(finished.task_id, finished.status);
        } else if event.stream() == session
            && let Some(list) = to_do_list(event)
        {
            self.send(list.into_iter().map(|it| entry(it.content, it.status)));
        }
    }

    pub(super) fn show_run(&mut self, report: &RunReport) {
        let done = report
            .tasks
            .iter()
            .filter(|it| it.status == TaskStatus::Succeeded);
        let statuses = done.map(|task| (Arc::clone(&task.id), task.status));
        self.replace(Arc::clone(&report.plan), statuses.collect());
    }

    pub(super) fn flush(&mut self) {
        if std::mem::take(&mut self.unsent_changes) > 0 {
            self.send_plan();
        }
    }

    fn replace(&mut self, plan: Arc<Plan>, statuses: HashMap<Arc<str>, TaskStatus>) {
        (self.plan, self.statuses, self.unsent_changes) = (plan, statuses, 0);
        self.send_plan();
    }

    fn change(&mut self, task: Arc<str>, status: TaskStatus) {
        self.statuses.insert(task, status);
        self.unsent_changes += 1;
        if self.unsent_changes >= self.plan.task_count() / UPDATES_PER_PASS {
            self.flush();
        }
    }

    fn send_plan(&self) {
        self.send(self.plan.tasks().map(|task| {
            let status = self.statuses.get(task.id.as_str()).copied();
            match status.unwrap_or_default() {
                TaskStatus::Pending => entry(title(task), PlanEntryStatus::Pending),
                TaskStatus::Running => entry(title(task), PlanEntryStatus::InProgress),
                TaskStatus::Succeeded => entry(title(task), PlanEntryStatus::Completed),
                // The protocol has no status for these.
                other => entry(
                    format!("{} ({other})", title(task)),
                    PlanEntryStatus::Pending,
                ),
            }
        }));
    }

    fn send(&self, entries: impl Iterator<Item = PlanEntry>) {
        let plan = wire::Plan::new(entries.collect());
        self.editor.update(SessionUpdate::Plan(plan));
    }
}

fn to_do_list(event: &Event) -> Option<Vec<ToDo>> {
    let finished = event.get::<ToolFinished>();
    let finished = finished.filter(|it| it.label.kind == ToolKind::Think)?;
    Vec::deserialize(finished.result.metadata.get("tasks")?).ok()
}

fn entry(content: String, status: PlanEntryStatus) -> PlanEntry {
    PlanEntry::new(content, wire::PlanEntryPriority::Medium, status)
}

fn title(task: &Task) -> String {
    let words = match task.description.trim() {
        "" => task.prompt.trim(),
        description => description,
    };
    let start: String = words.chars().take(LONGEST_ENTRY).collect();
    text::one_line(&format!("{}: {start}", task.id)).into_owned()
}
