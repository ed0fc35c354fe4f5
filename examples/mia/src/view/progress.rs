//! A run as it goes: a line for each thing that has happened, and live lines for the running tasks.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use console::style;
use mia_core::events::{SubagentStarted, ToolFinished, ToolStarted};
use mia_core::pde::events::{
    PlanProposed, RunStarted, RunWarned, TaskAssigned, TaskFinished, TaskRetrying, TaskStarted,
};
use mia_core::pde::{Plan, RunReport, TaskStatus};
use mia_core::{Event, StreamId};

use super::calls::{activity, dim};
use super::{Spinner, elapsed, summary};
use crate::terminal::{Terminal, brief};

const PLANNING: &str = "planning";

pub(crate) struct Progress {
    terminal: Terminal,
    descriptions: HashMap<String, String>,
    running: HashMap<Arc<str>, Instant>,
    /// The task that each session works for.
    sessions: HashMap<StreamId, Arc<str>>,
    planning_since: Option<Instant>,
    /// The call that each running task is in.
    calls: HashMap<Arc<str>, String>,
    spinner: Spinner,
}

impl Progress {
    pub(crate) fn new(terminal: Terminal) -> Self {
        Self {
            terminal,
            descriptions: HashMap::new(),
            running: HashMap::new(),
            sessions: HashMap::new(),
            planning_since: None,
            calls: HashMap::new(),
            spinner: Spinner::default(),
        }
    }

    pub(crate) fn resuming(terminal: Terminal, before: &RunReport) -> Self {
        let mut progress = Self::new(terminal);
        progress.learn(&before.plan);
        let assigned = before
            .tasks
            .iter()
            .filter_map(|task| Some((task.assignment.as_ref()?, &task.id)));
        progress.sessions.extend(
            assigned.map(|(assignment, id)| (assignment.session_id.clone(), Arc::clone(id))),
        );
        progress
    }

    pub(crate) fn draw(&mut self, event: &Event) {
        if let Some(started) = event.get::<RunStarted>() {
            self.terminal
                .note(style(format!("run {}", started.run_id)).for_stderr().dim());
            self.planning_since = self.descriptions.is_empty().then(Instant::now);
        } else if let Some(proposed) = event.get::<PlanProposed>() {
            self.planning_since = None;
            self.learn(&proposed.plan);
            self.tick();
        } else if let Some(TaskStarted { task_id, .. }) = event.get() {
            let about = self.descriptions.get(&*task_id).map_or("", String::as_str);
            self.tell(&format!("▸ {}  {}", label(&task_id), brief(about, 100)));
            self.running.insert(task_id, Instant::now());
        } else if let Some(TaskAssigned {
            task_id,
            assignment,
            ..
        }) = event.get()
        {
            self.sessions.insert(assignment.session_id, task_id);
        } else if let Some(TaskRetrying {
            task_id,
            attempt,
            error,
            ..
        }) = event.get()
        {
            let why = brief(error.message(), 200);
            self.tell(&format!(
                "↻ {}  attempt {attempt}, after: {why}",
                label(&task_id)
            ));
        } else if let Some(finished) = event.get() {
            self.finish(&finished);
        } else if let Some(RunWarned { warning, .. }) = event.get() {
            self.tell(&format!("warning: {}", brief(warning.message(), 400)));
        } else {
            self.draw_session_event(event);
        }
    }

    /// Redraws the live lines.
    pub(crate) fn tick(&mut self) {
        let call = |id: &str| self.calls.get(id).map_or("", String::as_str);
        let tasks = self.running.iter();
        let mut busy: Vec<_> = tasks
            .map(|(id, since)| (label(id), *since, call(id)))
            .collect();
        busy.extend(
            self.planning_since
                .map(|since| (label(PLANNING), since, "")),
        );
        busy.sort_unstable_by_key(|(_, since, _)| *since);
        self.spinner.show(&busy, &self.terminal);
    }

    fn tell(&self, line: &str) {
        self.terminal
            .note(super::prose::fold(line, self.terminal.width()));
    }

    fn learn(&mut self, plan: &Plan) {
        self.descriptions = plan
            .tasks()
            .map(|task| (task.id.clone(), task.description.clone()))
            .collect();
    }

    fn finish(&mut self, finished: &TaskFinished) {
        let took = self
            .running
            .remove(&finished.task_id)
            .map(|since| format!(" in {}", elapsed(since.elapsed())));
        // The summary lists the tasks that never started.
        if took.is_some() || finished.status == TaskStatus::Failed {
            let mark = summary::mark(finished.status).for_stderr();
            let id = label(&finished.task_id);
            self.tell(&format!(
                "{mark} {id}  {}{}",
                finished.status,
                took.unwrap_or_default()
            ));
        }
    }

    fn draw_session_event(&mut self, event: &Event) {
        let task = self.sessions.get(event.stream()).cloned();
        let margin = task
            .as_deref()
            .map_or_else(|| "  ".to_owned(), |id| format!("  {}  ", brief(id, 24)));
        let taken = console::measure_text_width(&margin);
        for line in activity(event, self.terminal.width().saturating_sub(taken)) {
            self.terminal.note(format!("{}{line}", dim(&margin)));
        }
        let Some(task) = task else {
            return;
        };
        if let Some(subagent) = event.get::<SubagentStarted>() {
            self.sessions.insert(subagent.session_id, task);
        } else if let Some(started) = event.get::<ToolStarted>() {
            self.calls.insert(task, brief(&started.label.title, 100));
        } else if event.is::<ToolFinished>() {
            self.calls.remove(&task);
        }
    }
}

fn label(id: &str) -> String {
    style(brief(id, 40)).for_stderr().bold().to_string()
}
