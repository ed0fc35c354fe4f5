//! "Don't merge until you have run the tests": a constraint that also gives an order.

use mia_errors::Result;

use super::Reader;
use crate::planner::english::connective::{Joint, Timing, starts_with, subject_len};
use crate::planner::english::token::{Token, beginning, mentions, span, tokenize, word_at};
use crate::planner::english::verbs::plain;
use crate::planner::english::words::{Bag, Words};
use crate::planner::intent::{Intent, Place};
use crate::render::cut;

/// Each is compared with every intent. Any more stay plain constraints.
const MOST_HOLDS: usize = 8;

pub(super) struct Hold {
    /// The work that must wait.
    held: Intent,
    /// The words for what it waits for.
    awaited: String,
    /// Whether the awaited work became an intent, having been asked for nowhere else.
    adds_intent: bool,
}

impl Reader<'_> {
    pub(super) fn hold(&mut self, constraint: &[Token<'_>]) -> Result<()> {
        let Some((held, until)) = sides(constraint).filter(|_| self.holds.len() < MOST_HOLDS)
        else {
            return Ok(());
        };
        let subject = subject_len(until);
        let awaited = &until[subject..];
        // "until I have reviewed it" is not ours to bring about.
        let is_ours = subject > 0 && word_at(until, 0) != "i";
        let adds_intent = is_ours
            && plain(word_at(awaited, 0)).is_some()
            && !self.found.intents.iter().any(|it| means(awaited, it));
        if adds_intent {
            self.carried = Joint::Then;
            self.push(self.intent(awaited))?;
        }
        self.holds.push(Hold {
            held: self.intent(held),
            awaited: self.text(awaited),
            adds_intent,
        });
        Ok(())
    }

    /// Makes the held work wait. To forbid it for now is not to ask for it, unless the request
    /// asks for nothing else.
    pub(super) fn settle_holds(&mut self) -> Result<()> {
        for hold in std::mem::take(&mut self.holds) {
            let held = tokenize(&hold.held.text);
            let mut is_asked = false;
            for intent in self.found.intents.iter_mut().filter(|it| means(&held, it)) {
                let anchor = (Timing::Earlier, hold.awaited.clone());
                intent.place.anchors.push(anchor);
                is_asked = true;
            }
            let is_all = hold.adds_intent && self.found.intents.len() == 1;
            if is_all && !is_asked && !mentions(&held, Words("any anything")) {
                self.place = Place {
                    block: self.place.block + 1,
                    sentence: self.place.sentence + 1,
                    is_presumed: true,
                    ..Place::default()
                };
                self.carried = Joint::Then;
                self.push(hold.held)?;
            }
        }
        Ok(())
    }

    fn intent(&self, action: &[Token<'_>]) -> Intent {
        let mut intent = Intent::new(self.text(action));
        intent.source = span(action);
        intent
    }
}

/// The action between "don't" and "until", and what follows "until".
fn sides<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<(&'t [Token<'a>], &'t [Token<'a>])> {
    let mut negations = ["don't", "dont", "do not"].into_iter();
    let rest = &tokens[negations.find_map(|it| starts_with(tokens, it))?..];
    let until = beginning(rest)
        .iter()
        .position(|it| it.is(Words("until till")))?;
    (until > 0).then(|| (&rest[..until], &rest[until + 1..]))
}

/// Whether `action` speaks of `intent`: the same verb, and no other object.
fn means(action: &[Token<'_>], intent: &Intent) -> bool {
    let start = cut(&intent.text, 200);
    let tokens = tokenize(&start);
    let verb = |tokens: &[Token<'_>]| plain(word_at(tokens, 0));
    let rest = |tokens: &[Token<'_>]| Bag::of(beginning(tokens).get(1..).unwrap_or_default());
    verb(action).is_some_and(|it| Some(it) == verb(&tokens)) && {
        let (ours, theirs) = (rest(action), rest(&tokens));
        ours.is_empty() || theirs.is_empty() || ours.shared(&theirs) > 0
    }
}
