//! What a request leaves open.

use super::english::reference::pronoun;
use super::english::token::{mentions, tokenize, word_at};
use super::english::words::Words;
use super::{Intent, IntentKind, Question};
use crate::render::cut;

const COMPARATIVES: Words = Words("better faster nicer cleaner prettier smaller simpler");
const VAGUE_VERBS: Words = Words("improve optimise optimize polish");
const OPEN_ENDS: Words = Words("etc stuff somehow something");

pub(super) fn about(intents: &[Intent]) -> Vec<Question> {
    let asked = intents.iter().enumerate();
    asked
        .filter_map(|(index, intent)| question(intent, index == 0))
        .collect()
}

fn question(intent: &Intent, is_first: bool) -> Option<Question> {
    let tokens = tokenize(&intent.text);
    let text = cut(&intent.text, 80);
    let is_alone =
        is_first && intent.details.is_empty() && intent.lead.is_none() && !intent.place.is_fronted;
    let has_measure =
        intent.text.contains(|c: char| c.is_ascii_digit()) || mentions(&tokens, Words("by so"));
    let dangling = pronoun(&tokens)
        .filter(|it| is_alone && tokens.len() < 5 && Words("it them that this").has(it));
    let (question, assumption) = if let Some(word) = dangling {
        (
            format!("What is “{word}” in “{text}”?"),
            "the project's latest change.",
        )
    } else if intent.kind.only_looks() || intent.kind == IntentKind::Other {
        return None;
    } else if !has_measure
        && (mentions(&tokens, COMPARATIVES) || VAGUE_VERBS.has(word_at(&tokens, 0)))
    {
        (
            format!("What counts as done for “{text}”?"),
            "one clear improvement, with behaviour unchanged.",
        )
    } else if mentions(&tokens, Words("either")) && mentions(&tokens, Words("or")) {
        (
            format!("Which alternative is wanted in “{text}”?"),
            "the one that fits the project best.",
        )
    } else if mentions(&tokens, OPEN_ENDS) {
        (
            format!("What exactly does “{text}” cover?"),
            "only what it names.",
        )
    } else {
        return None;
    };
    Some(Question::new(question, assumption))
}
