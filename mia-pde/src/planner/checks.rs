//! The three checks of a plan against its request.

use std::collections::HashMap;

use super::english::parts::parts;
use super::english::token::tokenize;
use super::english::verbs::classify;
use super::english::words::Bag;
use super::roster::Need;
use super::{Finding, IntentKind, Intents, PlanCheck, Roster};
use crate::render::cut;
use crate::{Plan, Task};

pub(super) fn check(plan: &Plan, found: &Intents, roster: &Roster) -> Vec<Finding> {
    let mut findings = completeness(plan, found);
    findings.extend(plan.tasks().filter_map(|task| solvability(task, roster)));
    findings.extend(redundancy(plan));
    findings
}

fn finding(check: PlanCheck, task: Option<&Task>, message: String) -> Finding {
    let task_id = task.map(|task| task.id.clone());
    Finding {
        check,
        task_id,
        message,
    }
}

/// An intent has a task if one holds at least two thirds of its words.
fn completeness(plan: &Plan, found: &Intents) -> Vec<Finding> {
    let words = |task: &Task| Bag::of_text(&format!("{}\n{}", task.description, task.prompt));
    let tasks: Vec<Bag> = plan.tasks().map(words).collect();
    let mut findings = Vec::new();
    for intent in &found.intents {
        if !is_covered(&intent.text, &tasks, 2) {
            let message = format!("no task does “{}”", cut(&intent.text, 80));
            findings.push(finding(PlanCheck::Completeness, None, message));
        }
    }
    findings
}

fn is_covered(action: &str, tasks: &[Bag], depth: u32) -> bool {
    if let Some(parts) = parts(action).filter(|_| depth > 0) {
        return parts
            .texts
            .iter()
            .all(|part| is_covered(part, tasks, depth - 1));
    }
    let wanted = Bag::of_text(action);
    tasks
        .iter()
        .any(|task| 3 * task.shared(&wanted) >= 2 * wanted.len())
}

fn solvability(task: &Task, roster: &Roster) -> Option<Finding> {
    let commands = task
        .verify
        .iter()
        .chain(task.is_shell().then_some(&task.prompt));
    let commands: Vec<_> = commands.map(|it| Need::to_run(it)).collect();
    let obstacle = roster.obstacle(None, &commands).or_else(|| {
        // Without a verb that we know, nothing can be said of what the task needs.
        let kind = classify(&tokenize(&task.description));
        let is_known = !task.is_shell() && kind != IntentKind::Other;
        roster
            .obstacle(task.command(), &Need::of(kind, &task.description))
            .filter(|_| is_known)
    })?;
    let message = format!("`{}` may fail: {obstacle}", task.id);
    Some(finding(PlanCheck::Solvability, Some(task), message))
}

/// The same words with the same dependencies are the same work. Tests run before and after a
/// change are not.
fn redundancy(plan: &Plan) -> Vec<Finding> {
    let mut seen = HashMap::new();
    let repeats = plan.tasks().filter_map(|task| {
        let first = *seen.entry(signature(task)).or_insert(&task.id);
        let message = format!("`{}` repeats `{first}`", task.id);
        (*first != task.id).then(|| finding(PlanCheck::NonRedundancy, Some(task), message))
    });
    repeats.collect()
}

pub(super) fn signature(task: &Task) -> (String, Vec<String>) {
    let mut dependencies = task.dependencies.clone();
    dependencies.sort();
    (
        task.prompt.trim().trim_end_matches('.').to_owned(),
        dependencies,
    )
}
