//! Layer 4: intents become tasks, each with an agent.

use std::collections::HashSet;

use super::english::files::sole_command;
use super::english::parts::parts;
use super::english::reference::pronoun;
use super::english::token::tokenize;
use super::english::verbs::classify;
use super::english::words::{Bag, is_function_word};
use super::intent::{capitalised, imperative};
use super::roster::Need;
use super::template::Implied;
use super::{Dependencies, Intent, IntentKind, Intents, Reason, RulePlanner, Template};
use crate::render::cut;
use crate::{Direction, Task};

/// The tasks of a plan, before their checks, checkpoints and stages.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Workflow {
    /// The name of the template that added steps.
    pub template: Option<String>,
    /// The steps.
    pub steps: Vec<Step>,
}

/// A task, and where it came from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Step {
    /// The task.
    pub task: Task,
    /// Its direction.
    pub direction: Direction,
    /// The index of the intent that it serves. A template's steps have none.
    pub intent: Option<usize>,
    pub(super) kind: IntentKind,
    /// The words that checks and checkpoints are read from.
    pub(super) action: String,
}

/// Hands out readable ids, each once.
#[derive(Default)]
pub(super) struct Ids(HashSet<String>);

impl Ids {
    pub(super) fn beside<'t>(tasks: impl Iterator<Item = &'t Task>) -> Self {
        Self(tasks.map(|task| task.id.clone()).collect())
    }

    pub(super) fn next(&mut self, text: &str) -> String {
        let base = slug(text);
        let mut id = base.clone();
        let mut number = 1;
        while !self.0.insert(id.clone()) {
            number = if number < 9 {
                number + 1
            } else {
                number.max(self.0.len()) + 1
            };
            id = format!("{base}-{number}");
        }
        id
    }
}

pub(super) fn slug(text: &str) -> String {
    let lower = cut(text, 200).to_lowercase();
    let words = lower.split(|c: char| !c.is_ascii_alphanumeric());
    let words = words.filter(|word| (1..=16).contains(&word.len()) && !is_function_word(word));
    let slug = words.take(3).collect::<Vec<_>>().join("-");
    if slug.is_empty() {
        "task".to_owned()
    } else {
        slug
    }
}

pub(super) struct Builder<'p> {
    planner: &'p RulePlanner,
    ids: Ids,
    steps: Vec<Step>,
    /// Whether these steps are all of the plan, and not additions to one.
    is_whole: bool,
}

impl<'p> Builder<'p> {
    pub(super) fn new(planner: &'p RulePlanner, ids: Ids) -> Self {
        Self {
            planner,
            is_whole: ids.0.is_empty(),
            ids,
            steps: Vec::new(),
        }
    }

    pub(super) fn build(
        mut self,
        found: &Intents,
        order: &Dependencies,
        directions: &[Direction],
    ) -> Workflow {
        let ends: Vec<Ends> = (found.intents.iter().enumerate())
            .map(|(index, intent)| self.expand(index, intent, &intent.text, self.planner.max_depth))
            .collect();
        for (index, own) in ends.iter().enumerate() {
            for needs in order
                .direct(index)
                .into_iter()
                .filter_map(|it| ends.get(it))
            {
                self.link(&own.first, &needs.last);
            }
        }
        let is_alone = self.steps.len() == 1;
        for step in &mut self.steps {
            let Some(index) = step.intent else { continue };
            let intent = &found.intents[index];
            if step.kind == intent.kind {
                step.direction = directions.get(index).copied().unwrap_or(step.direction);
            }
            if !step.task.is_shell() && is_alone && self.is_whole {
                step.task.prompt = found.request.trim().to_owned();
            } else if !step.task.is_shell() {
                step.task.prompt.push_str(&antecedent(found, order, index));
            }
        }
        let template = (!is_alone).then(|| self.apply_template(&found.intents, order, &ends));
        Workflow {
            template: template.flatten(),
            steps: self.steps,
        }
    }

    /// Makes the steps of one action, taking it apart while it is several and `depth` lasts.
    fn expand(&mut self, index: usize, intent: &Intent, action: &str, depth: u32) -> Ends {
        let Some(parts) = parts(action).filter(|_| depth > 0) else {
            let step = self.step(index, intent, action);
            self.steps.push(step);
            let only = vec![self.steps.len() - 1];
            return Ends {
                first: only.clone(),
                last: only,
            };
        };
        let mut whole = Ends::default();
        for text in &parts.texts {
            let part = self.expand(index, intent, text, depth - 1);
            if parts.are_ordered && !whole.first.is_empty() {
                self.link(&part.first, &whole.last);
                whole.last = part.last;
            } else {
                whole.first.extend(part.first);
                whole.last.extend(part.last);
            }
        }
        whole
    }

    fn step(&mut self, index: usize, intent: &Intent, action: &str) -> Step {
        let tokens = tokenize(action);
        let kind = match classify(&tokens) {
            kind if action != intent.text && kind != IntentKind::Other => kind,
            _ => intent.kind,
        };
        let with_lead = |action: String| match &intent.lead {
            Some(lead) => format!("{}: {action}", capitalised(lead)),
            None => action,
        };
        let mut description = with_lead(capitalised(action));
        if let Some(subject) = &intent.place.subject {
            description = format!("{description} ({subject})");
        }
        let id = self.ids.next(&imperative(action));
        let task =
            match sole_command(&tokens).filter(|_| intent.lead.is_none() && !intent.is_implied) {
                Some(command) => Task::shell(id, command),
                None => {
                    let lines = [with_lead(imperative(action))]
                        .into_iter()
                        .chain(intent.details.iter().cloned());
                    self.for_agent(id, lines.collect::<Vec<_>>().join("\n"), kind, action)
                }
            };
        let description = description.split_whitespace().collect::<Vec<_>>().join(" ");
        Step {
            task: task.with_description(cut(&description, 300)),
            direction: kind.direction(),
            intent: Some(index),
            kind,
            action: action.to_owned(),
        }
    }

