//! Pasted commands and calls that cannot be taken back.

use super::clause::Clause;
use super::lexicon::*;
use super::risk::{MOST_VERBS, is_ordered, risk};
use super::words::{Form, Gap, Word};
use crate::Classification;

pub(super) fn of(clause: &Clause<'_>) -> Option<Classification> {
    let named = (0..clause.words.len()).filter(|at| clause.words[*at].is(DANGEROUS));
    if let Some(at) = named.take(MOST_VERBS).find(|at| is_ordered(clause, *at)) {
        return Some(risk("it cannot be taken back", [&clause.words[at]]));
    }
    let is_prefix = |it: &&Word| it.is(RUNS) || it.is_one_of("sudo npx do");
    let line = &clause.words[clause.words.iter().take_while(is_prefix).count()..];
    let (program, arguments) = line.split_first()?;
    let word = (forced_push(clause).or_else(|| git(program, arguments)))
        .or_else(|| subcommand(program, arguments))
        .or_else(|| sweeping_call(program, arguments))
        .or_else(|| find_and_delete(clause))
        .or_else(|| sql_update(program, arguments))?;
    let program = Some(program).filter(|it| it.text != word.text);
    Some(risk(
        "it cannot be taken back",
        program.into_iter().chain([word]),
    ))
}

fn forced_push<'w>(clause: &Clause<'w>) -> Option<&'w Word> {
    let is_push = |it: &Word| it.is_one_of("push rebase amend");
    let follows_one =
        clause.words.first()?.text == "force" && clause.earlier.iter().take(4).any(is_push);
    if !follows_one && !clause.words.iter().take(4).any(|it| it.text == "push") {
        return None;
    }
    clause.named("force forcefully forcibly f")
}

fn git<'w>(program: &'w Word, arguments: &'w [Word]) -> Option<&'w Word> {
    match (program.text.as_str(), arguments) {
        // What follows is ".", which is no word.
        ("git checkout", []) => Some(program),
        ("git", [verb]) if verb.text == "restore" => Some(verb),
        // `git push origin :main`.
        ("git", [verb, _, branch]) if verb.text == "push" && branch.gap == Gap::Comma => Some(verb),
        ("git", [verb, rest @ ..]) if verb.text == "push" => rest.iter().find(|it| it.is(DELETES)),
        _ => None,
    }
}

/// `az group delete`.
fn subcommand<'w>(program: &Word, arguments: &'w [Word]) -> Option<&'w Word> {
    let is_local = program.is_one_of("docker podman");
    if !program.is(PROGRAM) || (is_local && !arguments.iter().any(|it| it.is(STORE))) {
        return None;
    }
    let destroys = |it: &&Word| {
        (it.tags | it.inner).any(WIPES | DELETES) || it.is_one_of("rb remove reset prune drain")
    };
    // "Docker drops the volume" is a report.
    let orders = |it: &&Word| matches!(it.form, Form::Base | Form::Name);
    arguments.iter().take(8).filter(orders).find(destroys)
}

/// `find . -name … -delete`, which the dot cuts in two.
fn find_and_delete<'w>(clause: &Clause<'w>) -> Option<&'w Word> {
    let follows_find = matches!(clause.earlier, [word] if word.text == "find");
    clause.named("delete rm").filter(|_| follows_find)
}

/// `User.destroy_all`.
fn sweeping_call<'w>(call: &'w Word, arguments: &[Word]) -> Option<&'w Word> {
    let is_sweeping = call.inner.any(EVERY | STORE) || call.text.ends_with("many");
    let destroys = call.form == Form::Name && call.inner.any(DELETES | WIPES) && is_sweeping;
    let is_bare = arguments
        .first()
        .is_none_or(|it| it.is_one_of("on against in"));
    (destroys && is_bare && call.text.contains('.')).then_some(call)
}

/// `UPDATE users SET …`.
fn sql_update<'w>(verb: &Word, arguments: &'w [Word]) -> Option<&'w Word> {
    arguments
        .get(1)
        .filter(|it| verb.text == "update" && it.text == "set")
}
