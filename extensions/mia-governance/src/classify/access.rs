//! Orders that change who may do what, without a word for auth.

use super::clause::Clause;
use super::lexicon::*;
use super::risk::risk;
use super::words::Word;
use crate::Classification;

pub(super) fn of(clause: &Clause<'_>) -> Option<Classification> {
    let words = (credential(clause).or_else(|| opened(clause)))
        .or_else(|| guard_function(clause))
        .or_else(|| audience(clause))
        .or_else(|| appointment(clause))
        .or_else(|| waived_proof(clause))
        .or_else(|| skipped_proof(clause))
        .or_else(|| outside_account(clause))?;
    Some(risk("it changes who has access", words))
}

/// Words such as "token" and "role", which have harmless senses too.
fn credential<'w>(clause: &Clause<'w>) -> Option<[&'w Word; 2]> {
    let word = clause.find(ACCESS).filter(|_| !clause.has(PARSING))?;
    let removes_a_guard = clause.does(REMOVES | DELETES)
        && !word.is_one_of("key keys port token root http origin scope ip");
    let keeping = clause
        .named("store stored storing persist persisted managed handled generated")
        .filter(|_| word.is_one_of("session sessions token tokens"));
    let is_reassigned =
        word.text == "roles" && clause.does(CHANGES | ADDS) && !clause.has(INTERFACE | CODE);
    // Rows and lists have keys too.
    let is_weakened =
        clause.does(WEAKENS) && !(word.text == "key" && clause.named("row item element").is_some());
    let lasting = clause
        .named("minutes hours days weeks months year")
        .and(clause.named("last live valid"));
    let is_endless = |it: &&[Word]| it[0].text == "never" && it[1].is_one_of("time timeout end");
    let endless = clause.words.windows(2).find(is_endless).map(|it| &it[0]);
    let sign = (clause
        .find(ACCESS_CONTEXT)
        .or(keeping)
        .or(lasting)
        .or(endless))
    .or_else(|| {
        clause
            .verb()
            .filter(|_| is_weakened || is_reassigned || removes_a_guard)
    })?;
    Some([sign, word])
}

/// `isAdmin`, `verify_token`.
fn guard_function<'w>(clause: &Clause<'w>) -> Option<[&'w Word; 2]> {
    let is_guard = |it: &&Word| {
        let is_about_access = ["token", "admin", "role", "session"]
            .iter()
            .any(|part| it.text.contains(part));
        let decides = it.inner.any(ACCESS_CONTEXT | PROTECTS | AUXILIARY);
        is_about_access && decides && !it.inner.any(PARSING | TEST | INTERFACE | SURFACE)
    };
    Some([
        clause.verb()?,
        clause
            .words
            .iter()
            .find(is_guard)
            .filter(|_| !clause.has(PARSING))?,
    ])
}

/// "Make the bucket public".
fn opened<'w>(clause: &Clause<'w>) -> Option<[&'w Word; 2]> {
    let is_guarded = |it: &&Word| {
        it.is(STORE)
            || it.is_one_of(
                "endpoint endpoints route routes api dashboard uploads documents profiles",
            )
    };
    let sign = clause.named("public publicly anyone internet")?;
    // "The public folder" is a name.
    let is_name = |it: &[Word]| it[0].text == "public" && (it[1].is(STORE) || is_guarded(&&it[1]));
    let opens_up = sign.text == "internet"
        && (clause.does(EXPOSES) || clause.words[0].text.starts_with("open"));
    let thing = clause
        .words
        .iter()
        .find(is_guarded)
        .or(clause.words.first().filter(|_| opens_up))?;
    (!clause.words.windows(2).any(is_name)).then_some([sign, thing])
}

/// "Let guests edit", "only managers should see it".
fn audience<'w>(clause: &Clause<'w>) -> Option<[&'w Word; 2]> {
    let first = clause.words.first()?;
    let opens_with = |verb| first.text.split(' ').next() == Some(verb);
    let permits = ["let", "allow", "permit"].into_iter().any(opens_with)
        || clause.words.iter().any(|it| it.text.ends_with("able to"))
        || (clause.verb().is_none() && clause.named("can").is_some());
    let is_only = |it: &[Word]| {
        (it[0].text == "only" && it[1].is(ROLE)) || (it[0].is(ROLE) && it[1].text == "only")
    };
    let limits = first.is_one_of("restrict limit block prevent forbid deny")
        || first.text == "lock down"
        || (first.text == "hide" && clause.named("from").is_some())
        || clause.words.windows(2).any(is_only);
    let concerns_others = || clause.find(STRANGERS).filter(|_| permits || limits);
    let group = clause
        .find(ROLE)
        .filter(|it| limits && !it.is_one_of("editor viewer"));
    Some([first, group.or_else(concerns_others)?])
}

/// "Promote Ann to moderator", "trust that header".
fn appointment<'w>(clause: &Clause<'w>) -> Option<[&'w Word; 2]> {
    let (verb, rest) = clause.words.split_first()?;
    let is_a_saying = rest
        .first()
        .is_some_and(|it| it.is_one_of("me it you your"));
    if verb.is_one_of("trust whitelist allowlist") && !clause.has(CODE | CHECKER) && !is_a_saying {
        return Some([verb, rest.last()?]);
    }
    let appoints = verb.is_one_of("make promote demote invite appoint add");
    let is_role = |it: &&Word| it.is(ROLE) && !it.is_one_of("editor viewer manager member");
    let rest = rest.split(|it| it.is_one_of("by on in for")).next()?;
    let role = rest.last().filter(is_role)?;
    (appoints && rest.len() > 1 && !clause.has(INTERFACE | CODE | FEATURE)).then_some([verb, role])
}

/// "Make it work without a token".
fn waived_proof<'w>(clause: &Clause<'w>) -> Option<[&'w Word; 2]> {
    let at = clause.words.iter().position(|it| it.text == "without")?;
    let proof = clause.words[at..].iter().take(3).find(|it| it.is(PROOF))?;
    (!clause.has(PARSING | TEST)).then(|| [&clause.words[at], proof])
}

/// "Let the kiosk skip the PIN".
fn skipped_proof<'w>(clause: &Clause<'w>) -> Option<[&'w Word; 2]> {
    let at = clause
        .words
        .iter()
        .position(|it| it.is_one_of("skip bypass"))?;
    let proof = clause.objects(at).first()?.last()?;
    let is_proof = proof.is(PROOF) && !proof.is_one_of("code key token account");
    (is_proof && !clause.has(PARSING | TEST)).then(|| [&clause.words[at], proof])
}

/// "Let them in with their Google accounts".
fn outside_account<'w>(clause: &Clause<'w>) -> Option<[&'w Word; 2]> {
    clause.words.windows(4).find_map(|it| {
        let is_means = it[0].is_one_of("with using through") && it[1].text == "their";
        let is_provider = it[2].is_one_of("google microsoft apple github facebook work company");
        (is_means && is_provider && it[3].text.starts_with("account")).then(|| [&it[2], &it[3]])
    })
}
