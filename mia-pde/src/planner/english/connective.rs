//! The words between actions: those that order them, and those that are only polite.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::token::{Token, word_at};
use super::verbs::{acts_as_verb, is_verb};
use super::words::Words;

/// How an action stands to the ones before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Joint {
    /// Nothing is said.
    #[default]
    And,
    /// "also": probably another matter.
    Also,
    /// "meanwhile", "separately": certainly independent.
    Apart,
    /// "then": after what was just said.
    Then,
    /// "finally": after everything.
    Finally,
    /// "first": before what follows or, in mid-sentence, before what was just said.
    First,
    /// "before that": before what was just said.
    Beforehand,
}

/// Where a subordinate clause falls in time, seen from its main clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Timing {
    /// "after …", "once …"
    Earlier,
    /// "before …"
    Later,
}

#[derive(Clone, Copy)]
enum Meaning {
    Conjunction,
    Joint(Joint),
    Timing(Timing),
    /// "please", "we need to": what follows is an action.
    Asking,
    Filler,
}

const OPENERS: &[(Meaning, &str)] = &[
    (Meaning::Conjunction, "and|but|&|so|;"),
    (
        Meaning::Joint(Joint::Also),
        "also|plus|additionally|in addition|as well as|besides that|on top of that|by the way|btw|\
      while you're at it|while you are at it|while you're there|while at it|oh and",
    ),
    (
        Meaning::Joint(Joint::Apart),
        "meanwhile|while also|while simultaneously|in the meantime|in parallel|at the same time|simultaneously|concurrently|separately|\
      independently|independently of that|unrelated|unrelatedly|on an unrelated note|on another note|\
      on a separate note|while that runs|while that's running|while that is running|alongside that",
    ),
    (
        Meaning::Joint(Joint::Then),
        "then|only then|next|next up|afterwards|afterward|after that|after this|after which|later|\
      subsequently|thereafter|followed by|following that|from there|at that point|second|secondly|\
      third|thirdly|fourth|fifth|with that done|with that in place|that done|having done that|\
      after doing that|after doing so|based on that|based on this|given that result|->|→|=>|otherwise",
    ),
    (
        Meaning::Joint(Joint::Finally),
        "finally|lastly|last|last of all|at the end|in the end|to finish|finish by|finish with|end by|\
      finish up by|wrap up by|to wrap up|after all that|after all of that|last but not least",
    ),
    (
        Meaning::Joint(Joint::First),
        "first|firstly|first of all|first off|start by|begin by|to start|to begin|to start with|\
      to begin with|before anything else|before everything else|before you start|before you begin|\
      before doing anything else|before you do anything else",
    ),
    (
        Meaning::Joint(Joint::Beforehand),
        "before that|before this|beforehand|prior to that|before doing that|before doing so|\
      before you do that|before you do so",
    ),
    (
        Meaning::Timing(Timing::Earlier),
        "after|only after|right after|once|only once|as soon as|when|only when|having|not before|not until",
    ),
    (
        Meaning::Timing(Timing::Later),
        "before|prior to|ahead of|just before|right before",
    ),
    (
        Meaning::Asking,
        "please|pls|plz|kindly|can u|can you|could you|would you|will you|can we|could we|would you mind|let's|\
      let us|go ahead and|help me|help me to|i want you to|i need you to|i'd like you to|\
      i would like you to|i want to|i need to|i'd like to|i would like to|we need to|we want to|\
      we have to|we should|we must|we'll|we also need to|we'll need to|you need to|you should|\
      you must|you can|you'll need to|need to|remember to|don't forget to|do not forget to|be sure to|\
      make sure to|make sure you|try to|feel free to|it would be great if you could|your task is to|\
      someone should|somebody should|someone needs to|somebody needs to",
    ),
    (
        Meaning::Filler,
        ",|:|-|—|–|--|just|now|ok|okay|hi|hey|hello|oh|maybe|quickly|carefully|simply|either|todo",
    ),
];

static OPENERS_BY_FIRST_WORD: LazyLock<HashMap<&str, Vec<(Meaning, &str)>>> = LazyLock::new(|| {
    let mut index: HashMap<_, Vec<_>> = HashMap::new();
    for &(meaning, phrases) in OPENERS {
        for phrase in phrases.split('|') {
            let first = phrase.split(' ').next().unwrap_or(phrase);
            index.entry(first).or_default().push((meaning, phrase));
        }
    }
    index
});

const CLOSERS: &[(Joint, &str)] = &[
    (Joint::And, "please|thanks|thank you|for me|,|.|?|!|;|:|and"),
    (
        Joint::Also,
        "too|as well|while you're at it|while you are at it",
    ),
    (
        Joint::Apart,
        "in parallel|at the same time|in the meantime|meanwhile|simultaneously|in any order",
    ),
    (
        Joint::Then,
        "afterwards|afterward|after that|when done|once done|when you're done|when you are done|\
      once that's done|once that is done|when that's done|when finished|then",
    ),
    (
        Joint::Finally,
        "last|last of all|at the end|at the very end",
    ),
    (Joint::First, "first|before anything else"),
    (
        Joint::Beforehand,
        "beforehand|before that|before you do|before you do that|before doing so|before you start",
    ),
];

