use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use mia_errors::{Issue, NamedError, Result, names};

use super::links::Links;
use super::{Graph, Plan, Task, Wait};

/// Each suggestion compares an id with all others, so only this much of that work is done.
const SUGGESTION_EFFORT: usize = 50_000_000;
const LONGEST_QUOTE: usize = 80;
const LONGEST_CYCLE_SHOWN: usize = 24;

impl Plan {
    /// Finds every problem at once. The error is `plan.invalid`, and its
    /// [`issues`](NamedError::issues) give each problem with its path.
    ///
    /// `is_known_command` is asked about each `agentCommand` other than `shell`.
    pub fn validate(&self, is_known_command: impl Fn(&str) -> bool) -> Result<()> {
        self.checked_graph(&is_known_command).map(drop)
    }

    pub(crate) fn checked_graph(&self, is_known_command: &dyn Fn(&str) -> bool) -> Result<Graph> {
        self.check_size()?;
        let mut checker = Checker {
            plan: self,
            ids: HashMap::with_capacity(self.task_count()),
            places: Vec::with_capacity(self.task_count()),
            issues: Vec::new(),
            effort_left: SUGGESTION_EFFORT,
        };
        checker.check_stages();
        checker.check_tasks(is_known_command);
        let declared = checker.resolve_dependencies();
        let graph = Graph::build(self, &declared, |cycle| checker.report_cycle(cycle));
        match checker.issues.as_slice() {
            [] => Ok(graph),
            issues => Err(NamedError::from_issues(names::plan::INVALID, issues)),
        }
    }

    pub(super) fn check_size(&self) -> Result<()> {
        let (count, most) = (self.task_count().max(self.stages.len()), Self::MAX_TASKS);
        if count <= most {
            return Ok(());
        }
        let message =
            format!("the plan has {count} tasks or stages; split it into plans of at most {most}");
        let issues = [Issue::new("stages", message)];
        Err(NamedError::from_issues(names::plan::INVALID, &issues))
    }
}

struct Checker<'p> {
    plan: &'p Plan,
    ids: HashMap<&'p str, u32>,
    /// Each task's stage, and its place in that stage.
    places: Vec<(u32, u32)>,
    issues: Vec<Issue>,
    effort_left: usize,
}

impl<'p> Checker<'p> {
    fn path(&self, task: usize) -> String {
        let (stage, place) = self.places[task];
        format!("stages[{stage}].tasks[{place}]")
    }