    fn for_agent(&self, id: String, prompt: String, kind: IntentKind, action: &str) -> Task {
        let mut task = Task::new(id, prompt);
        task.agent_command = self
            .planner
            .roster
            .choose(&Need::of(kind, action))
            .map(str::to_owned);
        task
    }

    fn link(&mut self, later: &[usize], earlier: &[usize]) {
        let ids: Vec<_> = earlier
            .iter()
            .map(|&it| self.steps[it].task.id.clone())
            .collect();
        for &step in later {
            self.steps[step]
                .task
                .dependencies
                .extend(ids.iter().cloned());
        }
    }

    fn apply_template(
        &mut self,
        intents: &[Intent],
        order: &Dependencies,
        ends: &[Ends],
    ) -> Option<String> {
        let called_for = |template: &'p Template| {
            let served = (0..intents.len()).filter(|&it| template.applies_to(&intents[it]));
            (template, served.collect::<Vec<_>>())
        };
        let candidates = self.planner.templates.iter().map(called_for);
        let (template, served) =
            candidates.min_by_key(|(_, served)| std::cmp::Reverse(served.len()))?;
        let last_served = *served.last()?;
        let follows = |it: usize| served.iter().any(|&other| order.waits_for(it, other));
        let has_own = |implied: &&Implied| {
            let alike = |it: &Step| {
                it.direction == implied.kind.direction()
                    && it.kind.only_looks() == implied.kind.only_looks()
            };
            implied.kind.direction() != Direction::South && self.steps.iter().any(alike)
        };
        // Research that other work follows has its use already, and needs no conclusion.
        let is_used = intents[last_served].kind.only_looks() && (0..intents.len()).any(follows);
        let opening = template.opening.as_ref().filter(|it| !has_own(it));
        let closing = template
            .closing
            .as_ref()
            .filter(|it| !has_own(it) && !is_used);
        let work: Vec<_> = served
            .iter()
            .map(|&it| format!("\n- {}", cut(&intents[it].text, 300)))
            .collect();

        if let Some(implied) = opening {
            let step = self.implied(implied, &work.concat());
            let is_root = |&&it: &&usize| !served.iter().any(|&other| order.waits_for(it, other));
            for &index in served.iter().filter(is_root) {
                self.link(&ends[index].first, &[step]);
            }
        }
        if let Some(implied) = closing {
            let step = self.implied(implied, &work.concat());
            let is_delivery = |it: usize| {
                intents[it].kind == IntentKind::Deliver
                    && follows(it)
                    && !served.iter().any(|&other| order.waits_for(other, it))
            };
            let deliveries: Vec<_> = (0..intents.len())
                .filter(|&it| is_delivery(it) && !served.contains(&it))
                .collect();
            let is_checked = |it: usize| {
                let builds_on = follows(it) && intents[it].kind.direction() != Direction::North;
                (served.contains(&it) || builds_on)
                    && !deliveries.iter().any(|&other| order.waits_for(it, other))
            };
            let checked: Vec<_> = (0..intents.len()).filter(|&it| is_checked(it)).collect();
            for &index in checked
                .iter()
                .filter(|&&it| !checked.iter().any(|&other| order.waits_for(other, it)))
            {
                self.link(&[step], &ends[index].last);
            }
            for index in deliveries {
                self.link(&ends[index].first, &[step]);
            }
        }
        (opening.is_some() || closing.is_some()).then(|| template.name.clone())
    }

    fn implied(&mut self, implied: &Implied, work: &str) -> usize {
        let id = self.ids.next(&implied.description);
        let task = self.for_agent(
            id,
            format!("{}{work}", implied.prompt),
            implied.kind,
            &implied.description,
        );
        self.steps.push(Step {
            task: task.with_description(&implied.description),
            direction: implied.kind.direction(),
            intent: None,
            kind: implied.kind,
            action: implied.description.clone(),
        });
        self.steps.len() - 1
    }
}

/// The steps with which an intent begins and ends.
#[derive(Default)]
struct Ends {
    first: Vec<usize>,
    last: Vec<usize>,
}

/// A line that tells the agent what the pronoun in its task stands for.
fn antecedent(found: &Intents, order: &Dependencies, index: usize) -> String {
    let intent = &found.intents[index];
    let tokens = tokenize(&intent.text);
    let Some(word) = pronoun(&tokens).filter(|_| intent.place.subject.is_none()) else {
        return String::new();
    };
    let referred = |of: usize| {
        let mut links = order.links().iter();
        links
            .find(|it| it.intent == of && it.reason == Reason::RefersBack)
            .map(|it| it.needs)
    };
    // "Download X, unzip it and load it": go back to the step that names the thing.
    let chain = std::iter::successors(referred(index).or(index.checked_sub(1)), |&it| referred(it));
    let mut texts = chain
        .take(8)
        .filter_map(|it| found.intents.get(it))
        .map(|it| &it.text);
    let naming =
        texts.find(|text| pronoun(&tokenize(text)).is_none() && !Bag::of_text(text).is_empty());
    naming.map_or_else(String::new, |text| {
        format!(
            "\n(“{word}” refers to another task, which is not yours: {})",
            cut(text, 300)
        )
    })
}