/// The run of connecting words at the start of a clause.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Opening {
    /// How many tokens it takes.
    pub(crate) len: usize,
    pub(crate) joint: Joint,
    /// The subordinator, and its position.
    pub(crate) timing: Option<(Timing, usize)>,
    pub(crate) has_conjunction: bool,
    pub(crate) has_comma: bool,
    /// Whether an action must follow: "please", "after you".
    pub(crate) asks: bool,
}

/// No one strings more connectives together. The limit keeps the search for cuts linear.
const LONGEST_OPENING: usize = 16;

pub(crate) fn opening(tokens: &[Token<'_>]) -> Opening {
    let mut found = Opening::default();
    while let Some((meaning, len)) = opener(&tokens[found.len..]) {
        if found.len > LONGEST_OPENING {
            break;
        }
        let at = found.len;
        found.has_comma |= matches!(word_at(tokens, at), "," | ";" | "-" | "—" | "–" | "--");
        found.len += len;
        match meaning {
            Meaning::Conjunction => found.has_conjunction = true,
            Meaning::Joint(joint) => found.joint = found.joint.max(joint),
            Meaning::Asking => found.asks = true,
            Meaning::Filler => {}
            Meaning::Timing(timing) => {
                let subject = subject_len(&tokens[found.len..]);
                found.timing = Some((timing, at));
                found.asks = subject > 0;
                found.len += subject;
                break;
            }
        }
    }
    found
}

fn opener(tokens: &[Token<'_>]) -> Option<(Meaning, usize)> {
    let candidates = OPENERS_BY_FIRST_WORD.get(word_at(tokens, 0))?.iter();
    let matches =
        candidates.filter_map(|&(meaning, phrase)| Some((meaning, starts_with(tokens, phrase)?)));
    let (meaning, len) = matches.max_by_key(|&(_, len)| len)?;
    // "after that migration" and "last month" only look like connectives.
    let next = word_at(tokens, len);
    let may_modify = Words("that this first last next second third fourth fifth later");
    let modifies = matches!(meaning, Meaning::Joint(_))
        && may_modify.has(word_at(tokens, len - 1))
        && tokens.get(len).is_some_and(|token| !token.is_mark())
        && !is_verb(next)
        && !acts_as_verb(&tokens[len..])
        && !Words("please we you i let's can could").has(next);
    match (modifies, word_at(tokens, 0)) {
        (false, _) => Some((meaning, len)),
        (true, "after") => Some((Meaning::Timing(Timing::Earlier), 1)),
        (true, "before") => Some((Meaning::Timing(Timing::Later), 1)),
        (true, _) => None,
    }
}

/// The length of "you", "you have" or "we're done" between a subordinator and its verb.
pub(crate) fn subject_len(tokens: &[Token<'_>]) -> usize {
    let subject = Words("you we i you've we've you're we're");
    let helper = Words("have are done finished finish with start go ahead and can");
    match tokens.split_first() {
        Some((first, rest)) if first.is(subject) => {
            1 + rest
                .iter()
                .take(3)
                .take_while(|token| token.is(helper))
                .count()
        }
        _ => 0,
    }
}

/// The clause without the connecting words at its end, and what they say.
pub(crate) fn closing<'t, 'a>(mut tokens: &'t [Token<'a>]) -> (&'t [Token<'a>], Joint) {
    let mut joint = Joint::And;
    loop {
        let phrases = CLOSERS
            .iter()
            .flat_map(|&(joint, all)| all.split('|').map(move |p| (joint, p)));
        let found = phrases.filter_map(|(joint, phrase)| {
            let at = tokens.len().checked_sub(phrase.split(' ').count())?;
            starts_with(&tokens[at..], phrase).map(|_| (at, joint))
        });
        // "sort the newest first" keeps its last word: it may be part of what is asked.
        match found.min() {
            Some((at, said @ (Joint::First | Joint::Finally | Joint::Apart))) if at > 0 => {
                return (tokens, joint.max(said));
            }
            Some((at, said)) => (tokens, joint) = (&tokens[..at], joint.max(said)),
            None => return (tokens, joint),
        }
    }
}

/// The number of words in `phrase`, if `tokens` start with it.
pub(crate) fn starts_with(tokens: &[Token<'_>], phrase: &str) -> Option<usize> {
    if !phrase.starts_with(word_at(tokens, 0)) {
        return None;
    }
    let mut len = 0;
    for word in phrase.split(' ') {
        if word_at(tokens, len) != word {
            return None;
        }
        len += 1;
    }
    Some(len)
}

/// Whether one of the `|`-separated phrases occurs anywhere.
pub(crate) fn contains(tokens: &[Token<'_>], phrases: &str) -> bool {
    phrases.split('|').any(|phrase| {
        let first = phrase.split(' ').next().unwrap_or(phrase);
        let mut starts = (0..tokens.len()).filter(|&at| tokens[at].word == first);
        starts.any(|at| starts_with(&tokens[at..], phrase).is_some())
    })
}
