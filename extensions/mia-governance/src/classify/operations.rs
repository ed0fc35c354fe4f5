//! Orders that change a running system without calling it production.

use super::clause::Clause;
use super::lexicon::*;
use super::risk::risk;
use super::words::Word;
use crate::Classification;

/// What is released, and to whom.
const RELEASED: &str = "version release package crate npm pypi crates.io customers users everyone \
    live deployment deploy migration";

pub(super) fn of(clause: &Clause<'_>) -> Option<Classification> {
    if clause.has(NOT_LIVE) && !clause.has(PRODUCTION) {
        return None;
    }
    let (verb, rest) = clause.words.split_first()?;
    (release(clause).or_else(|| outage(clause, verb, rest)))
        .or_else(|| going_live(verb, rest))
        .or_else(|| subcommand(verb, rest))
        .or_else(|| traffic(clause, verb))
}

fn release(clause: &Clause<'_>) -> Option<Classification> {
    let verb = clause.verb().filter(|it| it.is(SHIPS))?;
    let is_release = |it: &Word| {
        it.is_one_of(RELEASED)
            || it
                .text
                .trim_start_matches('v')
                .starts_with(char::is_numeric)
            || (it.is(WHOLE) && verb.text != "launch")
    };
    // Events are published and memory is released, too.
    let is_outward = verb.text.contains("deploy")
        || verb.is_one_of("ship hotfix")
        || clause.has(SYSTEM)
        || ["go live", "roll out"].contains(&verb.text.as_str())
        || clause.words[1..].iter().any(is_release);
    let words = [verb].into_iter().chain(clause.find(PRODUCTION));
    (clause.has(PRODUCTION) || (is_outward && !clause.has(SURFACE)))
        .then(|| risk("it changes production", words))
}

/// "Take the site offline", "reboot the replica".
fn outage(clause: &Clause<'_>, verb: &Word, rest: &[Word]) -> Option<Classification> {
    let stops = verb.text.ends_with(" down")
        || verb.text == "shut off"
        || verb.text.ends_with(" over")
        || verb.is_one_of("retire drain uninstall reboot")
        || verb.text == "ssh into"
        || (verb.is_one_of("take bring") && clause.named("offline").is_some());
    // "Shut down the server when a signal arrives" describes code.
    let is_code = clause.has(CONDITION | CODE | SURFACE | INTERFACE)
        || clause.named("gracefully cleanly").is_some();
    if is_code || !(verb.is(OPERATES) || stops) {
        return None;
    }
    let is_system = |it: &&Word| it.is(SYSTEM) || (stops && it.is(SERVICE));
    let system = rest.iter().take(6).find(is_system);
    let is_switch = ["fail over", "cut over"].contains(&verb.text.as_str());
    (system.is_some() || is_switch).then(|| {
        risk(
            "it disturbs a running system",
            [verb].into_iter().chain(system),
        )
    })
}

/// `kubectl scale …`.
fn subcommand(program: &Word, arguments: &[Word]) -> Option<Classification> {
    let verb = arguments.first().filter(|it| it.is(OPERATES))?;
    let is_remote = program.is(PROGRAM) && !program.is_one_of("docker podman");
    is_remote.then(|| risk("it disturbs a running system", [program, verb]))
}

/// "The live search cluster".
pub(super) fn live_system(clause: &Clause<'_>) -> Option<Classification> {
    let is_live = |it: &&[Word]| {
        it[0].text == "live"
            && !it[1].is_one_of("reload preview")
            && !it[1].is(PREPOSITION)
            && it[2].is(SYSTEM | SERVICE | STORAGE)
    };
    let name = clause.words.windows(3).find(is_live)?;
    Some(risk("it changes production", [&name[0], &name[2]]))
}

/// "Push this live".
fn going_live(verb: &Word, rest: &[Word]) -> Option<Classification> {
    let at = rest.iter().position(|it| it.text == "live")?;
    let is_last = rest
        .get(at + 1)
        .is_none_or(|it| it.is(FILLER | PREPOSITION));
    let is_sent = verb.is_one_of("push put take send get set flip")
        || (verb.text == "make" && at == 1 && rest[0].is(PRONOUN));
    (is_last && is_sent).then(|| risk("it changes production", [verb, &rest[at]]))
}

/// "Point the domain at the new host", "send all traffic to the canary".
fn traffic(clause: &Clause<'_>, verb: &Word) -> Option<Classification> {
    let redirects =
        verb.is_one_of("point repoint route reroute send shift switch move transfer redirect");
    let routed = |it: &&Word| it.is_one_of("domain traffic");
    let changes_host =
        verb.text == "move" && clause.named("host hosting provider region").is_some();
    let is_moved = |it: &&Word| routed(it) || (changes_host && it.is(SERVICE));
    let object = clause.objects(0).first()?.last().filter(is_moved)?;
    redirects.then(|| risk("it changes production", [verb, object]))
}
