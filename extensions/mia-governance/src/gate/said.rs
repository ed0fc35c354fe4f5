//! What a message says to the gate itself: an override, a withdrawal, or what a block asked for.

use serde::{Deserialize, Serialize};

use crate::classify::{Gap, Word, split};

/// How far from a cue its context is looked for.
const REACH: usize = 24;

/// The three things that a block can ask for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Brief {
    pub scope: bool,
    pub success: bool,
    pub invariants: bool,
}

impl Brief {
    pub(super) fn and(self, other: Self) -> Self {
        Self {
            scope: self.scope || other.scope,
            success: self.success || other.success,
            invariants: self.invariants || other.invariants,
        }
    }
}

pub(super) struct Said {
    pub overrides: bool,
    pub withdraws: bool,
    pub brief: Brief,
    /// It begins with a part of a brief, and so is a reply and no new request.
    pub opens_with_brief: bool,
}

const SCOPE: &str = "scope only limited+to limit+it+to restricted+to confined+to nothing+else";
const SUCCESS: &str = "success successful acceptance criteria done+when done+if done+once \
    finished+when complete+when definition+of+done verify+by verified+by verify+with expected+result \
    tests+pass test+passes should+pass must+pass";
const INVARIANTS: &str = "not+break dont+break never+break cant+break cannot+break mustnt+break \
    shouldnt+break without+breaking not+touch dont+touch without+touching not+change dont+change \
    not+be+affected keep+working keeps+working still+work must+stay must+remain must+keep \
    untouched unchanged intact preserve invariant invariants";
/// These name a part, and what they name must follow.
const LABELS: &str = "scope only success acceptance criteria";
const EMPTY: &str = "a an the and or of is are be it its this that what which must should do does i \
    we you have has no not none nothing anything everything whatever tbd todo na n/a idk know dont \
    here my to for with when give given need needs state just please scope success criteria break \
    acceptance only";

impl Said {
    pub(super) fn of(text: &str) -> Self {
        // A line that starts with `>` is someone else's.
        let own: Vec<_> = text
            .lines()
            .filter(|it| !it.trim_start().starts_with('>'))
            .collect();
        let words = split(&own.join("\n"));
        let parts = [SCOPE, SUCCESS, INVARIANTS].map(|cues| stated(&words, cues));
        Self {
            overrides: overrides(&words),
            withdraws: withdraws(&words),
            brief: Brief {
                scope: parts[0].is_some(),
                success: parts[1].is_some(),
                invariants: parts[2].is_some(),
            },
            opens_with_brief: parts.contains(&Some(0))
                || (parts.contains(&Some(1)) && words[0].is_one_of("the must do ok")),
        }
    }
}

/// Where each of the `+`-joined phrases starts and ends.
fn found<'w>(words: &'w [Word], phrases: &'w str) -> impl Iterator<Item = (usize, usize)> + 'w {
    let phrases: Vec<Vec<_>> = phrases
        .split_whitespace()
        .map(|it| it.split('+').collect())
        .collect();
    (0..words.len()).filter_map(move |at| {
        let is_here = |phrase: &&Vec<&str>| {
            let here = words[at..].iter().take(phrase.len());
            here.map(|it| it.text.as_str()).eq(phrase.iter().copied())
        };
        Some((at, at + phrases.iter().find(is_here)?.len()))
    })
}

/// The words before `at`, nearest first, back to a gap of that size.
fn before(words: &[Word], at: usize, gap: Gap) -> impl Iterator<Item = &Word> {
    let pairs = words[..=at].windows(2).rev().take(REACH);
    pairs
        .take_while(move |pair| pair[1].gap < gap)
        .map(|pair| &pair[0])
}

/// Where the first cue stands that comes with some content: naming a part does not supply it.
fn stated(words: &[Word], cues: &str) -> Option<usize> {
    let is_content = |word: &Word| !word.text.is_empty() && !word.is_one_of(EMPTY);
    let has_content = |&(start, end): &(usize, usize)| {
        let is_own = |(index, word): &(usize, &Word)| {
            let opens_next_label =
                *index > 0 && word.gap > Gap::Space && word.is_one_of("scope success must");
            word.gap < Gap::Sentence && !opens_next_label
        };
        let mut after = words[end..]
            .iter()
            .enumerate()
            .take(REACH)
            .take_while(is_own);
        let is_denied = before(words, start, Gap::Line)
            .take(1)
            .any(|it| it.is_one_of("no without"));
        let may_precede = !words[start].is_one_of(LABELS);
        let is_complete = words[start].is_one_of("tests test");
        !is_denied
            && (is_complete
                || after.any(|(_, word)| is_content(word))
                || (may_precede && before(words, start, Gap::Line).any(is_content)))
    };
    found(words, cues).find(has_content).map(|(start, _)| start)
}

/// Whether the message drops the request and says nothing else. A withdrawal gives the model its
/// tools back, so "never mind, go ahead" and "don't cancel it" must not pass for one.
fn withdraws(words: &[Word]) -> bool {
    const PHRASES: &str =
        "never+mind nevermind forget+it forget+that cancel+that cancel+it scratch+that abort";
    const COURTESIES: &str = "ok okay oh no nah actually then please thanks thank you sorry just";
    let is_courtesy = |it: &Word| it.text.is_empty() || it.is_one_of(COURTESIES);
    let stands_alone =
        |(start, end): (usize, usize)| words[..start].iter().chain(&words[end..]).all(is_courtesy);
    found(words, PHRASES).next().is_some_and(stands_alone)
        || (words.len() == 2 && words[0].is_one_of("cancel no stop"))
}

/// Whether the user says "just do it", and neither denies, quotes, reports, puts off nor asks it.
fn overrides(words: &[Word]) -> bool {
    const DENIALS: &str = "not dont never cant cannot wont shouldnt mustnt didnt wouldnt doesnt \
        isnt nobody no stop avoid without than instead";
    const REPORTS: &str = "say says said saying tell tells told write wrote reads print prints slogan \
        phrase text words if when unless until should would might";
    const DELAYS: &str = "later after once when if unless tomorrow is isnt was means not never";
    found(words, "just+do+it").any(|(start, end)| {
        let clause: Vec<_> = before(words, start, Gap::Line).collect();
        let insists =
            matches!(clause[..], [verb, subject] if verb.text == "said" && subject.text == "i");
        let is_disowned = clause
            .iter()
            .any(|it| it.is_one_of(DENIALS) || it.is_one_of(REPORTS));
        // "Do not, I repeat, just do it" and "the log says: just do it".
        let hangs = |pair: &[Word]| {
            pair[1].gap > Gap::Space && pair[0].is_one_of("not dont never says said wrote reads")
        };
        let sentence = before(words, start, Gap::Sentence).count();
        let is_hanging = words[start - sentence..=start].windows(2).any(hangs);
        let is_quoted = words[start].is_quoted && words.len() > 4;
        let is_put_off = words[end].gap == Gap::Space && words[end].is_one_of(DELAYS);
        let is_asked =
            words[end].gap == Gap::Question && clause.first().is_none_or(|it| it.text != "you");
        (insists || !is_disowned) && !is_hanging && !is_quoted && !is_put_off && !is_asked
    })
}
