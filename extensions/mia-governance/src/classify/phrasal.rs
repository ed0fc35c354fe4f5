//! Verbs whose second half follows their object, as in "tear the cluster down".

use super::lexicon::*;
use super::words::{Form, Gap, Word};

/// How many words may stand between the halves.
const REACH: usize = 6;

/// Gives each such verb the text and the tags of the whole.
pub(super) fn join(words: &mut [Word]) {
    for at in 0..words.len() {
        let opens = words[at].gap > Gap::Space
            || words[..at]
                .last()
                .is_some_and(|it| it.is(FILLER | REQUEST | JOINT));
        if opens
            && matches!(words[at].form, Form::Base | Form::Ing)
            && let Some((distance, verb, tags)) = second_half(&words[at..])
        {
            words[at].text = verb.replace('+', " ");
            words[at].tags = tags;
            words[at + distance].tags = PREPOSITION;
        }
    }
}

fn second_half(words: &[Word]) -> Option<(usize, String, Tags)> {
    let is_object = |it: &&Word| {
        it.gap == Gap::Space && (it.is(PRONOUN) || !it.is(PREPOSITION | JOINT | AUXILIARY))
    };
    let is_particle = |it: &Word| it.is_one_of("off out down up away back over on in");
    let object = words[1..].iter().take(REACH).take_while(is_object);
    let mut at = 1 + object.take_while(|it| !is_particle(it)).count();
    // "Turn it back off".
    if words.get(at)?.text == "back" && words.get(at + 1)?.is_one_of("off on") {
        at += 1;
    }
    let (particle, next) = (
        words.get(at).filter(|it| at > 1 && is_particle(it))?,
        words.get(at + 1)?,
    );
    // In "log the id in the handler", "in" belongs to what follows.
    let is_free = next.gap > Gap::Space || next.is(PREPOSITION | FILLER | JOINT | CONDITION | NOT);
    let stem = words[0].text.strip_suffix("ing").unwrap_or(&words[0].text);
    let whole = |verb: &str| {
        let verb = format!("{verb}+{}", particle.text);
        look_up(&verb).map(|tags| (at, verb, tags))
    };
    let found = whole(&words[0].text)
        .or_else(|| whole(stem))
        .or_else(|| whole(&format!("{stem}e")));
    found.filter(|_| is_free)
}
