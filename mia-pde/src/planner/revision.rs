//! Applying the host's feedback to a plan, by rules.

use mia_errors::Result;

use super::draft::Draft;
use super::english::connective::starts_with;
use super::english::token::{mentions, tokenize, word_at};
use super::english::words::{Bag, Words};
use super::reader::read_actions;
use super::workflow::Builder;
use super::{Dependencies, Feedback, IntentKind, RulePlanner, safeguards};

/// Words about the plan, rather than about the work.
const ABOUT_PLAN: Words =
    Words("skip drop remove omit forget cancel need bother leave task step part plan run");

/// Feedback can drop tasks ("skip the docs"), order them ("test before you deploy") and add them.
/// What does none of these becomes a constraint, so that every agent hears of it.
pub(super) fn revise(planner: &RulePlanner, feedback: &Feedback) -> Result<Draft> {
    let mut draft = Draft::of(&feedback.plan)?;
    let mut found = read_actions(&feedback.text)?;
    if found.intents.is_empty() && found.constraints.is_empty() && !feedback.text.trim().is_empty()
    {
        found.constraints.push(feedback.text.trim().to_owned());
    }
    for constraint in &found.constraints {
        if is_refusal(constraint) {
            drop_named(&mut draft, constraint);
        }
    }
    draft
        .frame
        .constraints
        .extend(found.constraints.iter().cloned());
    found
        .intents
        .retain(|intent| !(is_dismissal(&intent.text) && drop_named(&mut draft, &intent.text)));
    found
        .intents
        .retain(|it| !it.place.is_presumed || named(&draft, &it.text, true).is_some());

    let order = Dependencies::between(&found.intents);
    let without_templates = planner.clone().without_templates();
    let mut steps = Builder::new(&without_templates, draft.ids())
        .build(&found, &order, &[])
        .steps;
    safeguards::add(&mut steps, &found, &planner.roster, false);
    let existing: Vec<_> = steps
        .iter()
        .map(|step| named(&draft, &step.action, true))
        .collect();
    let id_of = |id: &String| {
        let at = steps.iter().position(|step| step.task.id == *id);
        at.and_then(|at| existing[at].clone())
            .unwrap_or_else(|| id.clone())
    };
    let earlier_work: Vec<_> = draft
        .tasks
        .iter()
        .filter(|it| it.0 <= crate::Direction::South)
        .map(|it| it.1.id.clone())
        .collect();
    for (step, existing) in steps.iter().zip(&existing) {
        let mut task = step.task.clone();
        task.dependencies = if step.kind.follows_up() {
            earlier_work.clone()
        } else {
            Vec::new()
        };
        match draft
            .tasks
            .iter_mut()
            .find(|it| Some(&it.1.id) == existing.as_ref())
        {
            Some((_, old)) if !old.is_shell() => old
                .prompt
                .push_str(&format!("\nThe user adds: {}", step.action)),
            Some(_) => {}
            None => draft.tasks.push((step.direction, task)),
        }
    }
    for step in &steps {
        for need in &step.task.dependencies {
            draft.put_after(&id_of(&step.task.id), &id_of(need));
        }
    }
    Ok(draft)
}

/// "don't deploy" turns a task down. "don't deploy on Fridays" and "don't touch X" only limit one.
fn is_refusal(constraint: &str) -> bool {
    let tokens = tokenize(constraint);
    let opens = ["don't", "do not", "no", "leave out", "there's no need"]
        .iter()
        .any(|it| starts_with(&tokens, it).is_some());
    opens && !mentions(&tokens, Words("until before unless if touch break"))
}

fn is_dismissal(action: &str) -> bool {
    let tokens = tokenize(action);
    let verb = word_at(&tokens, 0);
    Words("skip omit forget cancel drop").has(verb)
        || (Words("remove delete").has(verb) && mentions(&tokens, Words("task step")))
}

fn drop_named(draft: &mut Draft, words: &str) -> bool {
    let id = named(draft, words, false);
    id.inspect(|id| draft.remove(id)).is_some()
}

/// The one task that holds all the meaningful words of `words` or, if `may_add`, whose own words
/// are all among them.
fn named(draft: &Draft, words: &str, may_add: bool) -> Option<String> {
    let spoken = Bag::of_text(
        &words
            .replace("docs", "document")
            .replace("documentation", "document"),
    );
    let wanted = spoken.without(ABOUT_PLAN);
    let kind = super::Intent::new(words).kind;
    let fitting = draft.tasks.iter().filter_map(|(_, task)| {
        let own = Bag::of_text(
            &task
                .description
                .replace("docs", "document")
                .replace("documentation", "document"),
        );
        let shared = own.shared(&wanted);
        let is_alike = !may_add
            || kind == IntentKind::Other
            || kind == super::Intent::new(&*task.description).kind;
        let fits = shared > 0
            && is_alike
            && (shared == wanted.len() || (may_add && shared == own.len() && shared > 1));
        let is_by_id = words
            .split([' ', '`'])
            .any(|word| word == task.id && word.contains('-'));
        (fits || is_by_id).then_some((!is_by_id, own.len(), &task.id))
    });
    fitting.min().map(|(.., id)| id.clone())
}
