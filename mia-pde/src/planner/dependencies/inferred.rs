//! The order that follows from what the intents are about.

use super::custom::is_customary;
use super::reading::Reading;
use super::{Dependencies, Reason};
use crate::planner::english::connective::Joint;
use crate::planner::english::reference::{points_back, pronoun};
use crate::planner::english::token::{mentions, tokenize};
use crate::planner::english::words::{Bag, Words};
use crate::planner::{Intent, IntentKind as Kind};

pub(super) fn add(intents: &[Intent], found: &mut Dependencies) {
    let readings: Vec<_> = intents.iter().map(Reading::of).collect();
    let mut antecedents: Vec<Vec<usize>> = Vec::new();
    for (index, later) in readings.iter().enumerate() {
        antecedents.push(antecedents_of(&readings, &antecedents));
        for &needs in &antecedents[index] {
            found.add(index, needs, Reason::RefersBack);
        }
        let mut has_topic = !antecedents[index].is_empty();
        for (needs, earlier) in readings[..index].iter().enumerate().rev() {
            if shares_file(earlier, later) && !found.waits_for(index, needs) {
                found.add(index, needs, Reason::RefersBack);
            } else if later.intent.place.joint != Joint::Apart
                && !has_topic
                && speaks_of(earlier, later)
            {
                has_topic = found.add(index, needs, Reason::RefersBack);
            }
        }
        for (needs, earlier) in readings[..index].iter().enumerate().rev() {
            if is_customary(earlier, later, needs + 1 == index, has_topic) {
                found.add(index, needs, Reason::Customary);
            }
        }
    }
}

/// What the pronouns of the next intent stand for, given what those of the earlier ones do.
fn antecedents_of(readings: &[Reading<'_>], known: &[Vec<usize>]) -> Vec<usize> {
    let this = &readings[known.len()];
    let lead = tokenize(this.intent.lead.as_deref().unwrap_or_default());
    // In "the logo is blurry, so fix it", the lead holds the antecedent.
    if !this.intent.is_conditional()
        && lead.first().is_some_and(|it| it.word == "the")
        && mentions(&lead, Words("is are"))
    {
        return Vec::new();
    }
    let lead_points = mentions(
        &lead,
        Words(
            "it they them that this those these both each so not any result results findings find",
        ),
    ) || this.intent.is_conditional() && !lead.is_empty();
    let Some(previous) = known.len().checked_sub(1) else {
        return Vec::new();
    };
    let before = readings[previous].intent;
    // Actions under one condition wait for what it speaks of, and not for each other.
    let shares_lead = before.lead.is_some() && before.lead == this.intent.lead;
    if shares_lead && !points_back(&this.tokens) {
        return known[previous].clone();
    }
    if this.intent.place.subject.is_some() || !(points_back(&this.tokens) || lead_points) {
        return Vec::new();
    }
    // In "build X, test it and document it", both mean X and neither waits for the other.
    let is_aside =
        |intent: &Intent| matches!(intent.kind, Kind::Test | Kind::Verify | Kind::Document);
    let are_siblings = is_aside(before)
        && is_aside(this.intent)
        && (before.kind == Kind::Document || this.intent.kind == Kind::Document);
    // So it is in "add X, point Y at it and document it", where X is new and stays as it was made.
    let only_uses = before.kind == Kind::Change
        && this.intent.kind == Kind::Document
        && pronoun(&readings[previous].tokens).is_some()
        && !readings[previous].topic.is_empty()
        && known[previous]
            .iter()
            .all(|&it| readings[it].intent.kind == Kind::Create);
    if (are_siblings || only_uses) && !known[previous].is_empty() && pronoun(&this.tokens).is_some()
    {
        return known[previous].clone();
    }
    if pronoun(&this.tokens).is_some_and(|it| Words("them both these those each their").has(it)) {
        let alike = |&it: &usize| readings[it].intent.kind == before.kind;
        return (0..=previous).rev().take_while(alike).collect();
    }
    vec![previous]
}

fn shares_file(earlier: &Reading<'_>, later: &Reading<'_>) -> bool {
    let only_reads = |it: &Reading<'_>| it.intent.kind.only_looks();
    !(only_reads(earlier) && only_reads(later))
        && earlier.intent.text != later.intent.text
        && later.files.iter().any(|file| earlier.files.contains(file))
}

/// Whether `later` names the thing that `earlier` makes, finds or changes.
fn speaks_of(earlier: &Reading<'_>, later: &Reading<'_>) -> bool {
    let provides = !matches!(
        earlier.intent.kind,
        Kind::Change | Kind::Fix | Kind::Remove | Kind::Deliver
    );
    let follows_up = later.intent.kind.follows_up() && !earlier.intent.kind.follows_up();
    let is_same = |thing: &Bag| {
        let is_within = earlier.words.shared(thing) == thing.len();
        let on_topic = earlier.topic.shared(thing);
        (is_within && (on_topic > 0 || follows_up))
            || (on_topic > 0 && on_topic == earlier.topic.len())
    };
    let names_the_act = later.things.contains(&earlier.act);
    names_the_act
        || earlier.verb != later.verb
            && (provides || follows_up)
            && later.things.iter().any(is_same)
        || earlier.intent.kind == Kind::Create
            && later.intent.kind.follows_up()
            && later.things.iter().any(is_same)
}
