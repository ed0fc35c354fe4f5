//! Layer 5: what a run can really check, and where it should stop to ask.

use std::collections::HashSet;

use super::english::files::{file_name, names_folder, products, required_commands};
use super::english::reference::pronoun;
use super::english::token::{Token, mentions, tokenize, word_at};
use super::english::verbs::{object, plain};
use super::english::words::Words;
use super::workflow::Ids;
use super::{IntentKind, Intents, Roster, Step};
use crate::{Direction, Task};

/// `is_alone` says that the whole plan is one task.
pub(super) fn add(steps: &mut Vec<Step>, found: &Intents, roster: &Roster, is_alone: bool) {
    expect_files(steps, found, roster);

    for step in steps.iter_mut() {
        let Some(intent) = step.intent.and_then(|it| found.intents.get(it)) else {
            continue;
        };
        let tokens = tokenize(&step.action);
        if !step.task.is_shell() && !intent.is_conditional() && !intent.is_implied {
            step.task.verify.extend(required_commands(&tokens));
        }
        // The approval of a plan of one task is already the approval of that task.
        step.task.checkpoint |= !is_alone && is_risky(step.kind, &tokens);
    }
    let details = found.intents.iter().flat_map(|intent| &intent.details);
    for text in details.chain(&found.constraints) {
        for command in required_commands(&tokenize(text)) {
            require_at_end(steps, command);
        }
    }
}

/// Lists a file only where its existence proves something, and a right run cannot lack it.
fn expect_files(steps: &mut [Step], found: &Intents, roster: &Roster) {
    const TAKING: Words = Words("delete remove erase discard rename move clean purge wipe drop");
    let in_folder = names_folder(&tokenize(&found.request));
    let mut doomed = HashSet::new();
    let mut latest: Vec<String> = Vec::new();
    for step in steps.iter() {
        let tokens = tokenize(&step.action);
        let made: Vec<_> = products(&tokens).into_iter().map(|it| it.path).collect();
        let takes = plain(word_at(&tokens, 0)).is_some_and(|it| TAKING.has(&it))
            || tokens
                .windows(2)
                .any(|it| it[0].is(Words("and then")) && it[1].is(TAKING));
        if takes {
            let named = tokens.iter().filter_map(file_name).map(str::to_owned);
            doomed
                .extend(named.filter(|it| !made.contains(it) || !TAKING.has(word_at(&tokens, 0))));
            if pronoun(&tokens).is_some() || mentions(&tokens, Words("file files")) {
                doomed.extend(latest.drain(..));
            }
        }
        latest.extend(made);
    }
    let mut seen = HashSet::new();
    for step in steps {
        let Some(intent) = step.intent.and_then(|it| found.intents.get(it)) else {
            continue;
        };
        for product in products(&tokenize(&step.action)) {
            let path = product.path;
            let is_outside = path.starts_with('/') || path.split('/').any(|it| it == "..");
            // A name that a model made up is no promise of the user's.
            let is_sure = found.request.contains(&path)
                && !intent.is_conditional()
                && !is_outside
                && (path.contains('/') || !in_folder);
            let is_new = is_sure
                && roster
                    .has_file(&path)
                    .map_or(product.is_new, |exists| !exists);
            if is_new && !doomed.contains(&path) && seen.insert(path.clone()) {
                step.task.expected_outputs.push(path);
            }
        }
    }
}

/// Makes the plan end in `command`: as the last task's own check, so that its agent can mend a
/// failure, or as a task of its own where there is no one last task.
fn require_at_end(steps: &mut Vec<Step>, command: String) {
    let is_work = |step: &&Step| step.kind != IntentKind::Deliver;
    let awaited: HashSet<_> = steps
        .iter()
        .filter(is_work)
        .flat_map(|it| it.task.dependencies.clone())
        .collect();
    let last: Vec<usize> = (0..steps.len())
        .filter(|&it| is_work(&&steps[it]) && !awaited.contains(&steps[it].task.id))
        .collect();
    if let [only] = last[..] {
        if !steps[only].task.verify.contains(&command) {
            steps[only].task.verify.push(command);
        }
        return;
    }
    let id = Ids::beside(steps.iter().map(|it| &it.task)).next(&command);
    let mut task = Task::shell(id, &command).with_description("Final check");
    task.dependencies = last.iter().map(|&it| steps[it].task.id.clone()).collect();
    // Nothing is handed over before the check, unless checked work itself follows a handover.
    let is_delivery = |step: &Step| step.kind == IntentKind::Deliver;
    if !steps
        .iter()
        .any(|it| is_delivery(it) && awaited.contains(&it.task.id))
    {
        for delivery in steps.iter_mut().filter(|it| is_delivery(it)) {
            delivery.task.dependencies.push(task.id.clone());
        }
    }
    steps.push(Step {
        task,
        direction: Direction::West,
        intent: None,
        kind: IntentKind::Verify,
        action: command,
    });
}

/// Whether the work reaches outside the project, or cannot be taken back.
fn is_risky(kind: IntentKind, tokens: &[Token<'_>]) -> bool {
    const DATA: Words = Words(
        "file files folder folders directory directories table tables database databases db column \
         branch branches data records rows backups bucket account accounts logs history keys secrets",
    );
    const CODE: Words = Words(
        "import imports code function functions method variable comment comments line lines test tests",
    );
    const IN_COMMANDS: Words =
        Words("rm push publish deploy drop delete destroy reset --force apply");
    let verb = plain(word_at(tokens, 0)).unwrap_or_default();
    let object = object(tokens);
    let on_data = object
        .last()
        .is_some_and(|head| head.is(DATA) || file_name(head).is_some());
    let mut commands = tokens.iter().filter_map(Token::code);
    match kind {
        IntentKind::Deliver => !Words("commit tag").has(&verb),
        IntentKind::Remove => !mentions(object, CODE),
        _ if kind.only_looks() || matches!(kind, IntentKind::Document | IntentKind::Test) => false,
        IntentKind::Run
            if Words("restart reboot rotate reset rebase squash kill shut roll flush")
                .has(&verb) =>
        {
            true
        }
        IntentKind::Run if commands.any(|code| code.split(' ').any(|it| IN_COMMANDS.has(it))) => {
            true
        }
        _ => {
            (on_data && Words("remove drop migrate restore").has(&verb))
                || mentions(tokens, Words("production prod"))
                || (Words("run apply").has(&verb)
                    && mentions(object, Words("migration migrations")))
        }
    }
}
