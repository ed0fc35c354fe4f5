//! What one intent is about, worked out once for all the comparisons.

use crate::planner::english::files::file_name;
use crate::planner::english::reference::known_things;
use crate::planner::english::token::{Token, beginning, tokenize, word_at};
use crate::planner::english::verbs::{object, plain};
use crate::planner::english::words::{Bag, Words};
use crate::planner::{Intent, IntentKind as Kind};

/// What follow-up work speaks of when it means "the work so far".
const GENERAL: Words = Words(
    "test spec suite unit integration regression full whole existing pass green work works break broke \
     nothing build builds compile compiles change code doc documentation changelog readme entry note \
     summary short brief pr pull request release branch main master origin upstream staging production \
     prod version did done back sure case coverage linter check diff behaviour behavior feature",
);

pub(super) struct Reading<'i> {
    pub(super) intent: &'i Intent,
    pub(super) tokens: Vec<Token<'i>>,
    pub(super) verb: String,
    /// The verb alone, which "the removal" names too.
    pub(super) act: Bag,
    pub(super) words: Bag,
    pub(super) topic: Bag,
    pub(super) things: Vec<Bag>,
    pub(super) files: Vec<String>,
    /// Whether it names nothing in particular: "run the tests".
    pub(super) is_general: bool,
}

impl<'i> Reading<'i> {
    pub(super) fn of(intent: &'i Intent) -> Self {
        let tokens = tokenize(&intent.text);
        let verb = plain(word_at(&tokens, 0)).unwrap_or_else(|| word_at(&tokens, 0).to_owned());
        let main = tokens
            .split(|it| it.is(Words("so because if when unless")))
            .next()
            .unwrap_or_default();
        Self {
            act: Bag::of_text(&verb),
            words: Bag::of(&tokens),
            topic: Bag::of(object(&tokens)),
            things: known_things(beginning(&tokens)),
            files: beginning(&tokens)
                .iter()
                .filter_map(file_name)
                .map(str::to_owned)
                .collect(),
            is_general: Bag::of(main.get(1..).unwrap_or_default())
                .without(GENERAL)
                .is_empty()
                || (intent.kind == Kind::Verify && tokens.iter().any(|it| it.code().is_some())),
            intent,
            tokens,
            verb,
        }
    }
}
