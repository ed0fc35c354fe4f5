//! What all the views show, before any of them escapes it.

use std::borrow::Cow;

use crate::planner::PlanNotes;
use crate::{Graph, Plan, Stage, Task, Wait};

/// A plan with its graph, which an invalid plan lacks.
pub(super) struct View<'p> {
    pub(super) plan: &'p Plan,
    pub(super) graph: Option<Graph>,
}

/// A labelled line about a task or a plan.
pub(super) struct Fact<'p> {
    pub(super) label: &'static str,
    pub(super) text: Cow<'p, str>,
    pub(super) is_command: bool,
}

fn fact<'p>(label: &'static str, text: impl Into<Cow<'p, str>>) -> Fact<'p> {
    Fact {
        label,
        text: text.into(),
        is_command: false,
    }
}

impl<'p> View<'p> {
    pub(super) fn new(plan: &'p Plan) -> Self {
        let graph = Graph::new(plan).ok();
        Self { plan, graph }
    }

    /// Each stage, with the index of its first task.
    pub(super) fn stages(&self) -> impl Iterator<Item = (usize, &'p Stage)> {
        self.plan.stages.iter().scan(0, |next, stage| {
            let first = std::mem::replace(next, *next + stage.tasks.len());
            Some((first, stage))
        })
    }

    /// What an approver needs to know of a task. Commands are never cut.
    pub(super) fn task_facts(&self, index: usize, task: &'p Task) -> Vec<Fact<'p>> {
        let command = |label, text: &'p String| Fact {
            is_command: true,
            ..fact(label, text)
        };
        let lists = [
            ("after", self.waits(index, task)),
            ("yields", task.expected_outputs.join(", ")),
            ("writes", task.writes.join(", ")),
        ];
        let lists = lists.into_iter().filter(|(_, text)| !text.is_empty());
        (task
            .is_shell()
            .then(|| command("runs", &task.prompt))
            .into_iter())
        .chain(lists.map(|(label, text)| fact(label, text)))
        .chain(task.verify.iter().map(|text| command("verify", text)))
        .chain(
            task.checkpoint
                .then(|| fact("checkpoint", "asks for approval first")),
        )
        .collect()
    }

    fn waits(&self, index: usize, task: &Task) -> String {
        let Some(graph) = &self.graph else {
            return task.dependencies.join(", ");
        };
        let names = graph.waits_for(index).map(|wait| match wait {
            Wait::Task(other) => cut(&graph.task(self.plan, other).id, 60),
            Wait::Stages(0) => "stage 1".into(),
            Wait::Stages(last) => format!("stages 1 to {}", last + 1).into(),
        });
        names.collect::<Vec<_>>().join(", ")
    }

    /// The constraints, and what the planner has to say.
    pub(super) fn plan_facts(&self) -> Vec<Fact<'p>> {
        let notes = PlanNotes::of(self.plan);
        let fallback = notes.fallback.map(|error| {
            let cause = error.message();
            format!("the rules made this plan, as the model's answer was unusable: {cause}")
        });
        let questions = notes.questions.iter();
        let questions = questions.map(|it| format!("{} Assumed: {}", it.text, it.assumption));
        (self
            .plan
            .constraints
            .iter()
            .map(|text| fact("Constraint", text)))
        .chain(
            notes
                .assumptions
                .into_iter()
                .map(|text| fact("Assumed", text)),
        )
        .chain(questions.map(|text| fact("Question", text)))
        .chain(
            notes
                .findings
                .into_iter()
                .map(|it| fact("Warning", it.message)),
        )
        .chain(fallback.map(|text| fact("Fallback", text)))
        .collect()
    }
}

/// The line that stands for a task: its description, or else the start of its prompt.
pub(super) fn title(task: &Task) -> Cow<'_, str> {
    match task.description.trim() {
        "" if task.is_shell() => "".into(),
        "" => cut(task.prompt.trim().lines().next().unwrap_or_default(), 120),
        description => description.into(),
    }
}

pub(super) fn stage_description(stage: &Stage) -> &str {
    match stage.direction_description.trim() {
        "" => stage.direction.description(),
        description => description,
    }
}

pub(crate) fn cut(text: &str, most: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", text[..end].trim_end()).into(),
        None => text.into(),
    }
}

pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
