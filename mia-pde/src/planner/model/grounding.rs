//! Ties a model's steps to the user's own words.
//!
//! A model paraphrases, drops file names and invents steps. So a step only stands for the intent
//! that it resembles, and replaces it only where the intent is too large or the rules cannot read it.

use mia_errors::Result;

use super::answer::{Steps, unusable};
use crate::Task;
use crate::planner::draft::Draft;
use crate::planner::english::connective::Joint;
use crate::planner::english::parts::parts;
use crate::planner::english::token::{mentions, tokenize};
use crate::planner::english::verbs::object;
use crate::planner::english::words::{Bag, SUBORDINATORS, Words};
use crate::planner::reader::read_actions;
use crate::planner::template::is_exact;
use crate::planner::workflow::Builder;
use crate::planner::{Dependencies, Intent, IntentKind, Intents, Reason, RulePlanner, safeguards};
use crate::render::cut;

/// The most steps into which a model may split one intent.
const MOST_PARTS: usize = 8;

/// Whether the model's steps may take the place of an intent.
fn is_open(intent: &Intent) -> bool {
    const LARGE: Words = Words(
        "app application service system api site website platform pipeline backend frontend game server",
    );
    let tokens = tokenize(&intent.text);
    let is_long = tokens.len() >= 12 && !mentions(&tokens, SUBORDINATORS);
    let is_large = intent.kind == IntentKind::Create
        && object(&tokens).last().is_some_and(|head| head.is(LARGE));
    let is_unread = intent.kind == IntentKind::Other && tokens.len() > 5;
    parts(&intent.text).is_none()
        && (is_unread || ((is_long || is_large) && !is_exact(&intent.text)))
}

/// A limit for the schema, which stops a small model from listing steps for ever.
pub(super) fn most_steps(found: &Intents) -> usize {
    let room = |intent: &Intent| match parts(&intent.text) {
        Some(parts) => parts.texts.len(),
        None if is_open(intent) => MOST_PARTS,
        None => 1,
    };
    found
        .intents
        .iter()
        .map(room)
        .sum::<usize>()
        .saturating_add(1)
        .min(1000)
}

/// For each step, the intent that it serves. One that restates a constraint, or repeats an earlier
/// step, serves none.
fn owners(found: &Intents, steps: &Steps) -> Vec<Option<usize>> {
    let texts = found
        .intents
        .iter()
        .map(|it| &it.text)
        .chain(&found.constraints);
    let known: Vec<Bag> = texts.map(|text| Bag::of_text(text)).collect();
    let open: Vec<bool> = found.intents.iter().map(is_open).collect();
    let mut current = open.iter().position(|&it| it);
    let mut seen: Vec<Bag> = Vec::new();
    let owners = steps.steps.iter().map(|step| {
        let words = Bag::of_text(&step.text);
        let owner = words
            .closest(&known)
            .or(current)
            .filter(|&it| it < open.len());
        current = owner.filter(|&it| open[it]).or(current);
        let is_repeat = seen.contains(&words);
        seen.push(words);
        owner.filter(|_| !is_repeat)
    });
    owners.collect()
}

pub(super) fn check(found: &Intents, steps: &Steps) -> Result<()> {
    match owners(found, steps).iter().any(Option::is_some) {
        true => Ok(()),
        false => Err(unusable(
            "steps",
            "none of them is in the request; use the request's own words",
        )),
    }
}

