//! The order that the request's own words and layout give.

use std::ops::Range;

use super::{Dependencies, Reason};
use crate::planner::Intent;
use crate::planner::english::clause::DONE;
use crate::planner::english::connective::{Joint, Timing};
use crate::planner::english::token::tokenize;
use crate::planner::english::words::Bag;

pub(super) fn add(intents: &[Intent], found: &mut Dependencies) {
    let sentences = runs(intents, |intent| intent.place.sentence);
    // The narrowest words go first, so that they win where wider ones would make a cycle.
    for sentence in &sentences {
        subordinates(intents, sentence.clone(), found);
    }
    anchors(intents, found);
    let mut opening_work = 0..0;
    for (number, sentence) in sentences.iter().enumerate() {
        let previous = number
            .checked_sub(1)
            .map_or(0..0, |it| sentences[it].clone());
        joints(intents, sentence.clone(), previous, found);
        if intents[sentence.start].place.joint != Joint::Apart
            && intents[sentence.start].place.joint != Joint::Also
        {
            wait(found, sentence.clone(), opening_work.clone());
        }
        if sentence.start == 0 && intents[0].place.joint == Joint::First {
            let same_step = |&it: &usize| it == 0 || intents[it].place.joint == Joint::And;
            opening_work = 0..sentence.clone().take_while(same_step).count();
        }
    }
    for item in runs(intents, |intent| intent.place.block) {
        if let Some(list) = intents[item.start].place.list {
            let from = if list.follows { 0 } else { list.start };
            let to = if list.is_ordered {
                item.start
            } else {
                list.start
            };
            wait(found, item, from..to);
        }
    }
}

/// The stretches of intents that have the same key.
fn runs(intents: &[Intent], key: fn(&Intent) -> usize) -> Vec<Range<usize>> {
    let chunks = intents.chunk_by(|a, b| key(a) == key(b));
    let ranges = chunks.scan(0, |start, chunk| {
        let first = std::mem::replace(start, *start + chunk.len());
        Some(first..*start)
    });
    ranges.collect()
}

fn wait(found: &mut Dependencies, later: Range<usize>, earlier: Range<usize>) {
    for intent in later {
        for needs in earlier.clone().rev() {
            found.add(intent, needs, Reason::Stated);
        }
    }
}

/// "then", "finally", "but first": each holds until the next such word.
fn joints(
    intents: &[Intent],
    sentence: Range<usize>,
    previous: Range<usize>,
    found: &mut Dependencies,
) {
    let place = &intents[sentence.start].place;
    let block_start = intents.partition_point(|it| it.place.block < place.block);
    let scope = if place.list.is_some() && block_start < sentence.start {
        block_start
    } else {
        0
    };
    let (mut after, mut before) = (0..0, 0..0);
    for index in sentence.clone() {
        let is_first = index == sentence.start;
        match intents[index].place.joint {
            Joint::Then if !is_first => (after, before) = (sentence.start..index, 0..0),
            Joint::Then | Joint::Finally => (after, before) = (scope..index, 0..0),
            Joint::First | Joint::Beforehand if !is_first => {
                (after, before) = (0..0, sentence.start..index)
            }
            Joint::First if place.list.is_some() => {}
            Joint::First | Joint::Beforehand => before = previous.clone(),
            Joint::And | Joint::Also | Joint::Apart => {}
        }
        wait(found, before.clone(), index..index + 1);
        wait(found, index..index + 1, after.clone());
    }
}

/// "after fixing X", "before you release": a clause and its main clauses.
fn subordinates(intents: &[Intent], sentence: Range<usize>, found: &mut Dependencies) {
    let is_main = |index: &usize| intents[*index].place.timing.is_none();
    for index in sentence.clone() {
        let place = &intents[index].place;
        let Some(timing) = place.timing else { continue };
        let mains: Vec<usize> = if place.is_fronted {
            let following = (index + 1..sentence.end).filter(is_main).enumerate();
            let same_step = following
                .take_while(|&(nth, it)| nth == 0 || intents[it].place.joint < Joint::Then);
            same_step.map(|(_, it)| it).collect()
        } else {
            let most = if timing == Timing::Earlier {
                1
            } else {
                usize::MAX
            };
            (sentence.start..index)
                .rev()
                .filter(is_main)
                .take(most)
                .collect()
        };
        for main in mains {
            link(found, main, timing, index);
        }
    }
}

/// "once the schema exists", "after step 2": a clause that names another intent.
fn anchors(intents: &[Intent], found: &mut Dependencies) {
    let bags: Vec<Bag> = intents.iter().map(|it| Bag::of_text(&it.text)).collect();
    let nothing = Bag::default();
    for (index, intent) in intents.iter().enumerate() {
        for (timing, text) in intent.place.anchors.iter().take(8) {
            for part in tokenize(text).split(|token| token.word == "and").take(8) {
                let others = bags
                    .iter()
                    .enumerate()
                    .map(|(at, bag)| if at == index { &nothing } else { bag });
                let step = part
                    .iter()
                    .find_map(|token| token.word.parse::<usize>().ok());
                let step = step
                    .filter(|_| text.starts_with("step"))
                    .and_then(|number| {
                        let items = runs(intents, |it| it.place.block).into_iter();
                        let mut items =
                            items.filter(|item| intents[item.start].place.list.is_some());
                        Some(items.nth(number.checked_sub(1)?)?.end - 1)
                    });
                let Some(other) = step.or_else(|| Bag::of(part).without(DONE).closest(others))
                else {
                    continue;
                };
                let same_sentence =
                    |&it: &usize| intents[it].place.sentence == intent.place.sentence;
                for main in (index..intents.len()).take_while(same_sentence) {
                    link(found, main, *timing, other);
                }
            }
        }
    }
}

fn link(found: &mut Dependencies, main: usize, timing: Timing, other: usize) {
    match timing {
        Timing::Earlier => found.add(main, other, Reason::Stated),
        Timing::Later => found.add(other, main, Reason::Stated),
    };
}
