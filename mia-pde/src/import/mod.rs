//! Imports the decompositions that the `mcp-pde` server saves as `.pde/*.json`.
//!
//! Their actions have no ids, and name what they wait for in free text.

mod matching;

use std::collections::BTreeSet;

use mia_errors::{Issue, NamedError, Result, names, parse_or_error};
use serde::Deserialize;
use serde_json::Value;

use self::matching::{Match, Matcher};
use crate::planner::{PlanNotes, Question};
use crate::render::cut;
use crate::{Direction, Graph, Order, Plan, Stage, Task};

#[derive(Deserialize)]
struct Stored {
    result: Decomposition,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Decomposition {
    primary: Option<Primary>,
    action_stack: Vec<Action>,
    ambiguities: Option<Vec<Ambiguity>>,
    context: Option<Context>,
}

#[derive(Deserialize)]
struct Primary {
    action: Option<String>,
    target: Option<String>,
}

#[derive(Deserialize)]
struct Action {
    text: String,
    direction: Direction,
    dependency: Option<String>,
    completed: Option<bool>,
}

#[derive(Deserialize)]
struct Ambiguity {
    text: String,
    suggestion: Option<String>,
}

#[derive(Deserialize)]
struct Context {
    assumptions: Option<Vec<String>>,
}

/// Takes a saved decomposition, or its `result` alone.
pub(crate) fn from_mcp_pde(json: &Value) -> Result<Plan> {
    let source: Decomposition = match json.get("result") {
        Some(_) => parse_or_error::<Stored>(names::plan::INVALID, json)?.result,
        None => parse_or_error(names::plan::INVALID, json)?,
    };
    if source.action_stack.len() > Plan::MAX_TASKS {
        let message = format!("there are more than {} actions", Plan::MAX_TASKS);
        let issue = Issue::new("result.actionStack", message);
        return Err(NamedError::from_issues(names::plan::INVALID, &[issue]));
    }
    let field = |name| json.get(name).and_then(Value::as_str);
    let primary = source
        .primary
        .iter()
        .flat_map(|it| [&it.action, &it.target]);
    let intention = primary.flatten().cloned().collect::<Vec<_>>().join(" ");
    let intention = Some(&*intention)
        .filter(|it| !it.is_empty())
        .or(field("prompt"));
    let blank = Plan::new(
        field("id").unwrap_or("imported"),
        intention.unwrap_or_default(),
    );

    let matcher = Matcher::new(source.action_stack.iter().map(|action| &*action.text));
    let mut plan = build(blank.clone(), &source, &matcher, true);
    // Only a wait for a later action can close a cycle.
    if Graph::new(&plan).is_err() {
        plan = build(blank, &source, &matcher, false);
    }
    if let Some(prompt) = field("prompt") {
        plan.extra
            .insert("originalPrompt".to_owned(), prompt.into());
    }
    Ok(plan)
}

fn build(plan: Plan, source: &Decomposition, matcher: &Matcher, looks_ahead: bool) -> Plan {
    let mut notes = notes(source);
    let mut stages = Direction::ALL.map(|it| Stage::new(it.as_str().to_lowercase(), it));
    // The actions so far that none waits for. To wait for these is to wait for all so far.
    let mut loose_ends = BTreeSet::new();
    for (index, action) in source.action_stack.iter().enumerate() {
        let wanted = action.dependency.as_deref().unwrap_or_default().trim();
        let mut say = |what: &str| {
            let note = format!(
                "{} waits for “{}”, which {what}.",
                id(index),
                cut(wanted, 80)
            );
            notes.assumptions.push(note);
        };
        let needs = match matcher.find(wanted, index, looks_ahead) {
            Match::Clear(needs) => needs,
            Match::Several(needs) => {
                say("fits several actions: it waits for all of them");
                needs
            }
            Match::None => {
                say("no action clearly fits: it keeps its place in the written order");
                loose_ends.iter().copied().collect()
            }
        };
        for need in &needs {
            loose_ends.remove(need);
        }
        loose_ends.insert(index);
        let mut task = task(index, action);
        task.dependencies = needs.into_iter().map(id).collect();
        stages[action.direction as usize].tasks.push(task);
    }
    let mut plan = plan.with_order(Order::Dependencies);
    plan.stages = stages
        .into_iter()
        .filter(|it| !it.tasks.is_empty())
        .collect();
    notes.attach_to(&mut plan);
    plan
}

fn id(index: usize) -> String {
    format!("action-{}", index + 1)
}

/// A completed action keeps its place in the graph, as a command that does nothing.
fn task(index: usize, action: &Action) -> Task {
    if action.completed != Some(true) {
        return Task::new(id(index), &action.text).with_description(&action.text);
    }
    let description = format!("{} (already completed)", action.text);
    let mut task = Task::shell(id(index), "true").with_description(description);
    task.extra.insert("completed".to_owned(), true.into());
    task
}

fn notes(source: &Decomposition) -> PlanNotes {
    let mut notes = PlanNotes::by("import");
    let questions = source.ambiguities.iter().flatten().map(|it| {
        let text = format!("Unclear: {}.", it.text.trim_end_matches('.'));
        Question::new(
            text,
            it.suggestion.as_deref().unwrap_or("the agent decides."),
        )
    });
    notes.questions = questions.collect();
    let assumed = source
        .context
        .iter()
        .flat_map(|it| it.assumptions.iter().flatten());
    notes.assumptions = assumed.cloned().collect();
    notes
}