/// The intents with the model's parts in them, and the order that the rules and the model give
/// together. An intent that the model forgot stays as it is.
pub(super) fn merge(found: &Intents, steps: &Steps) -> (Intents, Dependencies) {
    let owners = owners(found, steps);
    let mut merged = Intents {
        intents: Vec::new(),
        ..found.clone()
    };
    let mut places = vec![None; owners.len()];
    let mut ranges = Vec::new();
    for (index, intent) in found.intents.iter().enumerate() {
        let own: Vec<usize> = (0..owners.len())
            .filter(|&step| owners[step] == Some(index))
            .collect();
        let start = merged.intents.len();
        let is_split = is_open(intent) && (2..=MOST_PARTS).contains(&own.len());
        for &step in &own {
            places[step] = Some(merged.intents.len());
            merged
                .intents
                .extend(is_split.then(|| part_of(intent, &steps.steps[step].text)));
        }
        merged.intents.extend((!is_split).then(|| intent.clone()));
        ranges.push(start..merged.intents.len());
    }

    let mut order = Dependencies::among(merged.intents.len());
    for link in Dependencies::between(&found.intents).links() {
        for intent in ranges[link.intent].clone() {
            for needs in ranges[link.needs].clone() {
                order.add(intent, needs, link.reason);
            }
        }
    }
    for (step, needs) in steps.waits() {
        let is_free =
            |(a, b): (usize, usize)| a != b && are_said_apart(&found.intents[a], &found.intents[b]);
        if let (Some(later), Some(earlier)) = (places[step], places[needs])
            && !owners[step].zip(owners[needs]).is_some_and(is_free)
        {
            order.add(later, earlier, Reason::Judged);
        }
    }
    // A small model leaves every `needs` empty. The parts of one job then keep their written order.
    for parts in ranges {
        let is_ordered = order
            .links()
            .iter()
            .any(|it| parts.contains(&it.intent) && parts.contains(&it.needs));
        for part in parts.skip(1).filter(|_| !is_ordered) {
            order.add(part, part - 1, Reason::Customary);
        }
    }
    (merged, order)
}

fn part_of(whole: &Intent, step: &str) -> Intent {
    let mut part = Intent::new(cut(step.trim(), 1000));
    (part.source, part.is_implied, part.lead) = (whole.source.clone(), true, whole.lead.clone());
    part.details
        .push(format!("Do only that. It is one part of: {}", whole.text));
    part.details.extend(whole.details.iter().cloned());
    part
}

/// Whether the user said that two intents are independent, which outweighs a model's guess.
fn are_said_apart(a: &Intent, b: &Intent) -> bool {
    let later = if a.source.start > b.source.start {
        a
    } else {
        b
    };
    let are_bullets =
        a.place.list.is_some() && a.place.list == b.place.list && a.place.block != b.place.block;
    are_bullets || matches!(later.place.joint, Joint::Also | Joint::Apart)
}

pub(super) fn name(task: &Task) -> &str {
    if task.description.trim().is_empty() {
        &task.prompt
    } else {
        &task.description
    }
}

/// The plan as the model wrote it again. A step in the words of an old task is that task, with its
/// prompt, checks and checkpoint.
pub(super) fn revised(
    mut draft: Draft,
    steps: &Steps,
    feedback: &str,
    rules: &RulePlanner,
) -> Result<Draft> {
    let ids = draft.ids();
    let mut old = std::mem::take(&mut draft.tasks);
    let mut take = |text: &str| {
        let words = Bag::of_text(text);
        let at = old
            .iter()
            .position(|(_, task)| Bag::of_text(&cut(name(task), 300)) == words)?;
        Some(old.remove(at))
    };
    let kept: Vec<_> = steps.steps.iter().map(|step| take(&step.text)).collect();

    let mut added = Intents {
        request: feedback.to_owned(),
        ..Intents::default()
    };
    for (step, _) in steps
        .steps
        .iter()
        .zip(&kept)
        .filter(|(_, kept)| kept.is_none())
    {
        let mut intent = Intent::new(cut(step.text.trim(), 1000));
        let bags: Vec<_> = old
            .iter()
            .map(|(_, task)| Bag::of_text(name(task)))
            .collect();
        let replaced = Bag::of_text(&step.text)
            .closest(&bags)
            .map(|at| &old[at].1.prompt);
        intent
            .details
            .extend(replaced.map(|prompt| format!("It replaces this task: {prompt}")));
        intent.details.push(format!(
            "The user asked for this change of plan: {feedback}"
        ));
        added.intents.push(intent);
    }
    let plain = rules.clone().without_templates().with_max_depth(0);
    let mut new = Builder::new(&plain, ids)
        .build(&added, &Dependencies::default(), &[])
        .steps;
    safeguards::add(&mut new, &added, &rules.roster, false);

    let mut new = new.into_iter().map(|step| (step.direction, step.task));
    draft.tasks = kept
        .into_iter()
        .filter_map(|kept| kept.or_else(|| new.next()))
        .collect();
    draft
        .tasks
        .iter_mut()
        .for_each(|(_, task)| task.dependencies.clear());
    for (step, needs) in steps.waits() {
        let id = draft.tasks[needs].1.id.clone();
        draft.tasks[step].1.dependencies.push(id);
    }
    draft.tasks.extend(new);
    draft
        .frame
        .constraints
        .extend(read_actions(feedback)?.constraints);
    Ok(draft)
}