    fn task(&self, task: usize) -> &'p Task {
        let (stage, place) = self.places[task];
        &self.plan.stages[stage as usize].tasks[place as usize]
    }

    fn report(&mut self, task: usize, field: &str, message: impl Into<String>) {
        let path = format!("{}.{field}", self.path(task));
        self.issues.push(Issue::new(path, message));
    }

    fn check_stages(&mut self) {
        let mut seen = HashSet::new();
        for (index, stage) in self.plan.stages.iter().enumerate() {
            let places = (0..stage.tasks.len()).map(|place| (index as u32, place as u32));
            self.places.extend(places);
            let message = match stage.stage_id.as_str() {
                id if is_blank(id) => "the stage has no id".to_owned(),
                id if !seen.insert(id) => format!("duplicate stage id {}", quoted(id)),
                _ => continue,
            };
            let path = format!("stages[{index}].stageId");
            self.issues.push(Issue::new(path, message));
        }
        if self.places.is_empty() {
            let message = "the plan is empty; it needs at least one task";
            self.issues.push(Issue::new("stages", message));
        }
    }

    fn check_tasks(&mut self, is_known_command: &dyn Fn(&str) -> bool) {
        let mut known = HashMap::new();
        for (index, task) in self.plan.tasks().enumerate() {
            self.check_id(index, &task.id);
            if is_blank(&task.prompt) {
                self.report(index, "prompt", "the prompt is empty");
            }
            if let Some(command) = task.command().filter(|_| !task.is_shell())
                && !*known
                    .entry(command)
                    .or_insert_with(|| is_known_command(command))
            {
                let message = format!(
                    "unknown agentCommand {}; name `shell`, a runner, an agent or an engine, or leave it out",
                    quoted(command)
                );
                self.report(index, "agentCommand", message);
            }
            self.check_options(index, task);
        }
    }

    fn check_id(&mut self, index: usize, id: &'p str) {
        if is_blank(id) {
            return self.report(index, "id", "the id is empty");
        }
        match self.ids.entry(id) {
            Entry::Vacant(free) => drop(free.insert(index as u32)),
            Entry::Occupied(first) => {
                let first = *first.get() as usize;
                let message = format!(
                    "duplicate id {}; {} has it too",
                    quoted(id),
                    self.path(first)
                );
                self.report(index, "id", message);
            }
        }
    }

    fn check_options(&mut self, index: usize, task: &Task) {
        for (field, entries) in [("verify", &task.verify), ("writes", &task.writes)] {
            for (place, _) in entries.iter().enumerate().filter(|(_, it)| is_blank(it)) {
                self.report(index, &format!("{field}[{place}]"), "it is empty");
            }
        }
        if task.timeout_ms == Some(0) {
            let message = "a limit of 0 cannot be met; leave it out for no limit";
            self.report(index, "timeoutMs", message);
        }
    }

    fn resolve_dependencies(&mut self) -> Links {
        let mut declared = Links::with_capacity(self.places.len());
        let mut last_needed_by = vec![usize::MAX; self.places.len()];
        let mut needs = Vec::new();
        for (index, task) in self.plan.tasks().enumerate() {
            for (place, id) in task.dependencies.iter().enumerate() {
                let Some(&need) = self.ids.get(id.as_str()) else {
                    let hint = self
                        .nearest(id, index)
                        .map(|id| format!("; did you mean {}?", quoted(id)));
                    let message = format!(
                        "unknown dependency {}{}",
                        quoted(id),
                        hint.unwrap_or_default()
                    );
                    self.report(index, &format!("dependencies[{place}]"), message);
                    continue;
                };
                if std::mem::replace(&mut last_needed_by[need as usize], index) != index {
                    needs.push(need);
                }
            }
            declared.push(needs.drain(..));
        }
        declared
    }

    fn nearest(&mut self, wanted: &str, asker: usize) -> Option<&'p str> {
        let mut best: Option<(usize, &str)> = None;
        for index in (0..self.places.len()).filter(|&index| index != asker) {
            let id = self.task(index).id.as_str();
            let effort = (id.len() + 4).saturating_mul(wanted.len() + 4);
            self.effort_left = self.effort_left.saturating_sub(effort);
            if self.effort_left == 0 {
                return None;
            }
            let distance = strsim::osa_distance(wanted, id);
            if !is_blank(id) && best.is_none_or(|(least, _)| distance < least) {
                best = Some((distance, id));
            }
        }
        best.map(|(_, id)| id)
    }

    fn report_cycle(&mut self, cycle: &[Wait]) {
        let is_task = |wait: &Wait| matches!(wait, Wait::Task(_));
        let start = cycle.iter().position(is_task).unwrap_or(0);
        let Wait::Task(first) = cycle[start] else {
            return;
        };
        let around = cycle[start..].iter().chain(&cycle[..start]);
        let mut steps: Vec<_> = around
            .take(LONGEST_CYCLE_SHOWN)
            .map(|&it| self.name(it))
            .collect();
        if cycle.len() > steps.len() {
            steps.push(format!("({} more)", cycle.len() - steps.len()));
        }
        steps.push(self.name(cycle[start]));
        let next = cycle.iter().cycle().skip(1);
        let declared = cycle.iter().zip(next).all(|pair| match pair {
            (&Wait::Task(from), &Wait::Task(to)) => {
                self.task(from).dependencies.contains(&self.task(to).id)
            }
            _ => false,
        });
        let fix = match declared {
            true => "remove one of these dependencies",
            false => {
                "some of these waits come from the plan's `order` or a sequential stage: change that, or move a task"
            }
        };
        let message = format!("dependency cycle: {}; {fix}", steps.join(" -> "));
        self.report(first, "dependencies", message);
    }

    fn name(&self, wait: Wait) -> String {
        match wait {
            Wait::Task(task) => shortened(&self.task(task).id),
            Wait::Stages(stage) => {
                format!("(stage {})", shortened(&self.plan.stages[stage].stage_id))
            }
        }
    }
}

fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}

/// Text from a plan, fit for one line of a message.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", shortened(text))
}

fn shortened(text: &str) -> String {
    let mut short = String::new();
    for (count, character) in text.chars().enumerate() {
        match character {
            _ if count == LONGEST_QUOTE => return short + "…",
            '\'' | '"' | '\\' => short.push(character),
            _ => short.extend(character.escape_debug()),
        }
    }
    short
}
